//! Writes files so that a failure leaves no partial file, and earlier files whole.

use crate::emit::BANNER;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

/// Files that take their places together in [`Self::commit`]. Until then they have no names, so a kill leaves nothing.
#[derive(Default)]
pub struct Outputs {
    inputs: Vec<PathBuf>,
    staged: Vec<Staged>,
}

struct Staged {
    file: File,
    target: PathBuf,
}

impl Outputs {
    /// None of the outputs may replace one of `inputs`.
    pub fn sparing<'a>(inputs: impl IntoIterator<Item = &'a Path>) -> Self {
        Self { inputs: inputs.into_iter().filter_map(|path| path.canonicalize().ok()).collect(), staged: Vec::new() }
    }

    pub fn add(&mut self, path: &Path, text: &str) -> Result<(), String> {
        self.add_with(path, |file| file.write_all(text.as_bytes()))
    }

    /// Adds a stub or a header, which replaces only a file that loopc generated.
    pub fn add_generated(&mut self, path: &Path, text: &str) -> Result<(), String> {
        if is_foreign(path) {
            return Err(format!("refusing to overwrite {}, which loopc did not generate", path.display()));
        }
        self.add(path, text)
    }

    pub fn add_with(&mut self, path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> Result<(), String> {
        self.create(path).and_then(|mut file| write(&mut file)).map_err(|error| failure(path, &error))
    }

    fn create(&mut self, path: &Path) -> io::Result<File> {
        // A device or a pipe cannot be replaced, and a folder fails here with the right words.
        if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
            return File::create(path);
        }
        let target = resolve(path)?;
        if self.inputs.contains(&target) {
            return Err(io::Error::other("it is an input"));
        }
        if self.staged.iter().any(|staged| staged.target == target) {
            return Err(io::Error::other("two outputs have this path"));
        }
        let file = tempfile::tempfile_in(folder_of(&target))?;
        self.staged.push(Staged { file: file.try_clone()?, target });
        Ok(file)
    }

    pub fn commit(self) -> Result<(), String> {
        let named = self.staged.iter().map(|staged| staged.named().map_err(|error| failure(&staged.target, &error)));
        let named = named.collect::<Result<Vec<_>, _>>()?;
        named.into_iter().zip(&self.staged).try_for_each(|(named, Staged { target, .. })| {
            named.persist(target).map_err(|failed| failure(target, &failed.error))
        })
    }
}

impl Staged {
    /// The file under a temporary name beside its target, which a rename can then replace.
    fn named(&self) -> io::Result<NamedTempFile<()>> {
        let copy = |path: &Path| {
            (&self.file).rewind()?;
            io::copy(&mut &self.file, &mut File::create_new(path)?).map(drop)
        };
        let name = |path: &Path| link(&self.file, path).or_else(|_| copy(path));
        tempfile::Builder::new().prefix(".loopc-").make_in(folder_of(&self.target), name)
    }
}

/// Gives a name to a file that has none, which only some file systems of Linux can.
#[cfg(target_os = "linux")]
fn link(file: &File, path: &Path) -> io::Result<()> {
    use rustix::fs::{AtFlags, CWD, linkat};
    let own_path = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(file));
    Ok(linkat(CWD, own_path, CWD, path, AtFlags::SYMLINK_FOLLOW)?)
}

#[cfg(not(target_os = "linux"))]
fn link(_: &File, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

fn folder_of(target: &Path) -> &Path {
    target.parent().unwrap_or(target)
}

/// The path with its links followed, and its folder made.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize().or_else(|error| {
        let path = std::path::absolute(path)?;
        let (folder, name) = path.parent().zip(path.file_name()).ok_or(error)?;
        fs::create_dir_all(folder)?;
        Ok(folder.canonicalize()?.join(name))
    })
}

fn is_foreign(path: &Path) -> bool {
    if !fs::metadata(path).is_ok_and(|metadata| metadata.is_file() && metadata.len() > 0) {
        return false;
    }
    let mut start = Vec::new();
    let read = File::open(path).and_then(|file| file.take(100).read_to_end(&mut start));
    read.is_err() || !String::from_utf8_lossy(&start).lines().next().is_some_and(|line| line.contains(BANNER))
}

fn failure(path: &Path, error: &io::Error) -> String {
    format!("cannot write {}: {error}", path.display())
}
