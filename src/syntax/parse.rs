//! Feeds tokens to the grammar, and words its errors.

use super::ast::{Expr, Item, Placement};
use super::builder::Builder;
use super::grammar::StartParser;
use super::refusals::refused_constructs;
use super::token::{Advice, KEYWORDS, Kind, Token};
use crate::diagnostics::Diagnostic;
use crate::ir::{BinaryOp, Type, UnaryOp};
use crate::limits;
use lalrpop_util::ParseError;
use std::ops::Range;

pub enum Parsed {
    Item(Item),
    Condition(Expr),
}

/// A token as the grammar sees it. Operators of one precedence share a terminal, which keeps the tables small.
#[derive(Clone, Copy, Debug)]
pub enum Terminal<'t> {
    Name,
    TypeName,
    TypeKeyword,
    Qualifier,
    StructOrUnion,
    ComplexPart(usize),
    Constant,
    String,
    Pragma(Advice),
    CompoundAssignment(BinaryOp),
    Or(BinaryOp),
    And(BinaryOp),
    BitOr(BinaryOp),
    BitXor(BinaryOp),
    Equality(BinaryOp),
    Relation(BinaryOp),
    Shift(BinaryOp),
    Division(BinaryOp),
    Step(BinaryOp),
    Negation(UnaryOp),
    Other(&'t str),
}

type SyntaxError<'t> = ParseError<usize, Terminal<'t>, &'static str>;

const MOST_ATTEMPTS: usize = 20;
const MOST_TOKENS_REPARSED: usize = 1_000_000;

/// Parses the item in `range`. `is_outer_type` says whether a name from outside the item is a type.
pub fn parse_item(
    tokens: &[Token],
    placements: &[(usize, Placement)],
    range: Range<usize>,
    is_outer_type: &dyn Fn(&str) -> bool,
) -> Result<Item, Vec<Diagnostic>> {
    let item = &tokens[range.clone()];
    let refusals = refused_constructs(item);
    if !refusals.is_empty() {
        return Err(refusals);
    }
    check_brackets(item).and_then(|()| check_size(item)).map_err(|error| vec![error])?;
    // After a syntax error in a function's body, the item is parsed again without that statement.
    let body = range.start + item.iter().take_while(|token| !token.is_any(&["{", "="])).count();
    let (mut skipped, mut errors) = (Vec::<Range<usize>>::new(), Vec::new());
    loop {
        let builder = Builder::new(tokens, placements, Type::I32);
        let mut square_depth = 0;
        let kept = range.clone().filter(|at| !skipped.iter().any(|statement| statement.contains(at)));
        let terminals = kept.flat_map(|at| {
            let token = &tokens[at];
            square_depth += if token.is_any(&["[", "]"]) { token.nesting() } else { 0 };
            let is_type = || {
                builder.is_typedef(&token.text).unwrap_or_else(|| is_outer_type(&token.text))
                    || stands_for_type(item, at - range.start, at < body && square_depth == 0)
            };
            let terminal = terminal(token, is_type);
            let implied = matches!(terminal, Terminal::Name) && square_depth == 0 && lacks_type(item, at - range.start);
            implied.then_some((at, Terminal::TypeKeyword, at)).into_iter().chain([(at, terminal, at + 1)])
        });
        match StartParser::new().parse(&builder, terminals.take_while(|_| !builder.has_given_up())) {
            Ok(Parsed::Item(item)) if errors.is_empty() && builder.is_clean() => return Ok(item),
            // An error right after a skipped statement, such as at its `else`, is no news.
            Err(error) if !builder.has_given_up() && skipped.last().is_none_or(|last| place(&error) > last.end + 1) => {
                let at = place(&error);
                errors.push(syntax_error(tokens, error));
                errors.dedup_by_key(|error| error.labels.first().map(|(span, _)| (span.file, span.line)));
                let may_retry =
                    skipped.len() < MOST_ATTEMPTS && (skipped.len() + 1) * item.len() < MOST_TOKENS_REPARSED;
                if may_retry && body < at && at < range.end && tokens[body].is("{") {
                    skipped.push(statement_around(&tokens[..range.end], body, at));
                    continue;
                }
            }
            _ => {}
        }
        errors.extend(builder.into_errors());
        errors.sort_by_key(|error| error.labels.first().map(|(span, _)| *span));
        return Err(errors);
    }
}

