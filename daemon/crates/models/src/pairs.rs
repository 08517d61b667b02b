//! What the judge is told about a pair. The dream and the training script both get it here.

use std::collections::HashMap;

use memd_core::judge::Difference;

use crate::{Embedder, Entailment, ModelError};

/// Of two unit vectors.
pub fn cosine(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// One embedder's vectors for single words. Words recur, so each is embedded once.
#[derive(Default)]
pub struct WordVectors(HashMap<String, Vec<f32>>);

impl WordVectors {
    /// For each word that one side has alone, how near the other side's own words come. It tells
    /// "edit" against "modify" from "billing" against "search".
    pub fn nearest(&mut self, embedder: &Embedder, difference: &Difference) -> Result<[Vec<f32>; 2], ModelError> {
        let [older, newer] = difference.own_words();
        let unknown: Vec<&String> = older.iter().chain(&newer).filter(|word| !self.0.contains_key(*word)).collect();
        let vectors = embedder.embed(&unknown)?;
        self.0.extend(unknown.into_iter().cloned().zip(vectors));
        let best = |word: &String, others: &[String]| {
            others.iter().map(|other| cosine(&self.0[word], &self.0[other])).fold(0.0, f32::max)
        };
        Ok([(&older, &newer), (&newer, &older)]
            .map(|(own, others)| own.iter().map(|word| best(word, others)).collect()))
    }
}

/// For each pair, entailment and contradiction from older to newer, and then back.
pub fn infer_both_ways(model: &Entailment, pairs: &[&Difference]) -> Result<Vec<[f32; 4]>, ModelError> {
    let texts = pairs.iter().map(|pair| (pair.older.text.as_str(), pair.newer.text.as_str()));
    let inferences =
        model.infer(&texts.flat_map(|(older, newer)| [(older, newer), (newer, older)]).collect::<Vec<_>>())?;
    Ok(inferences
        .as_chunks()
        .0
        .iter()
        .map(|[forth, back]| [forth.entails, forth.contradicts, back.entails, back.contradicts])
        .collect())
}
