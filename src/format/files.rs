//! Reading whole files, and writing them whole or not at all.

use std::fs::{self, File, OpenOptions};
use std::io::{BufRead, BufReader, BufWriter, IntoInnerError, Read, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::bufread::MultiGzDecoder;
use flate2::write::GzEncoder;
use tempfile::NamedTempFile;

use crate::error::ensure;
use crate::model::limits;
use crate::{Error, Result};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// The content of a file, unpacked if it is gzipped.
pub(super) fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let read = || {
        let file = File::open(path)?;
        let size =
            limits::FILE_BYTES.check(file.metadata()?.len().try_into().unwrap_or(usize::MAX))?;
        let mut file = BufReader::new(file);
        let mut bytes = Vec::with_capacity(size);
        let most = limits::FILE_BYTES.most as u64 + 1;
        if file.fill_buf()?.starts_with(&GZIP_MAGIC) {
            let unpacked = MultiGzDecoder::new(file).take(most).read_to_end(&mut bytes);
            unpacked
                .map_err(|error| Error::Invalid(format!("the gzip data is damaged: {error}")))?;
        } else {
            file.take(most).read_to_end(&mut bytes)?;
        }
        limits::FILE_BYTES.check(bytes.len())?;
        Ok(bytes)
    };
    read().map_err(|error: Error| error.in_file(path))
}

/// Fails if [`write_file`] could not create `path`, and changes nothing. Call it before long work.
pub fn check_writable(path: impl AsRef<Path>) -> Result<()> {
    let path = path.as_ref();
    Destination::open(path)
        .map(drop)
        .map_err(|error| cannot_write(error, path))
}

/// The one name of the file that `path` leads to through any links and `..`, even if that file does
/// not exist yet. Two outputs would overwrite each other if and only if these are equal.
pub fn resolved_path(path: impl AsRef<Path>) -> PathBuf {
    let path = path.as_ref();
    let target = follow_links(path).unwrap_or_else(|_| path.to_owned());
    let in_real_folder = || {
        Some(
            target
                .parent()?
                .canonicalize()
                .ok()?
                .join(target.file_name()?),
        )
    };
    (target.canonicalize().ok().or_else(in_real_folder)).unwrap_or(target)
}

/// Writes a file whole or not at all: if anything fails, an earlier file at `path` stays as it was.
///
/// A name that ends in `.gz` is gzipped. A device or a pipe is written to directly.
pub fn write_file(
    path: impl AsRef<Path>,
    content: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    let path = path.as_ref();
    let gzip = path
        .extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("gz"));
    let write = || match Destination::open(path)? {
        Destination::Stream => fill(&OpenOptions::new().write(true).open(path)?, gzip, content),
        Destination::Replace { temporary, target } => {
            fill(temporary.as_file(), gzip, content)?;
            temporary.as_file().sync_all()?;
            temporary
                .persist(target)
                .map(drop)
                .map_err(|failure| failure.error.into())
        }
    };
    write().map_err(|error| cannot_write(error, path))
}

/// [`write_file`] for a text that is already complete.
pub fn write_text(path: impl AsRef<Path>, text: &str) -> Result<()> {
    write_file(path, |out| Ok(out.write_all(text.as_bytes())?))
}

/// [`write_file`] for a model, which is refused if it would be too large to read back.
pub(super) fn write_readable(
    path: &Path,
    content: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    write_file(path, |out| {
        let mut counted = Counted { out, bytes: 0 };
        let outcome = content(&mut counted);
        limits::FILE_BYTES.check(counted.bytes).and(outcome)
    })
}

/// Fails once it has been given more than a file may hold.
struct Counted<'a> {
    out: &'a mut dyn Write,
    bytes: usize,
}

impl Write for Counted<'_> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.bytes += bytes.len();
        limits::FILE_BYTES
            .check(self.bytes)
            .map_err(std::io::Error::other)?;
        self.out.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        self.out.flush()
    }
}

pub(super) fn cannot_write(error: Error, path: &Path) -> Error {
    match error {
        Error::Io(error) => {
            let message = format!("cannot write the file: {}", error.kind());
            Error::Io(std::io::Error::new(error.kind(), message)).in_file(path)
        }
        other => other.in_file(path),
    }
}

fn fill(
    mut file: &File,
    gzip: bool,
    content: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    let buffered = |sink: &mut dyn Write| {
        let mut buffer = BufWriter::with_capacity(1 << 16, sink);
        content(&mut buffer)?;
        buffer.into_inner().map_err(IntoInnerError::into_error)?;
        Ok::<(), Error>(())
    };
    if !gzip {
        return buffered(&mut file);
    }
    let mut packer = GzEncoder::new(file, Compression::fast());
    buffered(&mut packer)?;
    Ok(packer.try_finish()?)
}

enum Destination {
    /// A device or a pipe, which must not be replaced.
    Stream,
    /// A new file beside `target`, to be renamed over it.
    Replace {
        temporary: NamedTempFile,
        target: PathBuf,
    },
}

impl Destination {
    fn open(path: &Path) -> Result<Self> {
        let names_folder =
            path.file_name().is_none() || path.to_string_lossy().ends_with(std::path::is_separator);
        ensure!(
            !names_folder && !path.is_dir(),
            "cannot write the file: this names a folder"
        );
        let existing = match fs::metadata(path) {
            Ok(metadata) if !metadata.is_file() => return Ok(Self::Stream),
            Ok(metadata) => Some(metadata),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => None,
            Err(error) => return Err(error.into()),
        };
        let target = follow_links(path)?;
        let folder = target.parent().unwrap_or(&target);
        ensure!(
            folder.is_dir(),
            "cannot write the file: there is no folder {}",
            folder.display()
        );
        let create = |path: &Path| OpenOptions::new().write(true).create_new(true).open(path);
        let temporary = tempfile::Builder::new()
            .prefix(".pga-")
            .make_in(folder, create)?;
        if let Some(metadata) = existing {
            ensure!(
                !metadata.permissions().readonly(),
                "cannot write the file: it is read-only"
            );
            temporary
                .as_file()
                .set_permissions(metadata.permissions())?;
        }
        Ok(Self::Replace { temporary, target })
    }
}

/// Where `path` leads, so that a link stays and its file is replaced. That file need not exist yet.
fn follow_links(path: &Path) -> Result<PathBuf> {
    /// As many as Linux follows.
    const LINKS: usize = 40;
    let mut path = std::path::absolute(path)?;
    for _ in 0..LINKS {
        // Replacing the file behind `/dev/stdout >> log` would lose the log.
        ensure!(
            !path.starts_with("/dev/fd") && !path.starts_with("/proc/self/fd"),
            "cannot write the file: this stream is redirected to a file, so name that file instead"
        );
        match fs::read_link(&path) {
            Ok(target) => path = path.with_file_name(target),
            Err(_) => break,
        }
    }
    Ok(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[cfg(unix)]
    #[test]
    fn a_file_that_could_not_be_read_back_is_refused() {
        let block = vec![b' '; 1 << 20];
        let blocks = |count: usize| {
            write_readable(Path::new("/dev/null"), |out| {
                Ok((0..count).try_for_each(|_| out.write_all(&block))?)
            })
        };
        assert!(blocks(512).is_ok());
        assert!(matches!(
            blocks(513).unwrap_err().cause(),
            Error::Limit { .. }
        ));
    }
}
