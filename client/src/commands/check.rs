//! `memctl check` and `backup`

use anyhow::Result;
use memd_proto::v1::{BackupRequest, CheckRequest};

use super::Shared;
use crate::print::{self, counted};
use crate::{Failed, daemon};

pub async fn check(shared: &Shared) -> Result<()> {
    let reply = daemon::connect().await?.check(CheckRequest {}).await?.into_inner();
    shared.show(&reply, |reply| {
        print::warn(&reply.repaired);
        print::warn(&reply.notes);
        reply.problems.iter().for_each(|problem| eprintln!("error: {}", print::plain(problem)));
        let sound = format!(
            "The store and its indexes are sound: {}, {}.",
            counted(reply.memories, "memory"),
            counted(reply.turns, "turn")
        );
        if reply.ok { print::line(sound) } else { Ok(()) }
    })?;
    if reply.ok { Ok(()) } else { Err(Failed.into()) }
}

pub async fn backup(shared: &Shared) -> Result<()> {
    let reply = daemon::connect().await?.backup(BackupRequest {}).await?.into_inner();
    shared.show(&reply, |reply| {
        let dropped = format!(
            "store.keep_turns_days then dropped {}, which this backup has",
            counted(reply.dropped_turns, "turn")
        );
        print::warn((reply.dropped_turns > 0).then_some(dropped).as_slice());
        print::line(format!("Wrote and verified {}", print::plain(&reply.path)))
    })
}
