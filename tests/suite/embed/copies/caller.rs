//! Calls the stub of kernels.lp on host slices. The mock driver lists each copy after the name of its case.
#![deny(warnings)]

use loopc_runtime::{Error, Gpu};

loopc_runtime::include_stub!("kernels");

const X: [f32; 8] = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0];

/// Gives the call an array of nines, and expects these values at its start and the nines after them.
fn case(name: &str, expected: &[f32], call: impl FnOnce(&mut [f32]) -> Result<(), Error>) {
    eprint!("\n{name}:");
    let mut y = [9.0; 10];
    if let Err(error) = call(&mut y) {
        eprint!(" {}", format!("{error:?}").split(['(', ' ']).next().unwrap());
    }
    assert_eq!(y[..], [expected, &[9.0; 10][expected.len()..]].concat());
}

fn main() -> Result<(), Error> {
    let gpu = &Gpu::open(0)?;
    if std::env::var_os("MOCK_FAILS_TO_READ").is_some() {
        case("lost", &[], |y| scale(gpu, 3, &X, y, &mut [0.0; 3]));
        return Ok(());
    }
    case("overwritten", &[0.0, 2.0, 4.0], |y| scale(gpu, 3, &X, y, &mut vec![0.0; 3]));
    case("empty", &[], |y| scale(gpu, 0, &X[..0], y, &mut [0.0; 0]));
    case("short", &[], |y| scale(gpu, 9, &X, y, &mut [0.0; 9]));
    case("updated", &[9.0, 10.0], |y| add(gpu, 2, &X, y));
    case("window", &[9.0, 9.0, 9.0, 6.0, 8.0], |y| window(gpu, 3, 2, &X, y));
    case("outside", &[], |y| window(gpu, 0, 2, &X, y));
    case("dense", &[1.0, 4.0, 2.0, 5.0, 3.0, 6.0], |y| turn(gpu, 2, 3, 2, &X, y));
    case("gaps", &[1.0, 4.0, 9.0, 2.0, 5.0, 9.0, 3.0, 6.0], |y| turn(gpu, 2, 3, 3, &X, y));
    case("guard", &[], |y| turn(gpu, 2, 3, 1, &X, y));
    case("some", &[9.0, 9.0, 2.0], |y| pick(gpu, 3, 0, &X, y, &mut [0.0; 3]));
    case("all", &[0.0, 1.0, 2.0], |y| pick(gpu, 3, 1, &X, &mut [0.0; 3], y));
    case("gathered", &[7.0, 1.0], |y| gather(gpu, 2, &[7, 1, 0], &X, y));
    case("skipped", &[0.0, 1.0], |y| gather(gpu, 2, &[8, 1], &X, y));
    let resident = gpu.stream().alloc_zeros::<f32>(4)?;
    case("resident", &[0.0; 4], |y| scale(gpu, 4, &resident, y, &mut [0.0; 4]));

    let old = Tagged { value: 9.0, tag: 9 };
    let (mut whole, mut half) = ([old; 4], [old; 4]);
    case("structs", &[], |_| tag(gpu, 3, &mut whole, &mut half));
    assert_eq!(whole[2..], [Tagged { value: 1.0, tag: 2 }, old]);
    assert_eq!(half[2..], [Tagged { tag: 2, ..old }, old]);
    Ok(())
}
