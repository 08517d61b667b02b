//! Erases a text from everything that memd keeps.
//!
//! The store is replaced last. A purge that is cut off has not been acknowledged, and can be run again.

mod elsewhere;

use std::collections::HashSet;

use memd_core::purge::{Eraser, Purged};
use memd_core::{Record, TurnKey};
use memd_proto::v1::{PurgeReply, PurgeRequest};
use memd_store::{backup, fault};

use crate::app::App;
use crate::error::{Error, Result};
use crate::{dream, index, ingest};

const SHORTEST_BYTES: usize = 4;
const LONGEST_BYTES: usize = 64_000;

pub fn run(app: &App, request: PurgeRequest) -> Result<PurgeReply> {
    let text = request.text.trim();
    if !(SHORTEST_BYTES..=LONGEST_BYTES).contains(&text.len()) {
        return Err(Error::Invalid(format!(
            "the text must have from {SHORTEST_BYTES} to {LONGEST_BYTES} bytes; a shorter one would be found in unrelated words"
        )));
    }
    ingest::scan_all(app)?;
    let (_no_dream, _no_upkeep) = (app.dreaming.lock(), app.upkeep.running.lock());
    let purged = Purged::new(text, rand::random());
    let eraser = Eraser::knowing(text, purged);
    let (mut reply, turns) = find(app, &eraser)?;
    reply.elsewhere = elsewhere::files(app, text);
    if request.dry_run {
        return Ok(reply);
    }

    fault::step("purge-reports");
    dream::reports::remove_all(app)?;
    backup::drop_draft(&app.data);
    for backup in backup::list(&app.data) {
        fault::step("purge-backup");
        match backup.verify() {
            Ok(()) => backup.rewrite(&Record::Purged(purged), |record| _ = eraser.erase(record))?,
            Err(_) => reply.elsewhere.push(backup.path.to_string_lossy().into_owned()),
        }
    }
    let erase = |mut record| {
        eraser.erase(&mut record);
        Some(record)
    };
    index::rewrite(
        app,
        || app.store.writer()?.rewrite(vec![Record::Purged(purged)], erase),
        |key| !turns.contains(&key),
        TurnKey::place,
    )?;
    dream::reports::save_all(app)?;
    Ok(reply)
}

/// How much holds the text, and which turns.
fn find(app: &App, eraser: &Eraser) -> Result<(PurgeReply, HashSet<TurnKey>)> {
    let (mut memories, mut turns, mut notes) = (HashSet::new(), HashSet::new(), 0);
    app.store.each(|mut record| match &mut record {
        Record::Turns(block) => {
            let placed = (block.first..).zip(&mut block.turns);
            turns.extend(
                placed.filter_map(|(place, turn)| {
                    eraser.text(&mut turn.text).then(|| TurnKey::new(block.session, place))
                }),
            );
        }
        Record::Memory(memory) => {
            let id = memory.id.clone();
            memories.extend(eraser.erase(&mut record).then_some(id));
        }
        Record::Content(_) => notes += u64::from(eraser.erase(&mut record)),
        _ => {}
    })?;
    let reply = PurgeReply {
        memories: memories.len() as u64,
        turns: turns.len() as u64,
        file_versions: notes,
        elsewhere: Vec::new(),
    };
    Ok((reply, turns))
}
