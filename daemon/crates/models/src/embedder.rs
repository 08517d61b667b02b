//! Sentence embeddings: the mean of a text's tokens, at length 1.

use tokenizers::Tokenizer;

use crate::bert::Bert;
use crate::{Files, Model, ModelError};

const MOST_TOKENS: usize = 256;
/// More tokens at once would fall out of the processor's cache.
const BATCH_TOKENS: usize = 384;

pub struct Embedder {
    bert: Bert,
    tokenizer: Tokenizer,
}

impl Model for Embedder {
    fn load(files: &Files) -> Result<Self, ModelError> {
        Ok(Self { bert: Bert::load(files, &files.config()?)?, tokenizer: files.tokenizer(MOST_TOKENS)? })
    }
}

impl Embedder {
    /// A vector for each text. The cost follows the length, so callers cut long texts first.
    pub fn embed(&self, texts: &[impl AsRef<str>]) -> Result<Vec<Vec<f32>>, ModelError> {
        let (mut vectors, mut batch, mut tokens) = (Vec::new(), Vec::new(), 0);
        for (at, text) in texts.iter().enumerate() {
            let encoding = self.tokenizer.encode_fast(text.as_ref(), true)?;
            tokens += encoding.len();
            batch.push(encoding);
            if tokens + MOST_TOKENS / 2 >= BATCH_TOKENS || at + 1 == texts.len() {
                for states in self.bert.forward(&batch)? {
                    let sum = states.sum(0)?.to_vec1::<f32>()?;
                    let length = sum.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
                    vectors.push(sum.iter().map(|value| value / length).collect());
                }
                (batch, tokens) = (Vec::new(), 0);
            }
        }
        Ok(vectors)
    }
}
