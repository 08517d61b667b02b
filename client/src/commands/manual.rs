//! `memctl completions` and `man`

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;

use super::Shared;
use crate::{Arguments, print};

pub fn completions(shared: &Shared, shell: Shell) -> Result<()> {
    // Into a buffer, since the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "memctl", &mut script);
    shared.show(&String::from_utf8_lossy(&script), |_| std::io::stdout().write_all(&script))
}

pub fn man(shared: &Shared, folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(Arguments::command(), folder))
        .and_then(|()| std::fs::write(folder.join("memd.1"), include_str!("../../../man/memd.1")))
        .with_context(|| format!("cannot write in {}", folder.display()))?;
    shared.show(&serde_json::json!({"folder": folder}), |_| {
        print::line(format!("Wrote the man pages to {}.", print::path(folder)))
    })
}
