//! Writes the judge's features for labelled pairs, for `tests/train_judge.py`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use memd_core::judge::{Difference, Signals, Statement, features};
use memd_core::text::has_han;
use memd_models::{Embedder, Entailment, Location, Model, WordVectors, cosine, infer_both_ways};
use serde_json::json;

pub fn load<M: Model>(name: &str) -> Result<M> {
    Ok(M::load(&Location::parse(name).fetch(Arc::new(|_, _| {}))?)?)
}

/// An English pair gives two rows, with entailment and without, since the dream judges both ways.
/// Entailment takes minutes, so its results are kept in `cache`.
pub fn run(files: &[PathBuf], cache: &Path) -> Result<()> {
    let embedders: [Embedder; 2] = [load(memd_models::ENGLISH)?, load(memd_models::MULTILINGUAL)?];
    let mut words: [WordVectors; 2] = Default::default();
    let rows = files.iter().map(|file| crate::judge::read_pairs(file)).collect::<Result<Vec<_>>>()?.concat();
    let statements: Vec<_> =
        rows.iter().map(|[_, older, newer]| [older, newer].map(|text| Statement::parse(text))).collect();
    let pairs: Vec<_> = statements.iter().map(|[older, newer]| Difference::between(older, newer)).collect();
    let key = |pair: &Difference| format!("{}\t{}", pair.older.text, pair.newer.text);

    let mut inferences: HashMap<String, [f32; 4]> =
        std::fs::read(cache).ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();
    let unread: Vec<_> =
        pairs.iter().filter(|pair| !has_han(&key(pair)) && !inferences.contains_key(&key(pair))).collect();
    let inferred = infer_both_ways(&load::<Entailment>(memd_models::ENTAILMENT)?, &unread)?;
    inferences.extend(unread.into_iter().map(key).zip(inferred));
    std::fs::write(cache, serde_json::to_vec(&inferences)?)?;

    for (pair, [relation, older, newer]) in pairs.iter().zip(&rows) {
        let space = usize::from(has_han(&key(pair)));
        let vectors = embedders[space].embed(&[older, newer])?;
        let nearest = words[space].nearest(&embedders[space], pair)?;
        let without = Signals { cosine: cosine(&vectors[0], &vectors[1]), nearest, inference: None };
        let with =
            inferences.get(&key(pair)).map(|inference| Signals { inference: Some(*inference), ..without.clone() });
        let rows: Vec<_> = [Some(without), with].iter().flatten().map(|signals| features(pair, signals)).collect();
        println!("{}", json!({"relation": relation, "older": older, "newer": newer, "rows": rows}));
    }
    Ok(())
}
