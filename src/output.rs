//! Writes files so that a failure leaves no partial file, and earlier files whole.

use crate::emit::BANNER;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};

/// Files that are written beside their places, and take those places together in [`Self::commit`].
#[derive(Default)]
pub struct Outputs {
    inputs: Vec<PathBuf>,
    staged: Vec<Staged>,
}

struct Staged {
    temporary: PathBuf,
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
        static SERIAL: AtomicU32 = AtomicU32::new(0);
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
        let name = format!(".loopc-{}-{}.tmp", std::process::id(), SERIAL.fetch_add(1, Ordering::Relaxed));
        let temporary = target.with_file_name(name);
        let file = File::create(&temporary)?;
        self.staged.push(Staged { temporary, target });
        Ok(file)
    }

    pub fn commit(self) -> Result<(), String> {
        let place = |staged: &Staged| fs::rename(&staged.temporary, &staged.target);
        self.staged.iter().try_for_each(|staged| place(staged).map_err(|error| failure(&staged.target, &error)))
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        // After a commit there is nothing to remove.
        let _ = fs::remove_file(&self.temporary);
    }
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
