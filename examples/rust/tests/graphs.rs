//! Capturing stubs into a CUDA graph: `cargo test --test graphs -- --ignored`.
//!
//! It has a process to itself, so that the captured calls are the first, and no other thread disturbs the capture.

#[allow(dead_code)]
mod sequential;

use loopc_example::{histogram, search5};
use loopc_runtime::cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use loopc_runtime::{Error, check_replays, open_gpu};

#[test]
#[ignore = "needs a GPU"]
fn first_and_later_calls_are_captured_and_replayed() -> Result<(), Error> {
    let context = open_gpu(0)?.context().clone();
    let (stream, expected) = (context.new_stream()?, sequential::search5(9, 100));
    let (mut keys, mut counts) = (stream.alloc_zeros(4)?, stream.alloc_zeros(3)?);
    let (mut solutions, mut count) = (stream.alloc_zeros(expected.len())?, stream.alloc_zeros(1)?);
    for _ in ["first", "later"] {
        stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL)?;
        histogram(&stream, 4, 3, &keys, &mut counts)?;
        search5(&stream, 9, 100, expected.len() as i32 / 5, &mut solutions, &mut count)?;
        let graph = stream.end_capture(CUgraphInstantiate_flags(0))?.expect("the stream was captured");

        let fault = Err(Error::Subscript { line: 6 });
        for (given, bins, outcome) in
            [([0, 2, 2, 1], [1, 1, 2], Ok(())), ([1, 3, 1, 1], [0, 3, 0], fault), ([0; 4], [4, 0, 0], Ok(()))]
        {
            stream.memcpy_htod(&given, &mut keys)?;
            stream.memset_zeros(&mut solutions)?;
            graph.launch()?;
            assert_eq!(check_replays(&context), outcome);
            assert_eq!(stream.clone_dtoh(&counts)?, bins);
            assert_eq!(stream.clone_dtoh(&solutions)?, expected);
        }
        histogram(&stream, 4, 3, &keys, &mut counts)?;
    }
    Ok(())
}
