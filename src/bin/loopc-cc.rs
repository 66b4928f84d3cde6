//! `loopc cc` in one word, for the build systems that want one.

fn main() -> std::process::ExitCode {
    loopc::cli::cc(&std::env::args_os().skip(1).collect::<Vec<_>>())
}
