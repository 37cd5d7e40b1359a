//! `ferryfc` in builds written for gfortran.

use ferry_tests::Sandbox;

use crate::{prints, refuses, succeeds};

#[test]
fn a_makefile_s_flags_and_modules_work_with_and_without_a_model() {
    let sandbox = Sandbox::default();
    sandbox.write("src/sizes.f90", "module sizes\r\n  integer :: count = 3\r\nend module\r\n");
    sandbox.write("src/my part.h", "x = 1\n");
    let main = "program main\nuse sizes, only: count\ninclude 'my part.h'\n#ifdef _OPENMP\ncount = _OPENMP\n#endif\n\
                print '(i0, 1x, i0)', count, kind(x)\nend\n";
    sandbox.write("src/main.F90", main);
    let flags =
        "-O2 -Wall -pipe -std=legacy -msse4.2 -ffree-line-length-none -fallow-argument-mismatch -fdefault-real-8";
    for (model, printed) in [("", "3 8"), ("-fopenmp", "202111 8")] {
        let build = format!(
            "rm -rf mods; mkdir mods; ferryfc {flags} {model} -Jmods -c src/sizes.f90
             ferryfc {flags} {model} -I mods -MD -c src/main.F90; ferryfc main.o sizes.o; ./a.out"
        );
        prints(&sandbox, &build, printed);
        assert_eq!(sandbox.read("main.d"), "main.o: src/main.F90 src/my\\ part.h mods/sizes.mod\n");
    }
}

#[test]
fn forms_and_languages_mix() {
    let sandbox = Sandbox::default();
    let wide = format!("C old\n      CALL SHOW(ANSWER{}+ 1)\n      END\n", " ".repeat(60));
    sandbox.write("old.f", wide);
    sandbox.write("show.c", "#include <stdio.h>\nvoid show_(int *value) { printf(\"%d\\n\", *value); }\n");
    prints(&sandbox, "ferry run -cpp -DANSWER=41 -ffixed-line-length-none old.f show.c", "42");
    prints(&sandbox, "echo 'i = _OPENACC' | ferryfc -fopenacc -E -P -x f95 - | tr -d ' '", "i=202211");
}

#[test]
fn what_is_not_done_is_said() {
    let sandbox = Sandbox::default();
    sandbox.write("a.f90", "!$OMP barrier\nend\n");
    let messages = succeeds(&sandbox, "ferryfc -fcheck=all -fsyntax-only a.f90").stderr;
    assert!(messages.contains("`-fcheck=all` has no effect") && messages.contains("OpenMP directives"), "{messages}");
    refuses(&sandbox, "ferryfc -finit-local-zero a.f90", "-finit-local-zero");
    refuses(&sandbox, "ferryfc -fdo-concurrent-to-openmp=host a.f90", "`device` or `none`");
    sandbox.write("bad.f90", "implicit none\nx = 1\nend\n");
    refuses(&sandbox, "ferryfc -fopenmp bad.f90", "bad.f90:2");
}

#[test]
fn declared_allocatables_follow_files_that_have_no_directive() {
    let sandbox = Sandbox::default();
    let module = "module m\ninteger, allocatable :: a(:)\n!$acc declare create(a)\n\
                  interface\nmodule subroutine extend()\nend\nend interface\nend\n";
    sandbox.write("m.f90", module);
    sandbox.write("s.f90", "submodule (m) s\ncontains\nmodule procedure extend\na = [a, 0]\nend procedure\nend\n");
    let main = "use m, only: b => a, extend\nuse openacc\nlogical first\nb = [1, 2]\nfirst = acc_is_present(b)\n\
                call extend()\nprint '(2l1, i0)', first, acc_is_present(b), size(b)\nend\n";
    sandbox.write("main.f90", main);
    prints(&sandbox, "ferryfc -fopenacc --offload-arch=cpu m.f90 s.f90 main.f90; ./a.out", "TT3");
}

#[test]
fn do_concurrent_is_offloaded_with_neither_model_on() {
    let sandbox = Sandbox::default();
    sandbox.write("a.f90", "integer a(3)\ndo concurrent (i = 1:3)\na(i) = i\nend do\nprint '(i0)', sum(a)\nend\n");
    let run =
        succeeds(&sandbox, "ferryfc -fdo-concurrent-to-openmp=device --offload-arch=cpu a.f90; FERRY_TRACE=1 ./a.out");
    assert!(run.stdout.trim() == "6" && run.stderr.contains("`do concurrent`, 3 iterations"), "{}", run.stderr);
}
