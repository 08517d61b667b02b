//! Records as JSON in sled, around the traps of sled 0.34 (docs/storage.md).

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

use memd_core::Record;
use parking_lot::RwLock;

use crate::{FORMAT, StoreError};

/// sled puts large pages in `blobs/`, which it never syncs. Values of this size keep it empty.
const CHUNK_BYTES: usize = 4000;
/// A chunk's key is the record's, a zero, and its number.
const SUFFIX_BYTES: usize = 5;

#[derive(serde::Serialize, serde::Deserialize)]
struct Label {
    format: u32,
    id: String,
}

struct Open {
    db: sled::Db,
    log: File,
}

pub struct Disk {
    folder: PathBuf,
    pub id: String,
    /// `None` after a failed write, which sled does not get over without reopening.
    open: RwLock<Option<Open>>,
    _lock: File,
}

impl Disk {
    pub fn open(folder: &Path) -> Result<Self, StoreError> {
        fs::create_dir_all(folder)?;
        let lock = File::options().create(true).append(true).open(folder.join("lock"))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => StoreError::Locked(folder.to_owned()),
            TryLockError::Error(error) => error.into(),
        })?;
        let id = read_label(folder)?.id;
        let open = RwLock::new(Some(open_sled(&folder.join("sled"))?));
        Ok(Self { folder: folder.to_owned(), id, open, _lock: lock })
    }

    /// Says whether it had to.
    pub fn reopen_if_failed(&self) -> Result<bool, StoreError> {
        if self.open.read().is_some() {
            return Ok(false);
        }
        *self.open.write() = Some(open_sled(&self.folder.join("sled"))?);
        Ok(true)
    }

    fn with<T>(&self, work: impl FnOnce(&Open) -> Result<T, StoreError>) -> Result<T, StoreError> {
        work(self.open.read().as_ref().ok_or(StoreError::Closed)?)
    }

    /// Writes all of the records or none, and returns once they are on the disk.
    pub fn write<'a>(&self, records: impl Iterator<Item = (String, &'a Record)>) -> Result<(), StoreError> {
        // Of two records with one key, the later stands.
        let records: std::collections::BTreeMap<_, _> = records.collect();
        let result = self.with(|open| {
            let mut batch = sled::Batch::default();
            for (key, record) in records {
                let json =
                    serde_json::to_vec(record).map_err(|cause| StoreError::Damaged { key: key.clone(), cause })?;
                let mut count = 0;
                for chunk in json.chunks(CHUNK_BYTES) {
                    batch.insert(chunk_key(&key, count), chunk);
                    count += 1;
                }
                if key.starts_with(crate::keys::CATALOG) {
                    for stale in open.db.range(chunk_key(&key, count)..chunk_key(&key, u32::MAX)).keys() {
                        batch.remove(stale?);
                    }
                }
            }
            open.db.apply_batch(batch)?;
            // On Linux sled's flush stops short of the disk.
            open.db.flush()?;
            Ok(open.log.sync_data()?)
        });
        if result.is_err() {
            *self.open.write() = None;
        }
        result
    }

    /// Visits the records under a prefix, in the order of their keys.
    pub fn scan(&self, prefix: impl AsRef<[u8]>, mut visit: impl FnMut(Record)) -> Result<(), StoreError> {
        self.with(|open| {
            let (mut key, mut json) = (Vec::new(), Vec::new());
            for entry in open.db.scan_prefix(prefix) {
                let (chunk_key, chunk) = entry?;
                if record_key(&chunk_key) != key {
                    if !json.is_empty() {
                        visit(decode(&key, &json)?);
                    }
                    key = record_key(&chunk_key).to_vec();
                    json.clear();
                }
                json.extend_from_slice(&chunk);
            }
            if !json.is_empty() {
                visit(decode(&key, &json)?);
            }
            Ok(())
        })
    }

    /// The record with this key, or else the one before it.
    pub fn at_or_before(&self, key: &str) -> Result<Option<Record>, StoreError> {
        let Some((last, _)) = self.with(|open| Ok(open.db.get_lt(chunk_key(key, u32::MAX))?))? else { return Ok(None) };
        let mut found = None;
        self.scan([record_key(&last), &[0]].concat(), |record| found = Some(record))?;
        Ok(found)
    }
}

fn chunk_key(key: &str, number: u32) -> Vec<u8> {
    [key.as_bytes(), &[0], &number.to_be_bytes()].concat()
}

fn record_key(chunk_key: &[u8]) -> &[u8] {
    &chunk_key[..chunk_key.len().saturating_sub(SUFFIX_BYTES)]
}

fn decode(key: &[u8], json: &[u8]) -> Result<Record, StoreError> {
    serde_json::from_slice(json)
        .map_err(|cause| StoreError::Damaged { key: String::from_utf8_lossy(key).into(), cause })
}

/// The label lies outside sled, so that a newer store is refused before sled touches it.
fn read_label(folder: &Path) -> Result<Label, StoreError> {
    let path = folder.join("format.json");
    if !path.exists() {
        let id = format!("{:x}", jiff::Timestamp::now().as_nanosecond());
        let draft = folder.join("format.new");
        let mut file = File::create(&draft)?;
        writeln!(file, "{}", serde_json::json!(Label { format: FORMAT, id }))?;
        file.sync_all()?;
        fs::rename(draft, &path)?;
    }
    let label: Label = serde_json::from_slice(&fs::read(&path)?)
        .map_err(|cause| StoreError::Damaged { key: path.display().to_string(), cause })?;
    if label.format > FORMAT { Err(StoreError::TooNew(label.format)) } else { Ok(label) }
}

fn open_sled(folder: &Path) -> Result<Open, StoreError> {
    // A kill during an earlier open leaves this behind, and sled would call it corruption.
    for entry in fs::read_dir(folder).into_iter().flatten() {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "generating") {
            fs::remove_file(path)?;
        }
    }
    // Without any flush interval sled also stops cleaning its log.
    let db = sled::Config::new().path(folder).cache_capacity(4 << 20).flush_every_ms(Some(30_000)).open()?;
    for made in [folder.join("conf").as_path(), folder, folder.parent().unwrap_or(folder)] {
        File::open(made)?.sync_all()?;
    }
    Ok(Open { db, log: File::open(folder.join("db"))? })
}
