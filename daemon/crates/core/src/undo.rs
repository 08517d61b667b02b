//! Undo as a new operation. It puts back what a change altered, and leaves later edits alone.

use crate::review::{Answer, Review};
use crate::{Catalog, ChangeId, Draft, History, Memory, MemoryId, OpId, Operation, Reason, Record, Status};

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
    let chosen: Vec<_> = operation.numbered().rev().filter(|(id, _)| only.is_none_or(|n| n == id.number)).collect();
    if let Some((last, _)) = chosen.first()
        && chosen.iter().all(|(id, _)| catalog.undone.contains_key(id))
    {
        return Err(UndoError::AlreadyUndone(catalog.undone[last].clone()));
    }

    let mut outcome = Outcome::default();
    for (id, change) in chosen.into_iter().filter(|(id, _)| !catalog.undone.contains_key(id)) {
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
            reverted.extend(result);
        }
        let memories: Vec<_> = change.revisions.iter().map(|made| made.memory.clone()).collect();
        if let Some(veto) = change.reason.veto(&memories) {
            draft.put(Record::Veto(veto));
        }
        if !reverted.is_empty() || change.revisions.is_empty() {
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
