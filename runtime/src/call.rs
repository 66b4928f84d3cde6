//! One call of a launcher: its scratch memory, its fault word and its launches.

use crate::Error;
use crate::argument::Argument;
use crate::lease::Lease;
use crate::size::Size;
use crate::traffic::Traffic;

const SCRATCH_ALIGNMENT: i64 = 256;

/// A stream of a device, with a program loaded. Operations take effect in the order of the calls.
pub trait Backend {
    fn multiprocessors(&self) -> u32;

    fn threads_per_multiprocessor(&self) -> u32;

    /// The address of a positive number of bytes, aligned to 256.
    fn allocate(&mut self, bytes: usize) -> Result<u64, Error>;

    /// If the launches are being captured into a graph, the fault word that its replays write.
    fn fault_word_of_replays(&mut self) -> Result<Option<u64>, Error> {
        Ok(None)
    }

    /// Moves the lease of a host array to room on the device. Only a device that leases such arrays is asked.
    ///
    /// # Safety
    /// The lease gave the traffic, and outlives the backend.
    unsafe fn stage(&mut self, _array: &Lease, _traffic: &Traffic) -> Result<(), Error> {
        Ok(())
    }

    /// Brings what the launches wrote to the staged arrays.
    fn copy_back(&mut self) -> Result<(), Error> {
        Ok(())
    }

    /// # Safety
    /// `allocate` gave the address for that many bytes, and no later operation uses them.
    unsafe fn free(&mut self, address: u64, bytes: usize);

    /// # Safety
    /// The bytes lie in one allocation.
    unsafe fn zero(&mut self, address: u64, bytes: usize) -> Result<(), Error>;

    /// Waits for the stream and copies from the device.
    ///
    /// # Safety
    /// The bytes lie in one allocation.
    unsafe fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), Error>;

    /// # Safety
    /// The arguments have the kernel's types, and with them it touches only memory that the caller may.
    unsafe fn launch(
        &mut self,
        kernel: usize,
        grid: [u32; 3],
        block: [u32; 3],
        arguments: &[Argument],
    ) -> Result<(), Error>;
}

/// The steps of a host plan. Dropping it frees the scratch memory in stream order.
pub struct Call<B: Backend> {
    backend: B,
    arenas: Vec<Allocation>,
    fault_word: Allocation,
    outputs: Vec<Allocation>,
}

#[derive(Clone, Copy, Default)]
struct Allocation {
    address: u64,
    bytes: usize,
}

impl Allocation {
    /// Makes room for `bytes`, and loses the contents.
    fn grow(&mut self, backend: &mut impl Backend, bytes: usize) -> Result<(), Error> {
        if bytes > self.bytes {
            self.free(backend);
            *self = Self { address: backend.allocate(bytes)?, bytes };
        }
        Ok(())
    }

    fn free(&mut self, backend: &mut impl Backend) {
        let Self { address, bytes } = std::mem::take(self);
        if bytes > 0 {
            // SAFETY: `grow` allocated it, and nothing else owns it.
            unsafe { backend.free(address, bytes) };
        }
    }
}

impl<B: Backend> Call<B> {
    pub fn new(backend: B) -> Self {
        Self { backend, arenas: Vec::new(), fault_word: Allocation::default(), outputs: Vec::new() }
    }

    pub fn multiprocessors(&self) -> Size {
        Size::new(self.backend.multiprocessors())
    }

    pub fn threads_per_multiprocessor(&self) -> Size {
        Size::new(self.backend.threads_per_multiprocessor())
    }

