//! Compiling CUDA with NVRTC, which is loaded at run time.

mod search;

use crate::{Error, cache};
use libloading::Library;
use std::ffi::{CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut};
use std::sync::{Mutex, PoisonError};

/// The major versions of CUDA whose NVRTC works, newest first.
const MAJORS: [u32; 2] = [13, 12];

type Handle = *mut c_void;
type Texts = *const *const c_char;
type Query<T> = unsafe extern "C" fn(*mut T) -> c_int;
type Output<T> = unsafe extern "C" fn(Handle, *mut T) -> c_int;
type Create = unsafe extern "C" fn(*mut Handle, *const c_char, *const c_char, c_int, Texts, Texts) -> c_int;
type Compile = unsafe extern "C" fn(Handle, c_int, Texts) -> c_int;
type Version = unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int;

/// A loaded NVRTC. It is never unloaded.
pub struct Nvrtc {
    library: Library,
    _builtins: Option<Library>,
    path: PathBuf,
    version: (u32, u32),
}

impl Nvrtc {
    /// Finds an NVRTC whose output a driver for this major version of CUDA can load, or any NVRTC.
    pub fn find(driver_major: Option<u32>) -> Result<&'static Self, Error> {
        static FOUND: Mutex<Vec<&'static Nvrtc>> = Mutex::new(Vec::new());
        let majors: Vec<u32> = MAJORS.into_iter().filter(|&major| major <= driver_major.unwrap_or(major)).collect();
        let fits = |nvrtc: &Self| nvrtc.version.0 <= driver_major.unwrap_or(u32::MAX);
        let mut found = FOUND.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(nvrtc) = found.iter().find(|nvrtc| fits(nvrtc)) {
            return Ok(nvrtc);
        }
        let mut rejected = String::new();
        for path in search::candidates(&majors) {
            match Self::open(&path).map(|nvrtc| &*Box::leak(Box::new(nvrtc))) {
                Ok(nvrtc) if fits(nvrtc) => {
                    found.push(nvrtc);
                    return Ok(nvrtc);
                }
                Ok(_) => rejected += &format!(" ({} is newer than the driver)", path.display()),
                Err(_) if path.components().count() == 1 => {}
                Err(_) => rejected += &format!(" ({} does not load)", path.display()),
            }
        }
        let package = if driver_major == Some(12) { "nvidia-cuda-nvrtc-cu12" } else { "nvidia-cuda-nvrtc" };
        Err(Error::Unavailable(format!(
            "NVRTC was not found{rejected}: set CUDA_HOME to a CUDA toolkit, or run `pip install {package}`"
        )))
    }

    fn open(path: &Path) -> Result<Self, libloading::Error> {
        let (mut major, mut minor) = (0, 0);
        // SAFETY: NVRTC's libraries are sound to load, and the function has this type.
        unsafe {
            let library = Library::new(path)?;
            library.get::<Version>("nvrtcVersion")?(&mut major, &mut minor);
            let version = (major as u32, minor as u32);
            let builtins = Library::new(search::builtins(path, version)).ok();
            Ok(Self { library, _builtins: builtins, path: path.into(), version })
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn version(&self) -> (u32, u32) {
        self.version
    }

    /// What a GPU of the architecture, such as 90, can load. It is kept on disk for later processes.
    pub fn compile_cached(&self, source: &str, architecture: u32) -> Result<Vec<u8>, Error> {
        let key = format!("NVRTC {:?} for sm_{architecture}", self.version);
        Ok(cache::get_or_build(&[&key, source], "cubin", || Ok(self.compile(source, architecture)?.0))?.bytes)
    }

    /// A cubin for the architecture, or PTX if this NVRTC is older than the GPU, and the compiler's warnings.
    pub fn compile(&self, source: &str, architecture: u32) -> Result<(Vec<u8>, String), Error> {
        let Some(nearest) = self.architectures()?.into_iter().filter(|&known| known <= architecture).max() else {
            let (major, minor) = self.version;
            return Err(Error::Unavailable(format!(
                "NVRTC {major}.{minor} no longer compiles for sm_{architecture}: set LOOPC_NVRTC to an older one"
            )));
        };
        let (target, output) = if nearest == architecture { ("sm", "CUBIN") } else { ("compute", "PTX") };
        let terminated = |text: &str| CString::new(text).map_err(|error| Error::Compile(error.to_string()));
        let (source, target) = (terminated(source)?, terminated(&format!("--gpu-architecture={target}_{nearest}"))?);
        let options = [target.as_ptr(), c"--std=c++17".as_ptr()];
        // SAFETY: the functions have these types, the strings outlive the calls, and the program is destroyed last.
        unsafe {
            let create = self.function::<Create>("nvrtcCreateProgram")?;
            let compile = self.function::<Compile>("nvrtcCompileProgram")?;
            let destroy = self.function::<Query<Handle>>("nvrtcDestroyProgram")?;
            let mut program = null_mut();
            check(create(&mut program, source.as_ptr(), c"kernels.cu".as_ptr(), 0, null(), null()))?;
            let compiled = check(compile(program, options.len() as c_int, options.as_ptr()));
            let log = self.output(program, "ProgramLog").unwrap_or_default();
            let log = String::from_utf8_lossy(&log).trim_end_matches(['\0', '\n']).to_owned();
            let image = match compiled {
                Ok(()) => self.output(program, output),
                Err(error) if log.is_empty() => Err(error),
                Err(_) => Err(Error::Compile(log.clone())),
            };
            destroy(&mut program);
            Ok((image?, log))
        }
    }

    fn architectures(&self) -> Result<Vec<u32>, Error> {
        let mut count: c_int = 0;
        // SAFETY: the functions have these types, and the second writes as many numbers as the first says.
        unsafe {
            check(self.function::<Query<c_int>>("nvrtcGetNumSupportedArchs")?(&mut count))?;
            let mut architectures = vec![0; count as usize];
            check(self.function::<Query<u32>>("nvrtcGetSupportedArchs")?(architectures.as_mut_ptr()))?;
            Ok(architectures)
        }
    }

    /// # Safety
    /// The program is alive, and `nvrtcGetKIND` and `nvrtcGetKINDSize` give one of its outputs.
    unsafe fn output(&self, program: Handle, kind: &str) -> Result<Vec<u8>, Error> {
        let mut size = 0;
        // SAFETY: the second function writes as many bytes as the first says.
        unsafe {
            check(self.function::<Output<usize>>(&format!("nvrtcGet{kind}Size"))?(program, &mut size))?;
            let mut bytes = vec![0; size];
            check(self.function::<Output<u8>>(&format!("nvrtcGet{kind}"))?(program, bytes.as_mut_ptr()))?;
            Ok(bytes)
        }
    }

    /// # Safety
    /// The function has the type `F`.
    unsafe fn function<F: Copy>(&self, name: &str) -> Result<F, Error> {
        // SAFETY: the caller's promise. The library stays loaded.
        let symbol = unsafe { self.library.get::<F>(name) };
        symbol.map(|symbol| *symbol).map_err(|_| Error::Unavailable(format!("{} has no {name}", self.path.display())))
    }
}

fn check(status: c_int) -> Result<(), Error> {
    if status == 0 { Ok(()) } else { Err(Error::Compile(format!("NVRTC failed with status {status}"))) }
}
