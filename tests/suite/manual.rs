//! The programs and commands in the manual work as they are written, and print what it quotes.

use crate::support::{Folder, check_all, root};

const PAGES: [&str; 9] = [
    "README.md",
    "docs/commands.md",
    "docs/dependences.md",
    "docs/fusion.md",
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

#[test]
fn modules_use_only_those_above_them_in_the_architecture() {
    fn sources(path: std::path::PathBuf) -> Vec<String> {
        match std::fs::read_dir(&path) {
            _ if path.file_stem().is_some_and(|it| it == "tests") => Vec::new(),
            Ok(entries) => entries.flat_map(|entry| sources(entry.unwrap().path())).collect(),
            Err(_) => std::fs::read_to_string(path).into_iter().collect(),
        }
    }
    let page = std::fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    let rows = page.lines().skip_while(|line| !line.starts_with("| Module")).skip(2).take_while(|it| !it.is_empty());
    let mut above = Vec::new();
    for row in rows {
        let modules: Vec<_> = row.split('|').nth(1).unwrap().split('`').skip(1).step_by(2).collect();
        for module in &modules {
            let texts =
                [sources(root().join("src").join(module)), sources(root().join(format!("src/{module}.rs")))].concat();
            assert!(!texts.is_empty(), "there is no module {module}");
            for path in texts.iter().flat_map(|text| text.split("crate::").skip(1)) {
                let list = path
                    .strip_prefix('{')
                    .map_or(path.lines().next().unwrap().split(',').next(), |it| it.split('}').next());
                for used in
                    list.unwrap().split(',').filter_map(|it| it.trim().split(|c: char| !c.is_alphabetic()).next())
                {
                    assert!(
                        used == *module || above.contains(&used) || !used.starts_with(char::is_lowercase),
                        "{module} uses {used}"
                    );
                }
            }
        }
        above.extend(modules);
    }
}
