//! Collects several diagnostics in one run.

use super::{Diagnostic, Severity};

/// How many errors are kept, and how many warnings.
const MOST: usize = 20;
/// Checking also stops after this many errors with their repeats.
const MOST_WITH_REPEATS: usize = 200;

/// Shows that an error is in the [`Log`].
#[derive(Clone, Copy, Debug)]
pub struct Reported(());

pub type Checked<T> = Result<T, Reported>;

#[derive(Clone, Debug, Default)]
pub struct Log {
    diagnostics: Vec<Diagnostic>,
    /// With their repeats.
    errors: usize,
    has_given_up: bool,
}

impl Log {
    pub fn error(&mut self, error: Diagnostic) -> Reported {
        if self.keep(error) == MOST {
            self.give_up(Diagnostic::error(format!("stopping after {MOST} errors")));
        }
        self.errors += 1;
        self.has_given_up |= self.errors >= MOST_WITH_REPEATS;
        Reported(())
    }

    pub fn warn(&mut self, warning: Diagnostic) {
        self.keep(warning);
    }

    /// Logs an error after which nothing more is worth checking.
    pub fn give_up(&mut self, error: Diagnostic) -> Reported {
        if !std::mem::replace(&mut self.has_given_up, true) {
            self.diagnostics.push(error);
        }
        self.errors += 1;
        Reported(())
    }

    /// Returns how many of its severity there are. A macro or a helper repeats a diagnostic at every use.
    fn keep(&mut self, diagnostic: Diagnostic) -> usize {
        let count = self.diagnostics.iter().filter(|kept| kept.severity == diagnostic.severity).count();
        let is_new = !self.has_given_up && count < MOST && !self.diagnostics.contains(&diagnostic);
        self.diagnostics.extend(is_new.then_some(diagnostic));
        count + usize::from(is_new)
    }

    pub fn may_go_on(&self) -> Checked<()> {
        if self.has_given_up { Err(Reported(())) } else { Ok(()) }
    }

    pub fn is_clean(&self) -> Checked<()> {
        if self.errors > 0 { Err(Reported(())) } else { Ok(()) }
    }

    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    pub fn error_count(&self) -> usize {
        self.errors
    }

    pub fn last_error(&mut self) -> Option<&mut Diagnostic> {
        self.diagnostics.iter_mut().rfind(|diagnostic| diagnostic.severity == Severity::Error)
    }

    pub fn into_diagnostics(self) -> Vec<Diagnostic> {
        self.diagnostics
    }
}
