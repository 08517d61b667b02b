//! Readers for the transcripts of coding agents. They take bytes and give redacted turns.
//!
//! These formats are internal and drift, so what a reader does not know is skipped and counted.

mod claude;
mod lines;
mod markup;

use memd_core::Turn;

/// A turn, with where it was said.
#[derive(Clone, Debug, PartialEq)]
pub struct Heard {
    /// The agent's own id for the session.
    pub session: String,
    /// The working folder, where the record names one.
    pub folder: Option<String>,
    /// The user has moved the session to this folder, as opposed to a shell's `cd`.
    pub has_moved: bool,
    pub turn: Turn,
}

/// Reads one file, a line at a time.
pub trait Reader: Send {
    /// Adds the line's turns to `heard`. Returns how many damaged or unknown records it skipped.
    fn read_line(&mut self, line: &[u8], heard: &mut Vec<Heard>) -> usize;

    /// What a later reader needs to carry on from here. It holds only redacted text.
    fn state(&self) -> String;
}

/// A coding agent whose sessions are captured.
pub struct Agent {
    pub name: &'static str,
    /// The variable that moves its folder, and the folder's default name under `HOME`.
    pub home: (&'static str, &'static str),
    /// Where the transcripts are, under that folder.
    pub transcripts: &'static str,
    /// Makes a reader from a file's stem and an earlier [`Reader::state`], which may be empty.
    pub reader: fn(&str, &str) -> Box<dyn Reader>,
}

pub static AGENTS: [Agent; 1] = [claude::AGENT];

/// Whether a last line without its newline is a whole record, rather than one still being written.
pub fn is_whole(line: &[u8]) -> bool {
    line.trim_ascii_end().ends_with(b"}") && serde_json::from_slice::<serde::de::IgnoredAny>(line).is_ok()
}
