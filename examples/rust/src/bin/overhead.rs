//! Times launches of a tiny kernel through a stub and directly through cudarc. Build it with `--release`.

use loopc_example::fill4;
use loopc_runtime::Error;
use loopc_runtime::cudarc::driver::{CudaStream, LaunchConfig, PushKernelArg};
use loopc_runtime::cudarc::nvrtc::Ptx;
use std::hint::black_box;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

const ROUNDS: usize = 301;
/// Few enough to fit the driver's queue, so that the host never waits for the GPU.
const LAUNCHES: u32 = 100;
const LIMIT_IN_MICROSECONDS: f64 = 2.0;

/// `A[threadIdx.x] = 1`.
const DIRECT_KERNEL: &str = "
.version 7.0
.target sm_75
.address_size 64
.visible .entry fill(.param .u64 A) {
    .reg .u32 thread;
    .reg .u64 address;
    ld.param.u64 address, [A];
    mov.u32 thread, %tid.x;
    mad.wide.u32 address, thread, 4, address;
    st.f32 [address], 1.0;
    ret;
}";

/// The host's time for one launch, in microseconds.
fn time(stream: &CudaStream, mut launch: impl FnMut() -> Result<(), Error>) -> Result<f64, Error> {
    stream.synchronize()?;
    let start = Instant::now();
    (0..LAUNCHES).try_for_each(|_| launch())?;
    Ok(start.elapsed().as_secs_f64() * 1e6 / f64::from(LAUNCHES))
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// Prints both times, and returns whether the stub's is within the limit.
fn compare(label: &str, stream: &Arc<CudaStream>) -> Result<bool, Error> {
    let kernel = stream.context().load_module(Ptx::from_src(DIRECT_KERNEL))?.load_function("fill")?;
    let shape = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (256, 1, 1), shared_mem_bytes: 0 };
    let mut array = stream.alloc_zeros::<f32>(256)?;
    let (mut direct, mut stub) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        direct.push(time(stream, || {
            // SAFETY: the kernel takes one array, and each of the 256 threads writes its own element.
            unsafe { stream.launch_builder(&kernel).arg(&mut array).launch(shape) }?;
            Ok(())
        })?);
        stub.push(time(stream, || {
            let [a, b, c, d, x, y, z] = black_box([4; 7]);
            fill4(stream, a, b, c, d, x, y, z, &mut array)
        })?);
    }
    let (direct, stub) = (median(direct), median(stub));
    println!("{label}: cudarc {direct:.2} µs, stub {stub:.2} µs, difference {:+.2} µs", stub - direct);
    Ok(stub - direct <= LIMIT_IN_MICROSECONDS)
}

fn run() -> Result<bool, Error> {
    let stream = loopc_runtime::open_gpu(0)?;
    let alone = compare("one stream", &stream)?;
    // With a second stream, cudarc waits for and records events around every use of an array.
    Ok(compare("two streams", &stream.context().new_stream()?)? && alone)
}

fn main() -> ExitCode {
    match run() {
        Ok(true) => return ExitCode::SUCCESS,
        Ok(false) => eprintln!("error: the stub adds more than {LIMIT_IN_MICROSECONDS} µs"),
        Err(error) => eprintln!("error: {error}"),
    }
    ExitCode::FAILURE
}
