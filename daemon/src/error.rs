//! Why a request failed, and the gRPC code that says so.

use memd_core::LookupError;
use memd_core::undo::UndoError;
use memd_search::IndexError;
use memd_store::StoreError;
use memd_store::import::ImportError;
use tonic::{Code, Status};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request itself is wrong.
    #[error("{0}")]
    Invalid(String),
    /// The request is sound, but cannot be done as things stand.
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Lookup(#[from] LookupError),
    #[error(transparent)]
    Undo(#[from] UndoError),
    #[error(transparent)]
    Import(#[from] ImportError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Index(#[from] IndexError),
    #[error("a file of memd cannot be used: {0}")]
    Io(#[from] std::io::Error),
}

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        let code = match &error {
            Error::Invalid(_)
            | Error::Import(_)
            | Error::Lookup(LookupError::Ambiguous { .. } | LookupError::SharedName(_)) => Code::InvalidArgument,
            Error::Lookup(_) | Error::Undo(UndoError::NoSuchChange { .. }) => Code::NotFound,
            Error::Refused(_) | Error::Undo(_) => Code::FailedPrecondition,
            Error::Store(StoreError::Full) => Code::ResourceExhausted,
            Error::Store(_) | Error::Index(_) | Error::Io(_) => {
                tracing::error!("{error}");
                Code::Internal
            }
        };
        Self::new(code, error.to_string())
    }
}
