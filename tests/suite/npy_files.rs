//! The `.npy` files that `loopc run` reads, and the sizes that their shapes imply.

use crate::reference::Npy;
use crate::support::{Finished, Folder, Run};
use std::process::Command;

fn npy(version: u8, header: &str, data: &[u8]) -> Vec<u8> {
    let length = (header.len() as u32).to_le_bytes();
    [b"\x93NUMPY", &[version, 0][..], &length[..if version == 1 { 2 } else { 4 }], header.as_bytes(), data].concat()
}

fn file(descr: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    npy(1, &format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}, }}\n"), data)
}

/// Shows the array `A` of a function with these parameters, which reads it from `bytes`.
fn show(params: &str, bytes: Vec<u8>, values: &str) -> Finished {
    let subscripts = "[0]".repeat(params.matches('[').count());
    let folder = Folder::with("f.lp", format!("void f({params}) {{ if (A{subscripts} == 99) A{subscripts} = 0; }}"));
    folder.write("a.npy", bytes);
    folder.loopc(&format!("run f.lp A=a.npy {values} --device serial"))
}

const MATRIX: &str = "int n, int m, short A[n][m]";
const SHOWN: &str = "A: short (2, 3)\n  1  2  3\n  4  5  6\n";

#[test]
fn layouts_and_versions_are_read_in_silence() {
    let [little, big] = [i16::to_le_bytes, i16::to_be_bytes].map(|bytes| [1, 2, 3, 4, 5, 6].map(bytes).concat());
    let by_columns = [1i16, 4, 2, 5, 3, 6].map(i16::to_be_bytes).concat();
    for bytes in [
        file("<i2", "(2, 3)", &little),
        file(">i2", "(2, 3)", &big),
        npy(2, "{'shape': (2, 3), 'fortran_order': True, 'descr': '>i2'}", &by_columns),
        npy(3, "{\"descr\":\"<i2\",\"fortran_order\":False,\"shape\":(2,3,)}   \n", &little),
    ] {
        let run = show(MATRIX, bytes, "").succeeds();
        assert_eq!([run.stdout, run.stderr], [SHOWN, ""]);
    }
}

#[test]
fn three_dimensions_in_column_major_order() {
    let bytes = npy(1, "{'descr': '|u1', 'fortran_order': True, 'shape': (2, 2, 2)}", &[1, 5, 3, 7, 2, 6, 4, 8]);
    let shown = show("int n, unsigned char A[n][n][n]", bytes, "").succeeds().stdout;
    assert_eq!(shown, "A: unsigned char (2, 2, 2)\n  1  2\n  3  4\n  5  6\n  7  8\n");
}

#[test]
fn a_conversion_is_mentioned() {
    for (descr, name, data) in [
        ("|u1", "uint8", vec![1, 2, 3, 4, 5, 6]),
        (">i8", "int64", [1, 2, 3, 4, 5, 6].map(i64::to_be_bytes).concat()),
        ("<f8", "float64", [1., 2., 3., 4., 5., 6.].map(f64::to_le_bytes).concat()),
        ("<f2", "float16", [0x3C00, 0x4000, 0x4200, 0x4400, 0x4500, 0x4600].map(u16::to_le_bytes).concat()),
    ] {
        let run = show(MATRIX, file(descr, "(2, 3)", &data), "").succeeds();
        assert!(run.stdout == SHOWN && run.stderr.contains(&format!("a.npy holds {name}")), "{run:?}");
    }
    let rounded = show("float A[1]", file("<f8", "()", &0.1f64.to_le_bytes()), "").succeeds();
    assert_eq!(rounded.stdout, "A: float ()\n  0.1\n");
}

#[test]
fn a_conversion_that_changes_a_value_is_refused() {
    for (ty, descr, data, value) in [
        ("short", "<i8", 40000i64.to_le_bytes(), "40000"),
        ("unsigned long", "<i8", (-1i64).to_le_bytes(), "-1"),
        ("long", "<u8", u64::MAX.to_le_bytes(), "18446744073709551615"),
        ("_Bool", "<i8", 2i64.to_le_bytes(), "2"),
        ("float", "<i8", 16777217i64.to_le_bytes(), "16777217"),
        ("int", "<f8", 1.5f64.to_le_bytes(), "1.5"),
        ("int", "<f8", f64::NAN.to_le_bytes(), "NaN"),
        ("float", "<f8", 1e300f64.to_le_bytes(), "1e300"),
    ] {
        show(&format!("{ty} A[1]"), file(descr, "(1,)", &data), "").fails(1, &format!("element [0] is {value}, which"));
    }
}

