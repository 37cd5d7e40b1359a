//! Finds LLVM 22's programs, and puts Ferry's headers beside the programs that Cargo is about to build.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

/// The headers for users. Those in its subfolder are built into the compiler.
const HEADERS: &str = "../../include";

fn main() {
    println!("cargo::rerun-if-env-changed=LLVM_SYS_221_PREFIX");
    let programs = llvm_programs().expect("no llvm-config of LLVM 22 was found; `make setup` installs it");
    println!("cargo::rustc-env=FERRY_LLVM_BIN={programs}");

    // OUT_DIR is PROFILE/build/PACKAGE/out.
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    let headers = out.ancestors().nth(3).expect("OUT_DIR is inside the profile's folder").join("include");
    fs::create_dir_all(&headers).expect("the profile's folder is writable");
    println!("cargo::rerun-if-changed={HEADERS}");
    for header in fs::read_dir(HEADERS).expect("the headers exist").flatten().filter(|entry| entry.path().is_file()) {
        fs::copy(header.path(), headers.join(header.file_name())).expect("the header can be copied");
    }
    // Flang is needed only for Fortran, and `ferryfc` says so if it is missing.
    let flang = PathBuf::from(programs).join("flang");
    if flang.exists() {
        let built = Command::new(flang).args(["-fsyntax-only", "-w", "modules.f90"]).current_dir(headers).status();
        assert!(built.is_ok_and(|status| status.success()), "Flang cannot compile the OpenMP and OpenACC modules");
    }
}

fn llvm_programs() -> Option<String> {
    let chosen = env::var("LLVM_SYS_221_PREFIX").ok().map(|prefix| format!("{prefix}/bin/llvm-config"));
    chosen.as_deref().into_iter().chain(["llvm-config-22", "llvm-config"]).find_map(|config| {
        let output = Command::new(config).args(["--version", "--bindir"]).output().ok()?;
        let text = String::from_utf8(output.stdout).ok()?;
        let (version, programs) = text.trim().split_once('\n')?;
        version.starts_with("22.").then(|| programs.to_owned())
    })
}
