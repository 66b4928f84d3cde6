//! The commands, and all that they read from and write to a terminal.

mod bench;
mod bind;
mod compile;
mod derive;
pub(crate) mod devices;
pub(crate) mod explain;
pub(crate) mod flags;
mod infer;
mod results;
mod run;
mod source;
mod view;
mod words;

use crate::limits::with_large_stack;
use clap::{ColorChoice, CommandFactory, Parser};
use flags::{Cli, Command};
use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

/// Runs the command that a process's arguments name.
pub fn main(arguments: Vec<OsString>) -> ExitCode {
    // gcc's options are none of clap's business.
    if let [_, command, words @ ..] = &arguments[..]
        && command == "cc"
    {
        return cc(words);
    }
    let cli = Cli::parse_from(flags::with_long_spellings(arguments));
    let terminal = Terminal { choice: cli.color };
    let outcome = with_large_stack(|| dispatch(cli, terminal));
    let (status, message) = match outcome.unwrap_or_else(|error| Err(format!("cannot start a thread: {error}").into()))
    {
        Ok(()) | Err(Failure::OutputClosed) => return ExitCode::SUCCESS,
        Err(Failure::Reported) => return ExitCode::from(1),
        Err(Failure::Refused(message)) => (1, message),
        Err(Failure::WrongCall(message)) => (2, message),
        Err(Failure::Interrupted(message)) => (130, message),
    };
    terminal.say("error", &message);
    ExitCode::from(status)
}

/// Runs `loopc cc` with these arguments.
pub fn cc(words: &[OsString]) -> ExitCode {
    #[cfg(unix)]
    return crate::cc::main(words);
    #[cfg(not(unix))]
    {
        Terminal { choice: ColorChoice::Auto }.say("error", &format!("`loopc cc` needs Unix, for {words:?}"));
        ExitCode::from(1)
    }
}

fn dispatch(cli: Cli, terminal: Terminal) -> Outcome {
    match cli.command {
        None => compile::compile(&cli.compile, terminal),
        Some(Command::Compile(flags)) => compile::compile(&flags, terminal),
        Some(Command::Explain(flags)) => explain::explain(&flags, terminal),
        Some(Command::Run(flags)) => run::run(&flags, terminal),
        Some(Command::Bench(flags)) => bench::bench(&flags, terminal),
        Some(Command::Cc) => Err(Failure::WrongCall("`cc` must be the first argument".into())),
        Some(Command::Doctor) => devices::doctor(),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "loopc", &mut script);
            print(&String::from_utf8_lossy(&script))
        }
    }
}

type Outcome<T = ()> = Result<T, Failure>;

pub(crate) enum Failure {
    /// Diagnostics have been printed.
    Reported,
    /// The program, the data or the machine is at fault.
    Refused(String),
    WrongCall(String),
    Interrupted(String),
    /// The reader of standard output has seen enough, as `head` does.
    OutputClosed,
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self::Refused(message)
    }
}

impl From<loopc_runtime::Error> for Failure {
    fn from(error: loopc_runtime::Error) -> Self {
        Self::Refused(error.to_string())
    }
}

fn print(text: &str) -> Outcome {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()).map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => Failure::OutputClosed,
        _ => Failure::Refused(format!("cannot write to standard output: {error}")),
    })
}

/// Standard error.
#[derive(Clone, Copy)]
pub(crate) struct Terminal {
    choice: ColorChoice,
}

impl Terminal {
    fn has_colour(self) -> bool {
        let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        let is_capable = io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        match self.choice {
            ColorChoice::Auto => !is_set("NO_COLOR") && (is_capable || is_set("CLICOLOR_FORCE")),
            choice => choice == ColorChoice::Always,
        }
    }

    fn write(self, text: &str) {
        // There is nowhere to report that this failed.
        let _ = io::stderr().write_all(text.as_bytes());
    }

    fn say(self, label: &str, message: &str) {
        let style = if label == "error" { "\x1b[1;91m" } else { "\x1b[1m" };
        let (on, off) = if self.has_colour() { (style, "\x1b[0m") } else { ("", "") };
        self.write(&format!("{on}{label}{off}: {}\n", printable(message)));
    }

    fn note(self, message: &str) {
        self.say("note", message);
    }
}

/// The text without the control characters that a terminal would obey.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "?")
}
