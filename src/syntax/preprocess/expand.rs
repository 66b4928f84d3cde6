//! Macro expansion.
//!
//! A replacement is pushed back onto the input and read again. Its macro is switched off until the reader passes a
//! marker at its end, and a use of the name before then never expands.

use super::define::{Macro, Parameters};
use super::{Outcome, Preprocessor};
use crate::diagnostics::{Diagnostic, Span};
use crate::limits;
use crate::syntax::lex::lex;
use crate::syntax::token::{Kind, Token, spell};
use std::rc::Rc;

pub(super) struct Input {
    /// The next to be read is last.
    pending: Vec<Pending>,
    /// Whether the open files follow the pending tokens.
    reads_files: bool,
    /// Whether `defined` is an operator.
    is_condition: bool,
    /// How many macro arguments enclose this input.
    depth: usize,
}

enum Pending {
    Token(Token),
    EndOf(Rc<Macro>),
}

impl Input {
    pub fn of_files() -> Self {
        Self { pending: Vec::new(), reads_files: true, is_condition: false, depth: 0 }
    }

    fn push(&mut self, tokens: impl DoubleEndedIterator<Item = Token>) {
        self.pending.extend(tokens.rev().map(Pending::Token));
    }

    fn pass_markers(&mut self) {
        while let Some(Pending::EndOf(finished)) = self.pending.last() {
            finished.is_expanding.set(false);
            self.pending.pop();
        }
    }
}

/// An error may leave macros half read.
impl Drop for Input {
    fn drop(&mut self) {
        while !self.pending.is_empty() {
            self.pass_markers();
            self.pending.pop();
        }
    }
}

/// What handling a token counts against the limit. Long ones take longer.
pub(super) fn cost(token: &Token) -> usize {
    1 + token.text.len() / 32
}

