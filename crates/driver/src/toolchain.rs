//! Where Clang and Ferry's own files are.

use std::path::{Path, PathBuf};

use ferry_front_c::Language;

use crate::failure::{Failure, Result};

/// The folder of the running program, which also holds the runtime, the plugins and `include/`.
pub fn home() -> Result<PathBuf> {
    let mut program = std::env::current_exe().map_err(Failure::cannot("find", Path::new("/proc/self/exe")))?;
    program.pop();
    Ok(program)
}

/// The Clang of the LLVM that Ferry was built with. Its C++ name differs only in the libraries that it links.
pub fn clang(language: Language) -> PathBuf {
    Path::new(env!("FERRY_LLVM_BIN")).join(match language {
        Language::C => "clang",
        Language::Cxx => "clang++",
    })
}
