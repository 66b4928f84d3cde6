//! The IR of each file in `tests/lowering`, and the diagnostics of each in `tests/diagnostics`.

use super::{files_in, read};
use std::path::Path;

fn assert_snapshot(kind: &str, path: &Path, text: String) {
    let name = format!("{kind}_{}", path.file_stem().unwrap().to_string_lossy());
    let mut settings = insta::Settings::new();
    settings.set_snapshot_path(Path::new(env!("CARGO_MANIFEST_DIR")).join("snapshots/sema"));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(name, text));
}

/// A line `// ---` starts another program.
pub fn programs(path: &Path) -> Vec<String> {
    std::fs::read_to_string(path).unwrap().split("// ---\n").map(String::from).collect()
}

#[test]
fn ir() {
    for path in files_in("lowering") {
        assert_snapshot("ir", &path, read(std::fs::read(&path).unwrap()).accepted());
    }
}

#[test]
fn diagnostics() {
    for path in files_in("diagnostics") {
        let rendered = programs(&path).into_iter().map(|program| {
            let reading = read(&program);
            assert_eq!(reading.ir.is_some(), path.ends_with("warnings.lp"), "{program}");
            reading.diagnostics
        });
        assert_snapshot("diagnostics", &path, rendered.collect::<Vec<_>>().join("---\n"));
    }
}

#[test]
fn the_suggested_signature_takes_the_bare_nest() {
    let path = files_in("diagnostics").into_iter().find(|path| path.ends_with("bare_nests.lp")).unwrap();
    for nest in programs(&path) {
        let advice = read(&nest).diagnostics;
        let head = &advice[advice.find("void kernel(").unwrap()..advice.find("...").unwrap()];
        read(format!("{head}\n{nest}}}")).accepted();
    }
}
