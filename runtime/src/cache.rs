//! Built kernels on disk, named by a hash of all that went into them.
//!
//! A file appears by an atomic rename and ends with a checksum, so processes need no lock, and a damaged file is
//! built again. A cache that cannot be written only costs time.

use crate::Error;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};
use twox_hash::XxHash3_128;

pub(crate) struct Built {
    pub(crate) bytes: Vec<u8>,
    /// A file that starts with the bytes, unless the cache cannot be written. Loaders ignore what follows them.
    pub(crate) path: Option<PathBuf>,
}

/// What `build` returns, now or in an earlier call with the same key.
pub(crate) fn get_or_build(
    key: &[&str],
    extension: &str,
    build: impl FnOnce() -> Result<Vec<u8>, Error>,
) -> Result<Built, Error> {
    let path = directory().map(|directory| directory.join(file_name(key, extension)));
    get_or_build_at(path, build)
}

fn get_or_build_at(path: Option<PathBuf>, build: impl FnOnce() -> Result<Vec<u8>, Error>) -> Result<Built, Error> {
    if let Some(bytes) = path.as_deref().and_then(read) {
        return Ok(Built { bytes, path });
    }
    let bytes = build()?;
    let path = path.filter(|path| write(path, &bytes).is_some());
    Ok(Built { bytes, path })
}

fn directory() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let of_user = || variable("XDG_CACHE_HOME").or(variable("LOCALAPPDATA")).or(Some(variable("HOME")?.join(".cache")));
    let root = variable("LOOPC_CACHE_DIR").or_else(|| Some(of_user()?.join("loopc")))?;
    std::path::absolute(root.join("kernels")).ok()
}

fn file_name(key: &[&str], extension: &str) -> String {
    let hashes: Vec<u8> = key.iter().flat_map(|part| XxHash3_128::oneshot(part.as_bytes()).to_le_bytes()).collect();
    format!("{:032x}.{extension}", XxHash3_128::oneshot(&hashes))
}

/// It covers the name too, so that a whole file in another's place counts as damaged.
fn checksum(path: &Path, bytes: &[u8]) -> [u8; 16] {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    (XxHash3_128::oneshot(name) ^ XxHash3_128::oneshot(bytes)).to_le_bytes()
}

fn read(path: &Path) -> Option<Vec<u8>> {
    let file = fs::read(path).ok()?;
    let (bytes, stored) = file.split_last_chunk()?;
    (*stored == checksum(path, bytes)).then(|| bytes.to_vec())
}

fn write(path: &Path, bytes: &[u8]) -> Option<()> {
    let directory = path.parent()?;
    fs::create_dir_all(directory).ok()?;
    let mut file = tempfile::NamedTempFile::new_in(directory).ok()?;
    file.write_all(bytes).and_then(|()| file.write_all(&checksum(path, bytes))).ok()?;
    file.persist(path).ok().map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fetch(path: &Path, fresh: &[u8]) -> Built {
        get_or_build_at(Some(path.into()), || Ok(fresh.into())).unwrap()
    }

    #[test]
    fn builds_once() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/a");
        fetch(&path, b"first");
        assert_eq!(fetch(&path, b"second").bytes, b"first");
    }

    #[test]
    fn keys_that_join_to_one_text_differ() {
        assert_ne!(file_name(&["ab", "c"], "so"), file_name(&["a", "bc"], "so"));
    }

    #[test]
    fn mends_a_damaged_file() {
        let folder = tempfile::tempdir().unwrap();
        let (path, other) = (folder.path().join("a"), folder.path().join("b"));
        fetch(&path, b"kernel");
        fetch(&other, b"another kernel");
        let whole = fs::read(&path).unwrap();
        let flipped = [b"K", &whole[1..]].concat();
        for damaged in [&[][..], &whole[..whole.len() - 1], &flipped, &fs::read(other).unwrap()] {
            fs::write(&path, damaged).unwrap();
            assert_eq!(fetch(&path, b"kernel").bytes, b"kernel");
            assert_eq!(fs::read(&path).unwrap(), whole);
        }
    }

    #[test]
    fn works_where_it_cannot_write() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let built = fetch(&file.path().join("a"), b"kernel");
        assert_eq!((built.bytes.as_slice(), built.path), (&b"kernel"[..], None));
    }

    #[test]
    fn racing_builders_leave_one_whole_file() {
        let folder = tempfile::tempdir().unwrap();
        let (path, kernel, all_missed) = (folder.path().join("a"), vec![7; 1 << 20], std::sync::Barrier::new(4));
        let build = || {
            all_missed.wait();
            Ok(kernel.clone())
        };
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    let built = get_or_build_at(Some(path.clone()), build).unwrap();
                    assert!(read(&built.path.unwrap()).unwrap() == kernel);
                });
            }
        });
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