/// The tokens around `at` up to a brace or a `;` that is outside parentheses, without that token.
fn statement_around(tokens: &[Token], body: usize, at: usize) -> Range<usize> {
    let mut depth = 0;
    let mut ends = (body..tokens.len()).filter(|&index| {
        let token = &tokens[index];
        depth += if token.is_any(&["(", ")"]) { token.nesting() } else { 0 };
        depth == 0 && token.is_any(&[";", "{", "}"])
    });
    let mut start = body;
    let end = ends.find(|&end| {
        start = if end < at { end } else { start };
        end >= at
    });
    start + 1..end.unwrap_or(tokens.len())
}

/// Parses the expanded operand of an `#if`, which is not empty.
pub fn parse_condition(tokens: &[Token]) -> Result<Expr, Diagnostic> {
    check_brackets(tokens)?;
    let builder = Builder::new(tokens, &[], Type::I64);
    let terminals = tokens.iter().enumerate().map(|(at, token)| (at, terminal(token, || false), at + 1));
    let terminals = [(0, Terminal::Other("#if"), 0)].into_iter().chain(terminals);
    let parsed = StartParser::new().parse(&builder, terminals.take_while(|_| !builder.has_given_up()));
    match (parsed, builder.into_errors().into_iter().next()) {
        (_, Some(error)) => Err(error),
        (Err(error), None) => Err(syntax_error(tokens, error)),
        (Ok(Parsed::Condition(condition)), None) => Ok(condition),
        (Ok(Parsed::Item(_)), None) => unreachable!("no item starts with `#if`"),
    }
}

/// Whether only a type could stand here, so that `sema` gets to say that it knows no such type.
fn stands_for_type(item: &[Token], at: usize, is_in_head: bool) -> bool {
    let may_start = at == 0 || item[at - 1].is_qualifier() || item[at - 1].is_any(&[";", "{", "}", "(", ","]);
    let name_follows = |next: &Token| next.is_name() && next.span.line == item[at].span.line;
    may_start && item.get(at + 1).is_some_and(|next| name_follows(next) || (is_in_head && next.is("*")))
}

/// Whether a declared name stands here with no type before it, as in `main()` and `register i;`, which mean `int`.
fn lacks_type(item: &[Token], at: usize) -> bool {
    let start = at - item[..at].iter().rev().take_while(|token| token.is_qualifier()).count();
    match start {
        0 => at > 0 || (item.get(1).is_some_and(|next| next.is("(")) && item.last().is_some_and(|last| last.is("}"))),
        _ => start < at && item[start - 1].is_any(&[";", "{"]),
    }
}

fn terminal(token: &Token, is_type: impl FnOnce() -> bool) -> Terminal<'_> {
    match token.kind {
        Kind::Word if token.is_type_keyword() => Terminal::TypeKeyword,
        Kind::Word if token.is_qualifier() => Terminal::Qualifier,
        Kind::Word if token.is_any(&["struct", "union"]) => Terminal::StructOrUnion,
        Kind::Word if token.is_any(&["__real__", "__imag__"]) => Terminal::ComplexPart(token.is("__imag__").into()),
        Kind::Word if token.is_name() => {
            if is_type() {
                Terminal::TypeName
            } else {
                Terminal::Name
            }
        }
        Kind::Number | Kind::Character => Terminal::Constant,
        Kind::String => Terminal::String,
        Kind::Pragma(advice) => Terminal::Pragma(advice),
        Kind::Word | Kind::Punctuator | Kind::Stray => operator(&token.text),
    }
}

fn operator(text: &str) -> Terminal<'_> {
    use BinaryOp::*;
    match text {
        "+=" => Terminal::CompoundAssignment(Add),
        "-=" => Terminal::CompoundAssignment(Sub),
        "*=" => Terminal::CompoundAssignment(Mul),
        "/=" => Terminal::CompoundAssignment(Div),
        "%=" => Terminal::CompoundAssignment(Rem),
        "<<=" => Terminal::CompoundAssignment(Shl),
        ">>=" => Terminal::CompoundAssignment(Shr),
        "&=" => Terminal::CompoundAssignment(BitAnd),
        "|=" => Terminal::CompoundAssignment(BitOr),
        "^=" => Terminal::CompoundAssignment(BitXor),
        "||" => Terminal::Or(Or),
        "&&" => Terminal::And(And),
        "|" => Terminal::BitOr(BitOr),
        "^" => Terminal::BitXor(BitXor),
        "==" => Terminal::Equality(Eq),
        "!=" => Terminal::Equality(Ne),
        "<" => Terminal::Relation(Lt),
        "<=" => Terminal::Relation(Le),
        ">" => Terminal::Relation(Gt),
        ">=" => Terminal::Relation(Ge),
        "<<" => Terminal::Shift(Shl),
        ">>" => Terminal::Shift(Shr),
        "/" => Terminal::Division(Div),
        "%" => Terminal::Division(Rem),
        "++" => Terminal::Step(Add),
        "--" => Terminal::Step(Sub),
        "!" => Terminal::Negation(UnaryOp::Not),
        "~" => Terminal::Negation(UnaryOp::BitNot),
        other => Terminal::Other(other),
    }
}

