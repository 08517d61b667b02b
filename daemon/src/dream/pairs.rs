//! Nominates pairs of memories, and has the judge rule on them.

use jiff::Timestamp;
use memd_core::dream::{Judged, nominate};
use memd_core::judge::judge;
use memd_core::{Catalog, Scope};

use super::Mode;
use crate::app::App;
use crate::error::Result;

/// The verdicts, and whether the models took part.
pub fn judge_pairs(
    app: &App,
    catalog: &Catalog,
    scope: &Scope,
    now: Timestamp,
    _: Mode,
    _: &mut Vec<String>,
) -> Result<(Vec<Judged>, bool)> {
    let notes = nominate::notes(catalog, scope, false, &app.zone, now);
    let judged = nominate::pairs(&notes, |_| None).into_iter().map(|(older, newer)| Judged {
        older: notes[older].memory.id.clone(),
        newer: notes[newer].memory.id.clone(),
        verdict: judge(&notes[older].statement, &notes[newer].statement),
    });
    Ok((judged.collect(), false))
}
