//! The keyword index of memories. It is small, so it lives in memory and is built at start.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use memd_core::dream::nominate::statement;
use memd_core::judge::{Verdict, judge};
use memd_core::text::{has_han, query_terms};
use memd_core::{Memory, MemoryId, Status, fingerprint};
use memd_search::{Document, KeywordIndex};
use parking_lot::Mutex;

use crate::app::App;
use crate::error::Result;

/// How many new memories are checked for conflicts at once, and against how many others each.
const MOST_CHECKED: usize = 200;
const NEIGHBOURS: usize = 8;

#[derive(Clone)]
pub struct Entry {
    pub memory: Arc<Memory>,
    /// Names its text in the keyword and vector indexes.
    pub key: u64,
    pub is_chinese: bool,
}

/// The memories that are not forgotten, as of one moment.
#[derive(Default)]
pub struct Snapshot {
    pub entries: Vec<Entry>,
    /// Pairs of texts that clearly conflict, on which no dream has ruled.
    pub clashes: HashSet<(u64, u64)>,
}

pub struct MemoryIndex {
    pub keywords: KeywordIndex,
    snapshot: Mutex<Arc<Snapshot>>,
    is_stale: AtomicBool,
}

impl Entry {
    pub fn new(memory: Arc<Memory>) -> Self {
        Self { key: fingerprint(&[&memory.full_text()]), is_chinese: has_han(&memory.text), memory }
    }
}

impl MemoryIndex {
    pub fn new() -> Result<Self> {
        Ok(Self { keywords: KeywordIndex::in_memory()?, snapshot: Mutex::default(), is_stale: AtomicBool::new(true) })
    }

    pub fn mark_stale(&self) {
        self.is_stale.store(true, Ordering::SeqCst);
    }

    /// The memories as they are now. A reader that comes right after a commit brings the index up itself.
    pub fn current(&self, app: &App) -> Result<Arc<Snapshot>> {
        let mut snapshot = self.snapshot.lock();
        if self.is_stale.swap(false, Ordering::SeqCst) {
            *snapshot = Arc::new(self.rebuild(app, &snapshot).inspect_err(|_| self.mark_stale())?);
        }
        Ok(snapshot.clone())
    }

    fn rebuild(&self, app: &App, earlier: &Snapshot) -> Result<Snapshot> {
        let known: HashMap<&MemoryId, &Entry> = earlier.entries.iter().map(|entry| (&entry.memory.id, entry)).collect();
        let unchanged = |memory: &Arc<Memory>| known.get(&memory.id).filter(|entry| Arc::ptr_eq(&entry.memory, memory));
        let memories: Vec<_> = app
            .store
            .catalog()
            .memories
            .values()
            .filter(|memory| memory.status != Status::Forgotten)
            .cloned()
            .collect();
        let entry = |memory: Arc<Memory>| {
            unchanged(&memory).map(|entry| (*entry).clone()).unwrap_or_else(|| {
                app.semantic.notice(&memory.text);
                Entry::new(memory)
            })
        };
        let entries: Vec<_> = memories.into_iter().map(entry).collect();

        let before: HashSet<u64> = earlier.entries.iter().map(|entry| entry.key).collect();
        let now: HashMap<u64, &Entry> = entries.iter().map(|entry| (entry.key, entry)).collect();
        if before.len() != now.len() || now.keys().any(|key| !before.contains(key)) {
            let batch = self.keywords.batch()?;
            before.iter().filter(|key| !now.contains_key(key)).for_each(|key| batch.remove(*key));
            for entry in now.values().filter(|entry| !before.contains(&entry.key)) {
                batch.add(Document { key: entry.key, text: &entry.memory.full_text(), label: 0 })?;
            }
            batch.commit("")?;
        }

        let mut clashes: HashSet<_> =
            earlier.clashes.iter().filter(|(a, b)| now.contains_key(a) && now.contains_key(b)).copied().collect();
        let active = || entries.iter().filter(|entry| entry.memory.status == Status::Active);
        let mut fresh: Vec<_> = active().filter(|entry| unchanged(&entry.memory).is_none()).collect();
        fresh.sort_by_key(|entry| std::cmp::Reverse(entry.memory.changed_at));
        for entry in fresh.into_iter().take(MOST_CHECKED) {
            clashes.extend(self.clashes_of(app, entry, active())?);
        }
        Ok(Snapshot { entries, clashes })
    }

    /// The conflicts between one memory and its nearest neighbours, the older text first.
    fn clashes_of<'a>(
        &self,
        app: &App,
        entry: &'a Entry,
        active: impl Iterator<Item = &'a Entry>,
    ) -> Result<Vec<(u64, u64)>> {
        let mut scores = HashMap::new();
        self.keywords.search(&query_terms(&entry.memory.text), |found| scores.extend([(found.key, found.score)]))?;
        let peers = active.filter(|other| other.key != entry.key && other.memory.scope == entry.memory.scope);
        let mut near: Vec<_> = peers.filter_map(|other| Some((*scores.get(&other.key)?, other))).collect();
        near.sort_by(|a, b| b.0.total_cmp(&a.0));
        let pairs = near.into_iter().take(NEIGHBOURS).map(|(_, other)| {
            if other.memory.stated_at() < entry.memory.stated_at() { (other, entry) } else { (entry, other) }
        });
        let conflicts = |(older, newer): &(&Entry, &Entry)| {
            matches!(
                judge(&statement(&older.memory, &app.zone), &statement(&newer.memory, &app.zone)),
                Verdict::Replaces(_)
            )
        };
        Ok(pairs.filter(conflicts).map(|(older, newer)| (older.key, newer.key)).collect())
    }
}
