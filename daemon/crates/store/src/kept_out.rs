//! A copy of the purges and pauses, outside the store.
//!
//! A restore reads the transcripts again. Without the latest of these, it would take in what they kept out.

use std::path::{Path, PathBuf};

use memd_core::{Catalog, Record};

use crate::Store;
use crate::folder::replace;

pub(crate) fn file(data: &Path) -> PathBuf {
    data.join("kept-out.jsonl")
}

pub(crate) fn of(catalog: &Catalog) -> impl Iterator<Item = Record> {
    catalog.purged.iter().copied().map(Record::Purged).chain(catalog.pauses.values().copied().map(Record::Pause))
}

pub(crate) fn read(data: &Path) -> Vec<Record> {
    let text = std::fs::read_to_string(file(data)).unwrap_or_default();
    text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

impl Store {
    /// It is only a copy, so a failure is made up for at the next change or start.
    pub(crate) fn save_kept_out(&self) {
        let text: String = of(&self.catalog()).map(|record| format!("{}\n", serde_json::json!(record))).collect();
        let file = file(&self.folder.data);
        if !std::fs::read_to_string(&file).is_ok_and(|saved| saved == text) {
            let _ = replace(&file, text.as_bytes());
        }
    }
}
