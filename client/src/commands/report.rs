//! `memctl report`

use anyhow::Result;
use memd_proto::v1::IdRequest;

use super::Shared;
use crate::{daemon, print};

pub async fn run(shared: &Shared, id: Option<String>) -> Result<()> {
    let reply = daemon::connect().await?.report(IdRequest { id: id.unwrap_or_default() }).await?.into_inner();
    shared.show(&reply, |reply| print::line(reply.markdown.trim_end()))
}
