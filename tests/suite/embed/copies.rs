//! What a Rust stub copies when it takes host slices, as the mock driver counts it.

use super::{MockGpu, cargo, fixture, target, write_manifest};
use crate::support::{Folder, Run, loopc};
use std::path::Path;
use std::process::Command;

/// Bytes to the device and back, and the error. A call that tests subscripts also reads its fault word of 4 bytes.
const COPIES: &str = "
overwritten: >12 <12
empty:
short: TooShort
updated: >8 >8 <8
window: >16 <8
outside: OutOfBounds
dense: >24 <24
gaps: >24 >32 <32
guard: Guard
some: >12 >12 <12
all: >12 >12 <12 <12
gathered: >8 >32 <8 <4
skipped: >8 >32 <8 <4 Subscript
resident: <16
structs: >24 <24 <24";

#[test]
fn only_what_the_loops_read_and_write_is_copied() {
    let (folder, gpu, source) = (Folder::new(), MockGpu::new(), fixture("copies/kernels.lp"));
    loopc().arg(&source).arg("-o").arg(folder.join("kernels.cu")).run().succeeds();
    for arguments in [
        "scale n=0 x=zeros",
        "add n=0 x=zeros y=zeros",
        "window first=0 n=0 x=zeros",
        "turn n=0 m=0 pitch=0 x=zeros y=zeros",
        "pick n=0 is_wanted=0 x=zeros",
        "gather n=0 index=zeros from=zeros@1",
        "tag n=0",
    ] {
        gpu.learn(&source, &format!("--function {arguments}"));
    }
    let package = Path::new(env!("CARGO_TARGET_TMPDIR")).join("copies");
    std::fs::create_dir_all(&package).unwrap();
    write_manifest(
        &package,
        "copies",
        &format!("bin = [{{ name = 'copies', path = {:?} }}]", fixture("copies/caller.rs")),
    );
    cargo(&package, "build --offline").env("OUT_DIR", folder.path()).run().succeeds();

    let mut caller = Command::new(target().join("debug/copies"));
    gpu.attach_with_nvrtc(&mut caller).env("MOCK_LISTS_COPIES", "1");
    assert_eq!(caller.run().succeeds().stderr, COPIES);
    assert_eq!(caller.env("MOCK_FAILS_TO_READ", "1").run().succeeds().stderr, "\nlost: >12 Driver");
}
