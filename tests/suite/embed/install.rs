//! Installing as a user does. Each test builds loopc afresh from the last commit: `cargo test install -- --ignored`.

use super::{FILL4, example};
use crate::manual::blocks;
use crate::support::{Folder, Run, root};
use std::fs;
use std::process::Command;

/// Cargo, with a target folder that only these tests share.
fn cargo(folder: &Folder, arguments: &str) -> Command {
    apart(super::cargo(folder.path(), arguments))
}

fn apart(mut command: Command) -> Command {
    command.env("CARGO_TARGET_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/install"));
    command.env("CARGO_PROFILE_DEV_DEBUG", "false");
    command
}

/// A new virtual environment of Python's.
fn environment() -> Folder {
    let folder = Folder::new();
    Command::new("python3").args(["-m", "venv"]).arg(folder.path()).run().succeeds();
    folder
}

fn pip(environment: &Folder, arguments: &str) -> Command {
    let mut command = apart(Command::new(environment.join("bin/pip")));
    command.current_dir(environment.path()).env("MATURIN_PEP517_ARGS", "--profile dev");
    command.args(["--quiet", "--no-cache-dir"]).args(arguments.split(' '));
    command
}

/// A clone of the last commit, and its URL.
fn repository() -> (Folder, String) {
    let clone = Folder::new();
    Command::new("git").args(["clone", "--quiet"]).arg(root()).arg(clone.path()).run().succeeds();
    let url = format!("file://{}", clone.path().display());
    (clone, url)
}

fn check_installed(folder: &Folder) {
    folder.write("fill4.lp", fs::read(example("fill4.lp")).unwrap());
    let run = |arguments: &str| {
        let mut command = Command::new(folder.join("bin/loopc"));
        command.current_dir(folder.path()).env("LOOPC_CACHE_DIR", folder.join("cache")).args(arguments.split(' '));
        command.run().succeeds()
    };
    run("fill4.lp -o out.cu --header out.h --python out.py");
    assert!(folder.read("out.cu").contains("fill4_launch") && folder.read("out.rs").contains("pub fn fill4"));
    let checked = run(&format!("run fill4.lp {FILL4} --device emulate --check"));
    assert!(checked.stderr.contains("the result agrees"), "{checked:?}");
}

/// The manual's first example in emulation, the marks of a typed package, and both commands.
fn check_python_package(environment: &Folder) {
    let (_, example) = blocks("docs/python.md").into_iter().find(|(language, _)| language == "python").unwrap();
    let checks = "
assert np.allclose(sums, A.sum(axis=1))
from importlib.resources import files
assert all((files(loopc) / name).is_file() for name in ('py.typed', '_native.pyi'))";
    let script = example.replace("compile(source", "compile(source, device='emulate'") + checks;
    let run = |program: &str, arguments: &[&str]| {
        Command::new(environment.join(program)).current_dir(environment.path()).args(arguments).run()
    };
    run("bin/python", &["-c", &script]).succeeds();
    check_installed(environment);
    environment.write("three.c", "int main(void) { return 3; }");
    run("bin/loopc-cc", &["three.c", "-o", "three"]).succeeds();
    run("three", &[]).fails(3, "");
}

#[test]
#[ignore = "builds loopc afresh"]
fn with_pip_from_a_wheel() {
    let (environment, (clone, _)) = (environment(), repository());
    pip(&environment, "wheel --no-deps").arg(clone.path()).run().succeeds();
    drop(clone);
    let wheel = environment.names().into_iter().find(|name| name.contains("-abi3-")).unwrap();
    pip(&environment, &format!("install {wheel}")).run().succeeds();
    check_python_package(&environment);
}

#[test]
#[ignore = "builds loopc afresh"]
fn with_pip_from_git() {
    let (environment, (_clone, url)) = (environment(), repository());
    pip(&environment, &format!("install git+{url}")).run().succeeds();
    check_python_package(&environment);
}

#[test]
#[ignore = "builds loopc afresh"]
fn from_git() {
    let (folder, (_clone, url)) = (Folder::new(), repository());
    cargo(&folder, &format!("install --locked --debug --root . --git {url} loopc")).run().succeeds();
    check_installed(&folder);
}

#[test]
#[ignore = "builds loopc afresh"]
fn from_the_packaged_crates() {
    let (folder, (clone, _)) = (Folder::new(), repository());
    cargo(&clone, "package --no-verify --package loopc --package loopc-runtime").run().succeeds();
    for name in ["loopc", "loopc-runtime"] {
        let package =
            format!("{}/install/package/{name}-{}.crate", env!("CARGO_TARGET_TMPDIR"), env!("CARGO_PKG_VERSION"));
        fs::create_dir(folder.join(name)).unwrap();
        let mut tar = Command::new("tar");
        tar.args(["-xmzf", &package, "--strip-components=1", "-C"]).arg(folder.join(name)).run().succeeds();
    }
    let mut install = cargo(&folder, "install --debug --root . --path loopc --config");
    install.arg(format!("patch.crates-io.loopc-runtime.path={:?}", folder.join("loopc-runtime"))).run().succeeds();
    check_installed(&folder);
}

#[test]
#[ignore = "builds loopc afresh"]
fn a_crate_that_depends_on_both_by_git_passes_its_tests() {
    let (folder, (_clone, url)) = (Folder::new(), repository());
    Command::new("cp").arg("-R").arg(example(".")).arg(folder.path()).run().succeeds();
    let by_git = |text: String, path| text.replace(&format!("path = \"{path}\""), &format!("git = \"{url}\""));
    folder
        .write("rust/Cargo.toml", ["../../runtime", "../.."].into_iter().fold(folder.read("rust/Cargo.toml"), by_git));
    folder.write("rust/src/lib.rs", format!("#![deny(warnings)]\n{}", folder.read("rust/src/lib.rs")));
    let finished = cargo(&folder, "test --manifest-path rust/Cargo.toml").env_remove("CUDA_HOME").run().succeeds();
    assert!(finished.stdout.contains("lists_the_solutions_in_order ... ok"), "{finished:?}");
}
