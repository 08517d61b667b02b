//! `memctl project`

use std::path::{Path, PathBuf};

use anyhow::Result;
use memd_proto::v1::{self, MergeRequest, ProjectsRequest, SplitRequest};

use super::{Shared, absolute};
use crate::daemon;
use crate::print::{self, counted};

#[derive(clap::Args)]
pub struct Project {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the projects and their folders (the default)
    List,
    /// Make two projects one. Each is an id, a name or a folder
    Merge { from: String, into: String },
    /// Make a folder a project of its own, or reverse its merge
    Split { folder: PathBuf },
}

impl Project {
    pub async fn run(self, shared: &Shared) -> Result<()> {
        let mut client = daemon::connect().await?;
        let named = |name: String| {
            if name.contains('/') || name.starts_with('.') { absolute(Path::new(&name)) } else { Ok(name) }
        };
        let project = match self.action.unwrap_or(Action::List) {
            Action::List => return list(shared, daemon::collect(client.projects(ProjectsRequest {}).await?).await?),
            Action::Merge { from, into } => {
                client.merge(MergeRequest { from: named(from)?, into: named(into)? }).await?
            }
            Action::Split { folder } => client.split(SplitRequest { folder: absolute(&folder)? }).await?,
        };
        shared.show(project.get_ref(), |project| {
            let (sessions, memories) =
                (counted(project.sessions, "session"), counted(project.memories, "active memory"));
            print::line(format!(
                "{} ({}) now has {sessions} and {memories}.",
                print::one_line(&project.name),
                project.id
            ))
        })
    }
}

fn list(shared: &Shared, projects: Vec<v1::Project>) -> Result<()> {
    let row = |project: &v1::Project| {
        let (sessions, memories) = (project.sessions.to_string(), project.memories.to_string());
        [project.id.clone(), project.name.clone(), sessions, memories, project.folders.join(", ")]
    };
    shared.show(&projects, |projects| match projects[..] {
        [] => print::line("No projects yet. The first session or memory in a folder makes one."),
        _ => print::table(["ID", "NAME", "SESSIONS", "MEMORIES", "FOLDERS"], projects.iter().map(row)),
    })
}
