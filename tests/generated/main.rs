//! Seeded random programs give the same results on the host, the CPU device and `simt` as with their directives ignored.
//!
//! `FERRY_TEST_SEEDS=FIRST..END` chooses other programs than the usual few. A failure keeps its source file.

mod generate;
mod print;
mod tree;

use std::fs;
use std::path::Path;

use ferry_tests::{Outcome, Sandbox, compiler_for, seeds};
use libtest_mimic::{Arguments, Trial};
use tree::Language;

/// Programs share a file to save on starting the compiler.
const PROGRAMS_IN_A_FILE: u64 = 4;

fn main() {
    let trial = |first: u64| {
        let number = (first / PROGRAMS_IN_A_FILE) as usize;
        let languages = [(Language::C, "c"), (Language::Fortran, "f90"), (Language::Cxx, "cpp")];
        let ((language, extension), flags) = (languages[number % 3], ["-O2", "-O2", "-O0 -g", "-O3"][number % 4]);
        let name = format!("seed{first}.{extension}");
        Trial::test(name.clone(), move || {
            let programs: Vec<_> =
                (first..first + PROGRAMS_IN_A_FILE).map(|seed| generate::program(seed, language)).collect();
            let source = print::file(language, &programs);
            compare(&name, &source, flags).map_err(|fault| {
                let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join(&name);
                fs::write(&kept, source).expect("Cargo's folder is writable");
                format!("{} with {flags}: {fault}", kept.display()).into()
            })
        })
    };
    let trials = seeds(0..48).filter(|seed| seed.is_multiple_of(PROGRAMS_IN_A_FILE)).map(trial).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}

fn compare(name: &str, source: &str, flags: &str) -> Result<(), String> {
    let sandbox = Sandbox::default();
    sandbox.write(name, source);
    let compiler = compiler_for(Path::new(name)).expect("it is a source");
    let run = |script: &str| -> Result<Outcome, String> {
        let outcome = sandbox.shell(script);
        outcome.ended(false).map(|()| outcome).map_err(|fault| format!("`{script}` {fault}"))
    };
    let serial = run(&format!("{compiler} -w {name} -o serial && ./serial"))?.stdout;
    assert_eq!(serial.lines().count() as u64, PROGRAMS_IN_A_FILE);
    run(&format!("{compiler} -w {flags} -fopenmp -fopenacc --offload-arch=simt,cpu {name} -o program"))?;
    let devices = [
        "OMP_TARGET_OFFLOAD=disabled OMP_NUM_THREADS=3",
        "OMP_TARGET_OFFLOAD=mandatory OMP_DEFAULT_DEVICE=1 ACC_DEVICE_TYPE=cpu",
        "OMP_TARGET_OFFLOAD=mandatory",
    ];
    for settings in devices {
        let parallel = run(&format!("{settings} ./program"))?.stdout;
        if parallel != serial {
            return Err(format!("with {settings}, it printed\n{parallel}and not\n{serial}"));
        }
    }
    Ok(())
}
