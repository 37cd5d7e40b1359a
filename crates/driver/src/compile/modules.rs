//! Stand-ins for the module files that gfortran wrote, such as those of the system's MPI, for the length of one
//! source's compilation.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use ferry_diag::Diagnostic;
use ferry_gfortran::Library;
use tempfile::TempDir;

use crate::failure::{Failure, Result};
use crate::session::{read, scratch_folder, write};
use crate::toolchain;

pub struct StandIns {
    library: Library,
    folder: TempDir,
}

impl StandIns {
    /// For the modules in `folders` that the preprocessed `text` may need. It is known to need those in `used`.
    pub fn write(text: &str, used: &[String], folders: &[PathBuf]) -> Result<StandIns> {
        let (library, folder) = (Library::for_source(text, folders), scratch_folder()?);
        // Flang looks there before anywhere else.
        if let Some(file) = used
            .iter()
            .filter_map(|name| library.file_of(name)?.strip_prefix(".").ok())
            .find(|file| file.iter().count() == 1)
        {
            let refusal = Diagnostic::error(format!("gfortran's `{}` is in the current folder", file.display()));
            return Err(refusal.hint("compile its source again, or move it to a folder that `-I` names").into());
        }
        library.translations().try_for_each(|(name, text)| write(&folder.path().join(name), text))?;
        Ok(StandIns { library, folder })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// They must come before the user's flags.
    pub fn flags(&self) -> Vec<OsString> {
        vec!["-I".into(), self.folder.path().into()]
    }

    pub fn needs_adapting(&self) -> bool {
        self.library.needs_adapting()
    }

    /// The bitcode that Flang wrote to `path`, adapted to the libraries. `flags` say where other modules are.
    pub fn adapt(&self, path: &Path, flags: &[OsString]) -> Result<Vec<u8>> {
        let (flang, flags, scratch) = (toolchain::flang()?, [&self.flags(), flags].concat(), scratch_folder()?);
        let compile = |text: &str| {
            let source = scratch.path().join("module.f90");
            std::fs::write(&source, text).map_err(|error| error.to_string())?;
            let mut command = Command::new(&flang);
            command.args(&flags).args(["-w", "-g0", "-fbackslash", "-emit-llvm", "-c", "-o", "-", "-module-dir"]);
            let output = command.arg(scratch.path()).arg(source).output().map_err(|error| error.to_string())?;
            if output.status.success() {
                Ok(output.stdout)
            } else {
                Err(String::from_utf8_lossy(&output.stderr).into())
            }
        };
        let adapted = self.library.adapt(read(path)?, compile);
        Ok(adapted.map_err(|error| Diagnostic::error(format!("internal error: {error}")))?)
    }

    /// Adds what Flang cannot know to a failure to compile.
    pub fn explain(&self, mut failure: Failure) -> Failure {
        failure.0.extend(self.library.obstacles().into_iter().map(|obstacle| {
            let (name, file) = (obstacle.name.map(|name| format!("`{name}` in ")), obstacle.file.display());
            let message = format!("{}gfortran's `{file}` {}", name.unwrap_or_default(), obstacle.reason);
            if obstacle.is_generic {
                return Diagnostic::remark(format!("one form of {message}; its other forms can be called"));
            }
            Diagnostic::error(message).hint("build that library with `ferryfc`, or use its Fortran 77 or C interface")
        }));
        failure
    }
}
