//! Every write to the folder. Each is atomic, stays inside the folder, and destroys nothing unseen.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;
use uuid::Uuid;

use super::rules::{OWN_FOLDER, STATE_FOLDER, TRASH_FOLDER, fold, prefixes};
use super::scan::Local;
use super::stamp::{self, Digest, Stamp};

/// The file system flushes concurrent requests together.
const FLUSHING_THREADS: usize = 8;

/// Makes the state folder and takes its lock. Returns None if another sync holds it.
pub(super) fn lock(root: &Path) -> io::Result<Option<File>> {
    fs::create_dir_all(root)?;
    for folder in [OWN_FOLDER, STATE_FOLDER] {
        make_folder(&root.join(folder), 0o700)?;
    }
    let lock = File::create(root.join(STATE_FOLDER).join("lock"))?;
    match lock.try_lock() {
        Err(TryLockError::WouldBlock) => return Ok(None),
        locked => locked?,
    }
    let ignore = root.join(OWN_FOLDER).join(".gitignore");
    if ignore.symlink_metadata().is_err() {
        fs::write(ignore, "/.gitignore\n/sync/\n/trash/\n")?;
    }
    make_folder(&staging(root), 0o700)?;
    trash_leftovers(root)?;
    Ok(Some(lock))
}

/// What a killed sync left staged may be the only copy of a file that it had just replaced.
fn trash_leftovers(root: &Path) -> io::Result<()> {
    let spellings = HashMap::new();
    let mut disk = Disk::new(root, &spellings);
    for leftover in fs::read_dir(staging(root))? {
        let leftover = leftover?;
        let name = disk.trash_name(&format!("interrupted/{}", leftover.file_name().display()));
        rename_to_free_name(&leftover.path(), &disk.prepare(&name)?)?;
    }
    disk.flush()
}

fn staging(root: &Path) -> PathBuf {
    root.join(STATE_FOLDER).join("staging")
}

/// A file outside the synced tree: new content on its way in, or what that content replaced.
pub(super) struct Staged(PathBuf);

impl Staged {
    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn write(&self, bytes: &[u8]) -> io::Result<()> {
        File::create_new(&self.0)?.write_all(bytes)
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

pub(super) struct Disk<'a> {
    root: &'a Path,
    spellings: &'a HashMap<String, OsString>,
    trash: String,
    /// Folders whose entries have changed since the last flush.
    unflushed: HashSet<PathBuf>,
}

impl<'a> Disk<'a> {
    pub fn new(root: &'a Path, spellings: &'a HashMap<String, OsString>) -> Self {
        let trash = format!("{TRASH_FOLDER}/{}", chrono::Local::now().format("%Y-%m-%d %H%M%S%.3f"));
        Disk { root, spellings, trash, unflushed: HashSet::new() }
    }

    /// Where a workspace path is on this disk.
    pub fn locate(&self, path: &str) -> PathBuf {
        let mut place = self.root.to_owned();
        for (prefix, name) in prefixes(path).zip(path.split('/')) {
            place.push(self.spellings.get(prefix).map_or(name.as_ref(), OsString::as_os_str));
        }
        place
    }

    pub fn stage(&self) -> Staged {
        Staged(staging(self.root).join(Uuid::new_v4().simple().to_string()))
    }

    /// The content that the scan saw, or None if it has changed since.
    pub fn read(&self, path: &str, seen: &Local) -> io::Result<Option<Vec<u8>>> {
        let mut bytes = Vec::with_capacity(seen.stamp.size as usize + 1);
        match stamp::open(&self.locate(path)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            file => file?.take(seen.stamp.size + 1).read_to_end(&mut bytes)?,
        };
        Ok((Digest::of(&bytes) == seen.digest).then_some(bytes))
    }

    pub fn is_unchanged(&self, path: &str, seen: &Local) -> bool {
        holds(&self.locate(path), seen, Stamp::vouches_for)
    }

    /// Gives a staged file a name that nothing has. Fails with `AlreadyExists` otherwise.
    pub fn create(&mut self, path: &str, staged: &Staged) -> io::Result<()> {
        rename_to_free_name(&staged.0, &self.prepare(path)?)
    }

