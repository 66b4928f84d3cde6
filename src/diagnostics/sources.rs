//! The files of one compilation.

use super::Span;
use std::path::{Path, PathBuf};

/// A file's number in [`Sources`].
pub type FileId = u32;

#[derive(Debug, Default)]
pub struct Sources {
    files: Vec<SourceFile>,
}

#[derive(Debug)]
struct SourceFile {
    path: PathBuf,
    name: String,
    is_built_in: bool,
    text: String,
}

impl Sources {
    /// Adds a file in UTF-8, or in UTF-16 with a byte order mark.
    ///
    /// `#include "..."` looks in the folder of `path` first.
    pub fn add(&mut self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> FileId {
        let (text, ..) = encoding_rs::UTF_8.decode(bytes.as_ref());
        self.push(path.as_ref(), text.trim_end_matches('\x1A').replace("\r\n", "\n").replace('\r', "\n"), false)
    }

    /// Adds text that no file holds.
    pub fn add_built_in(&mut self, name: &str, text: String) -> FileId {
        self.push(name.as_ref(), text, true)
    }

    fn push(&mut self, path: &Path, text: String, is_built_in: bool) -> FileId {
        self.files.push(SourceFile { path: path.into(), name: path.display().to_string(), is_built_in, text });
        self.files.len() as FileId - 1
    }

    /// The file that was added under this path.
    pub fn find(&self, path: &Path) -> Option<FileId> {
        self.files.iter().position(|file| !file.is_built_in && file.path == path).map(|at| at as FileId)
    }

    pub fn is_built_in(&self, file: FileId) -> bool {
        self.files[file as usize].is_built_in
    }

    pub fn name(&self, file: FileId) -> &str {
        &self.files[file as usize].name
    }

    pub fn path(&self, file: FileId) -> &Path {
        &self.files[file as usize].path
    }

    /// The decoded text of a whole file, which is what spans index.
    pub fn contents(&self, file: FileId) -> &str {
        &self.files[file as usize].text
    }

    pub fn text(&self, span: Span) -> &str {
        let file = self.files.get(span.file as usize);
        file.and_then(|file| file.text.get(span.start as usize..span.end as usize)).unwrap_or_default()
    }

    /// The files that were read, in that order.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().filter(|file| !file.is_built_in).map(|file| file.path.as_path())
    }
}
