//! Regular expressions that are written in the source.
//!
//! Each keeps what it learns from the texts that it has met, once for every thread. After a backfill
//! that is some 15 MB, so it can be shed.

use std::borrow::Cow;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};

use regex::{Captures, Match, Regex, Replacer};

/// Declares patterns that compile on first use.
#[macro_export]
macro_rules! patterns {
    ($($(#[$doc:meta])* $visibility:vis $name:ident = $source:expr;)+) => {
        $($(#[$doc])* $visibility static $name: $crate::pattern::Pattern = $crate::pattern::Pattern::new(|| $source.into());)+
    };
}

static COMPILED: Mutex<Vec<&'static Pattern>> = Mutex::new(Vec::new());

pub struct Pattern {
    source: fn() -> String,
    regex: OnceLock<RwLock<Arc<Regex>>>,
}

/// `\b` becomes the ASCII boundary: it is many times faster, and it also falls between an English
/// word and the Chinese beside it.
pub(crate) fn compile(source: &str) -> Regex {
    Regex::new(&source.replace(r"\b", r"(?-u:\b)")).expect("patterns in the source are covered by tests")
}

/// Frees what the patterns have learned. They stay compiled.
pub fn shed_caches() {
    for regex in
        COMPILED.lock().unwrap_or_else(PoisonError::into_inner).iter().filter_map(|pattern| pattern.regex.get())
    {
        let mut regex = regex.write().unwrap_or_else(PoisonError::into_inner);
        *regex = Arc::new(Regex::clone(&regex));
    }
}

impl Pattern {
    pub const fn new(source: fn() -> String) -> Self {
        Self { source, regex: OnceLock::new() }
    }

    pub fn regex(&'static self) -> Arc<Regex> {
        let regex = self.regex.get_or_init(|| {
            COMPILED.lock().unwrap_or_else(PoisonError::into_inner).push(self);
            RwLock::new(Arc::new(compile(&(self.source)())))
        });
        regex.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn is_match(&'static self, text: &str) -> bool {
        self.regex().is_match(text)
    }

    pub fn find<'t>(&'static self, text: &'t str) -> Option<Match<'t>> {
        self.regex().find(text)
    }

    pub fn captures<'t>(&'static self, text: &'t str) -> Option<Captures<'t>> {
        self.regex().captures(text)
    }

    pub fn replace<'t>(&'static self, text: &'t str, with: impl Replacer) -> Cow<'t, str> {
        self.regex().replace(text, with)
    }

    pub fn replace_all<'t>(&'static self, text: &'t str, with: impl Replacer) -> Cow<'t, str> {
        self.regex().replace_all(text, with)
    }
}
