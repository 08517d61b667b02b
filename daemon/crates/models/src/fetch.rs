//! Finds a model's files: in a folder, in the Hugging Face cache, or on the hub.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hf_hub::progress::{DownloadEvent, Progress, ProgressEvent, ProgressHandler};
use serde::de::DeserializeOwned;
use tokenizers::{Tokenizer, TruncationParams};

use crate::ModelError;

const NAMES: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];

#[derive(Clone, Debug, PartialEq)]
pub enum Location {
    Folder(PathBuf),
    Hub { name: String, revision: String },
}

pub struct Files {
    config: PathBuf,
    tokenizer: PathBuf,
    pub(crate) weights: PathBuf,
}

/// Is told the bytes done and the bytes in all.
pub type OnProgress = Arc<dyn Fn(u64, u64) + Send + Sync>;

impl Location {
    /// Reads `owner/name`, `owner/name@revision`, or a folder that starts with `/` or `~/`.
    pub fn parse(text: &str) -> Self {
        if let Some((rest, home)) = text.strip_prefix("~/").zip(std::env::home_dir()) {
            Self::Folder(home.join(rest))
        } else if text.starts_with(['/', '.']) {
            Self::Folder(text.into())
        } else {
            let (name, revision) = text.split_once('@').unwrap_or((text, "main"));
            Self::Hub { name: name.into(), revision: revision.into() }
        }
    }

    /// The files, if they are on this machine.
    pub fn local(&self) -> Result<Files, ModelError> {
        match self {
            Self::Folder(folder) => Files::gather(|name| {
                let path = folder.join(name);
                path.metadata().map(|_| path.clone()).map_err(|cause| unreadable(&path, cause))
            }),
            Self::Hub { name, revision } => {
                let repository = hf_hub::resolve_cache_dir().join(format!("models--{}", name.replace('/', "--")));
                let commit = std::fs::read_to_string(repository.join("refs").join(revision))
                    .unwrap_or_else(|_| revision.clone());
                Self::Folder(repository.join("snapshots").join(commit.trim())).local().map_err(|_| ModelError::Absent)
            }
        }
    }

    /// The files, downloaded if need be.
    pub fn fetch(&self, on_progress: OnProgress) -> Result<Files, ModelError> {
        let local = self.local();
        let Self::Hub { name, revision } = self else { return local };
        let is_offline = std::env::var("HF_HUB_OFFLINE")
            .is_ok_and(|value| ["1", "true", "yes", "on"].contains(&value.to_lowercase().as_str()));
        if local.is_ok() || is_offline {
            return local.map_err(|_| ModelError::Offline);
        }
        let (owner, name) = hf_hub::split_id(name);
        let repository = hf_hub::HFClient::builder().retry_max_attempts(2).build_sync()?.model(owner, name);
        Files::gather(|file| {
            let progress = Progress::new(Relay(on_progress.clone()));
            Ok(repository.download_file().filename(file).revision(revision.clone()).progress(progress).send()?)
        })
    }
}

struct Relay(OnProgress);

impl ProgressHandler for Relay {
    fn on_progress(&self, event: &ProgressEvent) {
        match event {
            ProgressEvent::Download(DownloadEvent::Progress { files }) => {
                files.iter().for_each(|file| (self.0)(file.bytes_completed, file.total_bytes));
            }
            ProgressEvent::Download(DownloadEvent::AggregateProgress { bytes_completed, total_bytes, .. }) => {
                (self.0)(*bytes_completed, *total_bytes);
            }
            _ => {}
        }
    }
}

impl Files {
    fn gather(find: impl Fn(&str) -> Result<PathBuf, ModelError>) -> Result<Self, ModelError> {
        let [config, tokenizer, weights] = NAMES;
        Ok(Self { config: find(config)?, tokenizer: find(tokenizer)?, weights: find(weights)? })
    }

    pub(crate) fn config<T: DeserializeOwned>(&self) -> Result<T, ModelError> {
        let bytes = std::fs::read(&self.config).map_err(|cause| unreadable(&self.config, cause))?;
        serde_json::from_slice(&bytes).map_err(|cause| unreadable(&self.config, cause))
    }

    /// The file asks for padding to 128 tokens, which would be most of the work on a short text.
    pub(crate) fn tokenizer(&self, most_tokens: usize) -> Result<Tokenizer, ModelError> {
        let mut tokenizer =
            Tokenizer::from_file(&self.tokenizer).map_err(|cause| unreadable(&self.tokenizer, cause))?;
        tokenizer
            .with_padding(None)
            .with_truncation(Some(TruncationParams { max_length: most_tokens, ..Default::default() }))?;
        Ok(tokenizer)
    }
}

fn unreadable(path: &Path, cause: impl ToString) -> ModelError {
    ModelError::File { path: path.to_owned(), cause: cause.to_string() }
}
