//! The local models, on candle: sentence embeddings, reranking and entailment.

mod bert;
mod embedder;
mod entailment;
mod fetch;
mod kernels;
mod layers;
mod pairs;
mod reranker;

pub use embedder::Embedder;
pub use entailment::{Entailment, Inference};
pub use fetch::{Files, Location};
pub use pairs::{WordVectors, cosine, infer_both_ways};
pub use reranker::Reranker;

/// The defaults, at pinned revisions. docs/recall.md has the measurements behind them.
pub const ENGLISH: &str = "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41";
pub const MULTILINGUAL: &str =
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2@e8f8c211226b894fcb81acc59f3b34ba3efd5f42";
pub const RERANKER: &str = "cross-encoder/ms-marco-MiniLM-L6-v2@233902d25c440f23af6f7d6e94d2946bac0bee0a";
pub const ENTAILMENT: &str = "cross-encoder/nli-deberta-v3-xsmall@a150876415327c80daeff35ca6f68f5ed8cf5c24";

/// A model that is loaded from a config, a tokenizer and safetensors weights.
pub trait Model: Sized + Send + Sync {
    fn load(files: &Files) -> Result<Self, ModelError>;
}

#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error("it is not downloaded yet")]
    Absent,
    #[error("it is not downloaded, and HF_HUB_OFFLINE is set")]
    Offline,
    #[error("the download failed: {0}")]
    Download(#[from] hf_hub::HFError),
    #[error("{} cannot be read: {cause}", path.display())]
    File { path: std::path::PathBuf, cause: String },
    #[error("its tokenizer failed: {0}")]
    Tokenizer(#[from] tokenizers::Error),
    #[error("it is not a model of the expected kind: {0}")]
    Weights(#[from] candle_core::Error),
}
