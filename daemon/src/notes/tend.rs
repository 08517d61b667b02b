//! Carries a dream into the memory folders, and takes it back.
//!
//! The edits are committed first and written afterwards, so a crash leaves work that the next scan finishes.

use std::io;
use std::path::Path;

use memd_core::dream::cited::cited_paths;
use memd_core::files::{Content, FileEdit, Rewrite, Stage};
use memd_core::redact::redact;
use memd_core::{Catalog, Memory, MemoryId, OpId, Operation, Plan, Reason, Record, Status, Veto, checksum};
use memd_notes::folder::{self, INDEX};
use memd_notes::markdown::Note;
use memd_notes::tidy::{self, Fate, Files, RETIRED};
use memd_notes::write::{Edit, is_plain};
use memd_store::fault;

use crate::app::App;
use crate::error::Result;

pub struct Planned {
    pub rewrite: Rewrite,
    pub contents: Vec<Content>,
    pub mends_index: bool,
}

impl Planned {
    pub fn records(self) -> impl Iterator<Item = Record> {
        self.contents.into_iter().map(Record::Content).chain([Record::Rewrite(self.rewrite)])
    }
}

/// The files that can be read, with the retired notes.
pub(super) fn read_all(top: &Path) -> Files {
    let names = folder::list(top).unwrap_or_default().into_iter().chain([RETIRED.into()]);
    names.filter_map(|name| Some((name.clone(), folder::read(&top.join(name)).ok()?))).collect()
}

/// The edits that bring a folder in line with the catalog. None if there are none.
pub fn plan(app: &App, catalog: &Catalog, top: &Path, dream: &OpId) -> Option<Planned> {
    let before = read_all(top);
    let is_editable = |name: &str| {
        let path = top.join(name);
        is_plain(top, &path)
            && !app.config.capture.exclude.covers(&path)
            && (before.contains_key(name) || !path.exists())
    };
    let (mut after, mut notes) = (before.clone(), Vec::new());
    after.retain(|name, _| !app.config.capture.exclude.covers(top.join(name)));
    let visible = after.clone();
    tidy::apply_fates(&mut after, |name, note, lines| {
        let file = catalog
            .note_files
            .get(top.join(name).to_string_lossy().as_ref())
            .filter(|_| is_editable(name) && is_editable(RETIRED));
        let placed = file.filter(|file| file.current() == Some(checksum(before[name].as_bytes()))).and_then(|file| {
            file.notes.iter().find(|placed| placed.gone_at.is_none() && placed.first_line == *note.lines.start())
        });
        let Some(memory) = placed.and_then(|placed| catalog.memories.get(&placed.memory)) else { return Fate::Stays };
        let fate = fate(app, catalog, memory, note, lines);
        notes.extend((!matches!(fate, Fate::Stays)).then(|| memory.id.clone()));
        fate
    });
    let unmended = after.clone();
    if is_editable(INDEX)
        && !catalog
            .vetoes
            .contains(&Veto::Index(index_key(top, before.get(INDEX).map(|text| checksum(text.as_bytes())))))
    {
        tidy::mend_index(&mut after, |name| top.join(name).symlink_metadata().is_ok());
    }

    let mut names: Vec<&String> =
        visible.keys().chain(after.keys().filter(|name| !visible.contains_key(*name))).collect();
    names.retain(|name| visible.get(*name) != after.get(*name));
    // A line must not leave the index for a file that cannot take it.
    if names.is_empty() || !names.iter().all(|name| is_editable(name)) {
        return None;
    }
    names.sort_by_key(|name| !only_adds(visible.get(*name), after.get(*name)));
    let mut contents = Vec::new();
    let mut keep = |text: Option<&String>| {
        contents.push(Content::of(text?));
        contents.last().map(|content| content.hash)
    };
    let edit = |name: &String| FileEdit {
        path: top.join(name).to_string_lossy().into_owned(),
        before: keep(visible.get(name)),
        after: keep(after.get(name)),
    };
    let stage = if app.config.files.write { Stage::Writing } else { Stage::Shown };
    let rewrite = Rewrite {
        operation: dream.clone(),
        folder: top.to_string_lossy().into_owned(),
        edits: names.into_iter().map(edit).collect(),
        notes,
        stage,
    };
    Some(Planned { rewrite, contents, mends_index: unmended != after })
}

