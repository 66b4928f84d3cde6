//! The kernels of one source file, and what has been built from them so far.

use std::any::Any;
use std::borrow::Cow;
use std::sync::OnceLock;

/// The text of a `.cu` file with the symbols of its kernels. A launch names a kernel by its place among them.
pub struct Program {
    pub(crate) source: Cow<'static, str>,
    symbols: Symbols,
    /// A fat binary of the source, or nothing.
    pub(crate) precompiled: &'static [u8],
    pub(crate) on_gpus: Slot,
    #[cfg(all(feature = "emulate", unix))]
    pub(crate) in_emulator: Slot,
}

/// What one kind of device has built from a program. That device alone knows its type.
pub(crate) struct Slot(OnceLock<Box<dyn Any + Send + Sync>>);

impl Slot {
    #[inline]
    pub(crate) fn get<T: Any>(&self) -> Option<&T> {
        self.0.get()?.downcast_ref()
    }

    #[inline]
    pub(crate) fn get_or_init<T: Any + Send + Sync>(&self, build: impl FnOnce() -> T) -> &T {
        self.0.get_or_init(|| Box::new(build()));
        self.get().expect("a slot is used with one type")
    }
}

enum Symbols {
    Static(&'static [&'static str]),
    Owned(Vec<String>),
}

impl Program {
    pub const fn new(source: &'static str, symbols: &'static [&'static str], precompiled: &'static [u8]) -> Self {
        Self::of(Cow::Borrowed(source), Symbols::Static(symbols), precompiled)
    }

    pub fn owned(source: String, symbols: Vec<String>) -> Self {
        Self::of(Cow::Owned(source), Symbols::Owned(symbols), &[])
    }

    const fn of(source: Cow<'static, str>, symbols: Symbols, precompiled: &'static [u8]) -> Self {
        Self {
            source,
            symbols,
            precompiled,
            on_gpus: Slot(OnceLock::new()),
            #[cfg(all(feature = "emulate", unix))]
            in_emulator: Slot(OnceLock::new()),
        }
    }

    pub(crate) fn symbols(&self) -> Vec<&str> {
        match &self.symbols {
            Symbols::Static(symbols) => symbols.to_vec(),
            Symbols::Owned(symbols) => symbols.iter().map(String::as_str).collect(),
        }
    }
}
