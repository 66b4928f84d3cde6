//! The programs and commands in the manual work as they are written, and print what it quotes.

use crate::support::{Folder, check_all, root};

const PAGES: [&str; 8] = [
    "README.md",
    "docs/commands.md",
    "docs/dependences.md",
    "docs/language.md",
    "docs/mappings.md",
    "docs/numerics.md",
    "docs/speed.md",
    "docs/tutorial.md",
];

/// A page's code, as its language and its text.
pub fn blocks(page: &str) -> Vec<(String, String)> {
    let page = std::fs::read_to_string(root().join(page)).unwrap();
    let blocks = page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
    blocks.map(|(language, text)| (language.into(), text.into())).collect()
}

/// Saves each C function under its name, runs each `loopc` line, and looks for the text that follows in its output.
fn follow(page: &str, has_gpu: bool) -> Result<(), String> {
    let (folder, blocks) = (Folder::new(), blocks(page));
    std::os::unix::fs::symlink(root().join("examples"), folder.join("examples")).unwrap();
    for (at, (language, text)) in blocks.iter().enumerate() {
        if language == "c" {
            let name = text.rsplit("void ").next().and_then(|rest| rest.split('(').next()).unwrap();
            folder.write(&format!("{name}.lp"), text);
            folder.loopc(&format!("explain {name}.lp")).result()?;
        }
        let quoted = blocks.get(at + 1).filter(|(language, _)| language == "text").map_or("", |(_, text)| text);
        let lines = text.lines().filter(|_| language == "sh").map(|line| line.split(" # ").next().unwrap());
        let commands =
            lines.filter_map(|line| line.strip_prefix("loopc ").or(line.strip_prefix("cargo run --release -- ")));
        for arguments in commands.filter(|arguments| has_gpu || !arguments.starts_with("bench")) {
            let finished = folder.loopc(arguments);
            let printed: Vec<_> = finished.stdout.lines().chain(finished.stderr.lines()).map(str::trim_end).collect();
            let is_printed = quoted.lines().all(|line| line == "..." || printed.contains(&line));
            if !is_printed || finished.status != Some(quoted.starts_with("error").into()) {
                return Err(format!("{page}: loopc {arguments}\n{}", printed.join("\n")));
            }
        }
    }
    Ok(())
}

#[test]
fn commands() {
    check_all(PAGES, |page| follow(page, false));
}

#[test]
#[ignore = "needs a GPU"]
fn commands_on_gpu() {
    check_all(PAGES, |page| follow(page, true));
}
