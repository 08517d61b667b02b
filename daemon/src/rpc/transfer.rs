//! Calls that move a whole store out and in.

use memd_proto::v1;
use memd_store::{export as exporting, import as importing};
use tonic::{Status, Streaming};

use super::Sender;
use crate::app::App;
use crate::error::Result;

const CHUNK_BYTES: usize = 256 << 10;
const LARGEST_IMPORT: usize = 2 << 30;

pub fn export(app: &App, _: v1::ExportRequest, sender: &Sender<v1::Chunk>) -> Result<()> {
    let send = |data: &[u8]| {
        data.chunks(CHUNK_BYTES).all(|data| sender.blocking_send(Ok(v1::Chunk { data: data.into() })).is_ok())
    };
    let mut pending = Vec::new();
    exporting::export(&app.store, |line| {
        pending.extend(line.bytes().chain(*b"\n"));
        pending.len() < CHUNK_BYTES || send(&std::mem::take(&mut pending))
    })?;
    send(&pending);
    Ok(())
}

pub async fn receive(mut chunks: Streaming<v1::Chunk>) -> std::result::Result<Vec<u8>, Status> {
    let mut bytes = Vec::new();
    while let Some(chunk) = chunks.message().await? {
        bytes.extend(chunk.data);
        if bytes.len() > LARGEST_IMPORT {
            return Err(Status::invalid_argument(
                "the file is larger than 2 GiB, the limit of an import; copy the data folder instead",
            ));
        }
    }
    Ok(bytes)
}

pub fn import(app: &App, bytes: Vec<u8>) -> Result<v1::ImportReply> {
    // A byte order mark decides between UTF-8 and UTF-16, as PowerShell's `>` writes it.
    let (text, _, is_garbled) = encoding_rs::UTF_8.decode(&bytes);
    if is_garbled {
        return Err(crate::error::Error::Invalid(
            "the file is not whole UTF-8 text; export it again, or save it as UTF-8".into(),
        ));
    }
    let records = importing::parse(&text)?;
    let imported = app.write(|catalog, now| Ok(importing::plan(catalog, &app.store, records, now)?))?;
    crate::index::catch_up(app)?;
    Ok(v1::ImportReply {
        memories: imported.memories as u64,
        sessions: imported.sessions as u64,
        turns: imported.turns as u64,
        diverged: imported.diverged.into_iter().map(|id| id.0).collect(),
    })
}
