//! Rewrites that only change the speed apply to every spelling, guards are of use, and wavefronts need their flags.

use crate::reference::program;
use crate::support::{Folder, Run};

fn printed(text: &str, arguments: &str) -> String {
    Folder::with("f.lp", text).loopc(arguments).succeeds().stdout
}

#[test]
fn a_search_asks_first_wherever_matches_are_rare() {
    let asks_first = |test: &str| {
        let search =
            program("search5").text.replace("if (f(a, b, c, d, e) == target)", &test.replace('$', "f(a, b, c, d, e)"));
        let helper = "static int hit(int x, int y) { int same = x == y; return same; }";
        printed(&format!("{helper}\n{search}"), "f.lp -o -").contains("any = true")
    };
    let rare = [
        "if ($ != target) continue; else",
        "if (abs($ - target) < 2)",
        "if ($ >= target && $ <= target + 1)",
        "if (hit($, target))",
    ];
    assert_eq!(rare.map(asks_first), [true; 4]);
    assert_eq!(["if ($ < target)", "if ($ != target)"].map(asks_first), [false; 2]);
}

#[test]
fn a_softening_argument_spares_rsqrtf_its_rescaling() {
    let cuda = printed(&program("softened_distances").text, "f.lp -o -");
    assert!(cuda.contains("if (soft * soft >= 1.1754944e-38f)") && cuda.contains("+= lp::rsqrt_normal("), "{cuda}");
}

#[test]
fn no_guard_needs_empty_loops() {
    let explained = printed(&program("hollow_guards").text, "explain f.lp");
    assert!(!explained.contains("guards:"), "{explained}");
}

/// The C++ compiler is wrapped so that it loses one kind of call from the wavefront's kernel.
#[test]
fn emulation_notices_a_missing_flag() {
    let text = "void f(int n, unsigned A[n][n]) {
        for (int i = 1; i < n; i++) for (int j = 1; j < n; j++) A[i][j] += A[i - 1][j] ^ A[i][j - 1] >> 1; }";
    for (call, complaint) in [("announce_progress", "a flag is missing"), ("await_progress", "differ")] {
        let folder = Folder::with("f.lp", text);
        let edit = format!("case $word in *.cpp) sed -i '/lp::{call}(/d' $word;; esac");
        folder.write("cxx", format!("for word; do {edit}; done\nexec g++ \"$@\"\n"));
        let mut run = folder.command("run f.lp n=200 A=random --device emulate --check");
        run.env("CXX", format!("sh {}", folder.join("cxx").display())).env("LOOPC_CACHE_DIR", folder.join("cache"));
        run.run().fails(1, complaint);
    }
}

#[test]
fn a_temporary_with_room_to_spare_leaves_the_grid_full() {
    for length in ["h * w", "h * w + 1", "room", "9000000"] {
        let text = program("roomy_temporary").text.replace("t[room]", &format!("t[{length}]"));
        let explained = printed(&text, "explain f.lp h=2000 w=2000 room=9000000");
        let threads = explained.lines().filter_map(|line| line.split_once(" threads, ")?.0.rsplit_once(": "));
        let most = threads.filter_map(|(_, count)| count.parse::<u64>().ok()).max();
        assert!(most > Some(100_000), "{length}: {explained}");
    }
}

#[test]
fn rows_of_running_totals_run_in_turn_only_where_they_are_very_few() {
    let runs_in_turn = |rows: u32| {
        printed(&program("row_totals").text, &format!("explain f.lp rows={rows} cols=1000003")).contains("the first of")
    };
    assert_eq!([3, 101].map(runs_in_turn), [true, false]);
}
