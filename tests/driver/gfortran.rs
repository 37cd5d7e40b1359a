//! Fortran that uses a library which gfortran built.

use ferry_tests::Sandbox;

use crate::{prints, refuses, succeeds};

const OUTPUT: &str = "42 6 -2147483648 8 3 7 1\nTTTT\nTF abc\nrun12       |a3.nc       |\n132 -1\n2005 224\n21\n\
                      0 -2 0 -1 -1 0 0 0 0 -4 0 3";

#[test]
fn its_modules_work_or_say_why_not() {
    let sandbox = Sandbox::default();
    sandbox.write("gnu/library.f90", include_str!("gfortran/library.f90"));
    sandbox.write("gnu/fill.c", include_str!("gfortran/fill.c"));
    sandbox.write("caller.f90", include_str!("gfortran/caller.f90"));
    sandbox.write("relay.f90", "module relay\n  use basics\n  use library\nend module\n");
    succeeds(&sandbox, "cd gnu; gfortran -O2 -shared -fPIC library.f90 fill.c -o libgnu.so");
    for flags in ["-w", "-O2 -fopenmp"] {
        let build = format!("ferryfc {flags} -Ignu -c relay.f90; ferryfc {flags} -Ignu caller.f90 relay.o -Lgnu -lgnu");
        prints(&sandbox, &format!("{build}; LD_LIBRARY_PATH=gnu ./a.out | sed 's/ $//'"), OUTPUT);
    }

    for (statements, words) in [
        ("heap = 1", "`heap` in gfortran's `gnu/library.mod` needs a pointer, allocatable"),
        ("type(figure) :: f", "`figure` in gfortran's `gnu/library.mod` needs a type that is extended"),
        ("integer, allocatable :: a(:); print *, total(a)", "`total` in gfortran's"),
        ("external e; call visit(e)", "`visit` in gfortran's"),
    ] {
        sandbox.write("bad.f90", format!("use library\n{statements}\nend\n"));
        refuses(&sandbox, "ferryfc -Ignu -c bad.f90", words);
    }
    sandbox.write("bad.f90", "use library\nprint *, total('text')\nend\n");
    let messages = succeeds(&sandbox, "! ferryfc -fopenmp -Ignu -c bad.f90").stderr;
    assert!(messages.contains("note: ") && !messages.contains("library.mod:"), "{messages}");

    sandbox.write("bad.f90", "use library\nend\n");
    for (edit, words) in [("head -c 2000", "is damaged"), ("sed \"1s/'1.'/'9'/\"", "is in a format other than")] {
        succeeds(&sandbox, &format!("mkdir -p old; zcat gnu/library.mod | {edit} | gzip > old/library.mod"));
        refuses(&sandbox, "ferryfc -fopenmp -Iold -c bad.f90", words);
    }
    refuses(&sandbox, "cp gnu/library.mod .; ferryfc -c bad.f90", "is in the current folder");
}
