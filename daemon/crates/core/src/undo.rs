//! Undo as a new operation. It puts back what a change altered, and leaves later edits alone.

use crate::review::{Answer, Review};
use crate::{Catalog, Change, ChangeId, Draft, History, Memory, MemoryId, OpId, Operation, Reason, Record, Status};

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum UndoError {
    #[error("operation {operation} has no change number {number}")]
    NoSuchChange { operation: OpId, number: usize },
    #[error("that was already undone, in operation {0}")]
    AlreadyUndone(OpId),
    #[error("an earlier revision of memory {0} cannot be read")]
    MissingRevision(MemoryId),
    #[error("that operation moved memories between projects; `memctl project split` or `merge` reverses it")]
    Regrouped,
}

/// A memory whose later change was kept.
#[derive(Clone, Debug, PartialEq)]
pub struct LeftAlone {
    pub memory: MemoryId,
    pub later: OpId,
}

#[derive(Debug, Default, PartialEq)]
pub struct Outcome {
    pub undone: Vec<ChangeId>,
    pub left_alone: Vec<LeftAlone>,
    pub has_vetoed: bool,
}

/// Reverses one change of an operation, or all of them, the last first.
pub fn undo(
    draft: &mut Draft,
    catalog: &Catalog,
    history: &impl History,
    operation: &Operation,
    only: Option<usize>,
) -> Result<Outcome, UndoError> {
    if let Some(number) = only.filter(|number| !(1..=operation.changes.len()).contains(number)) {
        return Err(UndoError::NoSuchChange { operation: operation.id.clone(), number });
    }
    if operation.changes.iter().any(|change| change.reason == Reason::Regrouped) {
        return Err(UndoError::Regrouped);
    }
    let chosen = operation.numbered().rev().filter(|(id, _)| only.is_none_or(|number| number == id.number));
    let (undone, standing): (Vec<_>, Vec<_>) = chosen.partition(|(id, _)| catalog.undone_by(id).is_some());
    if let Some(undoing) = undone.first().and_then(|(id, _)| catalog.undone_by(id)).filter(|_| standing.is_empty()) {
        return Err(UndoError::AlreadyUndone(undoing.clone()));
    }

    let mut outcome = Outcome::default();
    for (id, change) in standing {
        let mut alters_any = change.revisions.is_empty();
        let mut reverted = Vec::new();
        for made in &change.revisions {
            let missing = || UndoError::MissingRevision(made.memory.clone());
            let stored = catalog.memories.get(&made.memory).ok_or_else(missing)?;
            let after = history.revision(&made.memory, made.revision).ok_or_else(missing)?;
            let before = match made.revision {
                0 | 1 => after.with_status(Status::Forgotten),
                number => history.revision(&made.memory, number - 1).ok_or_else(missing)?,
            };
            let current = draft.current(stored);
            let result = revert(&before, &after, current);
            let has_later_edit = result.is_none() || current.edited_at != after.edited_at;
            if has_later_edit && outcome.left_alone.iter().all(|kept| kept.memory != made.memory) {
                outcome.left_alone.push(LeftAlone { memory: made.memory.clone(), later: stored.operation.clone() });
            }
            alters_any |= result.as_ref().is_some_and(|result| result != current);
            reverted.extend(result);
        }
        if let Some(record) = veto_after_undoing(catalog, history, change) {
            outcome.has_vetoed |= matches!(record, Record::Veto(_));
            draft.put(record);
        }
        if alters_any {
            draft.undo(id.clone(), reverted);
            outcome.undone.push(id);
        }
    }
    if only.is_none() {
        let queued = operation.reviews.iter().filter_map(|id| catalog.reviews.get(id));
        for review in queued.filter(|review| review.answer.is_none()) {
            draft.put(Record::Review(Review { answer: Some(Answer::Withdrawn), ..review.clone() }));
        }
    }
    Ok(outcome)
}

/// A change that is undone is vetoed, and one that is redone has that veto lifted.
fn veto_after_undoing(catalog: &Catalog, history: &impl History, change: &Change) -> Option<Record> {
    let back = std::iter::successors(Some(change), |change| catalog.change(change.undoes.as_ref()?));
    let (steps, first) = back.take(catalog.operations.len() + 1).enumerate().last()?;
    let made: Option<Vec<_>> =
        first.revisions.iter().map(|made| history.revision(&made.memory, made.revision)).collect();
    first.reason.veto(&made?).map(if steps % 2 == 0 { Record::Veto } else { Record::Lifted })
}

/// Takes the step from `before` to `after` out of `current`, unless a field was changed again.
fn revert(before: &Memory, after: &Memory, current: &Memory) -> Option<Memory> {
    fn field<T: PartialEq + Clone>(before: &T, after: &T, current: &T) -> Option<T> {
        match (before == after, current == after) {
            (true, _) => Some(current.clone()),
            (false, true) => Some(before.clone()),
            (false, false) => None,
        }
    }
    fn set<T: PartialEq + Clone>(before: &Vec<T>, after: &Vec<T>, current: &Vec<T>) -> Vec<T> {
        field(before, after, current).unwrap_or_else(|| {
            let was_added = |item: &T| after.contains(item) && !before.contains(item);
            let removed = before.iter().filter(|item| !after.contains(item) && !current.contains(item));
            current.iter().filter(|item| !was_added(item)).chain(removed).cloned().collect()
        })
    }
    Some(Memory {
        text: field(&before.text, &after.text, &current.text)?,
        reason: field(&before.reason, &after.reason, &current.reason)?,
        kind: field(&before.kind, &after.kind, &current.kind)?,
        scope: field(&before.scope, &after.scope, &current.scope)?,
        status: field(&before.status, &after.status, &current.status)?,
        pinned: field(&before.pinned, &after.pinned, &current.pinned)?,
        valid_until: field(&before.valid_until, &after.valid_until, &current.valid_until)?,
        said_at: field(&before.said_at, &after.said_at, &current.said_at).unwrap_or(current.said_at),
        is_undated: field(&before.is_undated, &after.is_undated, &current.is_undated).unwrap_or(current.is_undated),
        edited_at: field(&before.edited_at, &after.edited_at, &current.edited_at).unwrap_or(current.edited_at),
        tags: set(&before.tags, &after.tags, &current.tags),
        sources: set(&before.sources, &after.sources, &current.sources),
        ..current.clone()
    })
}
