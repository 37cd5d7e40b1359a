//! Finding NVIDIA's files, in the folder that `make setup` fills or in a CUDA installation.

use std::env;
use std::path::PathBuf;

/// NVIDIA's assembler. No build needs it; tests use it to check PTX.
pub fn find_ptxas() -> Option<PathBuf> {
    find("bin/ptxas")
}

/// NVIDIA's math library, as bitcode.
pub(crate) fn find_libdevice() -> Option<PathBuf> {
    find("nvvm/libdevice/libdevice.10.bc")
}

fn find(file: &str) -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let data = variable("XDG_DATA_HOME").or_else(|| Some(variable("HOME")?.join(".local/share")));
    let packages = data.and_then(|data| data.join("ferry/nvidia").read_dir().ok()).into_iter().flatten().flatten();
    let mut roots: Vec<_> = packages.map(|entry| entry.path()).collect();
    roots.sort_by(|a, b| b.cmp(a));
    roots.extend(["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(variable));
    roots.extend(["/usr/local/cuda", "/usr/lib/cuda"].map(PathBuf::from));
    roots.into_iter().map(|root| root.join(file)).find(|path| path.is_file())
}
