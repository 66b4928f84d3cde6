//! The commands in `docs/commands.md` work as they are written.

use crate::support::{Folder, root};

/// Runs the `loopc` lines of the page's shell blocks that pass the test.
fn follow(is_wanted: impl Fn(&str) -> bool) {
    let (folder, page) = (Folder::new(), std::fs::read_to_string(root().join("docs/commands.md")).unwrap());
    std::os::unix::fs::symlink(root().join("examples"), folder.join("examples")).unwrap();
    let commands: Vec<_> = page.lines().filter_map(|line| line.strip_prefix("loopc ")).collect();
    let commands = commands.into_iter().filter(|line| line.contains(".lp ") && is_wanted(line));
    assert!(commands.map(|arguments| folder.loopc(arguments).succeeds()).count() > 0);
}

#[test]
fn commands() {
    follow(|line| !line.starts_with("bench"));
}

#[test]
#[ignore = "needs a GPU"]
fn commands_on_gpu() {
    follow(|_| true);
}
