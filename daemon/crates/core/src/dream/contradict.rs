//! Lets the later of two conflicting statements win. The loser keeps its text and reason.

use super::merge::standing;
use super::night::Night;
use super::{Judged, knock_on};
use crate::Status;
use crate::judge::Verdict;
use crate::review::Doubt;

pub fn resolve(night: &mut Night, pairs: &[Judged]) {
    let mut conflicts: Vec<_> = pairs
        .iter()
        .filter(|pair| matches!(pair.verdict, Verdict::Replaces(_) | Verdict::MaybeReplaces))
        .filter_map(|pair| {
            // A merge may have made the older side the one that was said last.
            let mut sides = [night.survivor(&pair.older)?, night.survivor(&pair.newer)?];
            sides.sort_by_key(|side| (side.stated_at(), side.recorded_at));
            Some((sides, pair.verdict))
        })
        .collect();
    // Earliest first, so that three values in a row make a chain.
    conflicts.sort_by_key(|([_, newer], _)| newer.stated_at());

    let mut replaced = night.confirmed();
    for ([older, newer], verdict) in conflicts {
        let (Some(older), Some(newer)) = (night.live(&older.id).cloned(), night.live(&newer.id).cloned()) else {
            continue;
        };
        // A note that ends is an exception for a while. What it interrupts holds again afterwards.
        let is_temporary =
            night.is_temporary(&newer) && !night.is_temporary(&older) || newer.has_ended(night.draft.now());
        if older.id == newer.id || is_temporary || night.must_both_stay(&older.id, &newer.id) {
            continue;
        }
        let ids = vec![older.id.clone(), newer.id.clone()];
        match verdict {
            Verdict::Replaces(_) if older.pinned || newer.pinned => night.ask(Doubt::PinnedConflict, ids),
            Verdict::Replaces(_) if standing(&newer) < standing(&older) => night.ask(Doubt::WeakerConflict, ids),
            Verdict::Replaces(reason)
                if older.stated_at() < newer.stated_at()
                    && !newer.is_undated
                    && !older.is_compound()
                    && !night.are_siblings(&older, &newer) =>
            {
                night
                    .draft
                    .change(reason, [older.with_status(Status::Superseded { by: newer.id.clone() }), newer.clone()]);
                replaced.push((older, newer));
            }
            _ if older.status == Status::Active => night.ask(Doubt::MaybeConflict, ids),
            _ => {}
        }
    }
    knock_on::flag(night, &replaced);
}
