//! Searches ten billion candidates on the first GPU.

use loopc_example::search5;
use loopc_runtime::Error;
use std::process::ExitCode;

const SHOWN: usize = 10;

fn search() -> Result<(), Error> {
    let stream = loopc_runtime::open_gpu(0)?;
    let mut solutions = stream.alloc_zeros::<i32>(SHOWN * 5)?;
    let mut count = stream.alloc_zeros::<i32>(1)?;
    search5(&stream, 100, 2001, SHOWN as i32, &mut solutions, &mut count)?;

    let count = stream.clone_dtoh(&count)?[0] as usize;
    println!("{count} solutions, of which the first are:");
    for solution in stream.clone_dtoh(&solutions)?.chunks(5).take(count) {
        println!("{solution:?}");
    }
    Ok(())
}

fn main() -> ExitCode {
    match search() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
