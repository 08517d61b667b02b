//! Keeps the keyword indexes in step with the store.

mod memories;
mod turns;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use memd_store::Store;

pub use self::memories::{Entry, MemoryIndex, Snapshot};
pub use self::turns::TurnIndex;
use crate::app::App;
use crate::error::Result;
use crate::worker::{Bell, trim_memory};

const QUIET: Duration = Duration::from_secs(5);

pub struct Indexes {
    pub memories: MemoryIndex,
    pub turns: TurnIndex,
    pub wake: Bell,
}

impl Indexes {
    pub fn open(folder: &Path, store: &Store) -> Result<Self> {
        Ok(Self { memories: MemoryIndex::new()?, turns: TurnIndex::open(folder, store)?, wake: Bell::default() })
    }

    pub fn note_change(&self) {
        self.memories.mark_stale();
        self.wake.ring();
    }
}

/// Returns once everything that is stored can be found.
pub fn catch_up(app: &App) -> Result<()> {
    app.indexes.memories.current(app)?;
    app.indexes.turns.catch_up(&app.store)
}

/// Runs until the daemon stops.
pub fn keep_up(app: &Arc<App>) {
    crate::recall::warm_up();
    while !app.is_stopping() {
        if let Err(error) = catch_up(app).and_then(|()| app.recall.save_uses(app)) {
            tracing::error!("the indexes fell behind: {error}");
        }
        if !app.indexes.wake.wait(QUIET) {
            trim_memory();
            app.indexes.wake.wait(Duration::from_secs(600));
        }
    }
}
