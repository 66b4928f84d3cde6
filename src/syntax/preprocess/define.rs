//! `#define`.

use super::{Outcome, Preprocessor};
use crate::diagnostics::{Diagnostic, Span};
use crate::syntax::token::{Kind, Name, Token, spell};
use std::cell::Cell;
use std::collections::HashMap;
use std::rc::Rc;

pub(super) struct Macro {
    /// An object-like macro has none.
    pub parameters: Option<Parameters>,
    pub body: Vec<Token>,
    pub span: Span,
    pub is_expanding: Cell<bool>,
    is_built_in: bool,
}

#[derive(Default, PartialEq)]
pub(super) struct Parameters {
    pub positions: HashMap<Name, usize>,
    /// Whether the last one takes all the remaining arguments.
    pub is_variadic: bool,
}

impl Macro {
    pub fn position(&self, token: &Token) -> Option<usize> {
        self.parameters.as_ref()?.positions.get(&token.text).copied()
    }
}

pub(super) fn macro_name<'t>(directive: &Token, operand: &'t [Token]) -> Outcome<&'t Token> {
    operand.first().filter(|name| name.kind == Kind::Word && !name.is("defined")).ok_or_else(|| {
        let message = format!("`#{}` needs the name of a macro", directive.text);
        Diagnostic::error(message).label(operand.first().unwrap_or(directive).span, "")
    })
}

impl Preprocessor<'_> {
    pub(super) fn define(&mut self, directive: &Token, operand: &[Token]) -> Outcome<()> {
        let name = macro_name(directive, operand)?;
        let (parameters, body) = match &operand[1..] {
            [open, rest @ ..] if open.is("(") && !open.follows_space => {
                let close = rest.iter().position(|token| token.is(")"));
                let list = close.and_then(|close| Some((Some(parameters(&rest[..close])?), &rest[close + 1..])));
                let message = "a macro's parameters must be distinct names, separated by commas and closed by `)`";
                list.ok_or_else(|| Diagnostic::error(message).label(open.span, ""))?
            }
            body => (None, body),
        };
        let is_built_in = self.open_files.last().is_some_and(|file| file.is_built_in);
        let new = Macro { parameters, body: body.into(), span: name.span, is_expanding: false.into(), is_built_in };
        check_operators(&new)?;

        if let Some(old) = self.macros.get(&name.text).filter(|old| !old.is_built_in)
            && (old.parameters != new.parameters || spell(&old.body) != spell(body))
        {
            let warning = Diagnostic::warning(format!("the macro `{}` is redefined", name.text));
            self.log.warn(warning.label(name.span, "this definition counts").label(old.span, "the earlier one"));
        }
        self.macros.insert(name.text.clone(), Rc::new(new));
        Ok(())
    }
}

fn parameters(list: &[Token]) -> Option<Parameters> {
    let mut parameters = Parameters::default();
    for parameter in list.split(|token| token.is(",")).filter(|_| !list.is_empty()) {
        let (name, is_variadic) = match parameter {
            [dots] if dots.is("...") => ("__VA_ARGS__".into(), true),
            [name, dots] if name.kind == Kind::Word && dots.is("...") => (name.text.clone(), true),
            [name] if name.kind == Kind::Word => (name.text.clone(), false),
            _ => return None,
        };
        if parameters.is_variadic || parameters.positions.insert(name, parameters.positions.len()).is_some() {
            return None;
        }
        parameters.is_variadic = is_variadic;
    }
    Some(parameters)
}

fn check_operators(definition: &Macro) -> Outcome<()> {
    let body = &definition.body;
    if let Some(paste) = [body.first(), body.last()].into_iter().flatten().find(|token| token.is("##")) {
        return Err(Diagnostic::error("`##` needs a token on each side").label(paste.span, ""));
    }
    let is_lone =
        |&at: &usize| body[at].is("#") && body.get(at + 1).and_then(|next| definition.position(next)).is_none();
    match (0..body.len()).find(is_lone).filter(|_| definition.parameters.is_some()) {
        Some(at) => Err(Diagnostic::error("`#` must be followed by a parameter").label(body[at].span, "")),
        None => Ok(()),
    }
}
