//! `memctl sessions`

use anyhow::Result;
use memd_proto::v1::{Session, SessionsRequest};

use super::Shared;
use crate::{daemon, print};

pub async fn run(shared: &Shared) -> Result<()> {
    let sessions =
        daemon::collect(daemon::connect().await?.sessions(SessionsRequest { r#where: shared.place()? }).await?).await?;
    let row = |session: &Session| {
        let turns = format!("{} ({} yours)", session.turns, session.human_turns);
        [
            session.id.clone(),
            session.agent.clone(),
            print::minute(&session.ended_at),
            turns,
            shared.project_cell(Some(&session.project)),
        ]
    };
    shared.show(&sessions, |sessions| {
        if sessions.is_empty() {
            shared.none("sessions")
        } else {
            print::table(["ID", "AGENT", "LAST TURN", "TURNS", "PROJECT"], sessions.iter().map(row))
        }
    })
}
