//! Plans a folder as a dream would leave it. Lines are moved or reworded in place; no other byte changes.

use std::collections::BTreeMap;

use memd_core::redact;

use crate::folder::{self, Documents, INDEX};
use crate::markdown::{self, Lines, LinkKind, Note};

/// Hidden and not Markdown, so that no agent takes it for a note.
pub const RETIRED: &str = ".memd-retired.txt";

/// Whole files, by their paths in the folder.
pub type Files = BTreeMap<String, String>;

pub enum Fate {
    Stays,
    /// It goes to [`RETIRED`], under this remark.
    Retired(String),
    /// Its lines become these.
    Reworded(String),
}

pub(crate) fn documents(files: &Files) -> Documents {
    let notes = files.iter().filter(|(path, _)| *path != RETIRED);
    notes.map(|(path, text)| (path.clone(), markdown::parse(&redact::by_line(text)))).collect()
}

pub(crate) fn line_end(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

/// Adds whole lines, which end as the file's own do.
pub fn append(text: &mut String, lines: &str) {
    let end = line_end(if text.is_empty() { lines } else { text });
    if !text.trim_start_matches('\u{feff}').is_empty() && !text.ends_with('\n') {
        text.push_str(end);
    }
    lines.lines().for_each(|line| text.extend([line, end]));
}

/// Where some lines are, in bytes. A byte order mark belongs to no line.
pub fn span_of(text: &str, lines: &Lines) -> std::ops::Range<usize> {
    let start_of = |line: u32| text.split_inclusive('\n').take(line as usize - 1).map(str::len).sum::<usize>();
    let mark = text.len() - text.trim_start_matches('\u{feff}').len();
    start_of(*lines.start()).max(mark)..start_of(lines.end() + 1).max(mark)
}

/// Takes lines out, with a blank line that would otherwise be doubled.
pub(crate) fn cut(text: &mut String, lines: &Lines) -> String {
    let span = span_of(text, lines);
    let taken = text[span.clone()].to_owned();
    let blank = line_end(text);
    let is_doubled = text[..span.start].ends_with(&blank.repeat(2)) && text[span.end..].starts_with(blank);
    text.replace_range(span.start..span.end + if is_doubled { blank.len() } else { 0 }, "");
    taken
}

/// Gives each note its fate. `fate` gets the file, the note and its lines.
pub fn apply_fates(files: &mut Files, mut fate: impl FnMut(&str, &Note, &str) -> Fate) {
    let (documents, mut retired, mut emptied) = (documents(files), String::new(), Vec::new());
    for (path, document) in &documents {
        let Some(text) = files.get_mut(path) else { continue };
        let fates: Vec<_> =
            document.notes.iter().map(|note| fate(path, note, &text[span_of(text, &note.lines)])).collect();
        let remarks: Vec<_> = fates
            .iter()
            .filter_map(|fate| if let Fate::Retired(why) = fate { Some(why.as_str()) } else { None })
            .collect();
        if path != INDEX && !remarks.is_empty() && remarks.len() == fates.len() && document.pointers.is_empty() {
            retired += &format!("== {path}: {}\n{text}\n", remarks.join("; "));
            emptied.push(path);
            continue;
        }
        // From the end, so that the lines above keep their numbers.
        for (note, fate) in document.notes.iter().zip(fates).rev() {
            match fate {
                Fate::Stays => {}
                Fate::Retired(why) => retired += &format!("== {path}: {why}\n{}\n", cut(text, &note.lines)),
                Fate::Reworded(lines) => text.replace_range(span_of(text, &note.lines), &lines),
            }
        }
    }
    if !emptied.is_empty() {
        drop_pointers(files, &emptied, &mut retired);
    }
    if !retired.is_empty() {
        *files.entry(RETIRED.into()).or_default() += &retired;
    }
}

/// Removes files, and the index lines that lead only to them.
fn drop_pointers(files: &mut Files, emptied: &[&String], retired: &mut String) {
    let documents = documents(files);
    files.retain(|path, _| !emptied.contains(&path));
    for (path, document) in &documents {
        let Some(text) = files.get_mut(path) else { continue };
        for lines in document.pointers.iter().rev() {
            let links = document.links.iter().filter(|link| lines.contains(&link.line));
            let targets: Vec<_> = links.map(|link| (link.kind, folder::target(&documents, path, link))).collect();
            let is_emptied = |target: Option<&String>| target.is_some_and(|target| emptied.contains(&target));
            let leads_on = targets.iter().any(|(kind, target)| *kind == LinkKind::Markdown && !is_emptied(*target));
            if !leads_on && targets.iter().any(|(_, target)| is_emptied(*target)) {
                *retired += &format!("== {path}: the file that it leads to was retired\n{}\n", cut(text, lines));
            }
        }
    }
}

pub use crate::index::mend_index;
