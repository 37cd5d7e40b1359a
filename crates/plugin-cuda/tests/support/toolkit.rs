//! Finds NVIDIA's headers, which only the tests need.

use std::env::{home_dir, var_os};
use std::path::PathBuf;

/// The folder with `cuda.h`: that of `make setup`, or else a CUDA install's.
pub fn include_folder() -> PathBuf {
    let data = var_os("XDG_DATA_HOME").map(PathBuf::from).or_else(|| Some(home_dir()?.join(".local/share")));
    let from_setup = data.into_iter().flat_map(|data| data.join("ferry/nvidia").read_dir()).flatten().flatten();
    let installs = [var_os("CUDA_HOME"), var_os("CUDA_PATH"), Some("/usr/local/cuda".into())].into_iter().flatten();
    let roots = from_setup.map(|entry| entry.path()).chain(installs.map(PathBuf::from));
    let mut folders = roots.map(|root| root.join("include"));
    folders.find(|folder| folder.join("cuda.h").exists()).expect("cuda.h is missing; `make setup` installs it")
}
