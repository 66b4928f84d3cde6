//! The hand-written pieces that a file needs, and the warnings that its source would draw.

use super::intrinsics::Helper;
use std::collections::BTreeSet;

/// A piece of host code for `namespace lp`. A helper needs only helpers that come before it in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HostHelper {
    Size,
    SizeBits,
    ToSize,
    Ordered,
    PowerOfTwo,
    Length,
    Device,
    Call,
    Regions,
    Lock,
    Memory,
    Arena,
    Passing,
    Rows,
    Faults,
}

impl HostHelper {
    pub fn text(self) -> &'static str {
        match self {
            Self::Size => include_str!("host/size.cuh"),
            Self::SizeBits => include_str!("host/size_bits.cuh"),
            Self::ToSize => include_str!("host/to_size.cuh"),
            Self::Ordered => include_str!("host/ordered.cuh"),
            Self::PowerOfTwo => include_str!("host/power_of_two.cuh"),
            Self::Length => include_str!("host/length.cuh"),
            Self::Device => include_str!("host/device.cuh"),
            Self::Call => include_str!("host/call.cuh"),
            Self::Regions => include_str!("host/regions.cuh"),
            Self::Lock => include_str!("host/lock.cuh"),
            Self::Memory => include_str!("host/memory.cuh"),
            Self::Arena => include_str!("host/arena.cuh"),
            Self::Passing => include_str!("host/passing.cuh"),
            Self::Rows => include_str!("host/rows.cuh"),
            Self::Faults => include_str!("host/faults.cuh"),
        }
    }
}

/// Code that is legal where it never runs, or merely pointless. The values are nvcc's numbers for its warnings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Oddity {
    DivisionByZero = 39,
    NegativeShift = 62,
    LongShift = 63,
    SubscriptOutOfRange = 175,
    UnsignedComparedWithZero = 186,
    UnsignedComparedWithNegative = 514,
}

#[derive(Default)]
pub struct Needs {
    pub device: BTreeSet<Helper>,
    pub trips: bool,
    pub host: BTreeSet<HostHelper>,
    pub oddities: BTreeSet<Oddity>,
}

impl Needs {
    pub fn device_texts(&self) -> Vec<&'static str> {
        let trips = self.trips.then_some(include_str!("device/trips.cuh"));
        self.device.iter().map(|helper| helper.text()).chain(trips).collect()
    }
}
