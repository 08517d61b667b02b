//! Notes in Markdown, and the files in which Claude Code keeps its own.

pub mod front;
pub mod list;
pub mod markdown;
