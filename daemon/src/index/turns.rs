//! The keyword index of turns. It is kept on disk, and rebuilt whenever it cannot be trusted.

use std::path::Path;

use memd_core::TurnKey;
use memd_search::{Document, IndexError, KeywordIndex};
use memd_store::Store;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::error::Result;

/// Raised whenever the same text would give other terms.
const ANALYZER: u32 = 1;
const PAGE: usize = 256;

#[derive(Serialize, Deserialize)]
struct Position {
    store: String,
    analyzer: u32,
    /// How many turns of each session are indexed.
    turns: Vec<u32>,
}

pub struct TurnIndex {
    pub keywords: KeywordIndex,
    position: Mutex<Position>,
}

impl TurnIndex {
    pub fn open(folder: &Path, store: &Store) -> Result<Self> {
        let stored = turn_counts(store);
        let trusted = KeywordIndex::open(folder).ok().and_then(|keywords| {
            let position: Position = serde_json::from_str(&keywords.position().ok()??).ok()?;
            let is_behind = position.turns.len() <= stored.len()
                && position.turns.iter().zip(&stored).all(|(ours, theirs)| ours <= theirs);
            (position.store == store.id() && position.analyzer == ANALYZER && is_behind).then_some((keywords, position))
        });
        let (keywords, position) = match trusted {
            Some(trusted) => trusted,
            None => {
                std::fs::remove_dir_all(folder).map_err(IndexError::from)?;
                (
                    KeywordIndex::open(folder)?,
                    Position { store: store.id().into(), analyzer: ANALYZER, turns: Vec::new() },
                )
            }
        };
        Ok(Self { keywords, position: Mutex::new(position) })
    }

    pub fn catch_up(&self, store: &Store) -> Result<()> {
        let mut position = self.position.lock();
        let stored = turn_counts(store);
        if position.turns == stored {
            return Ok(());
        }
        let batch = self.keywords.batch()?;
        for (session, count) in stored.iter().enumerate() {
            for first in (position.turns.get(session).copied().unwrap_or(0)..*count).step_by(PAGE) {
                let turns = store.turns(TurnKey::new(session as u32, first), PAGE.min((count - first) as usize))?;
                for (place, turn) in (first..).zip(&turns) {
                    batch.add(Document {
                        key: TurnKey::new(session as u32, place).0,
                        text: &turn.text,
                        label: turn.at.as_second(),
                    })?;
                }
            }
        }
        let reached = Position { store: store.id().into(), analyzer: ANALYZER, turns: stored };
        batch.commit(&serde_json::json!(reached).to_string())?;
        *position = reached;
        Ok(())
    }
}

fn turn_counts(store: &Store) -> Vec<u32> {
    store.catalog().sessions.iter().map(|session| session.turns).collect()
}
