//! Telling whether a file has changed, without reading it when that is safe.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use aws_lc_rs::digest::{Context, SHA256};
use rustix::fs::OFlags;
use serde::{Deserialize, Serialize};

const SECOND: i64 = 1_000_000_000;
/// Two writes this close together can leave one modification time: a kernel tick, or FAT's two seconds.
const FINE_TICK: i64 = SECOND / 50;
const COARSE_TICK: i64 = 2 * SECOND;

/// SHA-256 of a file's plaintext. It never leaves this machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "&str")]
pub(super) struct Digest([u8; 32]);

impl From<Digest> for String {
    fn from(digest: Digest) -> String {
        hex::encode(digest.0)
    }
}

impl TryFrom<&str> for Digest {
    type Error = hex::FromHexError;

    fn try_from(text: &str) -> Result<Digest, Self::Error> {
        hex::FromHex::from_hex(text).map(Digest)
    }
}

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self::finish(aws_lc_rs::digest::digest(&SHA256, bytes))
    }

    pub fn of_file(path: &Path) -> io::Result<Self> {
        let mut file = open(path)?;
        let mut context = Context::new(&SHA256);
        let mut buffer = [0; 16 << 10];
        loop {
            match file.read(&mut buffer)? {
                0 => return Ok(Self::finish(context.finish())),
                length => context.update(&buffer[..length]),
            }
        }
    }

    fn finish(digest: aws_lc_rs::digest::Digest) -> Self {
        Self(digest.as_ref().try_into().expect("SHA-256 gives 32 bytes"))
    }
}

/// Opens for reading. A file swapped for a link is refused, and one swapped for a pipe does not hang.
pub(super) fn open(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags((OFlags::NOFOLLOW | OFlags::NONBLOCK).bits() as i32).open(path)
}

/// Reads a file of known size and digest, and fails in place of giving the last bytes of any other.
pub(super) struct Checked {
    file: io::Take<File>,
    context: Context,
    expected: Digest,
}

impl Checked {
    pub fn open(path: &Path, size: u64, expected: Digest) -> io::Result<Checked> {
        Ok(Checked { file: open(path)?.take(size), context: Context::new(&SHA256), expected })
    }
}

impl Read for Checked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.file.read(buffer)?;
        self.context.update(&buffer[..length]);
        if self.file.limit() == 0 && Digest::finish(self.context.clone().finish()) != self.expected {
            return Err(io::Error::other("the file changed while it was read"));
        }
        Ok(length)
    }
}

/// A file's metadata at one moment. Times are nanoseconds since 1970.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Stamp {
    pub size: u64,
    pub inode: u64,
    /// 0 where the file system does not record it.
    pub born: i64,
    pub modified: i64,
    pub changed: i64,
    /// Whether any later write is certain to give another stamp.
    pub settled: bool,
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        let modified = metadata.mtime().saturating_mul(SECOND).saturating_add(metadata.mtime_nsec());
        let tick = if metadata.mtime_nsec() % (SECOND / 100) == 0 { COARSE_TICK } else { FINE_TICK };
        Stamp {
            size: metadata.len(),
            inode: metadata.ino(),
            born: metadata.created().map_or(0, nanoseconds),
            modified,
            changed: metadata.ctime().saturating_mul(SECOND).saturating_add(metadata.ctime_nsec()),
            settled: nanoseconds(SystemTime::now()).abs_diff(modified) > tick as u64,
        }
    }

    pub fn of_path(path: &Path) -> io::Result<Self> {
        path.symlink_metadata().map(|metadata| Stamp::of(&metadata))
    }

    /// Whether the content must still be what it was when this stamp was taken.
    pub fn vouches_for(&self, now: &Stamp) -> bool {
        self.changed == now.changed && self.vouches_across_rename(now)
    }

    /// A rename changes a file's status time and nothing else.
    pub fn vouches_across_rename(&self, now: &Stamp) -> bool {
        self.settled && (self.size, self.inode, self.modified) == (now.size, now.inode, now.modified)
    }

    /// What a file keeps through a rename. An inode number alone is reused as soon as its file is deleted.
    pub fn identity(&self) -> Option<(u64, i64)> {
        (self.born != 0).then_some((self.inode, self.born))
    }

    pub fn unsettled(self) -> Self {
        Stamp { settled: false, ..self }
    }
}

fn nanoseconds(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as i64)
}
