//! Finds the notes, headings and links of a Markdown file, each with its lines.

use std::ops::{Range, RangeInclusive};

use memd_core::fingerprint;
use memd_core::text::{has_han, words};
use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::front::{self, Front};

/// An introduction takes the list below it into one note, up to this size.
const JOINED_BYTES: usize = 1200;
const LONGEST_NOTE: usize = 8000;
const FEWEST_WORDS: usize = 4;

memd_core::patterns! {
    MARKER = r"^\s*(?:[-*+]|[0-9]{1,9}[.)])\s+(?:\[[ xX]\]\s+)?";
    /// `[Title](file.md) — hint`, or the same with a bare file name.
    POINTER = r"^[*_]*(?:\[[^\n]*?\]\(<?[^)\n:]+\.md>?(?:#[^)]*)?\)|`?[\w./-]+\.md`?[*_]* *(?:[—–:：]|- |$)|\[\[[^\]]+\]\] *(?:[—–:：]|- |$))";
    EXPLAINS = r"(?i)^(?:(?P<why>why|reason|原因|為什麼|为什么)|how to apply|如何应用|如何套用)[:：]\s*";
    RECORD_FIELD = r"(?i)^(date|context|decision|rationale|symptom|cause|root cause)[:：]";
    /// A heading that sorts notes, and says nothing of their subject.
    SHELF = r"(?i)^((project|user|general|other|key|important|working|workflow|code|coding) )?(notes?|facts?|feedback|project|user|preferences|decisions|rules|conventions|references?|misc|general|context|memory|index|笔记|约定|偏好|决定|项目|用户|反馈)$";
    WIKI_LINK = r"\[\[([\w][\w ./-]*)(?:[|#][^\]\n]*)?\]\]";
    FILE_NAME = r"(?:^|[\s`(*])((?:\./)?[\w][\w./-]*\.md)\b";
}

/// Counted from 1.
pub type Lines = RangeInclusive<u32>;

