//! The kernels of one source file, and what has been built from them so far.

use crate::gpu;
use std::borrow::Cow;

/// The text of a `.cu` file with the symbols of its kernels. A launch names a kernel by its place among them.
pub struct Program {
    pub(crate) source: Cow<'static, str>,
    symbols: Symbols,
    /// A fat binary of the source, or nothing.
    pub(crate) precompiled: &'static [u8],
    pub(crate) modules: gpu::Modules,
    #[cfg(all(feature = "emulate", unix))]
    pub(crate) emulated: std::sync::OnceLock<crate::emulate::Loaded>,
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
            modules: gpu::Modules::new(),
            #[cfg(all(feature = "emulate", unix))]
            emulated: std::sync::OnceLock::new(),
        }
    }

    pub(crate) fn symbols(&self) -> Vec<&str> {
        match &self.symbols {
            Symbols::Static(symbols) => symbols.to_vec(),
            Symbols::Owned(symbols) => symbols.iter().map(String::as_str).collect(),
        }
    }
}
