//! Promotes what recurs, and retires what has ended. "Could not tell" retires nothing.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;

use super::cited::{CitedFile, cited_paths, tells_of_absence};
use super::night::Night;
use crate::review::Doubt;
use crate::{Memory, Origin, Reason, Source, Status, Veto};

/// A candidate that merges have given a second session was not a passing remark.
pub fn promote(night: &mut Night) {
    for memory in night.all_live().into_iter().filter(|memory| memory.status == Status::Candidate) {
        let sessions: HashSet<_> = memory.sources.iter().filter_map(Source::session).collect();
        if sessions.len() > 1 && !night.is_vetoed(Veto::Promote(memory.id.clone())) {
            night.draft.change(Reason::Recurred, [memory.with_status(Status::Active)]);
        }
    }
}

pub fn expire(night: &mut Night, files: &HashMap<String, CitedFile>) {
    for memory in night.all_live() {
        let is_vetoed = night.is_vetoed(Veto::Expire(memory.id.clone()));
        // A veto covers the end that was refused, not one that the user set afterwards.
        let was_refused = is_vetoed
            && night
                .catalog
                .operations
                .get(&memory.operation)
                .is_none_or(|operation| operation.changes.iter().all(|change| change.reason != Reason::Edited));
        if memory.has_ended(night.draft.now()) && !was_refused {
            retire(night, &memory, Reason::Ended);
        } else if is_vetoed {
            continue;
        } else if let Some(is_certain) = lost_its_file(&memory, files) {
            if is_certain && !memory.is_compound() {
                retire(night, &memory, Reason::FileDeleted);
            } else if memory.status == Status::Active {
                night.ask(Doubt::MissingFile, vec![memory.id.clone()]);
            }
        } else if let Some(reason) = has_faded(night, &memory) {
            night.draft.change(reason, [memory.with_status(Status::Archived)]);
        }
    }
}

fn retire(night: &mut Night, memory: &Memory, reason: Reason) {
    if memory.pinned {
        night.ask(Doubt::PinnedEnd, vec![memory.id.clone()]);
    } else {
        night.draft.change(reason, [memory.with_status(Status::Expired)]);
    }
}

/// Whether a cited file was deleted and, if so, whether that certainly ends the note.
fn lost_its_file(memory: &Memory, files: &HashMap<String, CitedFile>) -> Option<bool> {
    let deleted_at = |path: &str| match files.get(path) {
        Some(CitedFile::Deleted(at)) => Some(*at),
        _ => None,
    };
    let deletions: Vec<_> = cited_paths(&memory.text).map(|path| deleted_at(path.as_str())).collect();
    // Git keeps whole seconds.
    let is_later = |at: &Timestamp| at.as_second() >= memory.stated_at().as_second();
    deletions.iter().flatten().next()?;
    let outlives = tells_of_absence(&memory.text);
    let matters = deletions.iter().flatten().any(|at| is_later(at) || !outlives);
    matters.then(|| !outlives && deletions.iter().all(|at| at.as_ref().is_some_and(is_later)))
}

fn has_faded(night: &Night, memory: &Memory) -> Option<Reason> {
    let used_at = night.catalog.usage.get(&memory.id).map(|usage| usage.last_used_at);
    let touched_at = memory.recorded_at.max(memory.stated_at()).max(used_at.unwrap_or(Timestamp::MIN));
    let idle_days = night.draft.now().duration_since(touched_at).as_hours() / 24;
    let (reason, days) = match memory.status {
        _ if memory.pinned || memory.origin == Origin::Note => return None,
        Status::Candidate => (Reason::Lapsed, night.settings.lapse_after_days),
        _ if memory.is_standing() || states_a_rule(&memory.text) => return None,
        _ => (Reason::Unused, night.settings.archive_after_days),
    };
    (idle_days >= i64::from(days)).then_some(reason)
}

fn states_a_rule(text: &str) -> bool {
    crate::extract::kind_of(text) == crate::Kind::Feedback
}
