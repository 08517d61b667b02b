//! The verdicts that words alone can give. They act only where nothing is left to interpret.

use super::difference::{Difference, size};
use super::statement::{Role, Statement, Term};
use super::tokens::Class;
use super::{Side, Verdict};
use crate::Reason;

pub fn verdict(difference: &Difference) -> Verdict {
    let Difference { older, newer, shared, only_older, only_newer } = difference;
    if older.text == newer.text {
        return Verdict::Same;
    }
    if shared.is_empty() && difference.turned_down().is_empty() && !difference.has_rival()
        || difference.is_plainly_compatible()
    {
        return Verdict::Compatible;
    }
    let is_parallel = difference.has_same_verb()
        && !difference.has_swap()
        && (difference.is_reversed() || !difference.has_opposite_poles());
    // The day of a change is no part of what changed.
    let is_dated_change =
        |term: &&&Term| term.token.class == Class::Date && !only_older.iter().any(|old| old.token.class == Class::Date);
    let new_terms: Vec<&Term> = only_newer.iter().filter(|term| !is_dated_change(term)).copied().collect();

    if only_older.is_empty() && new_terms.is_empty() {
        return match (is_parallel, difference.is_reversed()) {
            (true, true) if has_same_roles(difference) => Verdict::Replaces(Reason::Reversed),
            (true, false) if older.allows == newer.allows => agreement(older, newer),
            (_, false) => Verdict::MaybeSame,
            (_, true) => Verdict::MaybeReplaces,
        };
    }
    if difference.has_other_subject() {
        return Verdict::Compatible;
    }

    let turned_down = difference.turned_down();
    let has_new_case = new_terms.iter().any(|term| term.role != Role::Claim);
    if !older.is_negative && !newer.is_negative && turned_down.iter().any(|term| term.is_value()) {
        let is_covered =
            turned_down.len() == only_older.len() && !has_new_case && new_terms.iter().all(|term| term.is_value());
        return if is_covered { Verdict::Replaces(Reason::Replaced) } else { Verdict::MaybeReplaces };
    }

    let is_one_slot = matches!((&only_older[..], &new_terms[..]), ([old], [new]) if old.role == Role::Claim && new.role == Role::Claim);
    let can_have_many = older.is_open_ended
        || newer.is_open_ended
        || older.is_negative
        || older.allows && newer.allows && !difference.has_other_number();
    if is_one_slot && !difference.is_reversed() && (!can_have_many || newer.tells_of_change && !older.is_negative) {
        let is_single_valued = difference.has_other_number() || difference.has_rival() && !shared.is_empty();
        let is_clear = is_parallel
            && !can_have_many
            && (is_single_valued || newer.tells_of_change && difference.both_have(Term::is_value));
        return if is_clear { Verdict::Replaces(Reason::ValueChanged) } else { Verdict::MaybeReplaces };
    }

    let overlap = size(shared) / (size(shared) + size(only_older).max(size(only_newer)));
    let has_other_value = difference.has_other_number() || difference.has_rival();
    if overlap >= 0.5 && !can_have_many && (has_other_value || newer.tells_of_change || difference.is_reversed()) {
        Verdict::MaybeReplaces
    } else if overlap >= 0.6 && !difference.is_reversed() && (only_older.is_empty() || only_newer.is_empty()) {
        Verdict::MaybeSame
    } else {
        Verdict::Compatible
    }
}

/// "A may call B" and "B may not call A" have the same terms, in other parts.
fn has_same_roles(difference: &Difference) -> bool {
    let is_object_in = |term: &Term, other: &Statement| {
        other.asserted().all(|same| same.key() != term.key() || same.role == Role::Claim)
    };
    let became_object =
        |one: &Statement, other| one.asserted().any(|term| term.role == Role::Subject && is_object_in(term, other));
    !(became_object(difference.older, difference.newer) && became_object(difference.newer, difference.older))
}

/// For two statements that assert the same: which one has the background that the other lacks.
fn agreement(older: &Statement, newer: &Statement) -> Verdict {
    let has_more = |one: &Statement, other: &Statement, reasons: bool| {
        let is_extra =
            |term: &Term| !term.is_light() && (term.role == Role::Reason) == reasons && !other.mentions(term.key());
        one.terms.iter().any(is_extra)
    };
    let has_own_number = |one: &Statement, other: &Statement| {
        one.terms.iter().any(|term| term.is_number() && !other.mentions(term.key()))
    };
    match (has_more(older, newer, false), has_more(newer, older, false)) {
        _ if has_own_number(older, newer) && has_own_number(newer, older) => Verdict::MaybeSame,
        (true, true) => Verdict::MaybeSame,
        (true, false) => Verdict::Refines(Side::Older),
        (false, true) => Verdict::Refines(Side::Newer),
        // A merge carries the other side's reason over, so two reasons are no obstacle.
        (false, false) if has_more(older, newer, true) => Verdict::Refines(Side::Older),
        (false, false) if has_more(newer, older, true) => Verdict::Refines(Side::Newer),
        (false, false) => Verdict::Same,
    }
}
