//! `memd --demo`: an invented month of sessions, through the real pipeline, in a temporary folder.

use std::io::Write;
use std::path::Path;

use anyhow::Context;
use jiff::{SignedDuration, Timestamp};
use memd_agents::AGENTS;
use serde_json::json;

use crate::app::App;
use crate::config::Config;
use crate::ingest::Source;
use crate::{dream, ingest, schedule};

pub fn run() -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let root = folder.path().join("transcripts");
    write_sessions(&root, &folder.path().join("bookshop"))?;

    let mut config = Config::default();
    // The demo downloads nothing.
    config.models.enabled = false;
    let app =
        App::open(&folder.path().join("data"), config, vec![Source { agent: &AGENTS[0], root }], Default::default())?;
    ingest::scan_all(&app)?;

    let catalog = app.store.catalog().clone();
    let turns: u32 = catalog.sessions.iter().map(|session| session.turns).sum();
    let mut out = std::io::stdout().lock();
    writeln!(
        out,
        "Read {} invented sessions with {turns} turns, and found {} memories.",
        catalog.sessions.len(),
        catalog.memories.len()
    )?;
    let gates = schedule::gates(&app, catalog.scopes());
    for (scope, gate) in &gates {
        writeln!(
            out,
            "The gate of {} is {}: {gate}.",
            catalog.scope_name(scope),
            if gate.is_open() { "open" } else { "shut" }
        )?;
    }
    let open: Vec<_> = gates.into_iter().filter(|(_, gate)| gate.is_open()).map(|(scope, _)| scope).collect();
    let dreamed = dream::run(&app, &open, dream::Mode::Commit)?.context("no gate opened")?;
    writeln!(
        out,
        "\n{}\nThis ran in a temporary folder, which is now removed. Your own files were not read.",
        dreamed.report
    )?;
    Ok(())
}

/// Writes `month.tsv` as Claude Code would have: one session for each day in it.
fn write_sessions(root: &Path, project: &Path) -> anyhow::Result<()> {
    std::fs::create_dir_all(root)?;
    let now = Timestamp::now();
    for (number, line) in include_str!("month.tsv").lines().skip(1).enumerate() {
        let [days_ago, human, assistant] = line.split('\t').collect::<Vec<_>>()[..] else {
            anyhow::bail!("a line of the demo lacks a column")
        };
        let at = now.checked_sub(SignedDuration::from_hours(24 * days_ago.parse::<i64>()?))?;
        let mut file =
            std::fs::File::options().create(true).append(true).open(root.join(format!("{days_ago}.jsonl")))?;
        for (kind, text) in [("user", human), ("assistant", assistant)] {
            let message = json!({"role": kind, "content": text});
            let record = json!({"type": kind, "uuid": format!("{kind}-{number}"), "sessionId": days_ago, "timestamp": at, "cwd": project, "message": message});
            writeln!(file, "{record}")?;
        }
    }
    Ok(())
}
