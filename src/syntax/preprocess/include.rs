//! Finds and opens files.

use super::expand::cost;
use super::{OpenFile, Outcome, Preprocessor};
use crate::diagnostics::{Diagnostic, FileId, Span};
use crate::limits::{self, Limit};
use crate::syntax::lex::lex;
use crate::syntax::token::{Kind, Token, spell};
use crate::syntax::{standard, system_macros};
use std::collections::{HashMap, HashSet};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::rc::Rc;

#[derive(Default)]
pub(super) struct Includes {
    /// The files with a `#pragma once`.
    pub only_once: HashSet<FileId>,
    pub built_in_headers: HashSet<String>,
    pub has_passed_a_limit: bool,
    /// By canonical path, so that each file is read once.
    ids: HashMap<PathBuf, FileId>,
    tokens: HashMap<FileId, Rc<Vec<Token>>>,
    bytes: usize,
    count: usize,
}

impl Includes {
    fn check(&mut self, limit: Limit, count: usize, span: Span) -> Outcome<()> {
        limit.check(count, span).inspect_err(|_| self.has_passed_a_limit = true)
    }
}

impl Preprocessor<'_> {
    /// Opens the main file, and on top of it the macros of `-D` and the predefined ones.
    pub(super) fn open_main(&mut self, main: FileId) -> Outcome<()> {
        self.includes.ids.extend(self.sources.path(main).canonicalize().map(|path| (path, main)));
        self.open(main, false)?;
        let mut defines = String::new();
        for define in &self.options.defines {
            let (name, value) = define.lines().next().unwrap_or("").split_once('=').unwrap_or((define, "1"));
            defines += &format!("#define {} {value}\n\n", name.replace('\n', " "));
        }
        let defines = self.sources.add_built_in("<command line>", defines);
        self.open(defines, false)?;
        self.open_built_in(system_macros::ALWAYS, standard::PREDEFINED_MACROS)
    }

    /// Defines the header's system macros, and then reads `text`.
    fn open_built_in(&mut self, header: &str, text: &str) -> Outcome<()> {
        let mut definitions = String::new();
        for (name, value) in system_macros::of(header) {
            self.undefined.remove(name);
            match value {
                _ if self.macros.contains_key(name) || standard::constant(name).is_some() => {}
                Some(value) if value.starts_with('-') => definitions += &format!("#define {name} ({value})\n"),
                Some(value) => definitions += &format!("#define {name} {value}\n"),
                None => drop(self.without_values.insert(name)),
            }
        }
        let id = self.sources.add_built_in("<built-in>", definitions + text);
        self.open(id, true)
    }

    fn open(&mut self, id: FileId, is_built_in: bool) -> Outcome<()> {
        let start = Span { file: id, start: 0, end: 0, line: 1 };
        if !self.includes.tokens.contains_key(&id) {
            let text = self.sources.contents(id);
            if !is_built_in && !text.is_empty() {
                self.includes.bytes += text.len();
                self.includes.check(limits::SOURCE_BYTES, self.includes.bytes, start)?;
            }
            self.includes.tokens.insert(id, Rc::new(lex(id, text)?));
        }
        let tokens = self.includes.tokens[&id].clone();
        self.spend(tokens.iter().map(cost).sum(), start)?;
        self.open_files.push(OpenFile { id, is_built_in, tokens, next: 0, conditionals: Vec::new() });
        Ok(())
    }

    pub(super) fn include(&mut self, operand: &[Token], span: Span) -> Outcome<()> {
        self.includes.count += 1;
        self.includes.check(limits::INCLUDES, self.includes.count, span)?;
        self.includes.check(limits::INCLUDE_DEPTH, self.open_files.len(), span)?;
        let written = match operand.first() {
            Some(first) if first.kind == Kind::Word => spell(&self.expand_line(operand, false)?),
            _ => spell(operand),
        };
        let between = |open, close| Some(written.strip_prefix(open)?.split_once(close)?.0);
        let is_quoted = written.starts_with('"');
        let name = between('"', '"')
            .or(between('<', '>'))
            .ok_or_else(|| Diagnostic::error("`#include` takes \"FILE\" or <FILE>").label(span, ""))?;

        let built_in = standard::header(name);
        let own_folder = self.sources.path(span.file).parent().filter(|_| is_quoted);
        let folders = own_folder.into_iter().chain(self.options.include_dirs.iter().map(PathBuf::as_path));
        let found = folders.map(|folder| folder.join(name)).find(|path| path.is_file());
        match (found, built_in) {
            (Some(path), None) => self.include_file(&path, span),
            (Some(path), Some(_)) if is_quoted => self.include_file(&path, span),
            (_, Some(macros)) if self.includes.built_in_headers.insert(name.into()) => {
                self.open_built_in(name.trim_end_matches(".h"), macros)
            }
            (_, Some(_)) => Ok(()),
            (None, None) => self.missing_header(name, is_quoted, span),
        }
    }

    /// With `--function`, a library's header is most likely there for the code that is skipped.
    fn missing_header(&mut self, name: &str, is_quoted: bool, span: Span) -> Outcome<()> {
        if name == "tgmath.h" {
            let error = Diagnostic::error("<tgmath.h> is not supported").label(span, "");
            return Err(error.help("include <math.h>, and write `sqrtf` and the like for `float`"));
        }
        let help = "name its folder with -I";
        if is_quoted || self.options.functions.is_empty() {
            return Err(Diagnostic::error(format!("cannot find the header `{name}`")).label(span, "").help(help));
        }
        let warning = Diagnostic::warning(format!("skipping the header `{name}`, which was not found"));
        self.log.warn(warning.label(span, "").help(format!("if the function needs it, {help}")));
        Ok(())
    }

    fn include_file(&mut self, path: &Path, span: Span) -> Outcome<()> {
        let unreadable =
            |cause| Diagnostic::error(format!("cannot read `{}`: {cause}", path.display())).label(span, "");
        let canonical = path.canonicalize().map_err(unreadable)?;
        if !self.includes.ids.contains_key(&canonical) {
            // Even as UTF-16 with CRLF, this much is more text than the limit allows.
            let enough = 4 * limits::SOURCE_BYTES.most as u64 + 8;
            let mut bytes = Vec::new();
            std::fs::File::open(path).and_then(|file| file.take(enough).read_to_end(&mut bytes)).map_err(unreadable)?;
            self.includes.ids.insert(canonical.clone(), self.sources.add(path, bytes));
        }
        let id = self.includes.ids[&canonical];
        if self.includes.only_once.contains(&id) { Ok(()) } else { self.open(id, false) }
    }
}