#[derive(Clone, Debug, PartialEq)]
pub struct Note {
    pub lines: Lines,
    /// It stands alone: a heading that names its subject comes first.
    pub text: String,
    pub reason: Option<String>,
    /// Names its own words, wherever they are moved.
    pub key: u64,
    /// Names the headings above it, where they give its subject.
    pub section: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Heading {
    pub line: u32,
    pub level: usize,
    pub title: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkKind {
    Markdown,
    /// `[[name]]`
    Wiki,
    /// The bare name of a Markdown file.
    Mention,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    pub line: u32,
    pub target: String,
    pub kind: LinkKind,
}

#[derive(Clone, Debug, Default)]
pub struct Document {
    pub front: Front,
    pub notes: Vec<Note>,
    /// The entries of an index, which point at a note rather than hold one.
    pub pointers: Vec<Lines>,
    pub headings: Vec<Heading>,
    /// Only those to local files.
    pub links: Vec<Link>,
    /// Code and HTML, in bytes.
    pub literal: Vec<Range<usize>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Heading(usize),
    Paragraph,
    Item,
    /// Code or a table.
    Figure,
}

/// Turns places in a text into line numbers.
pub struct LineNumbers(Vec<usize>);

impl LineNumbers {
    pub fn of(text: &str) -> Self {
        Self(text.match_indices('\n').map(|(at, _)| at).collect())
    }

    pub fn at(&self, byte: usize) -> u32 {
        self.0.partition_point(|end| *end < byte) as u32 + 1
    }
}

pub fn parse(text: &str) -> Document {
    let (front, numbers) = (front::parse(text), LineNumbers::of(text));
    let skip = front.length;
    let mut document = Document { front, ..Document::default() };
    let (mut blocks, mut depth, mut in_list) = (Vec::new(), 0, false);
    for (event, span) in Parser::new_ext(&text[skip..], Options::ENABLE_TABLES).into_offset_iter() {
        let span = span.start + skip..span.start + skip + text[skip..][span].trim_end().len();
        match &event {
            Event::Start(Tag::CodeBlock(_) | Tag::HtmlBlock) | Event::Code(_) | Event::InlineHtml(_) => {
                document.literal.push(span.clone());
            }
            Event::Start(Tag::Link { dest_url, .. })
                if !dest_url.contains([':', '@']) && !dest_url.starts_with('#') =>
            {
                let target = dest_url.split('#').next().unwrap_or_default().replace("%20", " ");
                document.links.push(Link { line: numbers.at(span.start), target, kind: LinkKind::Markdown });
            }
            _ => {}
        }
        match event {
            Event::Start(tag) => {
                in_list = if depth == 0 { matches!(tag, Tag::List(_)) } else { in_list };
                let shape = match (tag, depth) {
                    (Tag::Heading { level, .. }, 0) => Some(Shape::Heading(level as usize)),
                    (Tag::Paragraph | Tag::BlockQuote(_), 0) => Some(Shape::Paragraph),
                    (Tag::CodeBlock(_) | Tag::Table(_), 0) => Some(Shape::Figure),
                    (Tag::Item, 1) if in_list => Some(Shape::Item),
                    _ => None,
                };
                blocks.extend(shape.map(|shape| (shape, span)));
                depth += 1;
            }
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    for (pattern, kind) in [(WIKI_LINK.regex(), LinkKind::Wiki), (FILE_NAME.regex(), LinkKind::Mention)] {
        let found = pattern.captures_iter(text).filter_map(|link| link.get(1));
        let found = found
            .filter(|name| name.start() >= skip && (kind == LinkKind::Mention || !document.is_literal(name.start())));
        let links: Vec<_> =
            found.map(|name| Link { line: numbers.at(name.start()), target: name.as_str().into(), kind }).collect();
        document.links.extend(links);
    }
    document.gather(text, &numbers, &blocks);
    document
}

/// The Markdown files that a text names, as links or not.
pub fn file_names(text: &str) -> impl Iterator<Item = &str> {
    let found: Vec<_> = FILE_NAME.regex().captures_iter(text).collect();
    found.into_iter().filter_map(|found| Some(found.get(1)?.as_str().trim_start_matches("./")))
}

impl Document {
    pub fn is_literal(&self, byte: usize) -> bool {
        let after = self.literal.partition_point(|span| span.start <= byte);
        after > 0 && self.literal[after - 1].contains(&byte)
    }

    /// The frontmatter's name, or the first heading.
    pub fn title(&self) -> Option<&str> {
        self.front.name.as_deref().or(self.headings.first().map(|heading| heading.title.as_str()))
    }

    fn gather(&mut self, text: &str, numbers: &LineNumbers, blocks: &[(Shape, Range<usize>)]) {
        let mut at = 0;
        while let Some((shape, span)) = blocks.get(at) {
            let first = numbers.at(span.start);
            let count = if let Shape::Heading(level) = shape {
                let title = bare(text[span.clone()].lines().next().unwrap_or_default().trim_matches(['#', ' ']));
                self.headings.push(Heading { line: first, level: *level, title });
                1
            } else if POINTER.is_match(&MARKER.replace(&text[span.clone()], "")) {
                self.pointers.push(first..=numbers.at(span.end));
                1
            } else {
                let count = joined(text, &blocks[at..]);
                let parts: Vec<_> = blocks[at..at + count].iter().map(|(_, span)| bare(&text[span.clone()])).collect();
                let note = self.note(first..=numbers.at(blocks[at + count - 1].1.end), parts);
                self.notes.extend(note);
                count
            };
            at += count;
        }
        if let (true, Some(description)) = (self.notes.is_empty() && self.pointers.is_empty(), &self.front.description)
        {
            let lines = 1..=numbers.at(self.front.length.saturating_sub(1));
            self.notes.extend(self.note(lines, vec![description.clone()]));
        }
    }

    /// Names the last heading with those above it. "Changes" means another thing under each version.
    fn trail(&self) -> u64 {
        let mut below = usize::MAX;
        let above = self.headings.iter().rev().filter(|heading| {
            let is_above = heading.level < below;
            below = below.min(heading.level);
            is_above
        });
        fingerprint(&above.map(|heading| heading.title.as_str()).collect::<Vec<_>>())
    }

    fn note(&self, lines: Lines, mut parts: Vec<String>) -> Option<Note> {
        let key = fingerprint(&parts.iter().flat_map(|part| part.split_whitespace()).collect::<Vec<_>>());
        let explained = parts.iter().skip(1).position(|part| EXPLAINS.is_match(part)).map_or(parts.len(), |at| at + 1);
        let reason = parts.split_off(explained).join(" ");
        let is_why = EXPLAINS.captures(&reason).is_some_and(|label| label.name("why").is_some());
        let reason = if is_why { EXPLAINS.replace(&reason, "").into_owned() } else { reason };
        let own = parts.join("\n");
        let heading = self.headings.last().filter(|heading| heading.level > 1 && !SHELF.is_match(&heading.title));
        let is_terse = !has_han(&own) && words(&own).nth(FEWEST_WORDS - 1).is_none();
        let subject = heading.map(|heading| heading.title.as_str()).or(self.front.name.as_deref().filter(|_| is_terse));
        let cut = |text: String| text[..text.floor_char_boundary(LONGEST_NOTE)].to_owned();
        (own.chars().any(char::is_alphanumeric) && !own.ends_with([':', '：']) && own != memd_core::redact::MARK).then(
            || Note {
                lines,
                text: cut(subject.map_or(own.clone(), |subject| format!("{subject}: {own}"))),
                reason: (!reason.is_empty()).then(|| cut(reason)),
                key,
                section: heading.map(|_| self.trail()),
            },
        )
    }
}

/// How many of the blocks, from the first on, make one note.
fn joined(text: &str, blocks: &[(Shape, Range<usize>)]) -> usize {
    let words = |at: usize| bare(&text[blocks[at].1.clone()]);
    let items_from = |at: usize| blocks[at..].iter().take(100).take_while(|(shape, _)| *shape == Shape::Item).count();
    let fits = |count: usize| blocks[count - 1].1.end - blocks[0].1.start <= JOINED_BYTES;
    // "Date, context, decision" are the fields of one record.
    let is_record = blocks[0].0 == Shape::Item && RECORD_FIELD.is_match(&words(0));
    let mut count = if is_record && fits(items_from(0)) { items_from(0) } else { 1 };
    while let Some((shape, _)) = blocks.get(count) {
        let introduces = blocks[count - 1].0 == Shape::Paragraph && words(count - 1).ends_with([':', '：']);
        count += match shape {
            Shape::Figure => 1,
            Shape::Paragraph | Shape::Item if EXPLAINS.is_match(&words(count)) => 1,
            Shape::Item if introduces && (count > 1 || fits(count + items_from(count))) => items_from(count),
            _ => break,
        };
    }
    count
}

/// A block without its list marker, its indentation and its bold type.
fn bare(block: &str) -> String {
    let unmarked = MARKER.replace(block, "");
    let pieces = unmarked
        .split('`')
        .enumerate()
        .map(|(at, piece)| if at % 2 == 0 { piece.replace("**", "") } else { piece.into() });
    pieces
        .collect::<Vec<_>>()
        .join("`")
        .lines()
        .map(|line| line.trim().trim_start_matches("> "))
        .collect::<Vec<_>>()
        .join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn notes(text: &str) -> Vec<(Lines, String, Option<String>)> {
        parse(text).notes.into_iter().map(|note| (note.lines, note.text, note.reason)).collect()
    }

    #[test]
    fn a_topic_file_is_a_note_with_its_reason_however_it_was_saved() {
        let text = "---\nname: pnpm\n---\n\nAlways use pnpm here.\n\n**Why:** it is strict.\n\n**How to apply:**\n- in CI too\n";
        let expected = [(5..=10, "Always use pnpm here.".into(), Some("it is strict. How to apply: in CI too".into()))];
        assert_eq!(notes(text), expected);
        assert_eq!(notes(&format!("\u{feff}{}", text.replace('\n', "\r\n"))), expected);
    }

    #[test]
    fn an_index_may_hold_notes_beside_its_pointers() {
        let text = "# Memory\n- [A](a.md) — hint\n## Notes\n- 端口是 8080\n## Mailer\n- It retries\n  - three times\n\n`[[x]]` and [[b]]\n";
        let document = parse(text);
        assert_eq!(document.pointers, [2..=2]);
        assert_eq!(
            notes(text)[..2],
            [(4..=4, "端口是 8080".into(), None), (6..=7, "Mailer: It retries\n- three times".into(), None)]
        );
        let linked = document.links.iter().filter(|link| link.kind != LinkKind::Mention);
        assert_eq!(linked.map(|link| (link.line, link.target.as_str())).collect::<Vec<_>>(), [(2, "a.md"), (9, "b")]);
    }
}
