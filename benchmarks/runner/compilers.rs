//! Ferry and its peers, each with the flags that it is measured at.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

pub struct Compiler {
    pub name: &'static str,
    program: PathBuf,
    flags: Vec<String>,
    pub has_openacc: bool,
}

impl Compiler {
    /// Ferry comes first. `home` is its folder.
    pub fn all(home: &Path) -> Result<Vec<Self>, String> {
        let clang = PathBuf::from("clang-22");
        let gcc = gcc();
        let libraries = |compiler: &Path, library: &str| -> Result<String, String> {
            let found =
                PathBuf::from(output(Command::new(compiler).arg(format!("-print-file-name={library}")))?.trim());
            Ok(format!("-Wl,-rpath,{}", found.parent().unwrap_or(&found).display()))
        };
        let compiler = |name, program: &Path, flags: &str, has_openacc| {
            let flags = flags.split(' ').map(String::from).collect();
            Self { name, program: program.to_owned(), flags, has_openacc }
        };
        let peer = |name, program: &Path, flags: &str, library, has_openacc| -> Result<Self, String> {
            let mut peer = compiler(name, program, &format!("-O3 -march=native -fopenmp {flags}"), has_openacc);
            peer.flags.push(libraries(program, library)?);
            Ok(peer)
        };
        Ok(vec![
            compiler("Ferry", &home.join("ferrycc"), "-O2 -fopenmp -fopenacc --offload-arch=cpu", true),
            peer("GCC 16", &gcc, "-fopenacc -foffload=disable", "libgomp.so", true)?,
            peer("Clang host", &clang, "-fopenmp-version=52", "libomp.so", false)?,
            peer("Clang device", &clang, "-fopenmp-targets=x86_64-pc-linux-gnu", "libomptarget.so", false)?,
        ])
    }

    pub fn build(&self, source: &Path, spelling: &str, program: &Path) -> Result<(), String> {
        let mut command = Command::new(&self.program);
        command.args(&self.flags).arg(format!("-DSPELLING={}", spelling.to_uppercase()));
        output(command.arg(source).arg("-o").arg(program).arg("-lm")).map(drop)
    }
}

/// The user's choice, or else the one that `scripts/setup.sh peers` installs, or else the system's.
fn gcc() -> PathBuf {
    let data = env::var_os("XDG_DATA_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".local/share")));
    let installed = data.map(|data| data.join("ferry/gcc16/bin/gcc")).filter(|gcc| gcc.exists());
    env::var_os("FERRY_BENCH_GCC").map(PathBuf::from).or(installed).unwrap_or_else(|| "gcc-16".into())
}

/// The standard output of a command that must succeed.
pub fn output(command: &mut Command) -> Result<String, String> {
    let output = command.output().map_err(|error| format!("cannot run {command:?}: {error}"))?;
    if !output.status.success() {
        return Err(format!("{command:?} ended with {}\n{}", output.status, String::from_utf8_lossy(&output.stderr)));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
