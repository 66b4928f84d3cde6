//! What loopc prints for a few programs, kept in `snapshots/`. `cargo insta review` shows and accepts changes.
//!
//! `toolkit` gives the same `.cu` files to nvcc and NVRTC, and `embed` gives the same stubs to rustc.

use crate::reference::program;
use crate::support::{Folder, root};

pub const WITH_CUDA_SNAPSHOTS: [&str; 6] = ["fill4", "transpose", "dot", "histogram", "search5", "heat3d"];

/// `output` is the file to keep, or "-".
fn snapshot(name: &str, extension: &str, arguments: &str, output: &str) {
    let folder = Folder::with(&format!("{name}.lp"), program(name).text);
    let printed = folder.loopc(&arguments.replace("FILE", &format!("{name}.lp"))).succeeds().stdout;
    let text = if output == "-" { printed } else { folder.read(output) };
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(root().join("snapshots"));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(format!("{name}.{extension}"), without_helpers(&text)));
}

/// The helpers are files of the project, and would bury the rest.
fn without_helpers(text: &str) -> String {
    let mut pieces = text.split("namespace lp {\n");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |kept, piece| kept + "namespace lp { ... " + &piece[piece.find("}  // namespace lp").unwrap()..])
}

#[test]
fn ir() {
    for name in ["fill4", "search5", "switch_fallthrough"] {
        snapshot(name, "ir", "FILE --emit ir", "-");
    }
}

#[test]
fn cuda() {
    for name in WITH_CUDA_SNAPSHOTS {
        snapshot(name, "cu", "FILE -o -", "-");
    }
}

#[test]
fn choices() {
    for name in ["matmul", "softmax", "colsum", "histogram", "heat3d", "transpose", "search5"] {
        snapshot(name, "choices", "FILE --emit choices", "-");
    }
}

#[test]
fn stubs() {
    for name in ["fill4", "histogram"] {
        snapshot(name, "rs", "FILE --stub out.rs", "out.rs");
    }
}

#[test]
fn header() {
    snapshot("histogram", "h", "FILE --header out.h", "out.h");
}

#[test]
fn explanations() {
    snapshot("fill4", "txt", "explain FILE a=8 b=8 c=8 d=100 x=8 y=8 z=128 --mapping hybrid", "-");
    snapshot("heat3d", "txt", "explain FILE steps=10 n=64", "-");
}
