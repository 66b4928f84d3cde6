//! Makes a failing program smaller by editing its text. An edit stays if the program is valid and fails as before.

use super::batch::{Failure, Runner};
use crate::reference::Program;
use std::ops::Range;

/// How many edits share a build.
const TRIED_AT_ONCE: usize = 10;
/// Marks a line without which a local array would be read before it has values, which gcc does not notice.
const NEEDED: &str = "// initializes";

/// Ranges of the text, in order, and what replaces each.
type Edit = Vec<(Range<usize>, String)>;

pub fn shrink(runner: &Runner, mut text: String, mut failure: Failure) -> (String, Failure) {
    let passes: [fn(&str) -> Vec<Edit>; 5] = [settings, statements, expressions, statements, numbers];
    loop {
        let before = text.clone();
        for pass in passes {
            let mut tried = 0;
            loop {
                let edits: Vec<_> = pass(&text).into_iter().skip(tried).take(TRIED_AT_ONCE).collect();
                if edits.is_empty() {
                    break;
                }
                match best_of(runner, &text, &edits, &failure.kind) {
                    Some((useless, smaller, same)) => (tried, text, failure) = (tried + useless, smaller, same),
                    None => tried += edits.len(),
                }
            }
        }
        if text.len() * 10 > before.len() * 8 {
            return (text, failure);
        }
    }
}

/// The text after all the edits that keep the failure, or after the first of them, and how many come before that one.
fn best_of(runner: &Runner, text: &str, edits: &[Edit], kind: &str) -> Option<(usize, String, Failure)> {
    let attempt = |edits: &[Edit]| {
        let programs: Vec<_> = edits.iter().map(|edit| super::unsaved(without_unused(&apply(text, edit)))).collect();
        let results = runner.run(&programs).into_iter().zip(programs).enumerate();
        let same = |failure: &Failure| failure.kind == kind;
        let kept =
            results.filter_map(|(at, (outcome, Program { text, .. }))| Some((at, text, outcome.failure.filter(same)?)));
        kept.collect::<Vec<_>>()
    };
    let (kept, mut all) = (attempt(edits), Edit::new());
    for edit in kept.iter().map(|(at, ..)| &edits[*at]) {
        if edit.iter().all(|(new, _)| all.iter().all(|(old, _)| new.end <= old.start || old.end <= new.start)) {
            all.extend(edit.clone());
        }
    }
    all.sort_by_key(|(range, _)| range.start);
    let first = kept.into_iter().next()?;
    let together = (all != edits[first.0]).then(|| attempt(&[all]).pop()).flatten();
    Some(together.map_or(first.clone(), |(_, text, failure)| (first.0, text, failure)))
}

fn apply(text: &str, edit: &Edit) -> String {
    let mut text = text.to_owned();
    edit.iter().rev().for_each(|(range, new)| text.replace_range(range.clone(), new));
    text
}

fn lines(text: &str) -> Vec<(Range<usize>, &str)> {
    let place = |end: &mut usize, line| {
        *end += str::len(line);
        Some((*end - str::len(line)..*end, line))
    };
    text.split_inclusive('\n').scan(0, place).collect()
}

fn body_lines(text: &str) -> Vec<(Range<usize>, &str)> {
    let mut body: Vec<_> = lines(text).into_iter().skip_while(|(_, line)| !line.starts_with("void ")).skip(1).collect();
    body.pop();
    body
}

