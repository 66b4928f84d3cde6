//! C's preprocessor. This file reads lines and obeys directives.

mod condition;
mod define;
mod expand;
mod include;

use super::lex::lex;
use super::refusals::stray_character;
use super::standard;
use super::token::{Kind, Name, Token, spell};
use crate::diagnostics::{Checked, Diagnostic, FileId, Log, Sources, Span};
use crate::limits;
use crate::options::SourceOptions;
use condition::Conditional;
use define::Macro;
use expand::Input;
use include::Includes;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

/// The file's tokens with all directives obeyed and all macros expanded.
pub fn preprocess(sources: &mut Sources, main: FileId, options: &SourceOptions, log: &mut Log) -> Checked<Vec<Token>> {
    let mut preprocessor = Preprocessor {
        sources,
        options,
        log,
        open_files: Vec::new(),
        includes: Includes::default(),
        macros: HashMap::new(),
        undefined: HashSet::new(),
        without_values: HashSet::new(),
        spent_tokens: 0,
        counter: 0,
    };
    let tokens = preprocessor.run(main).map_err(|error| log.give_up(error))?;
    log.is_clean().map(|()| tokens)
}

/// An error in a directive is logged, and the next line is read. Any other ends the preprocessing.
type Outcome<T> = Result<T, Diagnostic>;

struct Preprocessor<'a> {
    sources: &'a mut Sources,
    options: &'a SourceOptions,
    log: &'a mut Log,
    /// The innermost is last.
    open_files: Vec<OpenFile>,
    includes: Includes,
    macros: HashMap<Name, Rc<Macro>>,
    /// The names that `#undef` was used on, which matters for the standard constants.
    undefined: HashSet<Name>,
    /// The system's macros of which only the names are known.
    without_values: HashSet<&'static str>,
    spent_tokens: usize,
    /// The next value of `__COUNTER__`.
    counter: u32,
}

struct OpenFile {
    id: FileId,
    is_built_in: bool,
    tokens: Rc<Vec<Token>>,
    next: usize,
    conditionals: Vec<Conditional>,
}

impl OpenFile {
    fn is_skipping(&self) -> bool {
        self.conditionals.last().is_some_and(|conditional| !conditional.is_active)
    }
}

const DIRECTIVES: [&str; 12] =
    ["define", "undef", "include", "if", "ifdef", "ifndef", "elif", "else", "endif", "error", "warning", "pragma"];

