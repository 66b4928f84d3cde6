//! Breaks long lines of Python, which may go on in the next line only inside brackets.

use crate::emit::wrap::{Strings, WIDTH, write_wrapped};

const INDENT: &str = "    ";

/// A statement, its head, or an item of a bracketed list, as lines. Its own indentation adds to `depth`.
pub fn statement(depth: usize, line: &str) -> String {
    let (depth, line) = (depth + (line.len() - line.trim_start().len()) / INDENT.len(), line.trim_start());
    let mut text = String::new();
    let mut write = |depths, line: &str| write_wrapped(&mut text, depths, line, Strings::Adjacent);
    match around_expression(line).filter(|_| INDENT.len() * depth + line.len() > WIDTH) {
        Some([before, expression, after]) => {
            write([depth, depth + 2], &format!("{before}("));
            write([depth + 1; 2], expression);
            write([depth; 2], &format!("){after}"));
        }
        None => write([depth, depth + 2], line),
    }
    text
}

/// Splits a statement around its expression, if that may have operators outside all brackets.
fn around_expression(line: &str) -> Option<[&str; 3]> {
    let keyword = ["if ", "elif ", "while ", "return "].into_iter().find(|keyword| line.starts_with(keyword));
    let assignment = || line.find(" = ").filter(|&at| !line[..at].contains(['(', '"'])).map(|at| at + " = ".len());
    let (before, rest) = line.split_at(keyword.map(str::len).or_else(assignment)?);
    let (expression, after) = rest.split_at(rest.trim_end_matches(':').len());
    Some([before, expression, after])
}