    /// Lays arrays out in an arena and returns their addresses. Each is a number of elements and an element's bytes.
    pub fn reserve(&mut self, arena: usize, arrays: &[(Size, u32)], zeroed: bool) -> Result<Vec<u64>, Error> {
        let alignment = Size(SCRATCH_ALIGNMENT);
        let mut offsets = Vec::with_capacity(arrays.len());
        let mut end = 0;
        for &(elements, element_bytes) in arrays {
            offsets.push(end as u64);
            let bytes = elements.max(Size(0)) * Size::new(element_bytes);
            end = ((Size(end) + bytes + alignment - Size(1)) / alignment * alignment).get()?;
        }
        let bytes = usize::try_from(end).or(Err(Error::SIZE_OVERFLOW))?;
        if self.arenas.len() <= arena {
            self.arenas.resize(arena + 1, Allocation::default());
        }
        let arena = &mut self.arenas[arena];
        arena.grow(&mut self.backend, bytes)?;
        if zeroed && bytes > 0 {
            // SAFETY: the arena has just grown to this size.
            unsafe { self.backend.zero(arena.address, bytes) }?;
        }
        offsets.iter_mut().for_each(|offset| *offset += arena.address);
        Ok(offsets)
    }

    /// The address of this call's fault word, which starts as 0.
    pub fn fault_word(&mut self) -> Result<u64, Error> {
        if let Some(word) = self.backend.fault_word_of_replays()? {
            return Ok(word);
        }
        if self.fault_word.bytes == 0 {
            self.fault_word.grow(&mut self.backend, size_of::<u32>())?;
            // SAFETY: it has just been allocated with this size.
            unsafe { self.backend.zero(self.fault_word.address, size_of::<u32>()) }?;
        }
        Ok(self.fault_word.address)
    }

    /// Room for one number that the kernels leave for the caller. It lasts as long as the call.
    pub fn output(&mut self) -> Result<Lease<'static>, Error> {
        let mut cell = Allocation::default();
        cell.grow(&mut self.backend, size_of::<u64>())?;
        self.outputs.push(cell);
        Ok(Lease::new(cell.address, 1, None))
    }

    /// Gives the kernels a copy of a host array. It comes before the plan, and views of the array are taken anew.
    ///
    /// # Safety
    /// The lease gave the traffic, and outlives the call.
    pub unsafe fn stage(&mut self, array: &Lease, traffic: &Traffic) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe { self.backend.stage(array, traffic) }
    }

    /// Waits for the stream, and returns an element of an array.
    ///
    /// # Safety
    /// The array's elements have `N` bytes.
    pub unsafe fn element<const N: usize>(
        &mut self,
        array: &Lease,
        name: &'static str,
        at: i64,
    ) -> Result<[u8; N], Error> {
        array.require(name, &[Size(at + 1)])?;
        // SAFETY: the array is long enough.
        unsafe {
            match array.home() {
                Some(home) => Ok(home.start.cast::<[u8; N]>().add(at as usize).read()),
                None => self.fetch(array.address() + at as u64 * N as u64),
            }
        }
    }

    /// Waits for the stream, and returns the bytes at an address.
    ///
    /// # Safety
    /// The bytes lie in an array of this call.
    pub unsafe fn fetch<const N: usize>(&mut self, address: u64) -> Result<[u8; N], Error> {
        let mut bytes = [0; N];
        // SAFETY: the caller's promise.
        unsafe { self.backend.read(address, &mut bytes) }?;
        Ok(bytes)
    }

    /// As [`Self::fetch`], for any number of bytes.
    ///
    /// # Safety
    /// The bytes lie in an array of this call.
    pub unsafe fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe { self.backend.read(address, bytes) }
    }

    /// # Safety
    /// The arguments have the kernel's types, and with them it touches only memory that the caller may.
    pub unsafe fn launch(
        &mut self,
        kernel: usize,
        grid: [Size; 3],
        block: [Size; 3],
        arguments: &[Argument],
    ) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe { self.backend.launch(kernel, dimensions(grid)?, dimensions(block)?, arguments) }
    }

    /// Ends the call, and copies the staged arrays back. If it has a fault word of its own, this waits for the stream
    /// and reports a failed subscript test.
    pub fn finish(mut self) -> Result<(), Error> {
        self.backend.copy_back()?;
        if self.fault_word.bytes == 0 {
            return Ok(());
        }
        // SAFETY: the fault word has four bytes.
        match u32::from_ne_bytes(unsafe { self.fetch(self.fault_word.address) }?) {
            0 => Ok(()),
            line => Err(Error::Subscript { line }),
        }
    }
}

