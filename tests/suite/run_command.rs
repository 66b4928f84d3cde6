//! `loopc run` and `loopc bench`.

use crate::reference::program;
use crate::support::{Folder, Run};
use std::process::{Command, Stdio};

const DEVICES: [&str; 3] = ["serial", "emulate", "emulate-plan"];

const RAMP: &str = "void ramp(int n, int m, float step, const int start[n], float A[n][m]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++)
            A[i][j] = start[i] + step * (i * m + j);
}";

const GATHER: &str = "void gather(int n, const int at[n], const int *from, int *to) {
    for (int i = 0; i < n; i++)
        to[i] = from[at[i]];
}";

#[test]
fn shows_a_short_view() {
    let view = "A: float (9, 11)
   7.0   7.5   8.0   8.5  ...  10.5  11.0  11.5  12.0
  12.5  13.0  13.5  14.0  ...  16.0  16.5  17.0  17.5
  18.0  18.5  19.0  19.5  ...  21.5  22.0  22.5  23.0
   ...
  40.0  40.5  41.0  41.5  ...  43.5  44.0  44.5  45.0
  45.5  46.0  46.5  47.0  ...  49.0  49.5  50.0  50.5
  51.0  51.5  52.0  52.5  ...  54.5  55.0  55.5  56.0
";
    for device in DEVICES {
        let run =
            Folder::with("f.lp", RAMP).loopc(&format!("run f.lp n=9 m=0xB step=.5f start=7..8 --device {device}"));
        assert_eq!(run.succeeds().stdout, view);
    }
}

#[test]
fn auto_names_the_device_that_it_chose() {
    let folder = Folder::with("f.lp", RAMP);
    let run = |compiler: &str| {
        let mut command = folder.command("run f.lp n=1 m=1 step=1 start=zeros");
        command.env("CUDA_VISIBLE_DEVICES", "").env("CXX", compiler).run().succeeds().stderr
    };
    assert!(run("").contains("--device emulate"));
    assert!(run("absent++").contains("--device serial"));
}

#[test]
fn a_missing_device_is_named() {
    let folder = Folder::with("f.lp", RAMP);
    let run = |device| folder.command(&format!("run f.lp n=1 m=1 step=1 start=zeros --device {device}"));
    run("cuda").env("CUDA_VISIBLE_DEVICES", "").run().fails(1, "NVIDIA driver");
    run("emulate").env("CXX", "absent++").run().fails(1, "absent++");
}

#[test]
fn wrong_values_are_named() {
    for (values, status, cause) in [
        ("n=1 m=1 step=1", 2, "no value for `start`"),
        ("start=zeros step=1", 2, "no value for `n`, `m`"),
        ("k=1", 2, "has no parameter `k`; it has `n`, `m`"),
        ("n", 2, "NAME=VALUE"),
        ("n=1 n=1", 2, "given twice"),
        ("n=1.5", 2, "of type `int`"),
        ("n=3e9", 2, "to 2147483647"),
        ("step=1e39", 2, "of type `float`"),
        ("start=5", 2, "is an array"),
        ("start=5..5", 2, "the range is empty"),
        ("start=0..3e9", 2, "not within `int`"),
        ("start=absent.npy", 1, "cannot read `start` from absent.npy"),
        ("n=2 m=1 step=1 start=zeros@3", 1, "has shape (3,), but `start[n]` needs (2,)"),
        ("n=1e6 m=2e9 step=1 start=zeros", 1, "too little memory"),
    ] {
        Folder::with("f.lp", RAMP).loopc(&format!("run f.lp {values} --device serial")).fails(status, cause);
    }
    Folder::with("f.lp", [RAMP, GATHER].concat()).loopc("run f.lp").fails(2, "--function: ramp, gather");
}

