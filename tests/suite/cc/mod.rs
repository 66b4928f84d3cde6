//! `loopc cc` does what gcc does, and its programs print what gcc's print.

mod generated;

use crate::support::{Finished, Folder, Run, check_all, loopc_path, root, toolkit};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const SMALL: &str = "#include <stdio.h>\n#include <stdlib.h>\nint main(int argc, char **argv) {\n\
    int n = atoi(argv[argc - 1]);\nlong sum = 0, *a = calloc(n, 8);\n\
    for (int i = 0; i < n; i++) sum += a[i] = i % 9;\nprintf(\"%ld %ld %d\\n\", sum, a[n / 2], __LINE__);\n}\n";

fn own(name: &str) -> PathBuf {
    root().join("tests/suite/cc").join(name)
}

/// A command line in the folder, with `loopc` on the path and nvcc in reach unless the device is `emulate`.
fn shell(folder: &Folder, device: &str, line: &str) -> Command {
    let path = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths([loopc_path().parent().unwrap().into()].into_iter().chain(env::split_paths(&path)));
    let mut command = Command::new("sh");
    command.current_dir(folder.path()).args(["-c", line]).env("PATH", path.unwrap()).env("LOOPC_DEVICE", device);
    command
        .env_remove("LOOPC_CC")
        .env_remove("MAKELEVEL")
        .envs((device != "emulate").then(|| ("CUDA_HOME", toolkit())));
    command
}

fn forced(folder: &Folder, device: &str, line: &str) -> Finished {
    shell(folder, device, line).env("LOOPC_OFFLOAD", "always").env("LOOPC_LOG", folder.join("log")).run()
}

/// Every loop marked hot has run on the device, and none marked cold. None is logged twice by one process.
fn check_log(folder: &Folder, device: &str, source: &Path) -> Result<(), String> {
    let (name, log) = (source.file_name().unwrap().to_str().unwrap(), folder.read("log"));
    let is_logged = |line| log.contains(&format!("{name}\", \"line\": {line}, \"device\": \"{device}\"}}\n"));
    let text = fs::read_to_string(source).unwrap();
    let is_wrong = |&(line, text): &(u32, &str)| text.ends_with(if is_logged(line) { "// cold" } else { "// hot" });
    let wrong: Vec<_> = (1..).zip(text.lines()).filter(is_wrong).collect();
    if wrong.is_empty() { Ok(()) } else { Err(format!("{name}: the log is wrong about {wrong:?}")) }
}

/// Returns what each run said on standard error.
fn agrees_with_gcc(device: &str, source: &Path, runs: &[String]) -> Result<Vec<String>, String> {
    let (folder, flags) = (Folder::new(), format!("-O2 -fno-strict-aliasing -pthread '{}' -lm", source.display()));
    let built = shell(&folder, device, &format!("gcc {flags} -o want && loopc cc {flags} -o got")).run().succeeds();
    assert!(!built.stderr.contains("loopc"), "{}", built.stderr);
    let compare = |arguments: &String| {
        let [want, got] = ["want", "got"].map(|name| forced(&folder, device, &format!("exec ./{name} {arguments}")));
        let is_same = (want.status, &want.stdout) == (got.status, &got.stdout);
        is_same.then(|| got.stderr.clone()).ok_or(format!("{} {arguments}: {want:#?} {got:#?}", source.display()))
    };
    let said = runs.iter().map(compare).collect::<Result<_, _>>()?;
    check_log(&folder, device, source).map(|()| said)
}

fn check_memory(device: &str) {
    let said = agrees_with_gcc(device, &own("memory.c"), &(0..10).map(|scene| scene.to_string()).collect::<Vec<_>>());
    let kept: Vec<_> = said.unwrap().iter().map(|text| text.matches("kept").count()).collect();
    assert_eq!(kept, [8, 0, 0, 0, 0, 0, 0, 1, 4, 5]);
}

#[test]
fn the_host_sees_current_data() {
    check_memory("emulate");
}

#[test]
fn loops_keep_their_meaning() {
    agrees_with_gcc("emulate", &own("meanings.c"), &[String::new()]).unwrap();
}

#[test]
#[ignore = "needs a GPU"]
fn data_and_meanings_on_gpu() {
    check_memory("cuda");
    agrees_with_gcc("cuda", &own("meanings.c"), &[String::new()]).unwrap();
}

#[test]
fn without_regions_everything_is_as_with_gcc() {
    let lines = [
        "-c -g -O2 -Wall -MD -MP a.c",
        "-c -xc a.txt -o b.o -MMD -MF b.deps",
        "-S -fPIC a.c",
        "-E a.c",
        "@flags",
        "-shared -fPIC -fopenmp a.c -o a.so",
        "-c broken.c a.c",
        "-c -Wall -Werror a.c",
        "a.c",
        "--version",
        "-c -xc - <a.c",
        "-no-such-option",
    ];
    // The second function has syntax that loopc does not know.
    let text = "int f(int n, int *a) { int unused; for (int i = 1; i < n; i++) a[i] = a[i - 1] * a[i - 1]; return __LINE__; }\n\
        void g(int *a) { int inner(int x) { return x; } for (int i = 0; i < 999; i++) a[i] = inner(i); }\n";
    check_all(lines, |line| {
        let [want, got] = ["cc", "loopc cc"].map(|compiler| {
            let folder = Folder::with("flags", "-c 'a.c' -o \"a b.o\"");
            [("a.c", text), ("a.txt", text), ("broken.c", "int x = ;")]
                .iter()
                .for_each(|(name, text)| folder.write(name, text));
            let line = format!("{compiler} -gno-record-gcc-switches -fdebug-prefix-map=$PWD=. {line}");
            let Finished { status, stdout, stderr } = shell(&folder, "emulate", &line).run();
            let files: Vec<_> =
                folder.names().into_iter().map(|name| (fs::read(folder.join(&name)).unwrap(), name)).collect();
            (status, stdout, stderr, files)
        });
        if want == got { Ok(()) } else { Err(format!("{line}: {} differs from {}", got.2, want.2)) }
    });
}

