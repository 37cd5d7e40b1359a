//! Passes on where the LLVM that `llvm-sys` found keeps its programs.

use std::process::Command;

fn main() {
    let config = std::env::var_os("DEP_LLVM_22_CONFIG_PATH");
    let output = config.and_then(|config| Command::new(config).arg("--bindir").output().ok());
    let output = output.expect("no llvm-config of LLVM 22 was found; `make setup` installs it");
    println!("cargo::rustc-env=FERRY_LLVM_BIN={}", String::from_utf8_lossy(&output.stdout).trim());
}