#[test]
fn random_words_never_panic() {
    let (folder, mut random) = (Folder::with("f.lp", RAMP), fastrand::Rng::with_seed(1));
    let pieces =
        ["", "0", "-1", "3", "2147483647", "1e400", "nan", "0x", "..", "@", "=", "zeros", "sorted:", "é", "f.lp", "."];
    for _ in 0..200 {
        let mut values = ["3", "2", "1", "random", "zeros"].map(String::from);
        values[random.usize(..5)] = (0..random.usize(1..4)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let words = ["n", "m", "step", "start", "A"].iter().zip(&values).map(|(name, value)| format!("{name}={value}"));
        // A huge size is an error at once when memory is short.
        let mut limited = Command::new("sh");
        limited.args(["-c", "ulimit -v 2000000; exec \"$@\"", "sh"]).arg(crate::support::loopc_path());
        let run = limited.args(["run", "f.lp", "--device", "serial"]).args(words).current_dir(folder.path()).run();
        assert!(matches!(run.status, Some(0..=2)), "{values:?}: {run:?}");
    }
}

#[test]
fn negative_sizes_run_nothing() {
    for device in DEVICES {
        let run = Folder::with("f.lp", RAMP).loopc(&format!("run f.lp n=-3 m=2 step=1 start=zeros --device {device}"));
        assert_eq!(run.succeeds().stdout, "A: float (0, 2)\n");
    }
}

#[test]
fn signed_overflow_never_leads_outside_an_array() {
    for (body, values, cause) in [
        ("if (k >= 0 && i + k < n) A[i + k] = 1;", "k=2147483647", "i + k, which would overflow"),
        ("for (int j = 0; j < k - 1; j++) A[i] ^= A[i] / 2 + B[j];", "k=-2147483648", "relies on k - 1"),
        ("for (int j = k - 2; j <= k; j++) A[i] = A[i] / 2 + B[j - k + 2];", "k=2147483647", "relies on j + 1"),
        ("for (int j = k; j < k + 3L; j++) A[i] = A[i] / 2 + B[j - k];", "k=2147483647", "relies on j + 1"),
        ("for (int j = k + 2; j >= k; j--) A[i] = A[i] / 2 + B[j - k];", "k=-2147483648", "relies on j - 1"),
        ("if (B[i] >= 0 && B[i] + k < n) A[i] = B[B[i] + k];", "k=2147483647", "line 1"),
        ("{ int at = B[i] * k; if (at >= 0 && at + 1 < n) A[i] = B[at + 1]; }", "k=2147483647", "line 1"),
    ] {
        let text = format!("void f(int n, int k, const int B[n], int A[n]) {{ for (int i = 0; i < n; i++) {body} }}");
        let folder = Folder::with("f.lp", text);
        folder.loopc("run f.lp n=9 k=2 B=1..2 --device emulate --check").succeeds();
        let run = folder.loopc(&format!("run f.lp n=9 {values} B=1..2 --device emulate"));
        // The C++ compiler may also compute it exactly, and then skips the access.
        if run.status != Some(0) || cause.contains("relies") {
            run.fails(1, cause);
        }
    }
}

#[test]
fn what_only_a_rewrite_assumes_refuses_no_launch() {
    let text = "void f(int n, int A[64]) {
        for (int i = 0; i < (n & ~3); i += 4) { A[i + 8] += 1; A[i + 9] += 1; A[i + 10] += 1; A[i + 11] += 1; }
        for (int i = n & ~3; i < n; i++) A[i + 8] += 1;
    }";
    let folder = Folder::with("f.lp", text);
    for n in [41, 0, -1, -7] {
        folder.loopc(&format!("run f.lp n={n} --device emulate --check")).succeeds();
    }
    folder.loopc("run f.lp n=-9 --device emulate").fails(1, "would leave its array");
}

#[test]
fn windows_may_overlap_and_rows_may_not() {
    let each = "for (int f = 0; f < n; f++) for (int t = 0; t < m; t++)";
    for (ty, output, update, may_overlap) in [
        ("float", "y[2][999]", "y[1][f * hop + t] += x[f][t];", true),
        ("int", "y[2][999]", "y[1][f * hop + t] += x[f][t];", true),
        ("int", "*y", "for (int r = 0; r < 3; r++) y[(f + r) * hop + t] += x[f][t];", true),
        (
            "float",
            "y[99999]",
            "for (int r = 0; r < 20; r++) for (int s = 0; s < n; s++) y[(f * hop + r) * m + t * hop + s] += 1;",
            true,
        ),
        ("int", "*y", "y[f * hop + t] += x[f][t];", false),
    ] {
        let text = format!("void f(int n, int m, int hop, const {ty} x[n][m], {ty} {output}) {{ {each} {update} }}");
        let folder = Folder::with("f.lp", text);
        for hop in [40, 15, 0] {
            let mut command = folder.command(&format!("run f.lp n=9 m=40 hop={hop} x=1..9 --device emulate --check"));
            let run = command.env("LOOPC_EMULATE_FLAGS", "-O0").run();
            if may_overlap || hop == 40 {
                run.succeeds()
            } else {
                run.fails(1, "m <= hop")
            };
        }
    }
}

#[test]
fn the_launcher_bounds_a_triangle_whatever_the_sign_of_its_stride() {
    let text = "void f(int n, int first, int step, const int *A, int C[n][n]) {
        for (int i = 0; i < n; i++) for (int j = 0; j <= i; j++) C[i][j] = A[first + j * step + i];
    }";
    let folder = Folder::with("f.lp", text);
    assert!(!folder.loopc("f.lp -o -").succeeds().stdout.contains("f_fault"));
    for (first, step, least, most) in [(0, 7, 0, 32), (24, -7, 0, 28), (23, -7, -1, 27), (2, 0, 2, 6)] {
        let run = |length: i32| {
            folder.loopc(&format!("run f.lp n=5 first={first} step={step} A=random@{length} --device emulate --check"))
        };
        assert_eq!([most, most + 1].map(|length| run(length).status == Some(0)), [false, least >= 0], "{first} {step}");
    }
}