fn is_name_part(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

fn mentions(text: &str, name: &str) -> bool {
    text.split(|letter| !is_name_part(letter)).any(|word| word == name)
}

fn replaced(range: Range<usize>, new: &str) -> Edit {
    vec![(range, new.into())]
}

/// Keeps one case, or drops one flag or setting.
fn settings(text: &str) -> Vec<Edit> {
    let (lines, mut edits) = (lines(text), Vec::new());
    let cases: Vec<_> = lines.iter().filter(|(_, line)| line.starts_with("// case:")).collect();
    if let [(first, _), .., (last, _)] = cases[..] {
        edits.extend(cases.iter().map(|(_, case)| replaced(first.start..last.end, case)));
    }
    for (range, line) in &lines {
        if line.starts_with("// flags:") {
            let starts: Vec<_> =
                line.match_indices(" --").map(|(at, _)| range.start + at).chain([range.end - 1]).collect();
            edits.extend(starts.windows(2).map(|flag| replaced(flag[0]..flag[1], "")));
        } else if line.starts_with("// m") {
            edits.push(replaced(range.clone(), ""));
        }
    }
    edits
}

/// Drops a statement, or the header of a block, or makes a header plain.
fn statements(text: &str) -> Vec<Edit> {
    let (lines, mut edits) = (body_lines(text), Vec::new());
    let indentation = |line: &str| line.len() - line.trim_start().len();
    for (at, (range, line)) in lines.iter().enumerate().rev() {
        let rest = &text[range.end..];
        let declared = line.split_whitespace().nth(1).filter(|_| line.split_whitespace().nth(2) == Some("="));
        if line.ends_with("{\n") {
            let length = lines[at + 1..].iter().position(|(_, other)| indentation(other) == indentation(line)).unwrap();
            let (inside, end) = (&lines[at + 1..at + 1 + length], &lines[at + 1 + length].0);
            edits.insert(0, replaced(range.start..end.end, ""));
            let counter = line.trim_start().strip_prefix("for (").and_then(|header| header.split(' ').nth(1));
            let start = counter.filter(|name| inside.iter().any(|(_, line)| mentions(line, name)));
            let start = start.map(|name| format!("{}int {name} = 0;\n", " ".repeat(indentation(line))));
            let unwrapped: String =
                start.into_iter().chain(inside.iter().map(|(_, line)| line[4..].to_owned())).collect();
            edits.push(replaced(range.start..end.end, &unwrapped));
        } else if line.trim() != "}" && !declared.is_some_and(|name| mentions(rest, name)) {
            let initialized = line.split(|letter| !is_name_part(letter)).find(|word| word.starts_with("scratch"));
            if !line.contains(NEEDED) || !initialized.is_some_and(|name| mentions(rest, name)) {
                edits.push(replaced(range.clone(), ""));
            }
        }
    }
    edits
}

/// The place after the bracket that closes the one at `start`.
fn group_end(text: &str, start: usize) -> usize {
    let mut depth = 0;
    let closes = |letter| {
        depth += i32::from(matches!(letter, '(' | '[')) - i32::from(matches!(letter, ')' | ']'));
        depth == 0
    };
    start + text[start..].find(closes).unwrap() + 1
}

/// Replaces an expression in parentheses, or a call, by one of its operands or by 1, and a load by 1.
fn expressions(text: &str) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (range, line) in body_lines(text).into_iter().filter(|(_, line)| !line.contains(NEEDED)) {
        for (open, bracket) in line.match_indices(['(', '[']) {
            let (start, mut end) = (line[..open].trim_end_matches(is_name_part).len(), group_end(line, open));
            let (inside, is_header) =
                (&line[open + 1..end - 1], line[..open].ends_with("if ") || line[..open].ends_with("for "));
            let mut operands = vec!["1".to_owned()];
            if bracket == "[" {
                while line[end..].starts_with('[') {
                    end = group_end(line, end);
                }
                operands.retain(|_| line[start..].starts_with("in"));
            } else if is_header || !inside.contains([' ', ')', '[']) {
                operands.clear();
            }
            let mut at = 0;
            while bracket == "(" && at < inside.len() && !inside.contains(';') {
                let first = at;
                while at < inside.len() && !inside[at..].starts_with([' ', ',']) {
                    at = if inside[at..].starts_with(['(', '[']) { group_end(inside, at) } else { at + 1 };
                }
                let operand = &inside[first..at];
                if operand.contains(char::is_alphabetic) && (operand != inside || start < open) && !is_header {
                    operands.push(operand.into());
                }
                at += 1;
            }
            edits.extend(operands.iter().map(|operand| replaced(range.start + start..range.start + end, operand)));
        }
    }
    edits
}

/// Makes a size smaller, along with the ranges that end at it.
fn numbers(text: &str) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (range, line) in lines(text).into_iter().filter(|(_, line)| line.starts_with("// case:")) {
        for (name, value) in line.split_whitespace().filter_map(|word| word.split_once('=')) {
            let Ok(old) = value.parse::<u32>() else { continue };
            for new in [2, old / 8, old / 2].into_iter().filter(|&new| 1 < new && new < old) {
                let word = |word: &str| match word.rsplit_once("..") {
                    Some((start, end)) if end.parse().is_ok_and(|end: u32| end == old || end == old + 1) => {
                        format!("{start}..{}", end.parse::<u32>().unwrap() - old + new)
                    }
                    _ if word == format!("{name}={old}") => format!("{name}={new}"),
                    _ => word.to_owned(),
                };
                edits.push(replaced(
                    range.start..range.end - 1,
                    &line.split_whitespace().map(word).collect::<Vec<_>>().join(" "),
                ));
            }
        }
    }
    edits
}

/// Drops the parameters and the one-line definitions that nothing uses.
fn without_unused(text: &str) -> String {
    let (head, function) = text.split_once("\nvoid ").unwrap();
    let ((name, params), body) =
        function.split_once(") {\n").map(|(left, body)| (left.split_once('(').unwrap(), body)).unwrap();
    let (mut kept, mut dropped) = (Vec::new(), Vec::new());
    for param in params.rsplit(", ").filter(|param| !param.is_empty()) {
        let own = param.split('[').next().unwrap().rsplit(' ').next().unwrap();
        match mentions(body, own) || kept.iter().any(|later: &&str| mentions(later, own)) {
            true => kept.insert(0, param),
            false => dropped.push(format!("{own}=")),
        }
    }
    let function = format!("void {name}({}) {{\n{body}", kept.join(", "));
    let is_used = |line: &&str| {
        let is_definition = ["static ", "#define M", "#define E"].iter().any(|start| line.starts_with(start));
        !is_definition || mentions(&function, line.split(['(', '[']).next().unwrap().rsplit(' ').next().unwrap())
    };
    let is_needed = |word: &&str| !dropped.iter().any(|start| word.starts_with(start));
    let trimmed = |line: &str| match line.starts_with("// case:") {
        true => line.split(' ').filter(is_needed).collect::<Vec<_>>().join(" ") + "\n",
        false => format!("{line}\n"),
    };
    head.lines().filter(is_used).map(trimmed).collect::<String>() + &function
}
