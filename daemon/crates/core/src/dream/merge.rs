//! Merges memories that say the same thing. Every source and every reason stays.

use super::Judged;
use super::night::Night;
use crate::judge::{Role, Side, Statement, Verdict};
use crate::review::Doubt;
use crate::{Memory, Reason, Status, extend_unique};

pub(super) fn merge_duplicates(night: &mut Night, pairs: &[Judged]) {
    for pair in
        pairs.iter().filter(|pair| matches!(pair.verdict, Verdict::Same | Verdict::Refines(_) | Verdict::MaybeSame))
    {
        let (Some(older), Some(newer)) = (night.survivor(&pair.older), night.survivor(&pair.newer)) else { continue };
        if older.id == newer.id || night.refusals.must_both_stay(&older, &newer) {
            continue;
        }
        let keeps_older = match pair.verdict {
            Verdict::Refines(side) => side == Side::Older,
            Verdict::MaybeSame => older.text.len() >= newer.text.len(),
            // A memory that stands in for another may have more detail than the one judged.
            _ if older.id != pair.older || newer.id != pair.newer => older.id != pair.older,
            _ => standing(&older) >= standing(&newer),
        };
        let (loser, keeper, judged) =
            if keeps_older { (&newer, &older, &pair.newer) } else { (&older, &newer, &pair.older) };
        let stands_in = loser.id != *judged && night.current(judged).is_some_and(|judged| judged.text != loser.text);
        // A note that ends must not take one that lasts with it, nor be made to last.
        if stands_in || older.valid_until != newer.valid_until {
            continue;
        }
        let ids = vec![loser.id.clone(), keeper.id.clone()];
        if pair.verdict == Verdict::MaybeSame || standing(loser) > standing(keeper) && !loser.pinned {
            if older.status == Status::Active && newer.status == Status::Active {
                night.ask(Doubt::MaybeDuplicate, ids);
            }
        } else if loser.pinned || keeper.pinned {
            night.ask(Doubt::PinnedDuplicate, ids);
        } else {
            let reason = if pair.verdict == Verdict::Same { Reason::Duplicate } else { Reason::Refined };
            night.draft.change(reason, merged(loser, keeper));
        }
    }
}

/// How far a memory is vouched for. One never gives way to another that stands lower.
pub(super) fn standing(memory: &Memory) -> u8 {
    match memory {
        Memory { pinned: true, .. } => 3,
        Memory { status: Status::Candidate, .. } => 0,
        Memory { origin, edited_at: None, .. } if origin.is_agents() => 1,
        _ => 2,
    }
}

/// Both memories after a merge. What only the loser said goes into the keeper's reason.
pub fn merged(loser: &Memory, keeper: &Memory) -> [Memory; 2] {
    let mut kept = keeper.clone();
    extend_unique(&mut kept.sources, &loser.sources);
    extend_unique(&mut kept.tags, &loser.tags);
    // A conflict is decided by the latest saying. A guess or an agent's echo does not count as one.
    if standing(loser) >= standing(keeper).min(2) && !loser.is_undated {
        kept.said_at = keeper.said_at.max(loser.stated_at());
    }
    kept.pinned |= loser.pinned;
    let retired = loser.with_status(Status::Merged { into: keeper.id.clone() });
    // An agent's words would pass for the user's there. They stay readable in the loser.
    if loser.origin.is_agents() && !keeper.origin.is_agents() {
        return [retired, kept];
    }
    if loser.is_standing() && !keeper.is_standing() {
        kept.kind = loser.kind;
    }
    let lost = Statement::parse(&loser.text);
    let known = Statement::parse(&keeper.text);
    let has_detail =
        lost.terms.iter().any(|term| term.is_value() && term.role != Role::Reason && !known.mentions(term.key()));
    let detail = if has_detail { Some(loser.text.clone()) } else { lost.reason };
    for extra in [detail, loser.reason.clone()].into_iter().flatten() {
        let known = Statement::parse(&kept.full_text());
        if Statement::parse(&extra).terms.iter().any(|term| !known.mentions(term.key())) {
            kept.reason = Some(kept.reason.map_or(extra.clone(), |reason| format!("{reason}; {extra}")));
        }
    }
    [retired, kept]
}