#[test]
fn a_bound_that_divides_by_zero_is_refused_only_where_it_is_reached() {
    for nest in [
        "for (int j = 0; j < n / k; j++) A[i][j] = 1;",
        "for (int j = 1; j < n / k; j++) A[i][j] = A[i][j - 1] * A[i][j - 1] % 7;",
        "for (int j = 0; j < n; j++) if (j < n / k) A[i][2 * j] = 1;",
    ] {
        let text = format!("void f(int m, int n, int k, int A[4][n]) {{ for (int i = 0; i < m; i++) {nest} }}");
        let folder = Folder::with("f.lp", text);
        for option in ["", "--allow-serial"] {
            let run = |arguments| folder.loopc(&format!("run f.lp n=40 {arguments} --device emulate {option}"));
            run("m=4 k=3 --check").succeeds();
            run("m=0 k=0 --check").succeeds();
            run("m=4 k=0").fails(1, "a division must be defined, which needs k != 0");
        }
    }
}

#[test]
fn a_zero_divisor_that_the_data_avoids_runs_in_order() {
    let text = "void f(int n, int k, int A[n][n]) {
        for (int i = 0; i < n; i++)
            if (A[i][0]) for (int j = 0; j < n / k; j++) A[i][j] = 1;
    }";
    Folder::with("f.lp", text).loopc("run f.lp n=9 k=0 A=zeros --allow-serial --device emulate --check").succeeds();
}

#[test]
fn offsets_past_2_to_the_31_are_reached() {
    let ends = [("A[n][pitch]", "A[i][pitch - 1 - j]"), ("A[n * pitch]", "A[i * pitch + pitch - 1 - j]")];
    for (array, element) in ends {
        let nest = format!("for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) {element} = 10 * i + j;");
        let folder = Folder::with("f.lp", format!("void f(int n, int m, int pitch, char {array}) {{ {nest} }}"));
        let view = folder.loopc("run f.lp n=3 m=3 pitch=720000000 --device emulate").succeeds().stdout;
        assert!(view.split_whitespace().collect::<Vec<_>>().ends_with(&["22", "21", "20"]), "{view}");
    }
}

#[test]
fn a_step_of_zero_is_refused() {
    let text = "void f(int n, int step, int A[n]) { for (int i = 0; i < n; i += step) A[i] = 1; }";
    for step in [0, -1] {
        let run = Folder::with("f.lp", text).loopc(&format!("run f.lp n=5 step={step} --device emulate"));
        run.fails(1, "the step must be positive");
    }
}

#[test]
fn a_pointer_gets_the_length_that_it_needs_or_is_given() {
    for device in DEVICES {
        let run = |values| Folder::with("f.lp", GATHER).loopc(&format!("run f.lp n=2 {values} --device {device}"));
        assert_eq!(run("at=4..5 from=9..10@5").succeeds().stdout, "to: int (2,)\n  9  9\n");
        assert_eq!(run("at=4..5 from=9..10@5 to=zeros@3").succeeds().stdout, "to: int (3,)\n  9  9  0\n");
        run("at=5..6 from=9..10@5").fails(1, "line 3");
        run("at=4..5 from=9..10@5 to=zeros@1").fails(1, "`to");
    }
}

#[test]
fn a_failed_guard_is_named_and_nothing_is_written() {
    let folder = Folder::with("f.lp", program("fill4").text);
    for device in ["emulate", "emulate-plan"] {
        folder.loopc(&format!("run f.lp a=2 b=2 c=2 d=4 x=3 y=3 z=3 --out out --device {device}")).fails(1, "d <= z");
        assert_eq!(folder.names(), ["f.lp"]);
    }
}

#[test]
fn an_unchecked_subscript_stops_the_emulator() {
    let run = Folder::with("f.lp", GATHER).loopc("run f.lp n=2 at=4..5 from=zeros@4 --unchecked --device emulate");
    run.fails(1, "an access at byte 16 of `from`, which has 16 bytes");
}

#[test]
fn check_compares_with_the_sequential_program() {
    let folder = Folder::with("f.lp", program("rowsum").text);
    let values = program("rowsum").tagged("case")[0].to_owned();
    let run = |options| folder.loopc(&format!("run f.lp {values} --check --device emulate {options}"));
    assert!(run("").succeeds().stderr.contains("agrees"));
    run("--tolerance 0").fails(1, "differs from the sequential program's");
    run("--tolerance 0 --strict-fp").succeeds();
}