fn only_adds(before: Option<&String>, after: Option<&String>) -> bool {
    after.is_some_and(|after| before.is_none_or(|before| after.starts_with(before)))
}

fn index_key(top: &Path, content: Option<u64>) -> u64 {
    memd_core::fingerprint(&[&top.to_string_lossy(), &format!("{content:?}")])
}

fn fate(app: &App, catalog: &Catalog, memory: &Memory, note: &Note, lines: &str) -> Fate {
    let retired = |why: String| Fate::Retired(format!("{why} (memory {})", memory.id));
    match &memory.status {
        _ if catalog.vetoes.contains(&Veto::Lines(memory.id.clone())) => Fate::Stays,
        Status::Superseded { by } => retired(format!("replaced by {by}")),
        Status::Expired => retired("it has ended".into()),
        Status::Merged { into } => {
            // Claude Code must still find the words, and a page on one subject must stay whole.
            let (kept, own) = (catalog.place_of(into), catalog.place_of(&memory.id));
            let is_covered = kept.zip(own).is_some_and(|((kept_in, kept), (own_in, _))| {
                kept.gone_at.is_none()
                    && kept_in.folder == own_in.folder
                    && (kept_in.path == own_in.path || note.section.is_none())
            });
            if is_covered { retired(format!("{into} says the same")) } else { Fate::Stays }
        }
        Status::Active if memory.text != note.text && memory.edited_at.is_none() && redact(lines) == lines => {
            reworded(app, memory, note, lines)
        }
        _ => Fate::Stays,
    }
}

/// Repeats in the file what dreams did to the memory's words: dates written out, and paths that moved.
fn reworded(app: &App, memory: &Memory, note: &Note, lines: &str) -> Fate {
    let is_anchored = memory.anchored(&memory.text, &app.zone) == memory.text;
    let mut new = if is_anchored { memory.anchored(lines, &app.zone) } else { lines.to_owned() };
    let moves: Vec<_> =
        cited_paths(&note.text).zip(cited_paths(&memory.text)).map(|(old, new)| (old.as_str(), new.as_str())).collect();
    for path in cited_paths(&new.clone()).collect::<Vec<_>>().into_iter().rev() {
        if let Some((_, to)) = moves.iter().find(|(from, _)| *from == path.as_str()) {
            new.replace_range(path.range(), to);
        }
    }
    // Frontmatter is the client's.
    if new == lines || lines.starts_with("---") { Fate::Stays } else { Fate::Reworded(new) }
}

/// Writes what is committed and not yet written. Gives what the user should know of it.
pub(super) fn finish_writes(app: &App) -> Result<Vec<String>> {
    let is_due = |rewrite: &&Rewrite| {
        matches!(rewrite.stage, Stage::Writing | Stage::Undoing) && Path::new(&rewrite.folder).is_dir()
    };
    let due: Vec<Rewrite> = app.store.catalog().rewrites.values().filter(is_due).cloned().collect();
    let mut warnings = Vec::new();
    for rewrite in due {
        let (top, present) = (Path::new(&rewrite.folder), read_all(Path::new(&rewrite.folder)));
        let text = |hash: Option<u64>| -> Result<Option<String>> {
            let Some(hash) = hash else { return Ok(None) };
            let content = app
                .store
                .content(hash)?
                .ok_or_else(|| io::Error::other("a file's stored text is missing; run `memctl check`"))?;
            Ok(Some(content.rebuild(present.values().map(String::as_str))))
        };
        let both_ways = |edit: &FileEdit| {
            let way = |before, after| {
                Ok::<_, crate::error::Error>(Edit { path: edit.path.clone().into(), before, after: text(after)? })
            };
            Ok((way(edit.before, edit.after)?, way(edit.after, edit.before)?))
        };
        let (forth, back): (Vec<Edit>, Vec<Edit>) = rewrite.edits.iter().map(both_ways).collect::<Result<_>>()?;
        let outcome = match rewrite.stage {
            Stage::Writing => write(top, &rewrite, &forth, &back, app.config.files.write),
            _ => take_back(top, &forth, &back).map(|left| (Stage::Undone, left)),
        };
        match outcome {
            Ok((stage, left)) => {
                fault::step("files-written");
                warnings
                    .extend(left.into_iter().map(|path| {
                        format!("{} was changed by another program, so it was left alone", path.display())
                    }));
                app.write(|_, _| {
                    Ok((Plan { records: vec![Record::Rewrite(Rewrite { stage, ..rewrite.clone() })] }, ()))
                })?;
            }
            Err(error) => {
                warnings.push(format!("{} cannot be written: {error}. memd tries again at each scan", top.display()))
            }
        }
    }
    Ok(warnings)
}

