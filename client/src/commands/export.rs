//! `memctl export`

use std::io::Write;

use anyhow::Result;
use memd_proto::v1::ExportRequest;

use crate::daemon;

pub async fn run() -> Result<()> {
    let mut chunks = daemon::connect().await?.export(ExportRequest {}).await?.into_inner();
    while let Some(chunk) = chunks.message().await? {
        std::io::stdout().write_all(&chunk.data)?;
    }
    Ok(std::io::stdout().flush()?)
}