#[test]
fn slices_give_the_whole_result() {
    let folder = Folder::with("f.lp", RAMP);
    for device in ["emulate", "emulate-plan"] {
        let mut command =
            folder.command(&format!("run f.lp n=10 m=7 step=1 start=random --slice 3 --check --device {device}"));
        command.env("LOOPC_EMULATE_TRACE", device).run().succeeds();
        assert_eq!(folder.read(device).lines().filter(|line| line.starts_with("ramp_slice")).count(), 4);
    }
    Folder::with("f.lp", program("dot").text)
        .loopc("run f.lp n=9 x=zeros y=zeros --slice 3")
        .fails(1, "cannot run in slices");
}

#[test]
fn ctrl_c_stops_a_long_job_between_slices() {
    let folder = Folder::with("f.lp", program("allpairs").text);
    let mut command = folder.command("run f.lp n=200000 pos=random mass=0..1 --out out --device emulate");
    let child = command.env("LOOPC_EMULATE_TRACE", "trace").stderr(Stdio::piped()).spawn().unwrap();
    while !folder.join("trace").exists() {
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).run().succeeds();
    crate::support::Finished::from(child.wait_with_output().unwrap()).fails(130, "of 200000 iterations");
    assert_eq!(folder.names(), ["f.lp", "trace"]);
}

#[test]
fn a_damaged_cache_is_mended_by_processes_that_race() {
    let folder = Folder::with("f.lp", RAMP);
    let race = || {
        let mut command = folder.command("run f.lp n=3 m=3 step=1 start=random --check --device emulate");
        command.env("LOOPC_CACHE_DIR", folder.join("cache")).stdout(Stdio::null()).stderr(Stdio::null());
        let racers = [(); 2].map(|()| command.spawn().unwrap());
        assert!(racers.map(|mut racer| racer.wait().unwrap().success()) == [true; 2]);
    };
    race();
    for entry in folder.join("cache/kernels").read_dir().unwrap() {
        std::fs::File::options().write(true).open(entry.unwrap().path()).unwrap().set_len(5000).unwrap();
    }
    race();
}

fn check_bench(options: &str) -> String {
    let folder = Folder::with("f.lp", RAMP);
    let table = folder.loopc(&format!("bench f.lp n=70 m=50 step=1 {options}")).succeeds().stdout;
    assert!(
        table.contains("checked against the sequential program") && table.contains("--mapping six-axis"),
        "{table}"
    );
    let winner = table.lines().last().and_then(|line| line.strip_prefix("winner: ")).unwrap();
    folder.loopc(&format!("f.lp {winner}")).succeeds();
    table
}

#[test]
fn bench_ranks_mappings_and_names_flags_that_compile() {
    assert!(check_bench("--device emulate --block 64").contains("--work"));
}

#[test]
#[ignore = "needs a GPU"]
fn bench_on_gpu() {
    assert!(check_bench("").contains("memory floor"));
}

#[test]
#[ignore = "needs a GPU"]
fn faults_and_slices_on_gpu() {
    Folder::with("f.lp", GATHER).loopc("run f.lp n=2 at=5..6 from=zeros@5 --device cuda").fails(1, "line 3");
    let ramp = Folder::with("f.lp", RAMP);
    ramp.loopc("run f.lp n=1000 m=70 step=1 start=random --slice 300 --check --device cuda").succeeds();
    ramp.loopc("run f.lp n=0 m=70 step=1 start=random --check --device cuda").succeeds();
}

#[test]
fn a_check_accepts_a_product_that_underflows() {
    let source = "void f(int n, const float A[n], float product[1]) {
        float p = 1;
        for (int i = 0; i < n; i++) p *= A[i];
        product[0] = p;
    }";
    let run = |options: &str| Folder::with("f.lp", source).loopc(&format!("run f.lp n=20000 A=0.8..0.9 {options}"));
    // In order it sticks at a denormal.
    assert!(run("--device serial").succeeds().stdout.contains("e-45"));
    run("--device emulate --check").succeeds();
    run("--device emulate --check --tolerance 0").fails(1, "product[0] is 0.0 instead of");
}

#[test]
fn a_length_that_a_branch_needs_too_is_always_needed() {
    let text = "void f(int first, const int *A, int B[900]) {
        if (first) for (int i = 0; i < 900; i++) B[i] = A[i];
        for (int i = 0; i < 900; i++) B[i] += A[i]; }";
    let run = |length: u32| {
        Folder::with("f.lp", text)
            .loopc(&format!("run f.lp first=0 A=random@{length} B=zeros --device emulate --check"))
    };
    run(899).fails(1, "900");
    run(900).succeeds();
}
