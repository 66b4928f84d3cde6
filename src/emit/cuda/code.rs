//! Lays out C statements, and turns each `Exit` into the plainest jump that does the same.

use crate::emit::wrap::{Strings, write_wrapped};
use crate::ir::Label;
use std::collections::HashMap;

/// A statement whose expressions are already text.
pub enum Code {
    Line(String),
    Declaration(String),
    If(String, Vec<Code>, Vec<Code>),
    Loop { pragma: Option<String>, head: String, is_endless: bool, body: Vec<Code> },
    Scope(Label, Vec<Code>),
    Exit(Label),
}

impl Code {
    fn declares(&self) -> bool {
        match self {
            Self::Declaration(_) => true,
            Self::Scope(_, body) => body.iter().any(Self::declares),
            _ => false,
        }
    }

    fn exits(&self, label: Label) -> bool {
        match self {
            Self::Exit(target) => *target == label,
            Self::If(_, then, otherwise) => then.iter().chain(otherwise).any(|code| code.exits(label)),
            Self::Loop { body, .. } | Self::Scope(_, body) => body.iter().any(|code| code.exits(label)),
            Self::Line(_) | Self::Declaration(_) => false,
        }
    }
}

/// Drops what nothing can reach, which compilers warn about. Returns whether the block's end can be reached.
fn prune(block: &mut Vec<Code>) -> bool {
    let last = block.iter_mut().position(|code| match code {
        Code::Line(_) | Code::Declaration(_) => false,
        Code::Exit(_) => true,
        Code::If(_, then, otherwise) => !(prune(then) | prune(otherwise)),
        Code::Loop { is_endless, body, .. } => {
            prune(body);
            *is_endless
        }
        Code::Scope(label, body) => !prune(body) && !body.iter().any(|code| code.exits(*label)),
    });
    last.inspect(|last| block.truncate(last + 1)).is_none()
}

/// A point of the function that control can go on from.
type Place = usize;
const END: Place = 0;

/// The places that `break` and `continue` lead to.
#[derive(Clone, Copy)]
struct Innermost {
    after: Place,
    next_iteration: Place,
}

struct Layout<'a> {
    return_statement: &'a str,
    places: Place,
    targets: HashMap<Label, Place>,
    /// The numbers of the `goto` labels that are still to be placed.
    gotos: HashMap<Label, usize>,
    goto_count: usize,
}

/// The body of a function, in which an exit to the end is `return_statement`. Returns whether the end is reached.
pub fn write_body(text: &mut String, mut body: Vec<Code>, return_statement: &str) -> bool {
    let reaches_end = prune(&mut body);
    let mut layout =
        Layout { return_statement, places: END, targets: HashMap::new(), gotos: HashMap::new(), goto_count: 0 };
    for line in layout.block(&body, END, None) {
        write_line(text, 1 + line.depth, &line.text);
    }
    reaches_end
}

struct Line {
    depth: usize,
    text: String,
}

fn line(text: impl Into<String>) -> Line {
    Line { depth: 0, text: text.into() }
}

fn indented(lines: Vec<Line>) -> impl Iterator<Item = Line> {
    lines.into_iter().map(|line| Line { depth: line.depth + 1, ..line })
}

/// `head { body }`, or `head statement` when that is short and can take no `else` that is not its own.
fn headed(head: &str, body: Vec<Line>, lines: &mut Vec<Line>) {
    let is_simple = |text: &str| !["if ", "for ", "while ", "__shared__ "].iter().any(|word| text.starts_with(word));
    match body.as_slice() {
        [only] if head.len() + only.text.len() < 88 && is_simple(&only.text) => {
            lines.push(line(format!("{head} {}", only.text)));
        }
        _ => lines.extend([line(format!("{head} {{"))].into_iter().chain(indented(body)).chain([line("}")])),
    }
}

impl Layout<'_> {
    fn new_place(&mut self) -> Place {
        self.places += 1;
        self.places
    }

    /// `end` is where control goes on after the block.
    fn block(&mut self, block: &[Code], end: Place, innermost: Option<Innermost>) -> Vec<Line> {
        let mut lines = Vec::new();
        for (index, code) in block.iter().enumerate() {
            let is_last = index + 1 == block.len();
            let after = if is_last { end } else { self.new_place() };
            match code {
                Code::Line(text) | Code::Declaration(text) => lines.push(line(text)),
                Code::If(condition, then, otherwise) => {
                    self.branches(condition, [then, otherwise], after, innermost, &mut lines);
                }
                Code::Loop { pragma, head, body, .. } => {
                    let next_iteration = self.new_place();
                    let body = self.block(body, next_iteration, Some(Innermost { after, next_iteration }));
                    lines.extend(pragma.iter().map(line));
                    headed(head, body, &mut lines);
                }
                Code::Scope(label, body) => {
                    self.targets.insert(*label, after);
                    let body = self.block(body, after, innermost);
                    let goto = self.gotos.remove(label);
                    // Braces end the variables, so that no jump passes an initialization and no name clashes.
                    if code.declares() && (goto.is_some() || !is_last) {
                        lines.extend([line("{")].into_iter().chain(indented(body)).chain([line("}")]));
                    } else {
                        lines.extend(body);
                    }
                    lines.extend(goto.map(|number| line(format!("done{number}:;"))));
                }
                Code::Exit(label) => lines.extend(self.jump(*label, after, innermost).map(line)),
            }
        }
        lines
    }

    fn jump(&mut self, label: Label, after: Place, innermost: Option<Innermost>) -> Option<String> {
        let target = self.targets[&label];
        Some(match innermost {
            _ if target == after => return None,
            _ if target == END => self.return_statement.into(),
            Some(innermost) if target == innermost.after => "break;".into(),
            Some(innermost) if target == innermost.next_iteration => "continue;".into(),
            _ => {
                let number = self.gotos.entry(label).or_insert_with(|| {
                    self.goto_count += 1;
                    self.goto_count
                });
                format!("goto done{number};")
            }
        })
    }

    fn branches(
        &mut self,
        condition: &str,
        [then, mut otherwise]: [&[Code]; 2],
        after: Place,
        innermost: Option<Innermost>,
        lines: &mut Vec<Line>,
    ) {
        let (head, then) = (format!("if ({condition})"), self.block(then, after, innermost));
        if otherwise.is_empty() {
            return headed(&head, then, lines);
        }
        lines.extend([line(head + " {")].into_iter().chain(indented(then)));
        while let [Code::If(condition, then, rest)] = otherwise {
            lines.push(line(format!("}} else if ({condition}) {{")));
            lines.extend(indented(self.block(then, after, innermost)));
            otherwise = rest;
        }
        let otherwise = self.block(otherwise, after, innermost);
        if !otherwise.is_empty() {
            lines.extend([line("} else {")].into_iter().chain(indented(otherwise)));
        }
        lines.push(line("}"));
    }
}

/// Writes a line, broken after commas and operators where it is too long.
pub fn write_line(text: &mut String, depth: usize, line: &str) {
    write_wrapped(text, [depth, depth + 2], line, Strings::Adjacent);
}