#[inline]
fn dimensions([x, y, z]: [Size; 3]) -> Result<[u32; 3], Error> {
    let narrow = |size: Size| u32::try_from(size.0).or(Err(Error::SIZE_OVERFLOW));
    Ok([narrow(x)?, narrow(y)?, narrow(z)?])
}

impl<B: Backend> Drop for Call<B> {
    fn drop(&mut self) {
        for allocation in self.arenas.iter_mut().chain([&mut self.fault_word]).chain(&mut self.outputs) {
            allocation.free(&mut self.backend);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A device with 4096 bytes for each allocation, which writes down what it is asked.
    struct Log<'a>(&'a mut Vec<String>);

    impl Backend for Log<'_> {
        fn multiprocessors(&self) -> u32 {
            1
        }

        fn threads_per_multiprocessor(&self) -> u32 {
            1024
        }

        fn allocate(&mut self, bytes: usize) -> Result<u64, Error> {
            self.0.push(format!("allocate {bytes}"));
            if bytes > 4096 { Err(Error::Emulation("full".into())) } else { Ok(4096 * self.0.len() as u64) }
        }

        unsafe fn free(&mut self, address: u64, _: usize) {
            self.0.push(format!("free {address}"));
        }

        unsafe fn zero(&mut self, address: u64, bytes: usize) -> Result<(), Error> {
            self.0.push(format!("zero {address} {bytes}"));
            Ok(())
        }

        unsafe fn read(&mut self, _: u64, bytes: &mut [u8]) -> Result<(), Error> {
            bytes.copy_from_slice(&12u32.to_ne_bytes());
            Ok(())
        }

        unsafe fn launch(&mut self, _: usize, _: [u32; 3], _: [u32; 3], _: &[Argument]) -> Result<(), Error> {
            unreachable!()
        }
    }

    #[test]
    fn an_arena_aligns_its_arrays_and_grows_only_when_it_must() {
        let mut log = Vec::new();
        let mut call = Call::new(Log(&mut log));
        assert_eq!(call.reserve(1, &[(Size(0), 4)], true), Ok(vec![0]));
        assert_eq!(call.reserve(1, &[(Size(65), 4), (Size(0), 8), (Size(1), 1)], false), Ok(vec![4096, 4608, 4608]));
        assert_eq!(call.reserve(1, &[(Size(1), 4)], true), Ok(vec![4096]));
        assert_eq!(call.reserve(1, &[(Size(1024), 1)], false), Ok(vec![16384]));
        assert_eq!(call.finish(), Ok(()));
        assert_eq!(log, ["allocate 768", "zero 4096 256", "free 4096", "allocate 1024", "free 16384"]);
    }

    #[test]
    fn a_failed_reservation_frees_nothing_twice() {
        let mut log = Vec::new();
        let mut call = Call::new(Log(&mut log));
        call.reserve(0, &[(Size(1), 1)], false).unwrap();
        assert_eq!(call.reserve(0, &[(Size(1 << 62), 4)], false), Err(Error::SIZE_OVERFLOW));
        assert_eq!(call.reserve(0, &[(Size(8192), 1)], false), Err(Error::Emulation("full".into())));
        drop(call);
        assert_eq!(log, ["allocate 256", "free 4096", "allocate 8192"]);
    }

    #[test]
    fn the_fault_word_gives_the_line() {
        let mut log = Vec::new();
        let mut call = Call::new(Log(&mut log));
        assert_eq!(call.fault_word(), Ok(4096));
        assert_eq!(call.finish(), Err(Error::Subscript { line: 12 }));
        assert_eq!(log, ["allocate 4", "zero 4096 4", "free 4096"]);
    }
}
