//! `memctl pin`, `forget` and `restore`

use anyhow::Result;
use memd_proto::v1::{ForgetRequest, IdRequest, Memory, PinRequest};

use super::Shared;
use crate::{daemon, print};

pub async fn pin(shared: &Shared, id: String, unpin: bool) -> Result<()> {
    let memory = daemon::connect().await?.pin(PinRequest { id, unpin }).await?.into_inner();
    confirm(shared, if unpin { "Unpinned" } else { "Pinned" }, &memory)
}

pub async fn forget(shared: &Shared, id: String) -> Result<()> {
    let memory = daemon::connect().await?.forget(ForgetRequest { id, by_agent: false }).await?.into_inner();
    confirm(shared, "Forgot", &memory)
}

pub async fn restore(shared: &Shared, id: String) -> Result<()> {
    confirm(shared, "Restored", &daemon::connect().await?.restore(IdRequest { id }).await?.into_inner())
}

pub fn confirm(shared: &Shared, done: &str, memory: &Memory) -> Result<()> {
    shared.show(memory, |memory| {
        print::line(format!("{done} {}: {}", memory.id, print::snippet(&memory.text, "", 200)))?;
        if memory.status == "active" {
            Ok(())
        } else {
            print::line(format!("It is {}. `memctl restore {}` makes it active.", memory.status, memory.id))
        }
    })
}