impl Preprocessor<'_> {
    fn run(&mut self, main: FileId) -> Outcome<Vec<Token>> {
        self.open_main(main)?;
        let mut input = Input::of_files();
        let mut output = Vec::new();
        while let Some(token) = self.next_expanded(&mut input)? {
            match token.is("_Pragma") {
                true => output.extend(self.pragma_operator(&token, &mut input)?),
                false => output.push(token),
            }
        }
        Ok(output)
    }

    fn spend(&mut self, tokens: usize, span: Span) -> Outcome<()> {
        self.spent_tokens += tokens;
        limits::TOKENS.check(self.spent_tokens, span)
    }

    /// The next token that is neither skipped nor part of a directive.
    fn next_from_file(&mut self) -> Outcome<Option<Token>> {
        while let Some(file) = self.open_files.last_mut().filter(|_| self.log.may_go_on().is_ok()) {
            let Some(token) = file.tokens.get(file.next) else {
                if let Some(open) = file.conditionals.last() {
                    self.log.error(Diagnostic::error("this conditional has no `#endif`").label(open.span, ""));
                }
                self.open_files.pop();
                continue;
            };
            file.next += 1;
            if token.starts_line && token.is("#") {
                let (tokens, start) = (file.tokens.clone(), file.next);
                file.next += tokens[start..].iter().take_while(|token| !token.starts_line).count();
                let line = &tokens[start..file.next];
                match self.directive(line) {
                    Ok(None) => {}
                    Ok(pragma) => return Ok(pragma),
                    Err(error) if self.has_passed_a_limit() => return Err(error),
                    Err(error) => {
                        let pasted = line.iter().find(|token| token.kind == Kind::Stray && !token.text.is_ascii());
                        self.log.error(pasted.filter(|_| !line[0].is("error")).map_or(error, stray_character));
                    }
                }
            } else if !file.is_skipping() {
                return Ok(Some(token.clone()));
            }
        }
        Ok(None)
    }

    fn has_passed_a_limit(&self) -> bool {
        self.spent_tokens > limits::TOKENS.most || self.includes.has_passed_a_limit
    }

    /// Obeys the line after a `#`. Only two pragmas leave a token behind.
    fn directive(&mut self, line: &[Token]) -> Outcome<Option<Token>> {
        let Some((name, rest)) = line.split_first() else { return Ok(None) };
        let span = name.span.to(rest.last().unwrap_or(name).span);
        match &*name.text {
            "if" | "ifdef" | "ifndef" | "elif" | "elifdef" | "elifndef" | "else" | "endif" => {
                self.conditional(name, rest)?;
            }
            _ if self.open_files.last().is_some_and(OpenFile::is_skipping) => {}
            "define" => self.define(name, rest)?,
            "undef" => {
                let name = &define::macro_name(name, rest)?.text;
                self.macros.remove(name);
                self.without_values.remove(&**name);
                self.undefined.insert(name.clone());
            }
            "include" => self.include(rest, span)?,
            "error" => return Err(Diagnostic::error(format!("#error {}", spell(rest))).label(span, "")),
            "warning" => self.log.warn(Diagnostic::warning(format!("#warning {}", spell(rest))).label(span, "")),
            "pragma" => return self.pragma(rest, span),
            "line" | "ident" => {}
            _ if name.kind == Kind::Number => {}
            other => {
                let error = Diagnostic::error(format!("unknown directive `#{other}`")).label(name.span, "");
                return Err(error.suggest(other, DIRECTIVES));
            }
        }
        Ok(None)
    }

    fn pragma(&mut self, words: &[Token], span: Span) -> Outcome<Option<Token>> {
        let Some((tool, rest)) = words.split_first() else { return Ok(None) };
        match &*tool.text {
            "loopc" => {
                let advice = spell(rest).parse().map_err(|reason: String| Diagnostic::error(reason).label(span, ""))?;
                return Ok(Some(Token { span, ..tool.replaced(Kind::Pragma(advice), "#pragma loopc") }));
            }
            "pack" => {
                return Ok(Some(Token { span, ..tool.replaced(Kind::Word, format!("#pragma pack{}", spell(rest))) }));
            }
            "once" => self.includes.only_once.extend(self.open_files.last().map(|file| file.id)),
            // Ignoring this one would change what the program means.
            "pop_macro" => {
                let error = Diagnostic::error("`#pragma pop_macro` is not supported").label(span, "");
                return Err(error.help("use `#undef` and `#define`"));
            }
            _ => {}
        }
        Ok(None)
    }

    fn pragma_operator(&mut self, keyword: &Token, input: &mut Input) -> Outcome<Option<Token>> {
        match [self.next_expanded(input)?, self.next_expanded(input)?, self.next_expanded(input)?] {
            [Some(open), Some(text), Some(close)] if open.is("(") && text.text.starts_with('"') && close.is(")") => {
                let words = lex(keyword.span.file, text.text.trim_matches('"')).unwrap_or_default();
                self.pragma(&words, keyword.span.to(close.span))
            }
            _ => Err(Diagnostic::error("`_Pragma` takes one string in parentheses").label(keyword.span, "")),
        }
    }

    /// The standard constant of this name, unless the program has undefined it.
    fn standard_constant(&self, name: &str) -> Option<standard::Constant> {
        standard::constant(name).filter(|_| !self.undefined.contains(name))
    }
}
