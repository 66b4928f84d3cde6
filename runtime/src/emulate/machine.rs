//! The Rust side of `cpp/calls.cpp`.

use super::Compiler;
use super::adapt::adapt;
use crate::Error;
use crate::argument::Argument;
use crate::program::Program;
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LOCAL, RTLD_NOW};
use std::env;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::sync::{LazyLock, Mutex, MutexGuard, OnceLock, PoisonError};

const MACHINE_HEADER: &str = include_str!("cpp/machine.h");
const PROGRAM_HEADER: &str = concat!(include_str!("cpp/machine.h"), include_str!("cpp/cuda.h"));
const MACHINE_SOURCE: &str = concat!(
    include_str!("cpp/memory.cpp"),
    include_str!("cpp/fibers.cpp"),
    include_str!("cpp/threads.cpp"),
    include_str!("cpp/calls.cpp"),
);

const MACHINE_FLAGS: &[&str] = &["-O2", "-fno-semantic-interposition"];
/// The bounds checks guard local, shared and constant arrays.
const PROGRAM_FLAGS: &[&str] = &["-O1", "-fsanitize=bounds", "-fsanitize-undefined-trap-on-error"];

type Text = *const c_char;
type Arguments = *mut *mut c_void;
type Dim3 = *const [u32; 3];

/// The machine keeps its state in globals, so one thread at a time holds it.
pub(super) struct Machine {
    upload: unsafe extern "C" fn(Text, *const u8, usize, i64, bool, bool) -> u64,
    pub(super) move_bytes: unsafe extern "C" fn(*mut u8, u64, usize),
    allocate: unsafe extern "C" fn(usize) -> u64,
    release: unsafe extern "C" fn(u64),
    launch: unsafe extern "C" fn(*mut Settings, Text, Dim3, Dim3, Arguments, *const usize, usize) -> Text,
    call: unsafe extern "C" fn(*mut Settings, Text, *mut i64, Arguments, *const usize, usize) -> Text,
    _library: Library,
}

#[repr(C)]
struct Settings {
    functions: *const c_void,
    trace_path: Text,
    order: u64,
    multiprocessors: c_int,
}

impl Machine {
    pub(super) fn lock() -> Result<MutexGuard<'static, Self>, Error> {
        static MACHINE: OnceLock<Mutex<Machine>> = OnceLock::new();
        static LOADING: Mutex<()> = Mutex::new(());
        if MACHINE.get().is_none() {
            let _loading = LOADING.lock().unwrap_or_else(PoisonError::into_inner);
            if MACHINE.get().is_none() {
                let _ = MACHINE.set(Mutex::new(Self::load()?));
            }
        }
        Ok(MACHINE.wait().lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn load() -> Result<Self, Error> {
        // SAFETY: the source is this crate's, and the types are those of `cpp/calls.cpp`.
        unsafe {
            let library =
                Compiler::find()?.load(MACHINE_SOURCE, MACHINE_HEADER, MACHINE_FLAGS, RTLD_NOW | RTLD_GLOBAL)?;
            Ok(Self {
                upload: symbol(&library, "lp_emulate_upload")?,
                move_bytes: symbol(&library, "lp_emulate_move")?,
                allocate: symbol(&library, "lp_emulate_allocate")?,
                release: symbol(&library, "lp_emulate_release")?,
                launch: symbol(&library, "lp_emulate_launch")?,
                call: symbol(&library, "lp_emulate_call")?,
                _library: library,
            })
        }
    }

    /// # Safety
    /// `data` has that many bytes. If it `moves` them, they are the caller's own, and are lost.
    pub(super) unsafe fn upload(
        &self,
        name: &str,
        (data, bytes): (*const u8, usize),
        rows: i64,
        is_writable: bool,
        moves: bool,
    ) -> Result<u64, Error> {
        // SAFETY: the caller's promise.
        allocated(unsafe { (self.upload)(c_text(name).as_ptr(), data, bytes, rows, is_writable, moves) }, bytes)
    }

    pub(super) fn allocate(&self, bytes: usize) -> Result<u64, Error> {
        // SAFETY: any size may be asked for.
        allocated(unsafe { (self.allocate)(bytes) }, bytes)
    }

    /// # Safety
    /// The machine gave this address, and nothing uses it afterwards.
    pub(super) unsafe fn release(address: u64) {
        if let Ok(machine) = Self::lock() {
            // SAFETY: the caller's promise.
            unsafe { (machine.release)(address) };
        }
    }

    /// # Safety
    /// With these arguments the kernel touches only the machine's memory.
    pub(super) unsafe fn launch(
        &self,
        run: &mut Run,
        kernel: &str,
        [grid, block]: [[u32; 3]; 2],
        arguments: &[Argument],
    ) -> Result<(), Error> {
        let (name, mut pointers, sizes) = (c_text(kernel), Argument::pointers(arguments), sizes(arguments));
        let (settings, pointers) = (&raw mut run.settings, pointers.as_mut_ptr());
        // SAFETY: the caller's promise.
        unsafe { outcome((self.launch)(settings, name.as_ptr(), &grid, &block, pointers, sizes.as_ptr(), sizes.len())) }
    }

    /// Calls a host function, and returns its `int` or its pointer.
    ///
    /// # Safety
    /// With these arguments the function touches only the machine's memory.
    pub(super) unsafe fn call(&self, run: &mut Run, function: &str, arguments: &[Argument]) -> Result<i64, Error> {
        let (name, mut pointers, sizes) = (c_text(function), Argument::pointers(arguments), sizes(arguments));
        let (settings, pointers, mut result) = (&raw mut run.settings, pointers.as_mut_ptr(), 0);
        // SAFETY: the caller's promise.
        unsafe { outcome((self.call)(settings, name.as_ptr(), &mut result, pointers, sizes.as_ptr(), sizes.len())) }?;
        Ok(result)
    }
}

/// The files of the machine and of a program.
pub(super) fn libraries(source: &str) -> Result<[Vec<u8>; 2], Error> {
    let compiler = Compiler::find()?;
    let machine = compiler.library(MACHINE_SOURCE, MACHINE_HEADER, MACHINE_FLAGS)?;
    Ok([machine.bytes, compiler.library(&adapt(source).text, PROGRAM_HEADER, &program_flags())?.bytes])
}

fn program_flags() -> Vec<&'static str> {
    static MORE: LazyLock<String> = LazyLock::new(|| env::var("LOOPC_EMULATE_FLAGS").unwrap_or_default());
    PROGRAM_FLAGS.iter().copied().chain(MORE.split_whitespace()).collect()
}

