//! Asks git about a checkout. Any failure means "could not tell".

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// What git prints, if it ran and succeeded. Paths are taken literally, never as patterns.
pub fn git(checkout: &Path, arguments: &[&str]) -> Option<String> {
    let output = Command::new("git")
        .args([
            "--literal-pathspecs",
            "--no-optional-locks",
            "-c",
            "core.fsmonitor=false",
            "-c",
            "log.showSignature=false",
            "-C",
        ])
        .arg(checkout)
        .args(arguments)
        .env_remove("GIT_DIR")
        .env_remove("GIT_WORK_TREE")
        // A partial clone would otherwise go to the network.
        .env("GIT_NO_LAZY_FETCH", "1")
        .stdin(Stdio::null())
        .output()
        .ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The commits that a checkout's history starts from. Empty if it has none, or git cannot tell.
pub fn root_commits(checkout: &Path) -> Vec<String> {
    let listed = git(checkout, &["rev-list", "--max-parents=0", "--first-parent", "HEAD", "--"]);
    listed.unwrap_or_default().lines().map(String::from).collect()
}

/// The checkout that holds a folder, and the git folder that all of its worktrees share.
///
/// It reads the files itself, because the hook cannot afford to start a process.
pub fn checkout_of(folder: &Path) -> Option<(PathBuf, PathBuf)> {
    let root = folder.ancestors().find(|above| above.join(".git").exists())?;
    let follow = |from: &Path, file: &str| {
        let text = crate::folder::read(&from.join(file)).ok()?;
        from.join(text.trim_start_matches("gitdir:").trim()).canonicalize().ok()
    };
    let own = follow(root, ".git").unwrap_or_else(|| root.join(".git"));
    Some((root.to_owned(), follow(&own, "commondir").unwrap_or(own)))
}
