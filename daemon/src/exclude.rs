//! The folders that the user keeps out of memd.

use std::path::Path;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::Deserialize;

#[derive(Debug, Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Excluded(GlobSet);

impl TryFrom<Vec<String>> for Excluded {
    type Error = globset::Error;

    /// `~/` is the home folder. A pattern that does not start at the root fits at any depth.
    fn try_from(patterns: Vec<String>) -> Result<Self, Self::Error> {
        let (home, mut set) = (std::env::home_dir().unwrap_or_default(), GlobSetBuilder::new());
        for pattern in &patterns {
            let pattern = pattern.trim_end_matches("/**").trim_end_matches('/');
            let whole = match pattern.strip_prefix("~/") {
                Some(rest) => format!("{}/{rest}", globset::escape(&home.to_string_lossy())),
                None if pattern.starts_with('/') => pattern.to_owned(),
                None => format!("**/{pattern}"),
            };
            // Agents record a folder with its links resolved.
            let resolved = Path::new(&whole).canonicalize().map(|path| globset::escape(&path.to_string_lossy()));
            for glob in resolved.into_iter().chain([whole]) {
                set.add(GlobBuilder::new(&glob).literal_separator(true).build()?);
            }
        }
        set.build().map(Self)
    }
}

impl Excluded {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the path, or a folder above it, is excluded.
    pub fn covers(&self, path: impl AsRef<Path>) -> bool {
        !self.0.is_empty() && path.as_ref().ancestors().any(|above| self.0.is_match(above))
    }
}
