//! Tests that need no GPU: the same functions take the emulator and the host's vectors and slices.

mod sequential;

use loopc_example::{fill4, histogram, search5};
use loopc_runtime::{Emulator, Error};

#[test]
fn fills_a_slice_and_nothing_around_it() {
    let mut array = vec![0.0; 1 + 3 * 7 * 6 * 9 + 1];
    fill4(&Emulator, 3, 4, 5, 6, 7, 6, 9, &mut array[1..]).unwrap();
    assert_eq!(array, [vec![0.0], sequential::fill4([3, 4, 5, 6, 7, 6, 9]), vec![0.0]].concat());
}

#[test]
fn lists_the_solutions_in_order() {
    let expected = sequential::search5(9, 100);
    let (mut solutions, mut count) = (vec![0; expected.len()], [0]);
    search5(&Emulator, 9, 100, expected.len() as i32 / 5, &mut solutions, &mut count).unwrap();
    assert!(count[0] > 0);
    assert_eq!((5 * count[0] as usize, solutions), (expected.len(), expected));
}

#[test]
fn refuses_rows_that_overlap() {
    let mut array = [0.0; 64];
    let error = fill4(&Emulator, 2, 2, 2, 3, 4, 4, 2, &mut array).unwrap_err();
    assert!(matches!(&error, Error::Guard(text) if text.contains("d <= z")), "{error}");
    assert_eq!(array, [0.0; 64]);
}

#[test]
fn refuses_a_short_array() {
    let error = fill4(&Emulator, 2, 2, 2, 2, 2, 2, 2, &mut [0.0; 15]);
    assert_eq!(error, Err(Error::TooShort { array: "A", needed: 16, length: 15 }));
}

#[test]
fn reports_the_line_of_a_subscript_that_leaves_its_array() {
    let mut counts = [0; 3];
    assert_eq!(histogram(&Emulator, 4, 3, &[0, 2, 3, 2], &mut counts), Err(Error::Subscript { line: 6 }));
    assert_eq!(counts, [1, 0, 2]);
}
