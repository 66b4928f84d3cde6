//! Places in the source, and the errors and warnings that point at them.

mod log;
mod render;
mod sources;

pub use log::{Checked, Log, Reported};
pub use sources::{FileId, Sources};

/// A range of bytes in one source file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
    /// The line of `start`, counted from 1. It is 0 for code that the compiler made up.
    pub line: u32,
}

impl Span {
    /// The least span that covers both, if they are in one file.
    pub fn to(self, other: Self) -> Self {
        if self.file == other.file { Self { end: self.end.max(other.end), ..self.min(other) } } else { self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    /// Underlined places. The first is the primary one.
    pub labels: Vec<(Span, String)>,
    /// Closing lines, each with its `help: ` or `note: `.
    pub notes: Vec<String>,
}

impl Diagnostic {
    pub fn error(message: impl Into<String>) -> Self {
        Self { severity: Severity::Error, message: message.into(), labels: Vec::new(), notes: Vec::new() }
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(message) }
    }

    pub fn label(mut self, span: Span, text: impl Into<String>) -> Self {
        self.labels.push((span, text.into()));
        self
    }

    pub fn help(mut self, text: impl AsRef<str>) -> Self {
        self.notes.push(format!("help: {}", text.as_ref()));
        self
    }

    pub fn note(mut self, text: impl AsRef<str>) -> Self {
        self.notes.push(format!("note: {}", text.as_ref()));
        self
    }

    /// Suggests the candidate that `name` is most likely a misspelling of. Of equally likely ones, the first in the
    /// alphabet wins, so their order does not matter.
    pub fn suggest<'a>(self, name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        let allowed = (name.len() + 1) / 3;
        let near =
            candidates.into_iter().filter(|other| name.len() <= 64 && other.len().abs_diff(name.len()) <= allowed);
        let distance = |other: &str| strsim::osa_distance(&name.to_lowercase(), &other.to_lowercase());
        match near.filter(|&other| other != name).map(|other| (distance(other), other)).min() {
            Some((distance, other)) if distance <= allowed => self.help(format!("did you mean `{other}`?")),
            _ => self,
        }
    }
}
