//! The `loopc` command.

fn main() -> std::process::ExitCode {
    loopc::cli::main(std::env::args_os().collect())
}
