//! Builds each file in `tests/diagnostics` and compares the compiler's messages with the `.stderr` file beside it.
//!
//! `make snapshots` rewrites those files. A line `// flags: ...` adds flags.

use std::path::Path;

use ferry_tests::{Outcome, Sandbox, compiler_for, sources_in};
use libtest_mimic::{Arguments, Trial};

fn main() {
    let trials = sources_in("tests/diagnostics").into_iter().map(|path| {
        let name = path.file_name().expect("it is a file").display().to_string();
        Trial::test(name.clone(), move || Ok(check(&path, &name)?))
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit()
}

fn check(path: &Path, name: &str) -> Result<(), String> {
    let sandbox = Sandbox::default();
    std::fs::copy(path, sandbox.path(name)).map_err(|error| error.to_string())?;
    let source = sandbox.read(name);
    let flags = source
        .lines()
        .filter_map(|line| line.strip_prefix("// flags:").or(line.strip_prefix("! flags:")))
        .flat_map(str::split_whitespace);
    let mut compiler = sandbox.command(compiler_for(path).expect("it is a source"));
    // As a shared library, a file needs no `main`, and still gets the messages of the link.
    compiler.args(["-O2", "-fopenmp", "-fopenacc", "--offload-arch=x86-64", "-shared", "-fPIC", name]).args(flags);
    let outcome = Outcome::of(&mut compiler);
    if outcome.stderr.is_empty() {
        return Err("the compiler said nothing".into());
    }
    outcome.ended(outcome.stderr.lines().any(|line| line.starts_with("error") || line.contains(": error: ")))?;
    expect_test::expect_file![path.with_extension("stderr")].assert_eq(&outcome.stderr);
    Ok(())
}