    /// Swaps a staged file with the one at `path`. Whatever was there, even a save made this instant, is then
    /// the staged file, for [`was_unchanged`] to judge.
    pub fn swap(&mut self, path: &str, staged: &Staged) -> io::Result<()> {
        let place = self.prepare(path)?;
        fs::set_permissions(&staged.0, place.symlink_metadata()?.permissions())?;
        match renameat_with(CWD, &staged.0, CWD, &place, RenameFlags::EXCHANGE) {
            // Network and FAT file systems cannot exchange.
            Err(Errno::INVAL | Errno::NOTSUP) => {
                let copy = self.stage();
                fs::copy(&place, &copy.0)?;
                fs::rename(&staged.0, &place)?;
                fs::rename(&copy.0, &staged.0)
            }
            exchanged => Ok(exchanged?),
        }
    }

    pub fn rename(&mut self, from: &str, to: &str) -> io::Result<()> {
        let (source, target) = (self.locate(from), self.prepare(to)?);
        let inode = |place: &Path| Stamp::of_path(place).map(|stamp| stamp.inode).ok();
        if inode(&target).is_some() && inode(&target) == inode(&source) && fold(from) == fold(to) {
            // A change of letter case, where the file system takes both names for one.
            fs::rename(&source, &target)?;
        } else {
            rename_to_free_name(&source, &target)?;
        }
        // A folder that this emptied goes too, as it did on the other machine.
        let mut folders = source.ancestors().skip(1);
        let kept = folders.find(|folder| *folder == self.root || fs::remove_dir(folder).is_err());
        self.unflushed.extend(kept.map(Path::to_owned));
        Ok(())
    }

    /// The name in the trash for a file that leaves `path` in this round.
    pub fn trash_name(&self, path: &str) -> String {
        format!("{}/{path}", self.trash)
    }

    /// Makes every rename so far survive a power cut. The journal may record them only after this.
    pub fn flush(&mut self) -> io::Result<()> {
        let folders: Vec<_> = self.unflushed.drain().filter(|folder| folder.exists()).collect();
        flush_all(&folders.iter().map(PathBuf::as_path).collect::<Vec<_>>())
    }

    /// Makes the folders above `path`, passing through no link, and returns its place.
    fn prepare(&mut self, path: &str) -> io::Result<PathBuf> {
        let mut parent = self.root.to_owned();
        for folder in prefixes(path).filter(|prefix| *prefix != path) {
            let place = self.locate(folder);
            if make_folder(&place, 0o777)? {
                self.unflushed.insert(parent);
            }
            parent = place;
        }
        self.unflushed.insert(parent);
        Ok(self.locate(path))
    }
}

/// Whether the file that [`Disk::swap`] displaced was still the one that the scan saw.
pub(super) fn was_unchanged(displaced: &Staged, seen: &Local) -> bool {
    holds(&displaced.0, seen, Stamp::vouches_across_rename)
}

fn holds(place: &Path, seen: &Local, vouches: fn(&Stamp, &Stamp) -> bool) -> bool {
    Stamp::of_path(place).is_ok_and(|now| vouches(&seen.stamp, &now))
        || Digest::of_file(place).is_ok_and(|digest| digest == seen.digest)
}

pub(super) fn flush_all(places: &[&Path]) -> io::Result<()> {
    let flush = |places: &[&Path]| places.iter().try_for_each(|place| File::open(place)?.sync_all());
    std::thread::scope(|scope| {
        let shares = places.chunks(places.len().div_ceil(FLUSHING_THREADS).max(1));
        let threads: Vec<_> = shares.map(|share| scope.spawn(move || flush(share))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().expect("flushing does not panic"))
    })
}

/// Returns whether the folder is new.
fn make_folder(place: &Path, mode: u32) -> io::Result<bool> {
    match place.symlink_metadata() {
        Ok(found) if found.is_dir() => Ok(false),
        Ok(_) => Err(io::Error::new(
            ErrorKind::NotADirectory,
            format!("{} is a file or a link, where a folder is needed", place.display()),
        )),
        Err(_) => DirBuilder::new().mode(mode).create(place).map(|()| true),
    }
}

fn rename_to_free_name(from: &Path, to: &Path) -> io::Result<()> {
    match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
        Err(Errno::INVAL | Errno::NOTSUP) if to.symlink_metadata().is_ok() => {
            Err(ErrorKind::AlreadyExists.into())
        }
        Err(Errno::INVAL | Errno::NOTSUP) => fs::rename(from, to),
        renamed => Ok(renamed?),
    }
}
