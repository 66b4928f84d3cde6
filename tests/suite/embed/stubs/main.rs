//! Calls stubs for the tests. The first argument says what to do.
#![deny(warnings)]

use loopc_runtime::{Emulator, Error, Gpu, open_gpu};
use std::path::{Path, PathBuf};
use std::{env, fs};

mod unused {
    include!("awkward.rs");
}

/// An array from a `.npy` file, which is written to the working folder when it is dropped.
struct File<T> {
    name: PathBuf,
    header: Vec<u8>,
    elements: Vec<T>,
}

fn argument(place: usize) -> String {
    env::args().nth(2 + place).unwrap()
}

fn array<T>(place: usize) -> File<T> {
    let path = argument(place);
    let mut header = fs::read(&path).unwrap();
    let data = header.split_off(10 + usize::from(u16::from_le_bytes([header[8], header[9]])));
    // SAFETY: the file holds elements of this type.
    let elements = data.chunks(size_of::<T>()).map(|bytes| unsafe { bytes.as_ptr().cast::<T>().read_unaligned() });
    File { name: Path::new(&path).file_name().unwrap().into(), header, elements: elements.collect() }
}

impl<T> Drop for File<T> {
    fn drop(&mut self) {
        // SAFETY: numbers have no padding.
        let data = unsafe { std::slice::from_raw_parts(self.elements.as_ptr().cast(), size_of_val(&*self.elements)) };
        fs::write(&self.name, [&self.header, data].concat()).unwrap();
    }
}

fn names() -> Result<(), Error> {
    let mut sums = [0; 2];
    stubs::match_(&Emulator, 2, 1, 2, 3, 4, 5, 6, 7, 8, &[1000, 2000], &mut sums, &[0, 10000, 20000])?;
    assert_eq!(sums, [11204, 22204]);
    let mut counts = [9; 2];
    // SAFETY: the keys are in range.
    #[forbid(unused_unsafe)]
    unsafe { stubs::unchecked::histogram(&Emulator, 3, 2, &[1, 0, 1], &mut counts) }?;
    assert_eq!(counts, [1, 2]);
    Ok(())
}

/// The emulator stops at any access outside an array, so every other outcome is a safe one.
fn edges() -> Result<(), Error> {
    const EDGES: [i64; 11] = [i64::MIN, -i64::MAX, -3, -1, 0, 1, 2, 5, 1 << 32, 1 << 62, i64::MAX];
    let triples = EDGES.into_iter().flat_map(|a| EDGES.into_iter().flat_map(move |b| EDGES.map(|c| (a, b, c))));
    let is_refusal = |error: &Error| {
        matches!(error, Error::TooShort { .. } | Error::TooLarge(_) | Error::OutOfBounds(_) | Error::Guard(_))
    };
    for (a, b, c) in triples {
        let [n, step, start] = [a, b, c].map(i128::from);
        let mut array = [0.0; 12];
        // With no stride, the loop may run in order for as long as it likes.
        if b != 0 || a <= 5 {
            let fits = n <= 0 || [start, start + (n - 1) * step].iter().all(|at| (0..12).contains(at));
            let mut expected = [0.0; 12];
            (0..if fits { n } else { 0 }).for_each(|i| expected[(start + i * step) as usize] = 1.0);
            let outcome = stubs::strided(&Emulator, a, b, c, &mut array);
            let is_small = [a, b, c].iter().all(|size| size.unsigned_abs() <= 5) && b != 0;
            match outcome {
                Ok(()) => assert!(fits && array == expected, "strided {a} {b} {c}"),
                Err(error) => assert!(
                    is_refusal(&error) && array == [0.0; 12] && !(fits && is_small),
                    "strided {a} {b} {c}: {error}"
                ),
            }
        }
        let mut array = [0.0; 12];
        let written = match stubs::rows(&Emulator, a, b, c, &mut array) {
            Ok(()) => step.max(0) * start.max(0),
            Err(error) if is_refusal(&error) => 0,
            Err(error) => panic!("rows {a} {b} {c}: {error}"),
        };
        assert_eq!(array.iter().sum::<f64>(), written as f64, "rows {a} {b} {c}");
    }
    for index in [i32::MIN, -1, 3, i32::MAX] {
        let mut to = [0.0; 2];
        assert_eq!(
            stubs::gather(&Emulator, 2, &[2, index], &[1.0, 2.0, 3.0], &mut to),
            Err(Error::Subscript { line: 15 })
        );
        assert_eq!(to[0], 3.0);
    }
    let short = Error::TooShort { array: "index", needed: 3, length: 2 };
    assert_eq!(stubs::gather(&Emulator, 3, &[0; 2], &[0.0], &mut [0.0; 3]), Err(short));
    assert!(stubs::parts(&Emulator, 4, 0, &mut [0; 4]).is_err_and(|error| !matches!(error, Error::Emulation(_))));
    Ok(())
}

fn on_gpu(what: &str) -> Result<(), Error> {
    let stream = open_gpu(0)?;
    let mut array = stream.alloc_zeros::<f32>(16)?;
    match what {
        "precompiled" => stubs::precompiled::fill4(&stream, 2, 2, 2, 2, 2, 2, 2, &mut array)?,
        "scratch" => stubs::histogram(&stream, 1, 1, &stream.alloc_zeros(1)?, &mut stream.alloc_zeros(1)?)?,
        _ => stubs::fill4(&stream, 2, 2, 2, 2, 2, 2, 2, &mut array)?,
    }
    println!("sum {}", stream.clone_dtoh(&array)?.iter().sum::<f32>());
    Ok(())
}

fn main() {
    let outcome = match env::args().nth(1).unwrap().as_str() {
        "--names" => names(),
        "--edges" => edges(),
        "--gpu" => on_gpu(&argument(0)),
        function => include!("calls.rs"),
    };
    if let Err(error) = outcome {
        eprintln!("{error}");
        std::process::exit(1);
    }
}
