//! Tests for a machine with a GPU: `cargo test --test gpu -- --ignored`, with or without `--features precompile`.

mod sequential;

use loopc_example::{fill4, histogram, search5};
use loopc_runtime::cudarc::driver::CudaContext;
use loopc_runtime::{Error, Gpu, open_gpu};

#[test]
#[ignore = "needs a GPU"]
fn fills_a_misaligned_view_and_nothing_around_it() -> Result<(), Error> {
    let stream = open_gpu(0)?;
    for sizes @ [a, b, c, d, x, y, z] in [[3, 4, 5, 6, 7, 6, 9], [9, 8, 8, 8, 8, 8, 8], [0, 1, 1, 1, 1, 1, 1]] {
        let expected = [vec![0.0], sequential::fill4(sizes.map(|size| size as usize)), vec![0.0]].concat();
        let mut array = stream.alloc_zeros::<f32>(expected.len())?;
        fill4(&stream, a, b, c, d, x, y, z, &mut array.slice_mut(1..expected.len() - 1))?;
        assert_eq!(stream.clone_dtoh(&array)?, expected);
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn threads_and_streams_share_no_scratch_memory() -> Result<(), Error> {
    let context = open_gpu(0)?.context().clone();
    let search = |target: i32| {
        let (stream, expected) = (context.new_stream()?, sequential::search5(9, target));
        let mut results = Vec::new();
        for _ in 0..20 {
            let (mut solutions, mut count) = (stream.alloc_zeros(expected.len())?, stream.alloc_zeros(1)?);
            search5(&stream, 9, target, expected.len() as i32 / 5, &mut solutions, &mut count)?;
            results.push((solutions, count));
        }
        for (solutions, count) in results {
            assert_eq!(stream.clone_dtoh(&count)?, [expected.len() as i32 / 5]);
            assert_eq!(stream.clone_dtoh(&solutions)?, expected);
        }
        Ok::<(), Error>(())
    };
    std::thread::scope(|scope| {
        let threads = [100, 101, 102, 103].map(|target| scope.spawn(move || search(target)));
        threads.into_iter().try_for_each(|thread| thread.join().unwrap())
    })?;
    loopc_runtime::release_scratch(&context)
}

#[test]
#[ignore = "needs a GPU"]
fn another_stream_sees_the_finished_result() -> Result<(), Error> {
    let context = open_gpu(0)?.context().clone();
    let (writer, reader) = (context.new_stream()?, context.new_stream()?);
    let (mut solutions, mut count) = (writer.alloc_zeros(5)?, writer.alloc_zeros(1)?);
    let expected = sequential::search5(24, 2001);
    search5(&writer, 24, 2001, 1, &mut solutions, &mut count)?;
    assert_eq!(reader.clone_dtoh(&count)?, [expected.len() as i32 / 5]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_bad_subscript_fails_only_its_own_call() -> Result<(), Error> {
    let stream = open_gpu(0)?;
    let (keys, mut counts) = (stream.clone_htod(&[0, 2, 2, 3])?, stream.alloc_zeros(3)?);
    assert_eq!(histogram(&stream, 4, 3, &keys, &mut counts), Err(Error::Subscript { line: 6 }));
    histogram(&stream, 3, 3, &keys.slice(..3), &mut counts)?;
    assert_eq!(stream.clone_dtoh(&counts)?, [1, 0, 2]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn refusals_write_nothing() -> Result<(), Error> {
    let stream = open_gpu(0)?;
    let mut array = stream.alloc_zeros::<f32>(64)?;
    assert!(matches!(fill4(&stream, 2, 2, 2, 3, 4, 4, 2, &mut array), Err(Error::Guard(_))));
    assert!(matches!(fill4(&stream, 3, 2, 2, 2, 4, 4, 2, &mut array), Err(Error::TooShort { .. })));
    assert_eq!(stream.clone_dtoh(&array)?, [0.0; 64]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn each_context_runs_its_own_arrays() -> Result<(), Error> {
    let first = open_gpu(0)?;
    let second = CudaContext::new_non_primary(0, 0)?.default_stream();
    let mut array = second.alloc_zeros::<f32>(16)?;
    assert_eq!(fill4(&first, 2, 2, 2, 2, 2, 2, 2, &mut array), Err(Error::WrongContext));
    fill4(&second, 2, 2, 2, 2, 2, 2, 2, &mut array)?;
    assert_eq!(second.clone_dtoh(&array)?, [1.0; 16]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn host_slices_are_copied_there_and_back() -> Result<(), Error> {
    let gpu = Gpu::open(0)?;
    for sizes @ [a, b, c, d, x, y, z] in [[3, 4, 5, 6, 7, 6, 9], [9, 8, 8, 8, 8, 8, 8], [0, 1, 1, 1, 1, 1, 1]] {
        let filled = [vec![0.0], sequential::fill4(sizes.map(|size| size as usize)), vec![0.0]].concat();
        let expected: Vec<_> = filled.iter().map(|&cell| if cell == 0.0 { 7.0 } else { cell }).collect();
        let mut array = vec![7.0; expected.len()];
        fill4(&gpu, a, b, c, d, x, y, z, &mut array[1..])?;
        assert_eq!(array, expected);
    }

    let expected = sequential::search5(9, 100);
    let (mut solutions, mut count) = (vec![-1; expected.len() + 5], [-1]);
    search5(&gpu, 9, 100, solutions.len() as i32 / 5, &mut solutions, &mut count)?;
    assert_eq!((count, solutions), ([expected.len() as i32 / 5], [expected, vec![-1; 5]].concat()));

    let mut counts = [7; 4];
    assert_eq!(histogram(&gpu, 4, 3, &[0, 2, 3, 2], &mut counts), Err(Error::Subscript { line: 6 }));
    assert_eq!(counts, [1, 0, 2, 7]);
    histogram(&gpu, 2, 3, &gpu.stream().clone_htod(&[1, 1])?, &mut counts)?;
    assert_eq!(counts, [0, 2, 0, 7]);

    let mut array = [7.0; 64];
    assert!(matches!(fill4(&gpu, 2, 2, 2, 3, 4, 4, 2, &mut array), Err(Error::Guard(_))));
    assert_eq!(array, [7.0; 64]);
    Ok(())
}
