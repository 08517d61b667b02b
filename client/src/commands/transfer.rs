//! `memctl export` and `import`

use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, Result};
use memd_proto::v1::{Chunk, ExportRequest};

use super::Shared;
use crate::daemon;
use crate::print::{self, counted};

const CHUNK_BYTES: usize = 1 << 20;

pub async fn export() -> Result<()> {
    let mut chunks = daemon::connect().await?.export(ExportRequest {}).await?.into_inner();
    while let Some(chunk) = chunks.message().await? {
        std::io::stdout().write_all(&chunk.data)?;
    }
    Ok(std::io::stdout().flush()?)
}

pub async fn import(shared: &Shared, file: &Path) -> Result<()> {
    // Read first: a stream that broke off halfway would look like a whole, shorter export.
    let mut bytes = Vec::new();
    let read = if file == Path::new("-") {
        std::io::stdin().read_to_end(&mut bytes)
    } else {
        std::fs::File::open(file).and_then(|mut file| file.read_to_end(&mut bytes))
    };
    read.with_context(|| format!("cannot read {}", file.display()))?;
    let chunks = (0..bytes.len())
        .step_by(CHUNK_BYTES)
        .map(move |at| Chunk { data: bytes[at..bytes.len().min(at + CHUNK_BYTES)].to_vec() });
    let reply = daemon::connect().await?.import(tokio_stream::iter(chunks)).await?.into_inner();
    shared.show(&reply, |reply| {
        print::line(format!(
            "Imported {}, {} and {}.",
            counted(reply.memories, "memory"),
            counted(reply.sessions, "session"),
            counted(reply.turns, "turn")
        ))?;
        reply
            .diverged
            .iter()
            .try_for_each(|id| print::line(format!("{id} was changed in both stores. This store's side stands.")))
    })
}
