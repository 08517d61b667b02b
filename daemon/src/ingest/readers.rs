//! Reads transcripts ahead on threads of their own, and hands their pieces over in order.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::mpsc::sync_channel;

use super::file::{Piece, Transcript};
use crate::app::App;
use crate::error::Result;
use crate::worker::lower_priority;

const READERS: usize = 2;
/// How many pieces each may be ahead of the writer.
const AHEAD: usize = 64;
/// Less than this is a session's latest turns, which should not wait for a busy machine.
const BACKFILL_BYTES: u64 = 4 << 20;

/// A file that cannot be read is reported, and stops no other.
pub fn each_piece(app: &App, transcripts: Vec<Transcript>, mut take: impl FnMut(Piece) -> Result<()>) -> Result<()> {
    let is_backfill = transcripts.iter().map(Transcript::unread_bytes).sum::<u64>() > BACKFILL_BYTES;
    let (count, mut shares) = (transcripts.len(), [const { Vec::new() }; READERS]);
    transcripts.into_iter().enumerate().for_each(|(at, transcript)| shares[at % READERS].push(transcript));
    std::thread::scope(|threads| {
        let start = |share: Vec<Transcript>| {
            let (sender, receiver) = sync_channel(AHEAD);
            threads.spawn(move || {
                is_backfill.then(lower_priority);
                // None ends a file. A send fails once the writer has given up.
                share.into_iter().all(|transcript| {
                    pieces(app, transcript).map(Some).chain([None]).all(|piece| sender.send(piece).is_ok())
                })
            });
            receiver
        };
        let receivers: Vec<_> = shares.into_iter().filter(|share| !share.is_empty()).map(start).collect();
        (0..count).flat_map(|at| receivers[at % READERS].iter().map_while(|piece| piece)).try_for_each(&mut take)
    })
}

fn pieces(app: &App, mut transcript: Transcript) -> impl Iterator<Item = Piece> {
    let mut has_ended = false;
    std::iter::from_fn(move || {
        if has_ended || app.is_stopping() {
            return None;
        }
        let read = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| transcript.read_piece()));
        match read.unwrap_or_else(|_| Err(io::Error::other("its reader failed on it, which is a fault in memd"))) {
            Ok(piece) => {
                has_ended = piece.is_last;
                return Some(piece);
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => app.capture.complain(Path::new(&transcript.cursor.path), error),
        }
        None
    })
}
