//! Finding and running the tools under test.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::Mutex;

/// At small sizes, building kernels for the emulator takes longer than running them. Its machine brings the libraries.
pub const QUICK_BUILD: &str = "-O0 -nodefaultlibs -fno-asynchronous-unwind-tables";

/// The project's folder.
pub fn root() -> PathBuf {
    absolute_from("LOOPC_ROOT", env!("CARGO_MANIFEST_DIR"))
}

pub fn loopc_path() -> PathBuf {
    absolute_from("LOOPC_BIN", env!("CARGO_BIN_EXE_loopc"))
}

fn absolute_from(variable: &str, default: &str) -> PathBuf {
    std::path::absolute(env::var_os(variable).unwrap_or(default.into())).unwrap()
}

pub fn loopc() -> Command {
    let mut command = Command::new(loopc_path());
    command.env_remove("CLICOLOR_FORCE");
    command
}

/// The CUDA toolkit's folder: `CUDA_HOME`, the one that `scripts/test` fetches, or that of the `nvcc` on the path.
pub fn toolkit() -> PathBuf {
    let variable = |name| env::var_os(name).map(PathBuf::from);
    let cache = variable("XDG_CACHE_HOME").or(variable("HOME").map(|home| home.join(".cache")));
    let fetched = cache.map(|cache| cache.join("loopc/cuda-13.0/nvidia/cu13"));
    let path = env::var_os("PATH").unwrap_or_default();
    let on_path = env::split_paths(&path).filter_map(|folder| Some(folder.parent()?.to_owned()));
    let mut candidates = variable("CUDA_HOME").into_iter().chain(fetched).chain(on_path);
    candidates.find(|folder| folder.join("bin/nvcc").is_file()).expect("nvcc is missing: scripts/test fetches it")
}

pub fn nvcc() -> Command {
    Command::new(toolkit().join("bin/nvcc"))
}

/// A finished process.
#[derive(Debug)]
pub struct Finished {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Finished {
    fn from(output: Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self { status: output.status.code(), stdout, stderr }
    }
}

impl Finished {
    /// Its standard output if it succeeded, and otherwise what it said.
    pub fn result(self) -> Result<String, String> {
        match self.status {
            Some(0) => Ok(self.stdout),
            status => Err(format!("exit status {status:?}\n{}{}", self.stdout, self.stderr)),
        }
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        assert_eq!(self.status, Some(0), "\n{}{}", self.stdout, self.stderr);
        self
    }

    /// Asserts the exit status, and that standard error has this text.
    #[track_caller]
    pub fn fails(self, status: i32, text: &str) -> Self {
        assert!(self.status == Some(status) && self.stderr.contains(text), "wanted {status} and {text:?}: {self:#?}");
        self
    }
}

pub trait Run {
    fn run(&mut self) -> Finished;
}

impl Run for Command {
    #[track_caller]
    fn run(&mut self) -> Finished {
        self.output().unwrap_or_else(|error| panic!("{:?} does not start: {error}", self.get_program())).into()
    }
}

/// A temporary folder to run commands in.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn with(name: &str, contents: impl AsRef<[u8]>) -> Self {
        let folder = Self::new();
        folder.write(name, contents);
        folder
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.join(name).parent().unwrap()).unwrap();
        std::fs::write(self.join(name), contents).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.join(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// The names in the folder, sorted.
    pub fn names(&self) -> Vec<String> {
        let entries = self.path().read_dir().unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// `loopc` in this folder, with arguments that are separated by spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = loopc();
        command.current_dir(self.path()).args(arguments.split_whitespace());
        command
    }

    pub fn loopc(&self, arguments: &str) -> Finished {
        self.command(arguments).run()
    }
}

/// Checks all items on all cores, and then fails with every complaint.
#[track_caller]
pub fn check_all<T: Send>(items: impl IntoIterator<Item = T>, check: impl Fn(T) -> Result<(), String> + Sync) {
    let items: Vec<_> = items.into_iter().collect();
    let (count, pending, mut complaints) = (items.len(), Mutex::new(items.into_iter()), Vec::new());
    assert!(count > 0, "there is nothing to check");
    let next = || pending.lock().unwrap().next();
    let work = || std::iter::from_fn(next).filter_map(|item| check(item).err()).collect::<Vec<_>>();
    std::thread::scope(|scope| {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        complaints.extend(workers.into_iter().flat_map(|worker| worker.join().unwrap()));
    });
    complaints.sort();
    assert!(complaints.is_empty(), "{} of {count} failed:\n\n{}", complaints.len(), complaints.join("\n\n"));
}