/// A program's library.
struct Loaded {
    functions: Vec<String>,
    library: Library,
}

impl Loaded {
    fn of(program: &Program) -> Result<&Self, Error> {
        if let Some(loaded) = program.in_emulator.get() {
            return Ok(loaded);
        }
        // The program needs the machine's symbols.
        drop(Machine::lock()?);
        let (adapted, flags) = (adapt(&program.source), program_flags());
        // SAFETY: generated code runs nothing when it is loaded.
        let library = unsafe { Compiler::find()?.load(&adapted.text, PROGRAM_HEADER, &flags, RTLD_NOW | RTLD_LOCAL) }?;
        Ok(program.in_emulator.get_or_init(|| Self { functions: adapted.functions, library }))
    }
}

/// One call of a launcher.
pub(super) struct Run<'a> {
    loaded: &'a Loaded,
    settings: Settings,
    _trace_path: Option<CString>,
}

impl<'a> Run<'a> {
    pub(super) fn of(program: &'a Program) -> Result<Self, Error> {
        let loaded = Loaded::of(program)?;
        let trace_path = env::var_os("LOOPC_EMULATE_TRACE").and_then(|path| CString::new(path.as_encoded_bytes()).ok());
        let settings = Settings {
            // SAFETY: `adapt` defines this array.
            functions: unsafe { symbol(&loaded.library, "lp_emulate_functions") }?,
            trace_path: trace_path.as_deref().map_or(std::ptr::null(), CStr::as_ptr),
            order: setting("LOOPC_EMULATE_ORDER", 0, 0)?.into(),
            multiprocessors: setting("LOOPC_EMULATE_MULTIPROCESSORS", 1, 4)?.into(),
        };
        Ok(Self { loaded, settings, _trace_path: trace_path })
    }

    pub(super) fn has(&self, function: &str) -> bool {
        self.loaded.functions.iter().any(|name| name == function)
    }

    pub(super) fn multiprocessors(&self) -> u32 {
        self.settings.multiprocessors as u32
    }
}

fn setting(variable: &str, least: u16, default: u16) -> Result<u16, Error> {
    let Some(text) = env::var_os(variable) else { return Ok(default) };
    let number = text.to_str().and_then(|text| text.parse().ok()).filter(|&number| number >= least);
    number.ok_or_else(|| Error::Emulation(format!("{variable} is not a number from {least} to {}", u16::MAX)))
}

/// # Safety
/// `T` is a pointer of the symbol's type.
unsafe fn symbol<T: Copy>(library: &Library, name: &str) -> Result<T, Error> {
    // SAFETY: the caller's promise.
    let found = unsafe { library.get::<T>(name) };
    found.map(|symbol| *symbol).map_err(|_| Error::Emulation(format!("the emulator's library lacks {name}")))
}

/// # Safety
/// `failure` is null or a C string.
unsafe fn outcome(failure: Text) -> Result<(), Error> {
    if failure.is_null() {
        return Ok(());
    }
    // SAFETY: the caller's promise.
    let text = unsafe { CStr::from_ptr(failure) }.to_string_lossy();
    Err(Error::Emulation(format!("the emulator stopped: {text}")))
}

fn allocated(address: u64, bytes: usize) -> Result<u64, Error> {
    if address == 0 {
        Err(Error::Emulation(format!("the emulator has no room for {bytes} bytes")))
    } else {
        Ok(address)
    }
}

fn sizes(arguments: &[Argument]) -> Vec<usize> {
    arguments.iter().map(|argument| argument.bytes().len()).collect()
}

fn c_text(text: &str) -> CString {
    CString::new(text).unwrap_or_default()
}
