//! The generator's programs, each under a `main` that reads, writes, frees and aliases its arrays between calls.

use super::{forced, shell};
use crate::differential::generate::generate;
use crate::differential::setting;
use crate::reference::{Param, Program};
use crate::support::{Folder, Run, check_all};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A case counts only if this build finds it defined, and free of rounding.
const REFERENCE: &str =
    "gcc -w -DIS_REFERENCE -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all";

#[test]
fn in_emulation() {
    check("emulate", 2);
}

#[test]
#[ignore = "needs a GPU"]
fn on_gpu() {
    check("cuda", 200);
}

fn check(device: &str, count: u64) {
    let (first, count) = (setting("LOOPC_DIFF_SEED", 0), setting("LOOPC_DIFF_COUNT", count));
    let [compared, offloaded] = [0; 2].map(AtomicUsize::new);
    check_all(first..first + count, |seed| {
        let program = Program { path: Default::default(), text: generate(seed, setting("LOOPC_DIFF_WORK", 60_000)) };
        let (text, is_strict) = (with_main(&program, seed), program.flags().contains(&"--strict-fp"));
        let (folder, flags) =
            (Folder::with("a.c", &text), if is_strict { "-ffp-contract=off -DIS_STRICT" } else { "" });
        let fail = |what: String| {
            let path = std::env::temp_dir().join(format!("loopc-cc-seed{seed}.c"));
            std::fs::write(&path, &text).unwrap();
            Err(format!("{}: {what}", path.display()))
        };
        // Optimizing takes most of the time, so few programs get it.
        let own = format!("loopc cc -w -O{} -fopt-info-missed", if seed % 8 == 0 { 2 } else { 0 });
        let builds = format!("{REFERENCE} {flags} a.c -o want -lm && {own} {flags} a.c -o got -lm");
        let built = shell(&folder, device, &builds).env("LOOPC_EMULATE_FLAGS", "-O0").run();
        if built.status != Some(0) || built.stderr.contains("loopc: warning") || built.stderr.contains("fault of loopc")
        {
            return fail(built.stderr.lines().filter(|it| !it.contains("missed") || it.contains("fault of")).collect());
        }
        // One process runs all the defined cases, since starting CUDA takes longer than they do. An alias can make a
        // loop endless.
        let (mut cases, mut want) = (String::new(), String::new());
        for case in 0..program.tagged("case").len() {
            if let Ok(printed) =
                shell(&folder, device, &format!("ASAN_OPTIONS=detect_leaks=0 timeout 10 ./want {case}")).run().result()
            {
                (cases, want) = (format!("{cases} {case}"), want + &printed);
            }
        }
        let got = forced(&folder, device, &format!("timeout 60 ./got{cases}")).result();
        if got.as_ref() != Ok(&want) {
            return fail(format!("the cases{cases} give {got:?}, not {want:?}"));
        }
        compared.fetch_add((!cases.is_empty()).into(), Relaxed);
        offloaded.fetch_add(folder.join("log").exists().into(), Relaxed);
        Ok(())
    });
    let [compared, offloaded] = [compared, offloaded].map(AtomicUsize::into_inner);
    println!(
        "{count} programs: {compared} have a defined case and agree with gcc, {offloaded} of them offloaded a loop"
    );
    assert!(offloaded > 0 && (count < 50 || 2 * offloaded as u64 > count), "too few programs offloaded a loop");
}

fn with_main(program: &Program, seed: u64) -> String {
    let signature = program.text.rsplit_once("\nvoid generated(").unwrap().1.split_once(") {").unwrap().0;
    let params: Vec<_> = signature.split(',').filter(|it| !it.is_empty()).map(Param::parse).collect();
    let mut random = fastrand::Rng::with_seed(seed);
    // A case must not depend on which others have run before it.
    let globals = program.text.lines().filter_map(|line| line.strip_suffix("; // global")).map(Param::parse);
    let reset: String = globals.map(|Param { name, .. }| format!("memset(&{name}, 0, sizeof {name});\n")).collect();
    let cases = program.tagged("case").into_iter().enumerate();
    let cases: String = cases
        .map(|(at, case)| {
            format!("if (atoi(*argv) == {at}) {{\nsrand(1);\n{reset}{}}}\n", scene(case, &params, &mut random))
        })
        .collect();
    let prelude = include_str!("generated.h");
    format!(
        "{prelude}{}\nint main(int argc, char **argv) {{\nwhile (*++argv) {{\n{cases}}}\nreturn 0;\n}}\n",
        program.text
    )
}

fn scene(case: &str, params: &[Param], random: &mut fastrand::Rng) -> String {
    let (mut text, arrays) = (String::new(), params.iter().filter(|it| !it.extents.is_empty()).collect::<Vec<_>>());
    for param @ Param { name, ty, extents, .. } in params {
        let value = param.value_in(case).unwrap();
        if extents.is_empty() {
            text += &format!("{ty} {name} = {value};\n");
            continue;
        }
        let (manner, range) = value.split_once(':').unwrap_or(("", value));
        let length: String = extents.iter().map(|extent| format!(" * some({})", extent.replace("OPEN", ""))).collect();
        let (range, is_sorted) = (range.replace("..", ", "), u8::from(manner == "sorted"));
        text += &format!("ARRAY({name}, {ty}, 1{length}, {range}, {is_sorted}, {});\n", random.u8(..3));
    }
    for _ in 0..3 {
        let mut passed: Vec<_> = params
            .iter()
            .map(|it| format!("{}{}", if it.extents.is_empty() { "" } else { "(void *)" }, it.name))
            .collect();
        let (at, other) = (random.usize(..params.len().max(1)), random.choice(&arrays));
        if let (Some(own), Some(other)) =
            (params.get(at).filter(|it| !it.extents.is_empty() && random.u8(..4) == 0), other)
        {
            let (own, fits, other) = (&own.name, u8::from(own.ty == other.ty), &other.name);
            passed[at] = format!(
                "{fits} && {other}_length >= {own}_length ? (void *)({other} + ({other}_length > {own}_length)) : (void *){own}"
            );
        }
        text += &format!("CALL({});\n", passed.join(", "));
        for array in &arrays {
            text.extend(
                ["SHOW", "PEEK", "POKE", "MOVE", "REFILL"]
                    .get(random.usize(..8))
                    .map(|verb| format!("{verb}({});\n", array.name)),
            );
        }
    }
    text + &arrays.iter().map(|array| format!("SHOW({});\n", array.name)).collect::<String>()
}
