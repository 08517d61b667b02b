//! Reads the rows of an agent's SQLite database that changed since its cursor.

use std::io;
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use memd_agents::{Heard, Reader};
use memd_core::fingerprint;
use rusqlite::{Connection, OpenFlags};

/// Rows may be committed a little out of the order of their times. Reading one twice is harmless.
const OVERLAP_MS: u64 = 60_000;

/// The agent's own database is never written to.
pub fn open(path: &Path) -> rusqlite::Result<Connection> {
    let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    database.busy_timeout(Duration::from_secs(2))?;
    Ok(database)
}

/// Gives the time, in milliseconds, up to which it has read. `skipped` gets an identity for each unknown row.
pub fn read(
    path: &Path,
    queries: &[&str],
    since: u64,
    reader: &mut dyn Reader,
    (heard, skipped): (&mut Vec<Heard>, &mut Vec<u64>),
) -> io::Result<u64> {
    let mut read = || -> rusqlite::Result<Option<u64>> {
        let database = open(path)?;
        let tables: i64 = database.query_row("SELECT count(*) FROM sqlite_master", [], |row| row.get(0))?;
        let Some(mut query) = queries.iter().find_map(|query| database.prepare(query).ok()) else {
            return Ok((tables == 0).then_some(0));
        };
        let (mut rows, mut latest) = (query.query([since.saturating_sub(OVERLAP_MS) as i64])?, since);
        while let Some(row) = rows.next()? {
            let line = String::from_utf8_lossy(row.get_ref(1)?.as_bytes().unwrap_or_default());
            skipped.extend((reader.read_line(line.as_bytes(), heard) > 0).then(|| fingerprint(&[&line])));
            latest = latest.max(row.get::<_, i64>(0).unwrap_or(0).max(0) as u64);
        }
        // A row from a wrong clock must not hide those that come after it.
        Ok(Some(latest.min(Timestamp::now().as_millisecond() as u64)))
    };
    read()
        .map_err(io::Error::other)?
        .ok_or_else(|| io::Error::other("its tables are unknown, and may need a newer memd"))
}
