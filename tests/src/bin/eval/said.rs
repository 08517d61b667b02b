//! Which labelled messages become memories.

use std::path::Path;

use anyhow::Result;
use memd_core::extract;
use memd_models::Embedder;
use serde_json::json;

use crate::{Share, read};

/// Whether it is lasting, and the message, which is in the last column.
fn messages(file: &Path) -> Result<Vec<(bool, String)>> {
    let message = |line: &str| Some((!line.starts_with("drop"), line.rsplit_once('\t')?.1.to_owned()));
    Ok(read(file)?.lines().skip(1).filter_map(message).collect())
}

pub fn run(file: &Path, misses: bool) -> Result<()> {
    let [mut kept, mut active, mut passing_kept, mut passing_active] = [Share::default(); 4];
    for (is_lasting, message) in messages(file)? {
        let findings = extract::findings(&message);
        let (is_kept, is_active) = (!findings.is_empty(), findings.iter().any(|finding| finding.is_confident));
        let shares = if is_lasting { (&mut kept, &mut active) } else { (&mut passing_kept, &mut passing_active) };
        shares.0.count(is_kept);
        shares.1.count(is_active);
        if misses && (is_lasting && !is_kept || !is_lasting && is_active) {
            println!("{is_lasting}\t{message}");
        }
    }
    println!("lasting: kept {kept}, active {active}\npassing: kept {passing_kept}, active {passing_active}");
    Ok(())
}

pub fn features(file: &Path, vectors: bool) -> Result<()> {
    let embedder = vectors.then(|| crate::features::load::<Embedder>(memd_models::MULTILINGUAL)).transpose()?;
    for (is_lasting, message) in messages(file)? {
        let vector = embedder.as_ref().map(|embedder| embedder.embed(&[&message])).transpose()?.map(|all| all.concat());
        println!("{}", json!({"lasting": is_lasting, "features": extract::features(&message), "vector": vector}));
    }
    Ok(())
}

pub fn agreed(file: &Path, misses: bool) -> Result<()> {
    let [mut kept, mut active, mut passing_kept, mut passing_active, mut astray] = [Share::default(); 5];
    for line in read(file)?.lines() {
        let case: serde_json::Value = serde_json::from_str(line)?;
        let [assistant, human, key] =
            ["assistant", "human", "key"].map(|field| case[field].as_str().unwrap_or_default());
        let recorded = extract::agreed(assistant, human);
        let found = recorded.as_ref().filter(|found| found.text.to_lowercase().contains(&key.to_lowercase()));
        // What lacks the key may be the wrong sentence.
        astray.count(!key.is_empty() && found.is_none() && recorded.as_ref().is_some_and(|found| found.is_confident));
        let shares = if key.is_empty() { (&mut passing_kept, &mut passing_active) } else { (&mut kept, &mut active) };
        shares.0.count(found.is_some());
        shares.1.count(found.is_some_and(|found| found.is_confident));
        if misses && found.is_some() == key.is_empty() {
            println!("{line}\t{:?}", recorded.map(|found| (found.is_confident, found.text)));
        }
    }
    println!("active without the key: {astray}");
    println!("lasting: kept {kept}, active {active}\npassing: kept {passing_kept}, active {passing_active}");
    Ok(())
}
