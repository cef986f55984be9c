//! What a folder remembers between runs: the workspace as last seen, and what each file was last agreed to be.
//!
//! It is a journal of JSON lines, in which a later line replaces an earlier one about the same file. It holds no key.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::rules::{Kind, STATE_FOLDER};
use super::stamp::{Digest, Stamp};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Entry {
    pub id: Uuid,
    pub remote: Remote,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base: Option<Base>,
    /// Content that was on its way to the server, so that a run killed then can recognise its own write.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sent: Option<Digest>,
}

/// The newest state that the server has shown for a file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Remote {
    pub kind: Kind,
    pub path: String,
    pub version: i64,
    pub lifecycle: i64,
    pub size: u64,
    pub presence: Presence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Presence {
    /// The id was chosen here, and the server may not have it yet.
    Unsent,
    Live,
    Deleted,
    /// Its named readers leave this member out.
    Hidden,
}

/// The version that the local file descends from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Base {
    pub path: String,
    pub version: i64,
    pub digest: Digest,
    /// The local file. If this stamp vouches for it, its content is `digest`.
    pub stamp: Stamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub doubt: Option<Doubt>,
}

/// Why, after a restore, the server's `version` may not hold `digest`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Doubt {
    /// The server went back to `version`. The local file is newer.
    ServerBehind,
    /// Someone has written since, perhaps on top of an older version.
    MayHaveForked,
}

/// How far the server's catalogs have been read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Position {
    pub workspace: Uuid,
    pub history: String,
    pub documents: i64,
    pub assets: i64,
    /// The server's time of the newest change seen, in microseconds.
    pub newest_change: i64,
}

#[derive(Serialize, Deserialize)]
enum Line<E, P> {
    Entry(E),
    Dropped(Uuid),
    Position(P),
}

#[derive(Default)]
pub(super) struct State {
    journal: PathBuf,
    entries: HashMap<Uuid, Entry>,
    position: Option<Position>,
    unsaved: Vec<u8>,
    lines: usize,
    /// Whether the journal on disk ends in a whole line, and so may be appended to.
    appendable: bool,
}

impl State {
    pub fn load(root: &Path) -> io::Result<State> {
        let mut state = State { journal: journal_in(root), ..State::default() };
        let mut reader = match File::open(&state.journal) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(state),
            file => BufReader::with_capacity(1 << 16, file?),
        };
        let mut text = Vec::new();
        while reader.read_until(b'\n', &mut text)? > 0 {
            // A crash can tear the last append. Any prefix of the journal is a state that sync can resume from.
            match serde_json::from_slice::<Line<Entry, Position>>(&text)
                .ok()
                .filter(|_| text.ends_with(b"\n"))
            {
                Some(Line::Entry(entry)) => drop(state.entries.insert(entry.id, entry)),
                Some(Line::Dropped(id)) => drop(state.entries.remove(&id)),
                Some(Line::Position(position)) => state.position = Some(position),
                None => return Ok(state),
            }
            state.lines += 1;
            text.clear();
        }
        state.appendable = true;
        Ok(state)
    }

    pub fn entries(&self) -> &HashMap<Uuid, Entry> {
        &self.entries
    }

    pub fn position(&self) -> Option<&Position> {
        self.position.as_ref()
    }

    /// Whether the folder has been unmounted, or its state removed, since it was claimed.
    pub fn has_vanished(&self) -> bool {
        !self.journal.with_file_name("lock").exists()
    }

    pub fn put(&mut self, entry: Entry) {
        if self.entries.get(&entry.id) != Some(&entry) {
            self.note(Line::Entry(&entry));
            self.entries.insert(entry.id, entry);
        }
    }

    pub fn update(&mut self, id: Uuid, change: impl FnOnce(&mut Entry)) {
        let mut entry = self.entries[&id].clone();
        change(&mut entry);
        self.put(entry);
    }

    pub fn remove(&mut self, id: Uuid) {
        self.entries.remove(&id);
        self.note(Line::Dropped(id));
    }

    pub fn advance(&mut self, position: Position) {
        if self.position.as_ref() != Some(&position) {
            self.note(Line::Position(&position));
            self.position = Some(position);
        }
    }

    /// Makes the next save all or nothing, for changes of which no part may survive alone.
    pub fn rewrite_at_next_save(&mut self) {
        self.appendable = false;
    }

    pub fn save(&mut self) -> io::Result<()> {
        let unsaved = std::mem::take(&mut self.unsaved);
        // Stays false if this write fails, so that the next one starts afresh.
        if !std::mem::take(&mut self.appendable) {
            self.rewrite()?;
        } else if !unsaved.is_empty() {
            let mut file = File::options().append(true).open(&self.journal)?;
            file.write_all(&unsaved)?;
            file.sync_data()?;
        }
        self.appendable = true;
        Ok(())
    }

    /// Saves, and leaves out replaced lines once they would slow the next start.
    pub fn save_compactly(&mut self) -> io::Result<()> {
        self.appendable &= self.lines <= 100 + self.entries.len() * 5 / 4;
        self.save()
    }

    fn note(&mut self, line: Line<&Entry, &Position>) {
        if self.appendable {
            write_line(&mut self.unsaved, &line).expect("a line serializes to memory");
        }
        self.lines += 1;
    }

    fn rewrite(&mut self) -> io::Result<()> {
        let fresh = self.journal.with_extension("new");
        let mut out = BufWriter::with_capacity(1 << 16, File::create(&fresh)?);
        // The position goes last: a journal that is cut short then has none, and the catalog is read again.
        for line in self.entries.values().map(Line::Entry).chain(self.position.iter().map(Line::Position)) {
            write_line(&mut out, &line)?;
        }
        out.into_inner()?.sync_all()?;
        std::fs::rename(fresh, &self.journal)?;
        self.lines = self.entries.len();
        File::open(self.journal.parent().expect("the journal is in a folder"))?.sync_all()
    }
}

/// Whether a folder has been synced.
pub(super) fn is_kept_in(root: &Path) -> bool {
    journal_in(root).exists()
}

fn journal_in(root: &Path) -> PathBuf {
    root.join(STATE_FOLDER).join("journal")
}

fn write_line(out: &mut impl Write, line: &Line<&Entry, &Position>) -> io::Result<()> {
    serde_json::to_writer(&mut *out, line)?;
    out.write_all(b"\n")
}
