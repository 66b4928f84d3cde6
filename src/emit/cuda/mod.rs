//! Prints a module as one self-contained `.cu` file.

mod code;
mod counting;
mod expr;
mod helpers;
mod intrinsics;
mod kernel;
mod launcher;
mod literal;
mod tables;
#[cfg(all(test, feature = "cli"))]
mod tests;
mod unpack;

use super::c_types::CTypes;
use super::interface::{self, ERROR_CODES};
use super::wrap::{Strings, write_wrapped};
use crate::gpu::Module;
use helpers::{HostHelper, Needs};
use tables::Tables;

/// The last line of this kind starts the host functions.
const HOST_PART: &str = "\n#ifndef __CUDACC_RTC__\n";

/// The kernels, and then the host functions, which NVRTC does not see.
pub fn cuda(module: &Module, source_name: &str) -> String {
    let (mut needs, mut tables) = (Needs::default(), Tables::default());
    let (mut kernels, types) = (String::new(), CTypes::of(module));
    let mut launchers = types.definitions();
    for (number, entry) in module.entries.iter().enumerate() {
        for kernel in &entry.kernels {
            kernels.push('\n');
            kernel::write_kernel(&mut kernels, (entry, kernel), module.strict_fp, &mut needs, &mut tables);
        }
        launchers.push('\n');
        launcher::write_launcher(&mut launchers, (number, entry), &mut needs, &mut tables);
        if !entry.signature.is_plain() {
            launchers.push('\n');
            unpack::write_unpacking(&mut launchers, entry, &types, &mut needs, &mut tables);
        }
    }

    let mut file = interface::opening_comment(module, source_name);
    let atomic = if needs.host.contains(&HostHelper::Lock) { "#include <atomic>\n" } else { "" };
    let has_rows = needs.host.contains(&HostHelper::Rows);
    let atomic = if has_rows { "#include <algorithm>\n#include <atomic>\n#include <vector>\n" } else { atomic };
    file += &format!("\n#ifndef __CUDACC_RTC__\n{atomic}#include <cuda_runtime.h>\n#endif\n");
    file += "\n#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 750\n";
    file += "#error \"these kernels need sm_75 or newer: pass -arch=sm_75, or set CMAKE_CUDA_ARCHITECTURES\"\n#endif\n";
    if !needs.oddities.is_empty() {
        let numbers: Vec<_> = needs.oddities.iter().map(|&oddity| (oddity as u32).to_string()).collect();
        file += "\n// The source has operations on constants that are pointless, or wrong only if they run.\n";
        file += &format!("#ifdef __CUDACC__\n#pragma nv_diag_suppress {}\n#endif\n", numbers.join(", "));
    }
    file += &namespace("lp", &needs.device_texts());
    file += &namespace("tables", &[tables.definitions()]);
    file += &kernels;

    let codes: String = ERROR_CODES.iter().map(|code| format!("    {} = {},\n", code.name, code.number)).collect();
    let errors = format!("enum Error {{\n{codes}}};\n");
    let host_texts: Vec<_> =
        [errors.as_str()].into_iter().chain(needs.host.iter().map(|helper| helper.text())).collect();
    file + HOST_PART + &namespace("lp", &host_texts) + &launchers + "\n#endif  // __CUDACC_RTC__\n"
}

/// What [`cuda`] returned, up to the host functions.
pub fn without_host_part(cuda: &str) -> &str {
    cuda.rsplit_once(HOST_PART).map_or(cuda, |(kernels, _)| kernels)
}

/// One kernel as the file has it.
#[cfg(feature = "cli")]
pub fn kernel_text(entry: &crate::gpu::Entry, kernel: &crate::gpu::Kernel, strict_fp: bool) -> String {
    let mut text = String::new();
    kernel::write_kernel(&mut text, (entry, kernel), strict_fp, &mut Needs::default(), &mut Tables::default());
    text
}

fn namespace(name: &str, pieces: &[&str]) -> String {
    match pieces.join("\n") {
        body if body.is_empty() => body,
        body => format!("\nnamespace {name} {{\n\n{body}\n}}  // namespace {name}\n"),
    }
}

/// `head` ends with the opening parenthesis, and stays on one line.
fn write_signature(out: &mut String, head: &str, params: &[String]) {
    let rest = params.join(", ") + ") {";
    if head.len() + rest.len() <= 120 {
        out.extend([head, &rest, "\n"]);
    } else {
        out.extend([head, "\n"]);
        write_wrapped(out, [1, 1], &rest, Strings::Adjacent);
    }
}
