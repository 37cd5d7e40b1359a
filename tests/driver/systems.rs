//! The project in `project/`, built by each build system with nothing changed but the compilers' names.

use ferry_tests::Sandbox;

use crate::{PROJECT_PRINTS, prints, succeeds, with_project};

const COMPILERS: &str = "CC=ferrycc CXX=ferrycxx FC=ferryfc";

/// Builds in parallel, then again after a module has changed, and runs what is installed with the build gone.
fn cmake(sandbox: &Sandbox, configure: &str) {
    succeeds(sandbox, &format!("{configure} -S 'the project' -B 'the build'; cmake --build 'the build' -j 3"));
    prints(sandbox, "cd 'the build'; ./main; ./app", PROJECT_PRINTS);
    succeeds(sandbox, "sed -i s/5/6/ 'the project/grid.f90'; cmake --build 'the build'");
    succeeds(sandbox, "cmake --install 'the build' --prefix installed; rm -r 'the build'");
    prints(sandbox, "installed/bin/main; installed/bin/app", &PROJECT_PRINTS.replace("80", "96"));
}

#[test]
fn cmake_with_makefiles_finds_openmp_by_itself() {
    let openacc = ["C", "CXX", "Fortran"].map(|language| format!("-DOpenACC_{language}_FLAGS=-fopenacc")).join(" ");
    cmake(&with_project(), &format!("{COMPILERS} cmake {openacc}"));
}

#[test]
fn cmake_with_ninja_and_the_toolchain_file_finds_both_models() {
    let toolchain = r#"--toolchain "$(ferry home)/ferry-toolchain.cmake""#;
    cmake(&with_project(), &format!("cmake -G Ninja {toolchain} -DCMAKE_BUILD_TYPE=RelWithDebInfo"));
}

#[test]
fn autoconf_automake_and_libtool_build_it() {
    let sandbox = with_project();
    succeeds(&sandbox, &format!("mv 'the project' src; cd src; autoreconf -i; ./configure {COMPILERS}; make -j 3"));
    prints(
        &sandbox,
        "src/main; src/app; ls src/.libs/libtotal.so",
        &format!("{PROJECT_PRINTS}\nsrc/.libs/libtotal.so"),
    );
}

#[test]
fn make_takes_gccs_flags_and_tracks_headers() {
    let sandbox = with_project();
    let make = format!("cd 'the project'; make -f plain.mk {COMPILERS}");
    prints(&sandbox, &format!("{make} -s -j 3; ./main; ./app"), PROJECT_PRINTS);
    prints(&sandbox, &format!("{make} -n -W sum.hpp | grep -o '[a-z]*\\.c[a-z]*$'"), "total.cpp");
}
