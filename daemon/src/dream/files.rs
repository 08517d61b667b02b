//! Checks the files that memories cite against the checkout and git.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use memd_core::dream::cited::{CitedFile, cited_paths};
use memd_core::{Catalog, Scope};
use memd_notes::departures::Departures;
use memd_notes::git::root_commits;

pub fn cited_files(catalog: &Catalog, scope: &Scope) -> HashMap<String, CitedFile> {
    let Scope::Project(project) = scope else { return HashMap::new() };
    let paths = catalog.projects.get(project).map(|project| &project.evidence);
    let cited: HashSet<&str> =
        catalog.live_in(scope).flat_map(|memory| cited_paths(&memory.text)).map(|path| path.as_str()).collect();
    let Some(evidence) = paths.filter(|_| !cited.is_empty()) else { return HashMap::new() };
    // A path may since have been given to another repository.
    let is_ours = |root: &&Path| {
        let is_same = evidence.root_commits.is_empty()
            || root_commits(root).iter().any(|commit| evidence.root_commits.contains(commit));
        root.join(".git").exists() && is_same
    };
    let checkouts: Vec<&Path> = evidence.paths.iter().map(Path::new).filter(is_ours).collect();
    let is_present = |path: &str| checkouts.iter().any(|root| root.join(path).symlink_metadata().is_ok());
    let Some(history) = checkouts
        .first()
        .filter(|_| !cited.iter().all(|path| is_present(path)))
        .and_then(|root| Departures::read(root))
    else {
        return HashMap::new();
    };
    let state = |path: &str| {
        if is_present(path) { CitedFile::Present } else { history.follow(path.trim_start_matches("./"), &is_present) }
    };
    cited.into_iter().map(|path| (path.to_owned(), state(path))).collect()
}
