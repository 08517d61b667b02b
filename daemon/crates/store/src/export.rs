//! The whole store as JSON Lines: a header, one record a line, and an end mark.
//!
//! Cursors stay behind. They describe this machine's files, and turns are deduplicated by their ids.

use memd_core::{Record, TurnBlock, TurnKey};
use serde::{Deserialize, Serialize};

use crate::{FORMAT, Store, StoreError};

const TURNS_A_LINE: usize = 50;
/// Without it, a file that was cut at the end of a line would pass for whole.
pub(crate) const END: &str = r#"{"memd_export_end":true}"#;

#[derive(Serialize, Deserialize)]
pub(crate) struct Header {
    pub memd_export: u32,
}

pub(crate) fn header() -> String {
    serde_json::json!(Header { memd_export: FORMAT }).to_string()
}

/// Hands each line to `emit`, and stops early when that returns false.
///
/// Within an epoch, turns and revisions never change, so a copy of the catalog gives a consistent view without
/// holding up the writer.
pub fn export(store: &Store, mut emit: impl FnMut(String) -> bool) -> Result<(), StoreError> {
    let (epoch, catalog) = (store.epoch(), store.catalog().clone());
    let mut is_wanted = emit(header());
    let mut put = |record: Record| {
        is_wanted = is_wanted && emit(serde_json::to_string(&record).expect("a record has only strings as keys"));
        is_wanted
    };
    let contents = catalog.contents();
    crate::kept_out::of(&catalog).all(&mut put);
    catalog.projects.into_values().map(Record::Project).all(&mut put);
    for session in catalog.sessions {
        let (number, count) = (session.number, session.turns);
        put(Record::Session(session));
        for first in (0..count).step_by(TURNS_A_LINE) {
            let turns = store.turns(TurnKey::new(number, first), TURNS_A_LINE.min((count - first) as usize))?;
            if !put(Record::Turns(TurnBlock { session: number, first, turns })) {
                return Ok(());
            }
        }
    }
    for memory in catalog.memories.values() {
        store.revisions(&memory.id)?.into_iter().take(memory.revision as usize).map(Record::Memory).all(&mut put);
        catalog.usage.get(&memory.id).cloned().map(Record::Usage).map(&mut put);
    }
    for hash in contents {
        store.content(hash)?.map(Record::Content).map(&mut put);
    }
    let operations = catalog.operations.values().map(|operation| Record::Operation(operation.as_ref().clone()));
    operations
        .chain(catalog.last_dreams.into_values().map(Record::LastDream))
        .chain(catalog.reviews.into_values().map(Record::Review))
        .chain(catalog.note_files.into_values().map(Record::NoteFile))
        .chain(catalog.rewrites.into_values().map(Record::Rewrite))
        .chain(catalog.vetoes.into_iter().map(Record::Veto))
        .all(put);
    if store.epoch() != epoch {
        return Err(StoreError::Closed);
    }
    _ = is_wanted && emit(END.into());
    Ok(())
}
