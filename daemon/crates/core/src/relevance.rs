//! Whether a memory bears on a prompt. Unlike a rank, this must be able to say that none does.

use std::collections::HashSet;
use std::sync::LazyLock;

use crate::text::{is_han, query_terms};

/// Words that any task may use. Sharing one says little.
static EVERYDAY: LazyLock<HashSet<String>> =
    LazyLock::new(|| query_terms(include_str!("everyday.txt")).into_iter().collect());

/// How much the words that a prompt and a memory share say about their topic. One telling word is about 1.
///
/// `holders` counts the memories that have a term.
pub fn shared_words(prompt_terms: &[String], memory: &str, holders: impl Fn(&str) -> u64) -> f32 {
    let terms = query_terms(memory);
    let worth = |term: &String| {
        let characters = term.chars().filter(|c| is_han(*c)).count();
        let kind = match characters {
            1 => 0.0,
            _ if EVERYDAY.contains(term)
                || term.len() == 1
                || term.bytes().all(|b| b.is_ascii_digit()) && term.len() < 3 =>
            {
                0.3
            }
            2 => 0.7,
            _ => 1.0,
        };
        kind / (1.0 + 0.3 * (holders(term).max(1) as f32).ln())
    };
    prompt_terms.iter().filter(|term| terms.contains(term)).map(worth).sum()
}

/// What is held against the floor. The weights come from `tests/data/prompts-tuning.json`.
pub fn relevance(shared_words: f32, cosine: Option<f32>, is_multilingual: bool) -> f32 {
    let words = shared_words.min(3.0);
    match cosine {
        // The multilingual model rates unrelated texts higher, and tells them apart less well.
        Some(cosine) if is_multilingual => cosine - 0.13 + 0.2 * words,
        Some(cosine) => cosine + 0.1 * words,
        None => 0.25 * words,
    }
}
