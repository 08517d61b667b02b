//! One model's life: fetched on first need, loaded while it is used, and dropped when idle.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use memd_models::{Location, Model, ModelError};
use memd_proto::v1;
use parking_lot::Mutex;

/// How long the background leaves a failed model alone. A command may try sooner.
const RETRY: Duration = Duration::from_secs(900);

/// How far a caller will go to get a model.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Effort {
    /// Take it only if it is loaded. The hook never does more.
    IfLoaded,
    /// Load it from this machine.
    Load,
    /// Download it, unless that failed lately.
    Download,
    /// Download it.
    Insist,
}

pub struct Slot<M> {
    role: &'static str,
    name: String,
    /// None if the config turns it off.
    location: Option<Location>,
    loaded: Mutex<Option<(Arc<M>, Instant)>>,
    failure: Mutex<Option<(String, Instant)>>,
    /// The bytes done and in all, while it downloads.
    download: Arc<Mutex<Option<(u64, u64)>>>,
    /// Someone went without it, so the background should get it ready.
    was_missed: AtomicBool,
    fetching: Mutex<()>,
    loading: Mutex<()>,
}

impl<M: Model> Slot<M> {
    pub fn new(role: &'static str, setting: &str, is_enabled: bool) -> Self {
        Self {
            role,
            name: setting.split('@').next().unwrap_or(setting).to_owned(),
            location: (is_enabled && setting != "off").then(|| Location::parse(setting)),
            loaded: Mutex::default(),
            failure: Mutex::default(),
            download: Arc::default(),
            was_missed: AtomicBool::new(false),
            fetching: Mutex::default(),
            loading: Mutex::default(),
        }
    }

    pub fn is_on(&self) -> bool {
        self.location.is_some()
    }

    /// Whether it is loaded or on this machine, and not known to fail.
    pub fn is_to_be_had(&self) -> bool {
        self.status().state.ends_with("loaded")
    }

    pub fn get(&self, effort: Effort) -> Option<Arc<M>> {
        let model = self.if_loaded().or_else(|| self.load(effort));
        self.was_missed.store(model.is_none() && effort < Effort::Download, Ordering::Relaxed);
        model
    }

    fn if_loaded(&self) -> Option<Arc<M>> {
        self.loaded.lock().as_mut().map(|(model, used)| {
            *used = Instant::now();
            model.clone()
        })
    }

    fn load(&self, effort: Effort) -> Option<Arc<M>> {
        let has_failed = self.failure.lock().as_ref().is_some_and(|(_, at)| at.elapsed() < RETRY);
        let location = self
            .location
            .as_ref()
            .filter(|_| effort > Effort::IfLoaded && (!has_failed || effort == Effort::Insist))?;
        let files = match location.local() {
            Err(ModelError::Absent) if effort == Effort::Load => return None,
            Err(ModelError::Absent) => self.fetch(location),
            found => found,
        };
        let _only_load = self.loading.lock();
        match self.if_loaded().map_or_else(|| files.and_then(|files| M::load(&files)).map(Arc::new), Ok) {
            Ok(model) => {
                *self.loaded.lock() = Some((model.clone(), Instant::now()));
                *self.failure.lock() = None;
                crate::heap::trim();
                Some(model)
            }
            Err(error) => {
                self.fail(&error);
                None
            }
        }
    }

    fn fetch(&self, location: &Location) -> Result<memd_models::Files, ModelError> {
        let _only_fetch = self.fetching.lock();
        *self.download.lock() = Some((0, 0));
        let download = self.download.clone();
        let files = location.fetch(Arc::new(move |done, total| *download.lock() = Some((done, total))));
        *self.download.lock() = None;
        files
    }

    /// Puts the model aside, so that everything carries on without it.
    pub fn fail(&self, error: &ModelError) {
        tracing::warn!("going without the {} model {}: {error}", self.role, self.name);
        *self.failure.lock() = Some((error.to_string(), Instant::now()));
        *self.loaded.lock() = None;
    }

    /// The background's round: gets it ready if it was missed, and drops it if it is idle.
    pub fn tend(&self, idle_limit: Duration) {
        if self.was_missed.swap(false, Ordering::Relaxed) {
            self.get(Effort::Download);
        }
        let idle = self.loaded.lock().take_if(|(_, used)| used.elapsed() >= idle_limit);
        if let Some(model) = idle {
            drop(model);
            crate::heap::trim();
        }
    }

    pub fn download(&self) -> Option<(u64, u64)> {
        *self.download.lock()
    }

    pub fn status(&self) -> v1::Model {
        let (failure, is_loaded) = (self.failure.lock().clone(), self.loaded.lock().is_some());
        let (state, detail) = match (&self.location, self.download(), failure) {
            (None, ..) => ("off", "turned off in the config".into()),
            (_, Some((_, 0)), _) => ("downloading", "connecting".into()),
            (_, Some((done, total)), _) => ("downloading", format!("{} of {} MB", done / 1_000_000, total / 1_000_000)),
            _ if is_loaded => ("loaded", String::new()),
            (_, _, Some((cause, _))) => ("unavailable", cause),
            (Some(location), ..) => match location.local() {
                Ok(_) => ("unloaded", "loads when needed".into()),
                Err(ModelError::Absent) => ("absent", "downloads when needed".into()),
                Err(error) => ("unavailable", error.to_string()),
            },
        };
        v1::Model { role: self.role.into(), name: self.name.clone(), state: state.into(), detail }
    }

    /// Why a result was made without it. None if the user wants it so.
    pub fn excuse(&self) -> Option<String> {
        let status = self.status();
        self.is_on().then(|| format!("done without the {} model ({}: {})", self.role, status.state, status.detail))
    }
}