#[test]
fn a_bad_file_is_named_with_its_fault() {
    let whole = file("<i2", "(2, 3)", &[0; 12]);
    for length in 0..whole.len() {
        let cause = if length < 8 { "a.npy: it is not a .npy file" } else { "a.npy: it is truncated" };
        show(MATRIX, whole[..length].into(), "").fails(1, cause);
    }
    for (bytes, cause) in [
        (b"1,2,3\n4,5,6\n".into(), "not a .npy file"),
        (b"PK\x03\x04 and more".into(), "as numpy.save writes"),
        (npy(4, "", &[]), "version: (4, 0)"),
        (npy(1, "{'descr': '<i2'}", &[]), "missing key"),
        (file("<i2", "(-2, 3)", &[]), "cannot be negative"),
        (file("<c8", "(2, 3)", &[0; 48]), "'<c8'"),
        (file("|O", "(2, 3)", &[]), "'|O'"),
        (npy(1, "{'descr': [('x', '<i2')], 'fortran_order': False, 'shape': (1,)}", &[0; 2]), "('x', '<i2')"),
        (file("<i2", "(9999999999999, 9999999999999)", &[0; 12]), "too little memory"),
    ] {
        show(MATRIX, bytes, "").fails(1, cause);
    }
}

#[test]
fn a_wrong_shape_is_named() {
    let bytes = || file("<i2", "(2, 3)", &[0; 12]);
    show(MATRIX, bytes(), "n=3 m=2").fails(1, "a.npy has shape (2, 3), but `A[n][m]` needs (3, 2)");
    show("int n, short A[n][n]", bytes(), "").fails(1, "needs (2, 2)");
    show("int n, short A[n][n][n]", bytes(), "n=1").fails(1, "needs (1, 1, 1)");
    show("int n, short A[n]", bytes(), "n=5").fails(1, "needs (5,)");
}

#[test]
fn sizes_follow_from_shapes_when_one_value_fits() {
    let run = |params: &str, values: &str| {
        let folder = Folder::with("f.lp", format!("void f({params}, long out[1]) {{ out[0] = n; }}"));
        folder.write("a.npy", file("|i1", "(4, 9)", &[0; 36]));
        folder.loopc(&format!("run f.lp A=a.npy {values} --device serial"))
    };
    for (params, values, n) in [
        ("int n, int m, char A[m][n]", "", 9),
        ("int n, char A[n + 1][3 * n]", "", 3),
        ("unsigned n, char A[n * n]", "", 6),
        ("int n, int m, char A[n * m]", "m=3", 12),
        ("int n, int m, char A[n * m][m + 7]", "", 2),
    ] {
        assert_eq!(run(params, values).succeeds().stdout, format!("out: long long (1,)\n  {n}\n"), "{params}");
    }
    for params in ["int n, char A[n / 2][9]", "int n, int m, char A[n * m]", "int n, char A[5 * n]"] {
        run(params, "").fails(2, "it does not follow from");
    }
}

#[test]
fn a_run_holds_a_large_array_once() {
    const MEGABYTES: usize = 128;
    let source = "void f(long n, float x[n]) { for (long i = 0; i < n; i += 512) x[i] = 0; }";
    let folder = Folder::with("f.lp", source);
    folder.write("x.npy", file("<f4", &format!("({},)", MEGABYTES << 18), &vec![1; MEGABYTES << 20]));
    // The first run leaves nothing to compile, since a C++ compiler would count too.
    folder.loopc("run f.lp n=1 x=zeros --device emulate").succeeds();
    let measure = "import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10)";
    let mut python = Command::new("python3");
    python.current_dir(folder.path()).args(["-c", measure]).arg(crate::support::loopc_path());
    let peak = python.args("run f.lp x=x.npy --device emulate --out out".split(' ')).run().succeeds().stdout;
    assert!(peak.trim().parse::<usize>().unwrap() < MEGABYTES * 3 / 2, "{peak} MB");
    let mut pattern = [1; 2048];
    pattern[..4].fill(0);
    assert!(Npy::read(&folder.join("out/x.npy")).data == pattern.repeat(MEGABYTES << 9));
}