/// Refuses an item with too many operations before its tree takes any memory. A table's numbers do not count.
fn check_size(item: &[Token]) -> Result<(), Diagnostic> {
    let is_operation = |pair: &&[Token]| match pair[1].kind {
        Kind::Word => pair[1].is_name(),
        Kind::Punctuator if pair[1].is("-") => !pair[0].is_any(&[",", "{"]),
        Kind::Punctuator => pair[1].nesting() == 0 && !pair[1].is(","),
        _ => false,
    };
    limits::OPERATIONS.check(item.windows(2).filter(is_operation).count(), item[0].span)
}

pub fn check_brackets(tokens: &[Token]) -> Result<(), Diagnostic> {
    let unclosed =
        |open: &Token| Diagnostic::error(format!("this `{}` is never closed", open.text)).label(open.span, "");
    let mut open = Vec::<&Token>::new();
    for token in tokens.iter().filter(|token| token.nesting() != 0) {
        if token.nesting() > 0 {
            open.push(token);
            limits::BRACKET_DEPTH.check(open.len(), token.span)?;
            continue;
        }
        match open.pop() {
            Some(last) if matches!((&*last.text, &*token.text), ("(", ")") | ("[", "]") | ("{", "}")) => {}
            Some(last) if token.is("}") => return Err(unclosed(last)),
            Some(last) => {
                let error = Diagnostic::error(format!("this `{}` does not match the open `{}`", token.text, last.text));
                return Err(error.label(token.span, "").label(last.span, "opened here"));
            }
            None => {
                return Err(Diagnostic::error(format!("this `{}` closes nothing", token.text)).label(token.span, ""));
            }
        }
    }
    open.pop().map_or(Ok(()), |last| Err(unclosed(last)))
}

fn place(error: &SyntaxError) -> usize {
    match *error {
        ParseError::UnrecognizedToken { token: (at, ..), .. } | ParseError::ExtraToken { token: (at, ..) } => at,
        ParseError::UnrecognizedEof { location, .. } | ParseError::InvalidToken { location } => location,
        ParseError::User { .. } => unreachable!("no action fails"),
    }
}

fn syntax_error(tokens: &[Token], error: SyntaxError) -> Diagnostic {
    let (at, is_end) = (place(&error), matches!(error, ParseError::UnrecognizedEof { .. }));
    let expected = match error {
        ParseError::UnrecognizedToken { expected, .. } | ParseError::UnrecognizedEof { expected, .. } => expected,
        _ => Vec::new(),
    };
    let (previous, found) = (&tokens[at.saturating_sub(1)], tokens.get(at).filter(|_| !is_end));
    if let Some(pragma) = found.into_iter().chain([previous]).find(|token| matches!(token.kind, Kind::Pragma(_))) {
        return Diagnostic::error("`#pragma loopc` must stand directly above a loop").label(pragma.span, "");
    }
    let allows = |terminal: &str| expected.iter().any(|allowed| allowed.trim_matches('"') == terminal);
    let wordings = [
        ("break", "a statement"),
        ("Constant", "an expression"),
        (";", "`;`"),
        (")", "`)`"),
        ("]", "`]`"),
        ("}", "`}`"),
        (":", "`:`"),
        ("Name", "a name"),
        ("TypeKeyword", "a type"),
        ("(", "`(`"),
        ("{", "`{`"),
        ("while", "`while`"),
        ("=", "`=`"),
    ];
    let wanted = wordings.iter().find(|(terminal, _)| allows(terminal)).map_or("an operator", |(_, wording)| wording);
    let error = match found {
        Some(found) if wanted != "`;`" || found.span.line == previous.span.line => {
            Diagnostic::error(format!("expected {wanted}, found `{}`", found.text)).label(found.span, "")
        }
        _ => Diagnostic::error(format!("expected {wanted} after `{}`", previous.text)).label(previous.span, ""),
    };
    // `fro (int i = 0; ...)` and `whiel (x) {` read as calls until they go wrong.
    let on_line = tokens[..at].iter().rev().take(64).take_while(|token| token.span.line == previous.span.line);
    match on_line.last().filter(|first| first.is_name() && first.text.len() > 2) {
        Some(first) => error.suggest(&first.text, KEYWORDS),
        None => error,
    }
}