type Left<'a> = Vec<&'a Path>;

/// All of the edits or, if another program came first, none.
fn write<'a>(
    top: &Path,
    rewrite: &Rewrite,
    forth: &'a [Edit],
    back: &[Edit],
    is_allowed: bool,
) -> io::Result<(Stage, Left<'a>)> {
    for (at, (edit, planned)) in forth.iter().zip(&rewrite.edits).enumerate() {
        // If a withheld line is no longer to be found, the text would have a gap.
        let is_whole = edit.after.as_ref().map(|text| checksum(text.as_bytes())) == planned.after;
        if !(is_allowed && is_whole && is_plain(top, &edit.path) && edit.apply(&mut fault::step)?) {
            // After a crash, later edits may be made too. Those that never were are no reason to keep the rest.
            let is_made = |(index, _): &(usize, _)| {
                *index < at
                    || memd_notes::write::hash_of(&forth[*index].path).is_ok_and(|hash| hash == back[*index].before)
            };
            let (forth_made, back_made): (Vec<_>, Vec<_>) = forth
                .iter()
                .cloned()
                .zip(back.iter().cloned())
                .enumerate()
                .filter(is_made)
                .map(|(_, pair)| pair)
                .unzip();
            take_back(top, &forth_made, &back_made)?;
            return Ok((Stage::BackedOff, is_allowed.then_some(edit.path.as_path()).into_iter().collect()));
        }
    }
    Ok((Stage::Written, Vec::new()))
}

/// Once a file has had to be left, nothing more is taken away: it may point at what was added.
fn take_back<'a>(top: &Path, forth: &[Edit], back: &'a [Edit]) -> io::Result<Left<'a>> {
    let mut left = Vec::new();
    for (forth, back) in forth.iter().zip(back).rev() {
        let is_needed = !left.is_empty() && only_adds(back.after.as_ref(), forth.after.as_ref());
        if !is_needed && !(is_plain(top, &back.path) && back.apply(&mut fault::step)?) {
            left.push(back.path.as_path());
        }
    }
    Ok(left)
}

/// The records that take a dream's writes back, and keep what was undone from being done again.
pub fn undoing(catalog: &Catalog, dream: &Operation, only: Option<usize>) -> Vec<Record> {
    let change = only.and_then(|number| dream.changes.get(number.checked_sub(1)?));
    let is_chosen =
        |note: &MemoryId| change.is_none_or(|change| change.revisions.iter().any(|made| made.memory == *note));
    let mut records = Vec::new();
    for rewrite in
        catalog.rewrites.values().filter(|rewrite| rewrite.operation == dream.id && rewrite.stage == Stage::Written)
    {
        let top = Path::new(&rewrite.folder);
        let index = rewrite.edits.iter().find(|edit| Path::new(&edit.path) == top.join(INDEX));
        let index = index.filter(|_| change.is_none_or(|change| change.reason == Reason::Reindexed));
        let notes = rewrite.notes.iter().filter(|note| is_chosen(note)).cloned().map(Veto::Lines);
        let vetoes: Vec<_> =
            notes.chain(index.map(|edit| Veto::Index(index_key(top, edit.before)))).map(Record::Veto).collect();
        records.extend(
            (!vetoes.is_empty()).then(|| Record::Rewrite(Rewrite { stage: Stage::Undoing, ..rewrite.clone() })),
        );
        records.extend(vetoes);
    }
    records
}

/// After one change was undone, writes the rest of its dream again.
pub fn redo_the_rest(app: &App, dream: &OpId, folders: &[String]) -> Result<()> {
    app.write(|catalog, _| {
        let planned = folders
            .iter()
            .filter(|_| app.config.files.write)
            .filter_map(|folder| plan(app, catalog, Path::new(folder), dream));
        Ok((Plan { records: planned.flat_map(Planned::records).collect() }, ()))
    })?;
    super::scan(app)
}
