//! Natural language inference with DeBERTa. The default model knows only English.

use candle_core::{Device, Tensor};
use candle_transformers::models::debertav2::{Config, DebertaV2SeqClassificationModel};
use tokenizers::{PaddingParams, Tokenizer};

use crate::bert::weights;
use crate::{Files, Model, ModelError};

const MOST_TOKENS: usize = 160;
/// Each pass has a fixed cost of about three short pairs.
const BATCH: usize = 24;

/// How likely a premise makes a hypothesis true, and false.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Inference {
    pub entails: f32,
    pub contradicts: f32,
}

pub struct Entailment {
    model: DebertaV2SeqClassificationModel,
    tokenizer: Tokenizer,
    /// The places of "entailment" and "contradiction" among the outputs.
    labels: [usize; 2],
}

impl Model for Entailment {
    fn load(files: &Files) -> Result<Self, ModelError> {
        let config: Config = files.config()?;
        let place = |name: &str| {
            let found = config.id2label.iter().flatten().find(|(_, label)| label.eq_ignore_ascii_case(name));
            found
                .map(|(place, _)| *place as usize)
                .ok_or_else(|| candle_core::Error::msg(format!("it has no label {name}")))
        };
        let mut tokenizer = files.tokenizer(MOST_TOKENS)?;
        tokenizer.with_padding(Some(PaddingParams::default()));
        Ok(Self {
            labels: [place("entailment")?, place("contradiction")?],
            model: DebertaV2SeqClassificationModel::load(weights(files)?.pp("deberta"), &config, None)?,
            tokenizer,
        })
    }
}

impl Entailment {
    /// An inference for each premise and hypothesis.
    pub fn infer(&self, pairs: &[(&str, &str)]) -> Result<Vec<Inference>, ModelError> {
        // Pairs of like length share a batch, so that little of it is padding.
        let mut order: Vec<usize> = (0..pairs.len()).collect();
        order.sort_by_key(|at| pairs[*at].0.len() + pairs[*at].1.len());
        let mut inferences = vec![Inference::default(); pairs.len()];
        for batch in order.chunks(BATCH) {
            let encodings = self.tokenizer.encode_batch_fast(batch.iter().map(|at| pairs[*at]).collect(), true)?;
            let matrix = |row: fn(&tokenizers::Encoding) -> &[u32]| {
                Tensor::new(encodings.iter().map(|text| row(text).to_vec()).collect::<Vec<_>>(), &Device::Cpu)
            };
            let logits = self.model.forward(
                &matrix(|text| text.get_ids())?,
                None,
                Some(matrix(|text| text.get_attention_mask())?),
            )?;
            for (at, odds) in batch.iter().zip(candle_nn::ops::softmax_last_dim(&logits)?.to_vec2::<f32>()?) {
                let [entails, contradicts] = self.labels.map(|place| odds.get(place).copied().unwrap_or_default());
                inferences[*at] = Inference { entails, contradicts };
            }
        }
        Ok(inferences)
    }
}
