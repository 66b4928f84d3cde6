//! Prints diagnostics.
//!
//! codespan-reporting prints whole lines, so it is given excerpts in which a huge line is cut down to its labels.

use super::{Diagnostic, FileId, Severity, Sources, Span};
use codespan_reporting::diagnostic as codespan;
use codespan_reporting::files::{Error, Files};
use codespan_reporting::term::{self, termcolor::Buffer};
use std::collections::BTreeMap;
use std::ops::Range;

/// The longest line that is shown whole, in bytes.
const WHOLE_LINE: usize = 200;
/// What is kept of a longer line on each side of a label.
const CONTEXT: usize = 30;
const LONGEST_MESSAGE: usize = 1000;

impl Sources {
    /// The diagnostics as a terminal shows them, with ANSI colours or without.
    pub fn render(&self, diagnostics: &[Diagnostic], colour: bool) -> String {
        let mut buffer = if colour { Buffer::ansi() } else { Buffer::no_color() };
        for diagnostic in diagnostics {
            let (excerpts, converted) = self.convert(diagnostic);
            term::emit_to_write_style(&mut buffer, &term::Config::default(), &excerpts, &converted)
                .expect("every label lies in its excerpt");
        }
        String::from_utf8_lossy(buffer.as_slice()).into_owned()
    }

    fn convert(&self, diagnostic: &Diagnostic) -> (Excerpts, codespan::Diagnostic<FileId>) {
        let placed = || diagnostic.labels.iter().filter(|(span, _)| span.line != 0);
        let mut by_file = BTreeMap::<FileId, Vec<Span>>::new();
        placed().for_each(|(span, _)| by_file.entry(span.file).or_default().push(*span));
        let excerpt = |(file, spans)| (file, Excerpt::new(self.name(file), self.contents(file), spans));
        let excerpts = Excerpts(by_file.into_iter().map(excerpt).collect());

        let mut converted = match diagnostic.severity {
            Severity::Error => codespan::Diagnostic::error(),
            Severity::Warning => codespan::Diagnostic::warning(),
        };
        converted.message = shortened(&diagnostic.message);
        converted.notes = diagnostic.notes.iter().map(|note| shortened(note)).collect();
        for (span, text) in placed() {
            let make = if converted.labels.is_empty() { codespan::Label::primary } else { codespan::Label::secondary };
            let range = excerpts.0[&span.file].labels[span].0.clone();
            converted.labels.push(make(span.file, range).with_message(shortened(text)));
        }
        (excerpts, converted)
    }
}

fn shortened(text: &str) -> String {
    if text.len() <= LONGEST_MESSAGE {
        return printable(text);
    }
    let (head, tail) = (boundary(text, LONGEST_MESSAGE / 8), boundary(text, text.len() - LONGEST_MESSAGE / 8));
    printable(&format!("{}…{}", &text[..head], &text[tail..]))
}

/// The text with control characters, which a terminal would obey, replaced byte for byte.
fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match c.is_control() && !matches!(c, '\t' | '\n') {
            true => shown += &"?".repeat(c.len_utf8()),
            false => shown.push(c),
        }
    }
    shown
}

/// The last character boundary that is not after `offset`.
fn boundary(text: &str, offset: usize) -> usize {
    (0..=offset.min(text.len())).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0)
}

/// The labelled lines of one file.
#[derive(Default)]
struct Excerpt {
    name: String,
    text: String,
    /// Each line's place in `text`, by its index in the file.
    lines: BTreeMap<usize, Range<usize>>,
    /// Each label's place in `text`, and its column in the file.
    labels: BTreeMap<Span, (Range<usize>, usize)>,
}

impl Excerpt {
    fn new(name: &str, source: &str, mut spans: Vec<Span>) -> Self {
        let mut excerpt = Self { name: printable(name), ..Self::default() };
        spans.sort();
        let mut spans = spans.as_slice();
        let (mut start, mut follows_label) = (0, false);
        for (index, line) in source.split('\n').enumerate() {
            let is_last = start + line.len() == source.len();
            let count = spans.partition_point(|span| is_last || span.start as usize <= start + line.len());
            // A single line between two labelled ones is printed too.
            if count > 0 || follows_label {
                excerpt.add_line(index, line, start, &spans[..count]);
            }
            (spans, start, follows_label) = (&spans[count..], start + line.len() + 1, count > 0);
            if spans.is_empty() {
                break;
            }
        }
        excerpt
    }

    /// A label that runs over several lines ends with its first.
    fn add_line(&mut self, index: usize, line: &str, line_start: usize, spans: &[Span]) {
        let context = if line.len() <= WHOLE_LINE { WHOLE_LINE } else { CONTEXT };
        let first = self.text.len();
        let mut copied = 0;
        for span in spans {
            let start = boundary(line, span.start as usize - line_start);
            let end = boundary(line, (span.end as usize).saturating_sub(line_start).clamp(start, start + 2 * context));
            let from = boundary(line, start.saturating_sub(context)).max(copied);
            if from > copied {
                self.text.push('…');
            }
            copied = boundary(line, end + context).max(from);
            self.text += &printable(&line[from..copied]);
            let moved = |at: usize| self.text.len() - (copied - at);
            self.labels.insert(*span, (moved(start)..moved(end), line[..start].chars().count() + 1));
        }
        if spans.is_empty() {
            copied = boundary(line, context);
            self.text += &printable(&line[..copied]);
        }
        self.text += if copied < line.len() { "…\n" } else { "\n" };
        self.lines.insert(index, first..self.text.len());
    }
}

struct Excerpts(BTreeMap<FileId, Excerpt>);

impl Excerpts {
    fn file(&self, file: FileId) -> Result<&Excerpt, Error> {
        self.0.get(&file).ok_or(Error::FileMissing)
    }
}

impl<'a> Files<'a> for Excerpts {
    type FileId = FileId;
    type Name = &'a str;
    type Source = &'a str;

    fn name(&'a self, file: FileId) -> Result<&'a str, Error> {
        Ok(&self.file(file)?.name)
    }

    fn source(&'a self, file: FileId) -> Result<&'a str, Error> {
        Ok(&self.file(file)?.text)
    }

    fn line_index(&'a self, file: FileId, offset: usize) -> Result<usize, Error> {
        let line = self.file(file)?.lines.iter().find(|(_, range)| range.contains(&offset));
        line.map(|(&index, _)| index).ok_or(Error::FileMissing)
    }

    fn column_number(&'a self, file: FileId, _: usize, offset: usize) -> Result<usize, Error> {
        let label = self.file(file)?.labels.values().find(|(range, _)| range.start == offset);
        Ok(label.map_or(1, |&(_, column)| column))
    }

    fn line_range(&'a self, file: FileId, index: usize) -> Result<Range<usize>, Error> {
        Ok(self.file(file)?.lines.get(&index).cloned().unwrap_or_default())
    }
}
