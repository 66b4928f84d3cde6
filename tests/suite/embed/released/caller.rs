//! A caller in Rust of the stub that `build.rs` writes.
#![deny(warnings)]

use loopc_runtime::cudarc::driver::CudaSlice;
use loopc_runtime::{Array, ArrayMut, Device, Emulator, Error, open_gpu, release_scratch};

loopc_runtime::include_stub!("kernels");

fn anywhere<D: Device>(device: &D, from: &impl Array<i16, D>, to: &mut impl ArrayMut<i16, D>) -> Result<(), Error> {
    assert!(matches!(shift(device, 4, 3, 2, from, to), Err(Error::OutOfBounds(text)) if text.contains("from")));
    shift(device, 4, 2, 2, from, to)
}

fn in_emulation() -> Result<(), Error> {
    let mut array = vec![0.0; 6];
    fill(&Emulator, 2, 2, 3, 1.5, &mut array)?;
    fill_slice(&Emulator, 2, 1, 3, 7.0, &mut array[..], 1_i64, 2_i64)?;
    assert_eq!(array, [1.5_f32, 1.5, 0.0, 7.0, 1.5, 0.0]);
    let refused = fill(&Emulator, 3, 3, 2, 9.0, &mut array);
    assert!(matches!(refused, Err(Error::Guard(text)) if text.contains("columns <= pitch")));
    assert_eq!(fill(&Emulator, 3, 3, 3, 9.0, &mut array), Err(Error::TooShort { array: "A", needed: 9, length: 6 }));

    let (mut out, mut total, mut to) = ([0_i64; 2], [1.0_f64], [0; 4]);
    match_(&Emulator, 2_i64, true, &[3_i8, -4], &[1.0, 2.0, 3.0, 4.0], &mut out, &mut total)?;
    anywhere(&Emulator, &[1, 2, 3, 4], &mut to)?;
    assert_eq!((out, total, to), ([-3, 4], [15.0], [3, 4, 0, 0]));
    Ok(())
}

fn on_a_stream() -> Result<(), Error> {
    let stream = open_gpu(0)?;
    let (keys, mut counts): (CudaSlice<i32>, CudaSlice<u32>) = (stream.clone_htod(&[2, 0, 3, 2])?, stream.alloc_zeros(4)?);
    assert_eq!(count(&stream, 4, 3, &keys, &mut counts), Err(Error::Subscript { line: 11 }));
    count(&stream, 2, 3, &keys.slice(..2), &mut counts.slice_mut(1..))?;
    assert_eq!(stream.clone_dtoh(&counts)?, [1, 1, 2, 1]);
    let mut to = stream.alloc_zeros(4)?;
    anywhere(&stream, &stream.clone_htod(&[1, 2, 3, 4])?, &mut to)?;
    assert_eq!(stream.clone_dtoh(&to)?, [3, 4, 0, 0]);
    release_scratch(stream.context())
}

fn cause(error: &Error) -> String {
    match error {
        Error::Guard(text) | Error::Overlap(text) | Error::OutOfBounds(text) | Error::TooLarge(text) => text.to_string(),
        Error::Unavailable(text) | Error::Compile(text) | Error::Emulation(text) => text.clone(),
        Error::Driver(error) => format!("{:?}", error.0),
        Error::DivisionByZero | Error::WrongContext => error.to_string(),
        _ => (error as &dyn std::error::Error).to_string(),
    }
}

fn main() {
    in_emulation().and_then(|()| on_a_stream()).unwrap_or_else(|error| panic!("{}", cause(&error)));
    println!("all is as released");
}