impl Preprocessor<'_> {
    pub(super) fn expand_line(&mut self, tokens: &[Token], is_condition: bool) -> Outcome<Vec<Token>> {
        self.expand_all(tokens, is_condition, 0)
    }

    fn expand_all(&mut self, tokens: &[Token], is_condition: bool, depth: usize) -> Outcome<Vec<Token>> {
        let mut input = Input { pending: Vec::new(), reads_files: false, is_condition, depth };
        input.push(tokens.iter().cloned());
        std::iter::from_fn(|| self.next_expanded(&mut input).transpose()).collect()
    }

    fn next_raw(&mut self, input: &mut Input) -> Outcome<Option<Token>> {
        input.pass_markers();
        match input.pending.pop() {
            Some(Pending::Token(mut token)) => {
                token.never_expands |= self.macro_of(&token).is_some_and(|found| found.is_expanding.get());
                Ok(Some(token))
            }
            _ if input.reads_files => self.next_from_file(),
            _ => Ok(None),
        }
    }

    fn macro_of(&self, token: &Token) -> Option<&Rc<Macro>> {
        if token.kind == Kind::Word && !token.never_expands { self.macros.get(&token.text) } else { None }
    }

    fn is_at_parenthesis(&self, input: &mut Input) -> bool {
        input.pass_markers();
        let next = match (input.pending.last(), self.open_files.last()) {
            (Some(Pending::Token(token)), _) => Some(token),
            (_, Some(file)) if input.reads_files => file.tokens.get(file.next),
            _ => None,
        };
        next.is_some_and(|token| token.is("("))
    }

    pub(super) fn next_expanded(&mut self, input: &mut Input) -> Outcome<Option<Token>> {
        while let Some(name) = self.next_raw(input)? {
            let Some(called) = self.macro_of(&name).cloned() else { return self.special(name, input).map(Some) };
            let (arguments, span) = match &called.parameters {
                None => (Vec::new(), name.span),
                Some(parameters) if self.is_at_parenthesis(input) => self.arguments(&name, parameters, input)?,
                Some(_) => return Ok(Some(name)),
            };
            let mut replacement = self.substitute(&called, &arguments, span, input)?;
            if let Some(first) = replacement.first_mut() {
                first.follows_space = name.follows_space;
            }
            called.is_expanding.set(true);
            input.pending.push(Pending::EndOf(called));
            input.push(replacement.into_iter());
        }
        Ok(None)
    }

    /// The value of a word that the preprocessor itself knows, or else the token.
    fn special(&mut self, token: Token, input: &mut Input) -> Outcome<Token> {
        let number = match &*token.text {
            "__LINE__" => token.span.line,
            "__COUNTER__" => {
                self.counter += 1;
                self.counter - 1
            }
            "__FILE__" => return Ok(token.replaced(Kind::String, quote(self.sources.name(token.span.file)))),
            "defined" if input.is_condition => {
                let count = if self.is_at_parenthesis(input) { 3 } else { 1 };
                let operand =
                    (0..count).filter_map(|_| self.next_raw(input).transpose()).collect::<Outcome<Vec<_>>>()?;
                match &operand[..] {
                    [name] if name.kind == Kind::Word => self.is_defined(name).into(),
                    [_, name, close] if name.kind == Kind::Word && close.is(")") => self.is_defined(name).into(),
                    _ => return Err(Diagnostic::error("`defined` needs the name of a macro").label(token.span, "")),
                }
            }
            _ => return Ok(token),
        };
        Ok(token.replaced(Kind::Number, number.to_string()))
    }

    /// Reads the parentheses of a call. Returns one list of tokens per parameter, and the span of the whole call.
    fn arguments(&mut self, name: &Token, of: &Parameters, input: &mut Input) -> Outcome<(Vec<Vec<Token>>, Span)> {
        let wanted = of.positions.len();
        let (mut arguments, mut argument, mut depth) = (Vec::new(), Vec::new(), 0);
        self.next_raw(input)?;
        let span = loop {
            let unclosed = || Diagnostic::error(format!("this call of the macro `{}` has no `)`", name.text));
            let token = self.next_raw(input)?.ok_or_else(|| unclosed().label(name.span, ""))?;
            self.spend(cost(&token), name.span)?;
            match &*token.text {
                ")" if depth == 0 => break name.span.to(token.span),
                "," if depth == 0 && !(of.is_variadic && arguments.len() + 1 == wanted) => {
                    arguments.push(std::mem::take(&mut argument));
                    continue;
                }
                "(" => depth += 1,
                ")" => depth -= 1,
                _ => {}
            }
            argument.push(token);
        };
        if wanted > 0 || !arguments.is_empty() || !argument.is_empty() {
            arguments.push(argument);
        }
        if of.is_variadic && arguments.len() + 1 == wanted {
            arguments.push(Vec::new());
        }
        if arguments.len() != wanted {
            let message = format!("the macro `{}` takes {wanted} argument(s), not {}", name.text, arguments.len());
            return Err(Diagnostic::error(message).label(span, ""));
        }
        Ok((arguments, span))
    }

    /// The macro's body with its parameters replaced, and with `#` and `##` applied.
    fn substitute(
        &mut self,
        called: &Macro,
        arguments: &[Vec<Token>],
        span: Span,
        input: &Input,
    ) -> Outcome<Vec<Token>> {
        limits::MACRO_DEPTH.check(input.depth + 1, span)?;
        let is_variadic = called.parameters.as_ref().is_some_and(|parameters| parameters.is_variadic);
        let mut expanded: Vec<Option<Vec<Token>>> = vec![None; arguments.len()];
        let mut output = Vec::<Token>::new();
        let (mut follows_paste, mut left_is_empty) = (false, true);
        let mut body = called.body.iter().peekable();
        while let Some(token) = body.next() {
            self.spend(1, span)?;
            let mut piece = match called.position(token) {
                None if token.is("##") => {
                    follows_paste = true;
                    continue;
                }
                None if token.is("#") && called.parameters.is_some() => {
                    let argument =
                        body.next().and_then(|next| called.position(next)).map_or(&[][..], |at| &arguments[at]);
                    vec![Token { span, ..token.replaced(Kind::String, quote(&spell(argument))) }]
                }
                None => vec![Token { span, ..token.clone() }],
                // GNU's `, ## __VA_ARGS__` pastes nothing, and drops the comma when no argument follows.
                Some(at) if follows_paste && is_variadic && at + 1 == arguments.len() && ends_in_comma(&output) => {
                    output.truncate(output.len() - usize::from(arguments[at].is_empty()));
                    follows_paste = false;
                    arguments[at].clone()
                }
                Some(at) if follows_paste || body.peek().is_some_and(|next| next.is("##")) => arguments[at].clone(),
                Some(at) => match &mut expanded[at] {
                    Some(tokens) => tokens.clone(),
                    slot => slot.insert(self.expand_all(&arguments[at], input.is_condition, input.depth + 1)?).clone(),
                },
            };
            if let Some(first) = piece.first_mut() {
                first.follows_space = token.follows_space;
                if let Some(left) = output.pop_if(|_| follows_paste && !left_is_empty) {
                    *first = paste(&left, first, span)?;
                }
            }
            self.spend(piece.iter().map(cost).sum::<usize>().saturating_sub(1), span)?;
            left_is_empty = piece.is_empty() && (left_is_empty || !follows_paste);
            follows_paste = false;
            output.append(&mut piece);
        }
        Ok(output)
    }
}

fn ends_in_comma(tokens: &[Token]) -> bool {
    tokens.last().is_some_and(|last| last.is(","))
}

fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

fn paste(left: &Token, right: &Token, span: Span) -> Outcome<Token> {
    let text = format!("{}{}", left.text, right.text);
    limits::NAME_BYTES.check(text.len(), span)?;
    match lex(span.file, &text).as_deref() {
        Ok([only]) if only.span.end as usize == text.len() => {
            Ok(Token { span, ..left.replaced(only.kind, only.text.clone()) })
        }
        _ => Err(Diagnostic::error(format!("pasting `{}` and `{}` gives no single token", left.text, right.text))
            .label(span, "")),
    }
}
