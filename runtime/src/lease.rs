//! An array as one call holds it.

use crate::Error;
use crate::size::Size;
use crate::traffic::Traffic;
use cudarc::driver::SyncOnDrop;
use std::cell::Cell;

/// The use of an array by one call. Work on other streams that uses the array is ordered before or after the call.
pub struct Lease<'a> {
    address: Cell<u64>,
    length: Cell<u64>,
    /// Present until a host array is staged.
    home: Cell<Option<Home>>,
    _records_use: Option<SyncOnDrop<'a>>,
    _copy: Option<Box<dyn Copied + 'a>>,
}

/// An array in the host's memory.
#[derive(Clone, Copy)]
pub(crate) struct Home {
    pub(crate) start: *mut u8,
    pub(crate) is_writable: bool,
    element_bytes: u64,
}

/// A copy of a host array, which may write itself back when it is dropped.
pub(crate) trait Copied {}

impl<'a> Lease<'a> {
    #[inline]
    pub(crate) fn new(address: u64, length: usize, records_use: Option<SyncOnDrop<'a>>) -> Self {
        let (address, length) = (Cell::new(address), Cell::new(length as u64));
        Self { address, length, home: Cell::new(None), _records_use: records_use, _copy: None }
    }

    /// The caller ties the lifetime to the elements.
    pub(crate) fn of_host<T>(start: *mut T, length: usize, is_writable: bool) -> Self {
        let home = Home { start: start.cast(), is_writable, element_bytes: size_of::<T>() as u64 };
        Self { home: Cell::new(Some(home)), ..Self::new(start.addr() as u64, length, None) }
    }

    #[cfg(all(feature = "emulate", unix))]
    pub(crate) fn of_copy(address: u64, length: usize, copy: impl Copied + 'a) -> Self {
        Self { _copy: Some(Box::new(copy)), ..Self::new(address, length, None) }
    }

    /// What a null pointer leads to.
    #[inline]
    pub fn none() -> Self {
        Self::new(0, 0, None)
    }

    /// The same memory, with its elements of `from` bytes counted in elements of `to` bytes.
    #[inline]
    pub fn into_view(self, from: u64, to: u64) -> Self {
        self.length.set(self.length.get() * from / to);
        self.home.set(self.home().map(|home| Home { element_bytes: to, ..home }));
        self
    }

    #[inline]
    pub fn view(&self, from: u64, to: u64) -> Lease<'_> {
        let same = Lease::new(self.address(), self.length.get() as usize, None);
        Lease { home: self.home.clone(), ..same }.into_view(from, to)
    }

    #[inline]
    pub fn address(&self) -> u64 {
        self.address.get()
    }

    #[inline]
    pub(crate) fn home(&self) -> Option<Home> {
        self.home.get()
    }

    /// For a host array, an empty account of its traffic. `shape` has the bytes that the array was required to have.
    #[inline]
    pub fn traffic(&self, shape: Size, is_open: bool) -> Option<Traffic> {
        Some(Traffic::new((self.home()?.element_bytes * self.length.get()) as usize, shape, is_open))
    }

    /// Leads to a copy of the first bytes of a host array. The launcher then tests subscripts against that copy.
    pub(crate) fn relocate(&self, address: u64, bytes: usize) {
        if let Some(home) = self.home.take() {
            self.address.set(address);
            self.length.set(bytes as u64 / home.element_bytes.max(1));
        }
    }

    /// Fails unless the array has room for this shape.
    #[inline]
    pub fn require(&self, array: &'static str, shape: &[Size]) -> Result<(), Error> {
        let too_large = |_| Error::TooLarge(format!("the size of `{array}` does not fit 63 bits").into());
        let needed = elements(shape).get().map_err(too_large)? as u64;
        let length = self.length.get();
        if length < needed { Err(Error::TooShort { array, needed, length }) } else { Ok(()) }
    }

    /// How many whole rows of this shape the array has.
    #[inline]
    pub fn rows(&self, row_shape: &[Size]) -> i64 {
        match elements(row_shape).get() {
            Ok(0) => ANY_NUMBER_OF_ROWS,
            Ok(row) => (self.length.get() / row as u64) as i64,
            Err(_) => 0,
        }
    }
}

/// More than any memory holds, yet few enough for a launcher's arithmetic.
const ANY_NUMBER_OF_ROWS: i64 = 1 << 44;

#[inline]
fn elements(shape: &[Size]) -> Size {
    // An empty array is empty even when the product of its other extents overflows.
    if shape.iter().any(|&extent| extent <= Size(0)) {
        return Size(0);
    }
    shape.iter().fold(Size(1), |product, &extent| product * extent)
}
