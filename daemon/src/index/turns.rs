//! The keyword index of turns. It is kept on disk, and rebuilt whenever it cannot be trusted.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use memd_core::TurnKey;
use memd_search::{Batch, Document, KeywordIndex};
use memd_store::Store;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// Raised whenever the same text would give other terms.
const ANALYZER: u32 = 1;
const PAGE: usize = 256;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Position {
    store: String,
    epoch: u64,
    analyzer: u32,
    /// How many turns of each session are indexed.
    turns: Vec<u32>,
}

impl Position {
    fn of(store: &Store) -> Self {
        let (epoch, turns) = (store.epoch(), store.catalog().sessions.iter().map(|session| session.turns).collect());
        Self { store: store.id(), epoch, analyzer: ANALYZER, turns }
    }

    /// Whether an index at this position lacks only turns that came later.
    fn leads_to(&self, later: &Self) -> bool {
        let is_behind = self.turns.len() <= later.turns.len()
            && self.turns.iter().zip(&later.turns).all(|(ours, theirs)| ours <= theirs);
        (&self.store, self.epoch, self.analyzer) == (&later.store, later.epoch, later.analyzer) && is_behind
    }
}

pub struct TurnIndex {
    folder: PathBuf,
    keywords: Mutex<Arc<KeywordIndex>>,
    /// Held while the index is written.
    position: Mutex<Position>,
}

/// The index in a folder with its position, if it is whole.
fn sound(folder: &Path) -> Option<(KeywordIndex, Position)> {
    // tantivy panics on some kinds of damage.
    let open = || {
        let keywords = KeywordIndex::open(folder).ok().filter(KeywordIndex::is_sound)?;
        let position: Position = serde_json::from_str(&keywords.position().ok()??).ok()?;
        (keywords.count() == position.turns.iter().copied().map(u64::from).sum::<u64>()).then_some((keywords, position))
    };
    std::panic::catch_unwind(open).ok().flatten()
}

impl TurnIndex {
    /// An index that is not to be trusted is left for the first catching up, so a full disk does not stop the start.
    pub fn open(folder: &Path, store: &Store) -> Result<Self> {
        let trusted = sound(folder).filter(|(_, position)| position.leads_to(&Position::of(store)));
        let (keywords, position) =
            trusted.map_or_else(|| KeywordIndex::in_memory().map(|empty| (empty, Position::default())), Ok)?;
        Ok(Self { folder: folder.to_owned(), keywords: Mutex::new(Arc::new(keywords)), position: Mutex::new(position) })
    }

    pub fn keywords(&self) -> Arc<KeywordIndex> {
        self.keywords.lock().clone()
    }

    /// Says whether the index was damaged.
    pub fn mend(&self, store: &Store) -> Result<bool> {
        self.catch_up(store, || false)?;
        let mut position = self.position.lock();
        let is_damaged = sound(&self.folder).is_none();
        if is_damaged {
            *position = Position::default();
        }
        drop(position);
        self.catch_up(store, || false).map(|()| is_damaged)
    }

    /// For as long as `wait_for_more` says so, what is stored meanwhile goes into the same commit.
    pub fn catch_up(&self, store: &Store, wait_for_more: impl Fn() -> bool) -> Result<()> {
        let mut position = self.position.lock();
        let stored = Position::of(store);
        if position.leads_to(&stored) && position.turns == stored.turns {
            return Ok(());
        }
        let added = position.leads_to(&stored).then(|| self.add(store, &position.turns, stored.clone(), wait_for_more));
        *position = match added {
            Some(Err(Error::Index(_))) if !store.is_full() => self.rebuild(store, &mut position, stored),
            Some(added) => added,
            None => self.rebuild(store, &mut position, stored),
        }?;
        Ok(())
    }

    fn rebuild(&self, store: &Store, position: &mut Position, stored: Position) -> Result<Position> {
        *position = Position::default();
        if self.folder.exists() {
            std::fs::remove_dir_all(&self.folder)?;
        }
        *self.keywords.lock() = Arc::new(KeywordIndex::open(&self.folder)?);
        self.add(store, &[], stored, || false)
    }

    /// Gives the position that it committed.
    fn add(
        &self,
        store: &Store,
        indexed: &[u32],
        mut reached: Position,
        wait_for_more: impl Fn() -> bool,
    ) -> Result<Position> {
        let keywords = self.keywords();
        let batch = keywords.batch()?;
        add_turns(&batch, store, indexed, &reached.turns)?;
        while let Some(later) = wait_for_more().then(|| Position::of(store)).filter(|later| reached.leads_to(later)) {
            add_turns(&batch, store, &reached.turns, &later.turns)?;
            reached = later;
        }
        batch.commit(&serde_json::json!(reached).to_string())?;
        Ok(reached)
    }
}

/// Adds the turns between two counts of each session.
fn add_turns(batch: &Batch, store: &Store, from: &[u32], to: &[u32]) -> Result<()> {
    for (session, count) in (0..).zip(to) {
        for first in (from.get(session as usize).copied().unwrap_or(0)..*count).step_by(PAGE) {
            let turns = store.turns(TurnKey::new(session, first), PAGE.min((count - first) as usize))?;
            for (place, turn) in (first..).zip(turns) {
                batch.add(Document {
                    key: TurnKey::new(session, place).0,
                    text: &turn.text,
                    label: turn.at.as_second(),
                })?;
            }
        }
    }
    Ok(())
}
