//! Where Clang and Ferry's own files are.

use std::path::{Path, PathBuf};

use ferry_diag::Diagnostic;

use crate::Driver;
use crate::failure::{Failure, Result};

/// The folder of the running program, which also holds the runtime, the plugins and `include/`.
pub fn home() -> Result<PathBuf> {
    let mut program = std::env::current_exe().map_err(Failure::cannot("find", Path::new("/proc/self/exe")))?;
    program.pop();
    Ok(program)
}

/// The Clang of the LLVM that Ferry was built with. Its C++ name differs only in the libraries that it links.
pub fn clang(driver: Driver) -> PathBuf {
    Path::new(env!("FERRY_LLVM_BIN")).join(match driver {
        Driver::C | Driver::Fortran => "clang",
        Driver::Cxx => "clang++",
    })
}

/// The Flang of the same LLVM, which only Fortran needs.
pub fn flang() -> Result<PathBuf> {
    let flang = Path::new(env!("FERRY_LLVM_BIN")).join("flang");
    let missing = Diagnostic::error(format!("Fortran needs Flang 22, and there is no `{}`", flang.display()));
    if flang.exists() { Ok(flang) } else { Err(missing.hint("run `make setup`, or install `flang-22`").into()) }
}
