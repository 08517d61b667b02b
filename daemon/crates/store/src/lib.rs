//! The durable store: one sled database, one writer, and the catalog that mirrors it.
//!
//! A commit that has returned is on disk, whole. One that has not is whole or absent.

mod disk;
pub mod export;
pub mod fault;
pub mod import;
mod keys;

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use memd_core::files::Content;
use memd_core::{Catalog, Conflict, History, Memory, MemoryId, Plan, Record, Turn, TurnKey};
use parking_lot::{FairMutex, FairMutexGuard, RwLock, RwLockReadGuard};

use crate::disk::Disk;

/// The version of the encoding on disk and in exports.
pub const FORMAT: u32 = 1;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("another memd is already using {}", .0.display())]
    Locked(PathBuf),
    #[error("the store has format {0}, and this memd reads up to {FORMAT}; install a newer memd")]
    TooNew(u32),
    #[error("the stored record {key} is damaged: {cause}")]
    Damaged { key: String, cause: serde_json::Error },
    #[error("the store is closed after a failed write; free some disk space and try again")]
    Closed,
    #[error(transparent)]
    Conflict(#[from] Conflict),
    #[error("the store failed: {0}")]
    Sled(#[from] sled::Error),
    #[error("the store's files cannot be used: {0}")]
    Io(#[from] std::io::Error),
}

pub struct Store {
    disk: Disk,
    catalog: RwLock<Catalog>,
    /// Fair, so that a command waits for one batch of a backfill, never for all of it.
    writer: FairMutex<()>,
}

/// The right to write. While it is held, the catalog changes only through it.
pub struct Writer<'a> {
    store: &'a Store,
    /// Taken under the lock, so commits are in the order of their times.
    pub now: Timestamp,
    _turn: FairMutexGuard<'a, ()>,
}

impl Store {
    /// Opens the store in a folder, or makes an empty one.
    pub fn open(folder: &Path) -> Result<Self, StoreError> {
        let disk = Disk::open(folder)?;
        Ok(Self { catalog: RwLock::new(load(&disk)?), disk, writer: FairMutex::new(()) })
    }

    /// Names this store, so that an index made for another is not trusted.
    pub fn id(&self) -> &str {
        &self.disk.id
    }

    /// The current state. A commit waits for the guard, so hold it briefly and never twice.
    pub fn catalog(&self) -> RwLockReadGuard<'_, Catalog> {
        self.catalog.read()
    }

    /// Waits for the turn to write.
    pub fn writer(&self) -> Result<Writer<'_>, StoreError> {
        let turn = self.writer.lock();
        // The write that failed may have reached the disk all the same.
        if self.disk.reopen_if_failed()? {
            *self.catalog.write() = load(&self.disk)?;
        }
        Ok(Writer { store: self, now: Timestamp::now(), _turn: turn })
    }

    /// Up to `most` turns of a session, from a place on.
    pub fn turns(&self, from: TurnKey, most: usize) -> Result<Vec<Turn>, StoreError> {
        let mut turns = Vec::new();
        while turns.len() < most {
            let place = from.place() + turns.len() as u32;
            let Some(Record::Turns(block)) = self.disk.at_or_before(&keys::turns(from.session(), place))? else {
                break;
            };
            let skip = place.saturating_sub(block.first) as usize;
            if block.session != from.session() || skip >= block.turns.len() {
                break;
            }
            let wanted = most - turns.len();
            turns.extend(block.turns.into_iter().skip(skip).take(wanted));
        }
        Ok(turns)
    }

    pub fn turn(&self, key: TurnKey) -> Result<Option<Turn>, StoreError> {
        Ok(self.turns(key, 1)?.pop())
    }

    /// What a note file once held.
    pub fn content(&self, hash: u64) -> Result<Option<Content>, StoreError> {
        Ok(match self.disk.at_or_before(&keys::content(hash))? {
            Some(Record::Content(content)) if content.hash == hash => Some(content),
            _ => None,
        })
    }

    /// Every revision of a memory, the first one first.
    pub fn revisions(&self, memory: &MemoryId) -> Result<Vec<Memory>, StoreError> {
        let mut revisions = Vec::new();
        self.disk.scan(keys::revisions(memory), |record| {
            if let Record::Memory(memory) = record {
                revisions.push(memory);
            }
        })?;
        Ok(revisions)
    }
}

impl History for Store {
    fn revision(&self, memory: &MemoryId, revision: u32) -> Option<Memory> {
        match self.disk.at_or_before(&keys::revision(memory, revision)) {
            Ok(Some(Record::Memory(found))) if found.id == *memory && found.revision == revision => Some(found),
            _ => None,
        }
    }
}

impl Writer<'_> {
    /// Checks the plan against the current revisions, and makes it durable in one atomic step.
    pub fn commit(&self, plan: Plan) -> Result<(), StoreError> {
        if plan.records.is_empty() {
            return Ok(());
        }
        self.store.catalog().check(&plan)?;
        self.store
            .disk
            .write(plan.records.iter().flat_map(|record| keys::of(record).into_iter().map(move |key| (key, record))))?;
        let mut catalog = self.store.catalog.write();
        plan.records.into_iter().for_each(|record| catalog.apply(record));
        Ok(())
    }
}

fn load(disk: &Disk) -> Result<Catalog, StoreError> {
    let mut catalog = Catalog::default();
    disk.scan(keys::CATALOG, |record| catalog.apply(record))?;
    Ok(catalog)
}
