//! Reads the output of `cc -E`, and finds where in the user's files its tokens came from.
//!
//! Line markers give a token's line. Its column comes from matching that line's tokens with those of the source.

use super::lex::lex;
use super::literal;
use super::token::{Kind, Token, spell};
use crate::diagnostics::{Diagnostic, FileId, Sources, Span};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// The most pairs of tokens that are compared for one line.
const MOST_PAIRS: usize = 1 << 16;

/// Which file each part of a preprocessed text came from.
#[derive(Default)]
pub struct Origins {
    /// In order.
    markers: Vec<Marker>,
}

struct Marker {
    start: u32,
    path: PathBuf,
    is_system_header: bool,
}

impl Origins {
    fn marker(&self, span: Span) -> Option<&Marker> {
        self.markers[..self.markers.partition_point(|marker| marker.start <= span.start)].last()
    }

    /// The file that a span's line is in.
    pub fn path(&self, span: Span) -> Option<&Path> {
        self.marker(span).map(|marker| &*marker.path)
    }

    /// Also true of what a system header's macro expands to.
    pub fn is_in_system_header(&self, span: Span) -> bool {
        self.marker(span).is_some_and(|marker| marker.is_system_header)
    }

    /// Makes the tokens of the user's files point into them. Those of system headers keep their spans.
    pub(super) fn relocate(&self, tokens: &mut [Token], sources: &mut Sources) {
        let mut originals = HashMap::<&Path, Vec<Token>>::new();
        for marker in self.markers.iter().filter(|marker| !marker.is_system_header) {
            originals.entry(&marker.path).or_insert_with(|| original(&marker.path, sources).unwrap_or_default());
        }
        for line in tokens.chunk_by_mut(|a, b| a.span.line == b.span.line && self.path(a.span) == self.path(b.span)) {
            let Some(original) = self.path(line[0].span).and_then(|path| originals.get(path)) else { continue };
            let first = original.partition_point(|token| token.span.line < line[0].span.line);
            let end = original.partition_point(|token| token.span.line <= line[0].span.line);
            align(line, &original[first..end]);
        }
    }
}

fn original(path: &Path, sources: &mut Sources) -> Option<Vec<Token>> {
    // `#line` can name anything.
    let is_small = |it: std::fs::Metadata| it.is_file() && it.len() <= crate::limits::SOURCE_BYTES.most as u64;
    let read = |sources: &mut Sources| Some(sources.add(path, std::fs::read(path).ok()?));
    let file = sources.find(path).or_else(|| path.metadata().is_ok_and(is_small).then(|| read(sources))?)?;
    lex(file, sources.contents(file)).ok()
}

/// The tokens without the directives among them.
pub fn lex_preprocessed(file: FileId, text: &str) -> Result<(Vec<Token>, Origins), Diagnostic> {
    let (mut tokens, mut origins, mut shift) = (Vec::new(), Origins::default(), 0);
    for line in lex(file, text)?.chunk_by(|_, next| !next.starts_line) {
        let moved = |span: Span| Span { line: span.line.wrapping_add(shift).max(1), ..span };
        let span = moved(line[0].span.to(line[line.len() - 1].span));
        match line {
            [hash, number, name, flags @ ..] if hash.is("#") && number.kind == Kind::Number => {
                shift = number.text.parse::<u32>().unwrap_or(1).wrapping_sub(hash.span.line + 1);
                let plain = || name.text.trim_matches('"').to_owned();
                let path =
                    literal::bytes(&name.text).map_or_else(|_| plain(), |it| String::from_utf8_lossy(&it).into());
                let is_system_header = flags.iter().any(|flag| flag.is("3"));
                origins.markers.push(Marker { start: hash.span.start, path: path.into(), is_system_header });
            }
            [hash, _, tool, rest @ ..] if hash.is("#") && tool.is("loopc") => {
                let advice = spell(rest).parse().map_err(|reason: String| Diagnostic::error(reason).label(span, ""))?;
                tokens.push(Token { span, ..tool.replaced(Kind::Pragma(advice), "#pragma loopc") });
            }
            [hash, _, tool, rest @ ..] if hash.is("#") && tool.is("pack") => {
                tokens.push(Token { span, ..tool.replaced(Kind::Word, format!("#pragma pack{}", spell(rest))) });
            }
            [hash, ..] if hash.is("#") => {}
            _ => tokens.extend(line.iter().map(|token| Token { span: moved(token.span), ..token.clone() })),
        }
    }
    Ok((tokens, origins))
}

/// A token that the source lacks came from a macro, and gets the span of what the output lacks at that place.
fn align(line: &mut [Token], original: &[Token]) {
    let Some(last) = original.len().checked_sub(1) else { return };
    let (mut done, mut used) = (0, 0);
    for (at, own) in common_tokens(line, original).into_iter().chain([(line.len(), original.len())]) {
        // With nothing left over here, the macro's name came earlier.
        let (first, end) = if used < own { (used, own - 1) } else { (used.saturating_sub(1), own.min(last)) };
        line[done..at].iter_mut().for_each(|token| token.span = original[first].span.to(original[end].span));
        if let Some(token) = line.get_mut(at) {
            token.span = original[own].span;
        }
        (done, used) = (at + 1, own + 1);
    }
}

/// The indices of a longest common subsequence, or of the common ends alone if finding one takes too long.
fn common_tokens(a: &[Token], b: &[Token]) -> Vec<(usize, usize)> {
    let head = a.iter().zip(b).take_while(|(a, b)| a.text == b.text).count();
    let tail = a[head..].iter().rev().zip(b[head..].iter().rev()).take_while(|(a, b)| a.text == b.text).count();
    let (rows, columns) = (a.len() - head - tail, b.len() - head - tail);
    let mut pairs: Vec<_> = (0..head).map(|at| (at, at)).collect();
    if rows * columns <= MOST_PAIRS && rows > 0 {
        let is_same = |i: usize, j: usize| a[head + i].text == b[head + j].text;
        let mut rest = vec![vec![0u16; columns + 1]; rows + 1];
        for (i, j) in (0..rows).rev().flat_map(|i| (0..columns).rev().map(move |j| (i, j))) {
            rest[i][j] = if is_same(i, j) { rest[i + 1][j + 1] + 1 } else { rest[i + 1][j].max(rest[i][j + 1]) };
        }
        let (mut i, mut j) = (0, 0);
        while i < rows && j < columns {
            pairs.extend(is_same(i, j).then_some((head + i, head + j)));
            let step = if is_same(i, j) {
                (1, 1)
            } else if rest[i + 1][j] > rest[i][j + 1] {
                (1, 0)
            } else {
                (0, 1)
            };
            (i, j) = (i + step.0, j + step.1);
        }
    }
    pairs.extend((0..tail).map(|at| (head + rows + at, head + columns + at)));
    pairs
}
