//! Ferry away from its checkout.

use ferry_tests::{Sandbox, ferry_home, repository};

use crate::{prints, refuses, succeeds, with_kernel};

fn make(goal: &str) -> String {
    format!("make -s -C '{}' -o build BUILT='{}' {goal}", repository().display(), ferry_home().display())
}

/// Builds with the programs in `bin`, which must use nothing of the checkout's, then runs the result beside a copy of
/// the libraries with that Ferry removed.
fn works_alone(sandbox: &Sandbox, bin: &str, whole: &str) {
    sandbox.write("both.f90", "use omp_lib\nuse openacc\nprint '(i0)', omp_get_num_devices()\nend\n");
    let build =
        format!("'{bin}/ferrycc' -v -fopenmp --offload-arch=simt kernel.c; '{bin}/ferryfc' -v both.f90 -o both");
    let shown =
        succeeds(sandbox, &format!("export XDG_DATA_HOME=$PWD/data; {build}; '{bin}/ferry' devices; ldd a.out"));
    let checkout = repository().to_string_lossy();
    assert!(!shown.stderr.contains(&*checkout) && !shown.stdout.contains(&*checkout), "{shown:?}");
    assert!(!shown.stdout.contains("is missing"), "{shown:?}");
    prints(sandbox, "./a.out; CUDA_VISIBLE_DEVICES=-1 ./both", "42 on a device\n1");
    let copy = format!("cp \"$(XDG_DATA_HOME=$PWD/data '{bin}/ferry' home)\"/libferry*.so .");
    prints(sandbox, &format!("{copy}; rm -r {whole}; ./a.out"), "42 on a device");
}

#[test]
fn a_staged_installation_works_and_can_be_removed() {
    let sandbox = with_kernel();
    let place = r#"DESTDIR="$PWD/the stage" PREFIX=/opt/ferry"#;
    prints(&sandbox, &format!("{}; mv 'the stage/opt/ferry' 'the prefix'", make(&format!("install {place}"))), "");
    works_alone(&sandbox, "the prefix/bin", "'the prefix'");
    let (install, uninstall) = (make(&format!("install {place}")), make(&format!("uninstall {place}")));
    prints(&sandbox, &format!("{install}; {uninstall}; find 'the stage' ! -type d"), "");
}

#[test]
fn the_release_archive_works_wherever_it_is_unpacked() {
    let sandbox = with_kernel();
    prints(&sandbox, &format!("{}; tar -xf ferry-*.tar.gz; rm *.gz; mv ferry-* anywhere", make("dist DIST=$PWD")), "");
    works_alone(&sandbox, "anywhere/bin", "anywhere");
}

#[test]
#[ignore = "it builds all of Ferry again, from the last commit"]
fn cargo_install_gives_programs_that_carry_the_rest() {
    let sandbox = with_kernel();
    let mut cargo = std::process::Command::new(env!("CARGO"));
    cargo.args(["install", "--debug", "--locked", "ferry-driver", "--git"]);
    cargo.arg(format!("file://{}", repository().display())).arg("--root").arg(sandbox.path("root"));
    assert!(cargo.status().expect("Cargo runs").success());
    works_alone(&sandbox, "root/bin", "root data");
}

#[test]
fn a_program_copied_alone_says_what_it_lacks() {
    let script = format!("cp '{}/ferrycc' .; ./ferrycc kernel.c", ferry_home().display());
    refuses(&with_kernel(), &script, "make install");
}
