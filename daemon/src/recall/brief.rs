//! The brief at the start of a session: standing rules, recent decisions, and where work stopped.

use std::collections::HashSet;

use jiff::{SignedDuration, Timestamp};
use memd_core::text::excerpt;
use memd_core::{Kind, Scope, Source, Speaker, Turn, TurnKey};

use super::Reach;
use super::hook::Reply;
use crate::app::App;
use crate::error::Result;
use crate::index::Entry;

const MOST_RULES: usize = 30;
const MOST_DECISIONS: usize = 5;
const RECENT: SignedDuration = SignedDuration::from_hours(24 * 30);
const LAST_TURNS: u32 = 200;
const EXCERPT_CHARS: usize = 200;

pub fn write(app: &App, reply: &mut Reply, reach: &Reach, session: &str, budget: usize) -> Result<()> {
    let (notes, now) = (reply.notes, Timestamp::now());
    let in_force = notes.active.iter().copied().filter(|entry| notes.in_force(entry).key == entry.key);
    let (rules, others): (Vec<&Entry>, Vec<&Entry>) =
        in_force.partition(|entry| entry.memory.pinned || entry.memory.is_standing());
    let rules = {
        let (catalog, weights) = (app.store.catalog(), &app.config.search.weights);
        best(rules, MOST_RULES, |Entry { memory, .. }| {
            let weight =
                weights.weight(memory, catalog.usage.get(&memory.id), now) + 0.1 * memory.sources.len().min(5) as f32;
            (memory.pinned, memory.scope != Scope::Global, (weight * 100.0) as u32, memory.stated_at())
        })
    };
    let is_recent =
        |entry: &&Entry| entry.memory.kind == Kind::Project && now.duration_since(entry.memory.stated_at()) < RECENT;
    let decisions =
        best(others.into_iter().filter(is_recent).collect(), MOST_DECISIONS, |entry| entry.memory.stated_at());
    let exchange = last_exchange(app, reach, session)?;

    // Each section leaves room for those after it.
    let for_exchange =
        exchange.iter().map(|turn| excerpt(&turn.text, EXCERPT_CHARS).len() + 50).sum::<usize>().min(budget / 4);
    let for_decisions = decisions.iter().map(|entry| entry.memory.text.len() + 30).sum::<usize>().min(budget / 4);
    reply.context.heading("Standing rules and preferences");
    rules.into_iter().for_each(|entry| reply.give(entry, for_decisions + for_exchange));
    reply.context.heading("Recent decisions and facts");
    decisions.into_iter().for_each(|entry| reply.give(entry, for_exchange));
    reply.context.heading("Where the last session stopped");
    for turn in exchange {
        let label = if turn.speaker == Speaker::Human { ", the user asked" } else { ", the agent replied" };
        reply.context.note(
            turn.at.to_zoned_datetime(app.zone.clone()).date(),
            label,
            &excerpt(&turn.text, EXCERPT_CHARS),
            0,
        );
    }
    Ok(())
}

/// The `most` entries with the highest keys, the highest first.
fn best<K: Ord>(entries: Vec<&Entry>, most: usize, key: impl Fn(&Entry) -> K) -> Vec<&Entry> {
    let mut keyed: Vec<_> = entries.into_iter().map(|entry| (key(entry), entry)).collect();
    if keyed.len() > most {
        keyed.select_nth_unstable_by(most, |a, b| b.0.cmp(&a.0));
        keyed.truncate(most);
    }
    keyed.sort_by(|a, b| b.0.cmp(&a.0));
    keyed.into_iter().map(|(_, entry)| entry).collect()
}

/// The last request of the project's previous session, and the last reply to it.
fn last_exchange(app: &App, reach: &Reach, current: &str) -> Result<Vec<Turn>> {
    let catalog = app.store.catalog();
    let earlier = catalog
        .sessions
        .iter()
        .filter(|session| reach.covers_session(session) && session.id != current && session.human_turns > 0);
    let Some(session) = earlier.max_by_key(|session| session.ended_at) else { return Ok(Vec::new()) };
    // A turn that gave a memory speaks through it alone, or what was forgotten or corrected would come back here.
    let sources = catalog.memories.values().flat_map(|memory| &memory.sources);
    let cited: HashSet<&str> = sources
        .filter_map(|source| match source {
            Source::Turn { session: said_in, turn, .. } if *said_in == session.id => Some(turn.as_str()),
            _ => None,
        })
        .collect();
    let turns =
        app.store.turns(TurnKey::new(session.number, session.turns.saturating_sub(LAST_TURNS)), LAST_TURNS as usize)?;
    let mut exchanges = turns.chunk_by(|_, next| next.speaker != Speaker::Human).rev();
    let Some(exchange) = exchanges.find(|exchange| !cited.contains(exchange[0].id.as_str())) else {
        return Ok(Vec::new());
    };
    let asked = exchange.first().filter(|turn| turn.speaker == Speaker::Human);
    Ok(asked.into_iter().chain(exchange.iter().rfind(|turn| turn.speaker == Speaker::Assistant)).cloned().collect())
}
