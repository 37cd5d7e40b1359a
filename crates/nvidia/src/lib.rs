//! Finds NVIDIA's files, in the folder that `make setup` fills or in a CUDA installation. Built programs need none.

use std::env;
use std::path::PathBuf;

/// `file` is relative to an installation's top folder, as `bin/ptxas` is.
pub fn find(file: &str) -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let data = variable("XDG_DATA_HOME").or_else(|| Some(variable("HOME")?.join(".local/share")));
    let packages = data.and_then(|data| data.join("ferry/nvidia").read_dir().ok()).into_iter().flatten().flatten();
    let mut roots: Vec<_> = packages.map(|entry| entry.path()).collect();
    roots.sort_by(|a, b| b.cmp(a));
    roots.extend(["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(variable));
    roots.extend(["/usr/local/cuda", "/usr/lib/cuda"].map(PathBuf::from));
    roots.into_iter().map(|root| root.join(file)).find(|path| path.is_file())
}
