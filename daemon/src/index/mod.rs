//! Keeps the keyword indexes in step with the store.

mod memories;
mod turns;

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use memd_core::TurnKey;
use memd_proto::v1::Event;
use memd_store::{Store, StoreError, fault};

pub use self::memories::{Entry, MemoryIndex, Snapshot};
pub use self::turns::TurnIndex;
use crate::app::App;
use crate::error::Result;
use crate::heap;
use crate::worker::Bell;

const QUIET: Duration = Duration::from_secs(2);
const LONG_QUIET: Duration = Duration::from_secs(600);
/// How long turns may stay unsearchable in a backfill, and how long its next commit is waited for.
const LONGEST_BATCH: Duration = Duration::from_millis(1500);
const NEXT_COMMIT: Duration = Duration::from_millis(200);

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
    app.indexes.turns.catch_up(&app.store, || false)
}

/// The same, but a backfill's many commits share one of the index's, which cost far more.
fn follow(app: &App) -> Result<()> {
    let start = Instant::now();
    let wait_for_more = || {
        let goes_on = app.capture.progress.lock().is_some() && start.elapsed() < LONGEST_BATCH;
        goes_on && app.indexes.wake.wait(NEXT_COMMIT) && app.indexes.memories.current(app).is_ok()
    };
    app.indexes.memories.current(app)?;
    app.indexes.turns.catch_up(&app.store, wait_for_more)
}

/// Rewrites the store, and brings every index to its new epoch. `keeps` tells whose vector still
/// holds, and `place` where a turn is now.
pub fn rewrite(
    app: &App,
    rewrite: impl FnOnce() -> std::result::Result<(), StoreError>,
    keeps: impl Fn(TurnKey) -> bool,
    place: impl Fn(TurnKey) -> u32,
) -> Result<()> {
    let (epoch, rewritten) = (app.store.epoch(), rewrite());
    // It may have failed only in clearing up, and then the indexes must follow all the same.
    if app.store.epoch() == epoch {
        return Ok(rewritten?);
    }
    fault::step("rewrite-indexes");
    app.indexes.note_change();
    let texts = app.indexes.memories.current(app)?.entries.iter().map(|entry| entry.key).collect();
    for space in [&app.semantic.english, &app.semantic.multilingual] {
        space.follow_rewrite(app.store.epoch(), &texts, &keeps, &place)?;
    }
    app.semantic.sweep();
    app.announce(Event { kind: "lagged".into(), ..Event::default() });
    catch_up(app)?;
    Ok(rewritten?)
}

/// Runs until the daemon stops.
pub fn keep_up(app: &Arc<App>) {
    crate::recall::warm_up();
    let mut is_behind = false;
    while !app.is_stopping() {
        let outcome = follow(app).and_then(|()| app.recall.save_uses(app));
        if let (Err(error), false) = (&outcome, is_behind) {
            tracing::error!("the indexes fell behind: {error}");
            app.note_failure(error);
        }
        is_behind = outcome.is_err();
        if !app.indexes.wake.wait(QUIET) && !is_behind {
            heap::trim();
            if !app.indexes.wake.wait(LONG_QUIET) {
                heap::rest();
            }
        }
    }
}
