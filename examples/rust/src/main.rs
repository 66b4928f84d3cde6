//! Searches ten billion candidates on the first GPU.

use loopc_example::search5;
use loopc_runtime::{Error, Gpu};
use std::process::ExitCode;

const SHOWN: usize = 10;

fn search() -> Result<(), Error> {
    let gpu = Gpu::open(0)?;
    let (mut solutions, mut count) = (vec![0; SHOWN * 5], [0]);
    search5(&gpu, 100, 2001, SHOWN as i32, &mut solutions, &mut count)?;

    let count = count[0] as usize;
    println!("{count} solutions, of which the first are:");
    for solution in solutions.chunks(5).take(count) {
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
