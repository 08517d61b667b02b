//! Flags the memories that rest on a value that has just changed.

use super::night::Night;
use crate::judge::{Difference, Statement, Term};
use crate::review::Doubt;
use crate::{Memory, Status};

pub fn flag(night: &mut Night, replaced: &[(Memory, Memory)]) {
    if replaced.is_empty() {
        return;
    }
    let active = night.all_live().into_iter().filter(|memory| memory.status == Status::Active);
    let others: Vec<_> = active.map(|memory| (Statement::parse(&memory.full_text()), memory)).collect();
    for (older, newer) in replaced {
        let (old, new) = (Statement::parse(&older.text), Statement::parse(&newer.text));
        let difference = Difference::between(&old, &new);
        let count = |term: &Term| others.iter().filter(|(other, _)| other.mentions(term.key())).count();
        // A word that many memories have does not tie one of them to this change.
        let topic: Vec<_> = difference.shared.iter().filter(|term| count(term) <= 8.max(others.len() / 50)).collect();
        for (other, memory) in others.iter().filter(|(_, memory)| memory.id != newer.id) {
            let knows_already = memory.stated_at() > newer.stated_at()
                && difference.only_newer.iter().any(|term| other.mentions(term.key()));
            let shared_topic: f32 =
                topic.iter().filter(|term| other.mentions(term.key())).map(|term| term.size()).sum();
            let rests_on = |value: &&Term| {
                // A tool that was dropped by name matters wherever it is named. A number needs its subject.
                let was_dropped = !value.is_number() && new.rejects(value.key()) && count(value) <= 8;
                value.is_value()
                    && other.mentions(value.key())
                    && !other.rejects(value.key())
                    && (shared_topic >= 1.0 || was_dropped)
            };
            if !knows_already && difference.only_older.iter().any(rests_on) && !is_sibling(&old, other) {
                night.ask(Doubt::KnockOn, vec![memory.id.clone(), older.id.clone(), newer.id.clone()]);
            }
        }
    }
}

/// Whether the other is the same sentence about something else, which has that value by chance.
fn is_sibling(old: &Statement, other: &Statement) -> bool {
    let difference = Difference::between(old, other);
    other.reason.is_none() && difference.has_other_subject() && difference.shared.len() > difference.only_newer.len()
}