#[test]
fn projects_build_with_only_the_compiler_changed() {
    let builds = [
        "make CC='loopc cc' && make -q",
        "make CC='loopc cc -flto'",
        "CC=loopc-cc cmake -B built . && cmake --build built && cp built/program .",
    ];
    check_all(builds, |build| {
        let folder = Folder::new();
        shell(&folder, "emulate", &format!("cp '{}'/* . && {build}", own("project").display())).run().result()?;
        for device in ["cpu", "emulate"] {
            assert_eq!(forced(&folder, device, "./program 70000").result()?, "total 420000\n");
            assert_eq!(folder.join("log").exists(), device == "emulate");
        }
        assert_eq!(folder.read("log").lines().collect::<BTreeSet<_>>().len(), folder.read("log").lines().count());
        ["fill.c", "total.c"].iter().try_for_each(|name| check_log(&folder, "emulate", &folder.join(name)))
    });
}

#[test]
fn the_cpu_works_where_cuda_does_not() {
    let folder = Folder::with("a.c", SMALL);
    let driver =
        format!("gcc -shared -fPIC -Werror -I$CUDA_HOME/include '{}' -o libcuda.so.1", own("driver.c").display());
    shell(&folder, "", &format!("{driver} && loopc cc -O2 -c a.c && loopc cc a.o && gcc a.o -o plain"))
        .run()
        .succeeds();
    let needed = shell(&folder, "", "readelf -d a.out | grep NEEDED").run().succeeds().stdout;
    assert!(!needed.contains("cuda") && !needed.contains("c++"), "{needed}");
    let always = "LOOPC_OFFLOAD=always LD_LIBRARY_PATH=.";
    for (settings, program, starts, uploads) in [
        ("LD_LIBRARY_PATH=.", "a.out", false, false),
        (always, "plain", false, false),
        (&format!("{always} LOOPC_DEVICE=cpu"), "a.out", false, false),
        (&format!("{always} MOCK_HAS_NO_GPU=1"), "a.out", true, false),
        (&format!("{always} MOCK_IS_FULL=1"), "a.out", true, false),
        (always, "a.out", true, true),
    ] {
        let run = shell(&folder, "", &format!("{settings} ./{program} 90000")).run().succeeds();
        let seen = (run.stdout.as_str(), run.stderr.contains("cuInit"), run.stderr.contains("upload"));
        assert_eq!(seen, ("360000 0 7\n", starts, uploads), "{settings}");
    }
}

#[test]
fn a_missing_or_broken_nvcc_costs_only_the_offload() {
    let folder = Folder::with("a.c", SMALL);
    folder.write("b.c", "void f(int n, int *a) {\nfor (int i = 0; i < n; i++) a[i] = i;\nfor (int i = 1; i < n; i++) a[i] *= a[i - 1] ^ i;\n}");
    let broken = shell(&folder, "", "NVCC=false loopc cc a.c && ./a.out 9").run().succeeds();
    assert!(
        broken.stdout == "36 4 7\n" && broken.stderr.contains("the loops of a.c stay on the CPU: false failed"),
        "{broken:?}"
    );
    let told = shell(&folder, "", "NVCC=false loopc cc -fopt-info -c b.c").run().succeeds().stderr;
    assert!(told.contains("b.c:2: optimized: loopc: loop `i`: parallel, on x"), "{told}");
    assert!(told.contains("b.c:3: missed: loopc: loop `i`: serial, and stays on the CPU: i = "), "{told}");
    shell(&folder, "", "LOOPC_CC='loopc cc' loopc cc a.c").run().fails(1, "is loopc itself");
    shell(&folder, "", "LOOPC_CC=absent loopc cc a.c").run().fails(1, "cannot run the C compiler `absent`");
    // A machine may have nvcc where loopc always looks.
    if !Path::new("/usr/local/cuda/bin/nvcc").exists() {
        let lines = ["loopc cc a.c b.c", "make -s CC='loopc cc' a.o b.o"];
        for line in lines.map(|line| format!("PATH=${{PATH%%:*}}:/usr/bin:/bin CUDA_HOME= TMPDIR=. {line}")) {
            let said = shell(&folder, "", &format!("rm -f *.o; {line}")).run().succeeds().stderr;
            assert_eq!(
                said.matches("nvcc was not found").count(),
                usize::from(!Path::new("/usr/bin/nvcc").exists()),
                "{said}"
            );
        }
    }
}
