//! The history of an agent's note files, and the edits that a dream makes to them.

use std::collections::HashMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{MemoryId, OpId, checksum, redact};

/// What a file held, without its secrets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Content {
    /// Of the file as it was, secrets included.
    pub hash: u64,
    pub text: String,
    /// The lines that redaction changed, counted from 0, each with the hash of what it was.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub withheld: Vec<(usize, u64)>,
}

fn without_end(line: &str) -> &str {
    line.trim_end_matches(['\r', '\n'])
}

fn line_hash(line: &str) -> u64 {
    checksum(without_end(line).as_bytes())
}

impl Content {
    pub fn of(raw: &str) -> Self {
        let mut content = Self { hash: checksum(raw.as_bytes()), text: raw.to_owned(), withheld: Vec::new() };
        content.withhold(redact::by_line(raw).into_owned());
        content
    }

    /// Takes a text with the same lines, some of them with less in them. Says whether any has.
    pub(crate) fn withhold(&mut self, text: String) -> bool {
        let lines = self.text.split_inclusive('\n').zip(text.split_inclusive('\n')).enumerate();
        let is_new = |at: &usize| self.withheld.iter().all(|(known, _)| known != at);
        let more: Vec<_> = lines
            .filter(|(at, (raw, kept))| raw != kept && is_new(at))
            .map(|(at, (raw, _))| (at, line_hash(raw)))
            .collect();
        self.withheld.extend(more);
        std::mem::replace(&mut self.text, text) != self.text
    }

    /// The file as it was. A dream only ever moves a line with a secret, so that line is still among `present`.
    pub fn rebuild<'a>(&self, present: impl Iterator<Item = &'a str>) -> String {
        if self.withheld.is_empty() {
            return self.text.clone();
        }
        let present: HashMap<u64, &str> =
            present.flat_map(str::lines).map(|line| (line_hash(line), without_end(line))).collect();
        let found: HashMap<usize, &str> =
            self.withheld.iter().filter_map(|(at, hash)| Some((*at, *present.get(hash)?))).collect();
        let line = |(at, kept): (usize, &str)| match found.get(&at) {
            Some(raw) => format!("{raw}{}", &kept[without_end(kept).len()..]),
            None => kept.to_owned(),
        };
        self.text.split_inclusive('\n').enumerate().map(line).collect()
    }
}

/// A file of a memory folder, whether or not it still exists.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NoteFile {
    pub path: String,
    pub folder: String,
    /// The newest last.
    pub versions: Vec<Version>,
    pub notes: Vec<Placed>,
}

impl NoteFile {
    pub const MOST_VERSIONS: usize = 50;

    /// None if it is deleted.
    pub fn current(&self) -> Option<u64> {
        self.versions.last()?.content
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Version {
    pub seen_at: Timestamp,
    /// The hash of its [`Content`]. None where it was deleted.
    pub content: Option<u64>,
}

/// Where a memory stands in a file. It lies outside the revisions, since one new line moves all below it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Placed {
    pub memory: MemoryId,
    /// Names the note's words.
    pub key: u64,
    /// Names the headings above it, where they give its subject.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub section: Option<u64>,
    /// Names the words of its file's description that it does not have itself.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub about: Vec<u64>,
    pub first_line: u32,
    pub last_line: u32,
    /// When it left the file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gone_at: Option<Timestamp>,
}

/// What one dream does to one folder. It is committed before any file is touched.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rewrite {
    pub operation: OpId,
    pub folder: String,
    /// In the order of writing: text reaches its new place before it leaves the old.
    pub edits: Vec<FileEdit>,
    /// The memories whose lines it changes.
    pub notes: Vec<MemoryId>,
    pub stage: Stage,
}

/// Hashes of [`Content`]. None is no file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileEdit {
    pub path: String,
    pub before: Option<u64>,
    pub after: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// Writing is off.
    Shown,
    Writing,
    Written,
    /// Another program changed a file first.
    BackedOff,
    Undoing,
    Undone,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_not_stored_yet_comes_back_from_where_it_was_moved() {
        let raw = "a\r\nDB_PASSWORD=hunter2x\r\n<private>\nsalary\n</private>\nb";
        let content = Content::of(raw);
        assert_eq!(content.text, "a\r\nDB_PASSWORD=[redacted]\r\n\n[redacted]\n\nb");
        assert_eq!(content.rebuild(["DB_PASSWORD=hunter2x", "<private>\nsalary\n</private>\n"].into_iter()), raw);
    }
}
