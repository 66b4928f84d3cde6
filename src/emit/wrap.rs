//! Breaks the long lines of generated code.

pub const WIDTH: usize = 120;
const INDENT: &str = "    ";
/// What a line may break after, loosest first.
const BREAKS: [&[&str]; 7] = [
    &[",", ";"],
    &[" ?", " :", " =", " else"],
    &["||", " or"],
    &["&&", " and"],
    &[" <", " <=", " >", " >=", " ==", " !="],
    &[" +", " -"],
    &[" *", " /", " %"],
];

/// How a string literal goes on in the next line.
#[derive(Clone, Copy)]
pub enum Strings {
    /// As another literal, in C++ and Python.
    Adjacent,
    /// After a backslash, in Rust.
    Escaped,
}

/// Writes a line at the first depth, and what is broken off it at the second.
pub fn write_wrapped(text: &mut String, [mut depth, later_depth]: [usize; 2], mut line: &str, strings: Strings) {
    let (close, open) = match strings {
        Strings::Adjacent => (" \"", "\""),
        Strings::Escaped => (" \\", ""),
    };
    let mut in_string = false;
    loop {
        text.extend([INDENT.repeat(depth).as_str(), if in_string { open } else { "" }]);
        let width = WIDTH.saturating_sub(INDENT.len() * depth).max(WIDTH / 2) - usize::from(in_string);
        let Some(next) = break_point(line, width, in_string, strings) else { return text.extend([line, "\n"]) };
        text.extend([&line[..next.at], if next.in_string { close } else { "" }, "\n"]);
        (line, depth, in_string) = (line[next.at..].trim_start_matches(' '), later_depth, next.in_string);
    }
}

/// Writes one line of text as line comments.
pub fn write_comment(text: &mut String, line: &str) {
    let mut lines = String::new();
    write_wrapped(&mut lines, [1, 1], line, Strings::Adjacent);
    text.extend(lines.lines().map(|line| format!("// {}\n", super::text::comment(line.trim_start()))));
}

/// A space or a method call to break at. The fields stand in the order in which they count against it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Break {
    in_string: bool,
    is_early: bool,
    is_call: bool,
    brackets: i32,
    tightness: usize,
    room_left: usize,
    at: usize,
}

/// The best break that fits, or else the first.
fn break_point(line: &str, width: usize, mut in_string: bool, strings: Strings) -> Option<Break> {
    if line.len() <= width {
        return None;
    }
    let (mut brackets, mut is_escaped, mut best) = (0, false, None::<Break>);
    for (at, byte) in line.bytes().enumerate() {
        let room_left = width.checked_sub(at + if in_string { 2 } else { 0 });
        if room_left.is_none() && best.is_some() {
            break;
        }
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = true,
            b'"' => in_string = !in_string,
            // Rust drops the spaces at the start of a continued string.
            b' ' if !line[at + 1..].starts_with(' ') => {
                let rank = || BREAKS.iter().position(|ends| ends.iter().any(|end| line[..at].ends_with(end)));
                let Some(tightness) = in_string.then_some(0).or_else(rank) else { continue };
                let (is_early, room_left) = (at <= width / 3, room_left.unwrap_or(0));
                let here = Break { in_string, is_early, is_call: false, brackets, tightness, room_left, at };
                best = Some(best.map_or(here, |best| best.min(here)));
            }
            _ if in_string => {}
            // Rust's wrapping arithmetic makes long chains with no space.
            b'.' if matches!(strings, Strings::Escaped) && line[..at].ends_with(')') => {
                let (is_early, room_left) = (at <= width / 3, room_left.unwrap_or(0));
                let here = Break { in_string, is_early, is_call: true, brackets, tightness: 0, room_left, at };
                best = Some(best.map_or(here, |best| best.min(here)));
            }
            b'(' | b'[' | b'{' => brackets += 1,
            b')' | b']' | b'}' => brackets -= 1,
            _ => {}
        }
    }
    best
}
