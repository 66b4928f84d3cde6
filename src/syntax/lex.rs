//! Cuts text into preprocessing tokens.

use super::token::{Kind, Name, Token};
use crate::diagnostics::{Diagnostic, FileId, Span};
use crate::limits;
use logos::{Lexer, Logos};
use std::collections::HashSet;

#[derive(Logos, Clone, Copy, PartialEq)]
enum Lexeme {
    #[regex(r"[ \t\x0B\x0C]+")]
    #[regex(r"//[^\n]*", allow_greedy = true)]
    #[token("/*", block_comment)]
    Space,
    #[token("\n")]
    Newline,
    #[regex(r"[A-Za-z_][A-Za-z0-9_]*")]
    Word,
    #[regex(r"\.?[0-9]([A-Za-z0-9_.]|[eEpP][+-])*")]
    Number,
    #[regex(r"[LuU]?'", |lexer| quoted(lexer, b'\''))]
    Character,
    #[regex(r#"(L|u|U|u8)?""#, |lexer| quoted(lexer, b'"'))]
    String,
    #[regex(r"[\[\](){}.,;:?~#]|\.\.\.|##|->|\+\+|--|&&|\|\||(<<|>>|[-+*/%&|^!=<>])=?")]
    #[regex(r"<:|:>|<%|%>|%:|%:%:")]
    Punctuator,
}

fn block_comment(lexer: &mut Lexer<Lexeme>) -> bool {
    lexer.remainder().find("*/").map(|end| lexer.bump(end + 2)).is_some()
}

/// A quote that is not closed takes the rest of its line.
fn quoted(lexer: &mut Lexer<Lexeme>, quote: u8) -> bool {
    let rest = lexer.remainder().as_bytes();
    let mut is_escaped = false;
    let end = rest.iter().position(|&byte| {
        let ends = byte == b'\n' || (byte == quote && !is_escaped);
        is_escaped = byte == b'\\' && !is_escaped;
        ends
    });
    let is_closed = end.is_some_and(|end| rest[end] == quote);
    lexer.bump(end.unwrap_or(rest.len()) + usize::from(is_closed));
    is_closed
}

pub fn lex(file: FileId, source: &str) -> Result<Vec<Token>, Diagnostic> {
    let (text, splices) = join_continued_lines(source);
    let in_source = |offset: usize| {
        let earlier = splices.partition_point(|&(at, _)| at <= offset);
        offset + earlier.checked_sub(1).map_or(0, |last| splices[last].1)
    };
    let mut spellings = HashSet::<Name>::new();
    let mut tokens = Vec::new();
    let (mut starts_line, mut follows_space) = (true, false);
    let mut span = Span { file, start: 0, end: 0, line: 1 };
    for (lexeme, range) in Lexeme::lexer(&text).spanned() {
        let kind = match lexeme {
            Ok(Lexeme::Space | Lexeme::Newline) => {
                (starts_line, follows_space) = (starts_line || lexeme == Ok(Lexeme::Newline), true);
                continue;
            }
            Ok(Lexeme::Word) => Kind::Word,
            Ok(Lexeme::Number) => Kind::Number,
            Ok(Lexeme::Character) => Kind::Character,
            Ok(Lexeme::String) => Kind::String,
            Ok(Lexeme::Punctuator) => Kind::Punctuator,
            Err(()) => Kind::Stray,
        };
        let (start, end) = (in_source(range.start), in_source(range.end - 1) + 1);
        let lines = source[span.start as usize..start].bytes().filter(|&byte| byte == b'\n').count();
        span = Span { file, start: start as u32, end: end as u32, line: span.line + lines as u32 };

        let spelling = usual_spelling(&text[range]);
        match kind {
            Kind::Stray if spelling == "/*" => {
                return Err(Diagnostic::error("this comment is never closed").label(span, "no `*/` follows"));
            }
            Kind::Word | Kind::Number => limits::NAME_BYTES.check(spelling.len(), span)?,
            _ => {}
        }
        limits::TOKENS.check(tokens.len() + 1, span)?;
        let text = spellings.get(spelling).cloned().unwrap_or_else(|| {
            let text = Name::from(spelling);
            spellings.insert(text.clone());
            text
        });
        tokens.push(Token { kind, text, span, starts_line, follows_space, never_expands: false });
        (starts_line, follows_space) = (false, false);
    }
    Ok(tokens)
}

/// Removes each backslash that ends a line. Also lists where, in the result, and how many bytes are gone by then.
fn join_continued_lines(source: &str) -> (String, Vec<(usize, usize)>) {
    let (mut text, mut splices, mut removed) = (String::with_capacity(source.len()), Vec::new(), 0);
    for line in source.split_inclusive('\n') {
        let continued = line.trim_end_matches([' ', '\t', '\n']).strip_suffix('\\');
        text += continued.unwrap_or(line);
        if let Some(kept) = continued {
            removed += line.len() - kept.len();
            splices.push((text.len(), removed));
        }
    }
    (text, splices)
}

/// Maps digraphs to what they stand for.
fn usual_spelling(spelling: &str) -> &str {
    match spelling {
        "<:" => "[",
        ":>" => "]",
        "<%" => "{",
        "%>" => "}",
        "%:" => "#",
        "%:%:" => "##",
        _ => spelling,
    }
}
