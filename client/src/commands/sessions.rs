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
            session
                .summary
                .as_ref()
                .and_then(|summary| summary.asked.first())
                .map_or(String::new(), |asked| print::snippet(asked, "", 60)),
        ]
    };
    shared.show(&sessions, |sessions| {
        if sessions.is_empty() {
            shared.none("sessions")
        } else {
            print::table(["ID", "AGENT", "LAST TURN", "TURNS", "PROJECT", "ASKED"], sessions.iter().map(row))
        }
    })
}
