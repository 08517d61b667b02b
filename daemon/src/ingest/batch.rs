//! Commits turns, the memories in them and their cursors together.

use std::collections::HashMap;
use std::path::Path;

use memd_agents::Heard;
use memd_core::{Actor, Cursor, Intake, Reason, Record, Scope, Session, Speaker, extract};

use super::file::Piece;
use crate::app::App;
use crate::error::Result;
use crate::projects::{Resolver, Sighting};

/// A command may wait for one batch, so a batch stays small.
const FULL_BYTES: u64 = 24 << 20;
const FULL_TURNS: usize = 4000;

#[derive(Default)]
pub struct Batch {
    pieces: Vec<Piece>,
    bytes: u64,
    turns: usize,
}

impl Batch {
    pub fn push(&mut self, piece: Piece) {
        self.bytes += piece.bytes;
        self.turns += piece.heard.len();
        self.pieces.push(piece);
    }

    pub fn is_full(&self) -> bool {
        self.bytes >= FULL_BYTES || self.turns >= FULL_TURNS
    }

    /// One commit, so a crash cannot leave a cursor ahead of its turns.
    pub fn commit(self, app: &App) -> Result<()> {
        if self.pieces.is_empty() {
            return Ok(());
        }
        // Looking at a folder may run git, which must not hold up the writer.
        let mut sightings: HashMap<String, Sighting> = HashMap::new();
        for folder in self.pieces.iter().flat_map(|piece| &piece.heard).map(folder_of) {
            if !sightings.contains_key(folder) {
                sightings.insert(folder.to_owned(), app.folders.look(folder));
            }
        }
        app.operate(Actor::Capture, |draft, catalog| {
            let mut intake = Intake::new(catalog, draft.now());
            let mut projects = Resolver::new(&app.folders, catalog);
            let mut cursors: HashMap<String, Cursor> = HashMap::new();
            for Piece { agent, heard, skipped, mut cursor, .. } in self.pieces {
                for heard in heard {
                    if !intake.is_first_sight(heard.turn.identity(agent, &heard.session)) {
                        continue;
                    }
                    let session = intake.session(agent, &heard.session, heard.turn.at);
                    place(session, &heard, &sightings[folder_of(&heard)], &mut projects);
                    if let Some(project) = session.projects.last().cloned() {
                        let found = extract::memories(agent, &heard.session, &heard.turn, &Scope::Project(project));
                        for memory in found.into_iter().filter(|memory| !catalog.memories.contains_key(&memory.id)) {
                            draft.change(Reason::Extracted, [memory]);
                        }
                    }
                    intake.append(agent, &heard.session, heard.turn);
                }
                let counted = cursors
                    .get(&cursor.path)
                    .or(catalog.cursors.get(&cursor.path))
                    .map_or(0, |earlier| earlier.skipped);
                cursor.skipped =
                    counted + skipped.into_iter().filter(|identity| intake.is_first_sight(*identity)).count() as u64;
                cursors.insert(cursor.path.clone(), cursor);
            }
            projects
                .finish()
                .chain(intake.finish())
                .chain(cursors.into_values().map(Record::Cursor))
                .for_each(|record| draft.put(record));
            Ok(())
        })
    }
}

fn folder_of(heard: &Heard) -> &str {
    heard.folder.as_deref().filter(|folder| !folder.is_empty()).unwrap_or("/")
}

/// Gives a session its project. It changes only when the human speaks from another project's
/// folder: an agent's `cd` into a subfolder or a scratch folder moves nothing.
fn place(session: &mut Session, heard: &Heard, sighting: &Sighting, projects: &mut Resolver) {
    let folder = folder_of(heard);
    if !session.projects.is_empty() {
        let is_inside = Path::new(folder).starts_with(&session.folder) && session.folder != "/";
        if heard.turn.speaker != Speaker::Human || heard.folder.is_none() || folder == session.folder {
            return;
        }
        let is_project = sighting.is_checkout || !is_inside && projects.known(sighting).is_some();
        if !is_project && !heard.has_moved {
            return;
        }
    }
    let project = projects.resolve(sighting);
    session.projects.retain(|earlier| *earlier != project);
    session.projects.push(project);
    session.folder = folder.to_owned();
}
