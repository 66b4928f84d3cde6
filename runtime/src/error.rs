//! Why a launch failed.

use cudarc::driver::DriverError;
use cudarc::driver::sys::CUresult;
use std::borrow::Cow;
use std::fmt;

/// Why a launch failed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The loops are parallel only under a condition, which the text names, and it is false.
    Guard(Cow<'static, str>),
    /// A written array overlaps another.
    Overlap(Cow<'static, str>),
    /// A subscript would leave its array.
    OutOfBounds(Cow<'static, str>),
    /// A size does not fit 63 bits.
    TooLarge(Cow<'static, str>),
    /// An array has fewer elements than its declaration or its subscripts need.
    TooShort {
        /// The parameter's name in the source.
        array: &'static str,
        /// How many elements it needs.
        needed: u64,
        /// How many it has.
        length: u64,
    },
    /// A subscript that depends on the data left its array. That access was skipped, and all others were made.
    Subscript {
        /// The line of the access in the source.
        line: u32,
    },
    /// An integer that the launcher computes was divided by zero.
    DivisionByZero,
    /// An array belongs to another context than the stream does.
    WrongContext,
    /// The driver, a GPU, NVRTC or a C++ compiler is missing. The text says which, and how to get it.
    Unavailable(String),
    /// The kernels did not compile. The text has the compiler's messages.
    Compile(String),
    /// The driver reported an error, such as too little device memory.
    Driver(DriverError),
    /// The emulator stopped a kernel or ran out of memory.
    Emulation(String),
}

impl Error {
    pub(crate) const SIZE_OVERFLOW: Self = Self::TooLarge(Cow::Borrowed("a size does not fit 63 bits"));
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Guard(text) | Self::Overlap(text) | Self::OutOfBounds(text) | Self::TooLarge(text) => {
                f.write_str(text)
            }
            Self::TooShort { array, needed, length } => {
                write!(f, "`{array}` has {length} elements, but these sizes need {needed}")
            }
            Self::Subscript { line } => write!(f, "line {line}: a subscript left its array"),
            Self::DivisionByZero => f.write_str("an integer is divided by zero"),
            Self::WrongContext => f.write_str("an array belongs to another CUDA context than the stream"),
            Self::Unavailable(text) | Self::Emulation(text) => f.write_str(text),
            Self::Compile(log) => write!(f, "the kernels did not compile:\n{log}"),
            Self::Driver(DriverError(CUresult::CUDA_ERROR_OUT_OF_MEMORY)) => {
                f.write_str("the GPU has too little free memory")
            }
            Self::Driver(DriverError(CUresult::CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)) => {
                f.write_str("this call waits for the stream, so it cannot be captured into a graph")
            }
            // Formatting the `DriverError` itself would call the driver.
            Self::Driver(DriverError(code)) => write!(f, "the CUDA driver reported {code:?}"),
        }
    }
}

impl std::error::Error for Error {}

impl From<DriverError> for Error {
    fn from(error: DriverError) -> Self {
        Self::Driver(error)
    }
}
