//! A plain list of notes as people keep them: one on each line, with or without bullets and a title.

use crate::markdown::{self, Lines};

/// A line this long that just stops was wrapped by an editor.
const WRAPPED_AT: usize = 68;

memd_core::patterns! {
    BULLET = r"^(?:[-*+•·]\s+|[0-9]{1,4}(?:[.)]\s+|、))(?:\[[ xX]\]\s+)?";
    RULER = r"^(?:[-=*_]\s*){3,}$";
    HEADING = r"^#{1,6}(?:\s|$)|^#[^ -~]|^<!--.*-->$|[:：]$";
    TITLE = r"(?i)^(?:\S+ ){0,4}(?:notes?|rules|memories|conventions|decisions|list|export)\b[^.。]{0,20}$|^\S{0,12}(?:笔记|备忘录?|约定|规则|清单)$";
}

#[derive(Debug, Default, PartialEq)]
pub struct List {
    /// Each with its lines and its reason.
    pub notes: Vec<(Lines, String, Option<String>)>,
    /// A first line that was left out, though nothing marks it as a heading.
    pub title: Option<String>,
}

pub fn parse(text: &str) -> List {
    if crate::front::parse(text).length > 0 {
        let notes = markdown::parse(text).notes.into_iter().map(|note| (note.lines, note.text, note.reason));
        return List { notes: notes.collect(), title: None };
    }
    let (lines, has_paragraphs) = (text.lines().collect::<Vec<_>>(), text.contains("\n\n"));
    let (mut list, mut in_fence, mut above, mut indent_of_last) = (List::default(), false, "", 0);
    for (at, line) in lines.iter().enumerate() {
        let (number, words) = (at as u32 + 1, line.trim());
        let (indent, is_fence) = (line.len() - line.trim_start().len(), words.starts_with("```"));
        let is_wrapped =
            above.len() >= WRAPPED_AT && !above.ends_with(['.', '!', '?']) && words.starts_with(char::is_lowercase);
        let continues =
            in_fence || is_fence || !above.is_empty() && (indent > indent_of_last || is_wrapped && has_paragraphs);
        let next = lines[at + 1..].iter().map(|line| line.trim()).take(5).find(|line| !line.is_empty());
        let is_item = BULLET.is_match(words);
        let is_underlined =
            lines.get(at + 1).is_some_and(|below| below.starts_with("==") || at == 0 && below.starts_with("---"));
        in_fence ^= is_fence;
        above = words;
        match list.notes.last_mut() {
            _ if words.is_empty() || RULER.is_match(words) => above = "",
            Some((span, note, _)) if continues => {
                *span = *span.start()..=number;
                note.extend([if in_fence || is_fence || is_item { "\n" } else { " " }, words]);
            }
            _ if !is_item && (HEADING.is_match(words) || is_underlined) => above = "",
            None if !is_item
                && list.title.is_none()
                && next.is_some_and(|next| BULLET.is_match(next) || TITLE.is_match(words)) =>
            {
                (list.title, above) = (Some(words.to_owned()), "");
            }
            _ => {
                indent_of_last = indent;
                list.notes.push((number..=number, BULLET.replace(words, "").into_owned(), None));
            }
        }
    }
    list
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn titles_bullets_and_blank_lines_change_nothing() {
        for text in [
            "Use pnpm\n端口是 8080",
            "# Shop\n\n- Use pnpm\n\n\n- 端口是 8080\n",
            "Shop\n====\n1. Use pnpm\n2. 端口是 8080",
            "My notes\n\nUse pnpm\n端口是 8080\n",
            "Shop\n* [ ] Use\n  pnpm\n---\n* 端口是 8080",
        ] {
            let notes: Vec<_> = parse(text).notes.into_iter().map(|note| note.1).collect();
            assert_eq!(notes, ["Use pnpm", "端口是 8080"], "{text}");
        }
    }
}
