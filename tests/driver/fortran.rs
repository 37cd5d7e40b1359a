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
    for (model, printed) in [("", "3 8"), ("-fopenmp", "202411 8")] {
        let build = format!(
            "rm -rf mods; mkdir mods; ferryfc {flags} {model} -Jmods -c src/sizes.f90
             ferryfc {flags} {model} -I mods -MD -c src/main.F90; ferryfc main.o sizes.o; ./a.out"
        );
        prints(&sandbox, &build, printed);
        assert_eq!(sandbox.read("main.d"), "main.o: src/main.F90 src/my\\ part.h mods/sizes.mod\n");
    }
}

#[test]
fn a_module_s_procedure_may_have_an_argument_named_int() {
    let sandbox = Sandbox::default();
    let module = "module m\ncontains\nsubroutine show(n, x, int)\nreal x(n, 2 * n - int)\nprint '(i0)', size(x) + int\nend\n\
                  function ones(r)\nreal, intent(in) :: r\ninteger ones(int(r, 8))\nones = 1\nend\nend\n";
    sandbox.write("m.f90", module);
    sandbox.write("main.f90", "use m\nreal x(6)\ncall show(2, x, sum(ones(1.5)))\nend\n");
    prints(&sandbox, "ferryfc -c m.f90; ferryfc main.f90 m.o; ./a.out", "7");
}

#[test]
fn compiler_options_are_the_user_s() {
    let sandbox = Sandbox::default();
    let program = "use iso_fortran_env\ncharacter(*), parameter :: flags = Compiler_Options ( )\n\
                   print '(3a)', 'compiler_options(): ', flags, compiler_options()\nend\n";
    sandbox.write("a.f90", program);
    prints(&sandbox, "ferryfc -acc a.f90; ./a.out", "compiler_options(): -acc a.f90-acc a.f90");
    prints(&sandbox, r#"ferryfc "-DX='\n'" a.f90; ./a.out | cut -c21-34"#, r"-DX='\n' a.f90");
}

#[test]
fn forms_and_languages_mix() {
    let sandbox = Sandbox::default();
    let wide = format!("C old\n      CALL SHOW(ANSWER{}+ 1)\n      END\n", " ".repeat(60));
    sandbox.write("old.f", wide);
    sandbox.write("show.c", "#include <stdio.h>\nvoid show_(int *value) { printf(\"%d\\n\", *value); }\n");
    prints(&sandbox, "ferry run -cpp -DANSWER=41 -ffixed-line-length-none old.f show.c", "42");
    prints(&sandbox, "echo 'i = _OPENACC' | ferryfc -fopenacc -E -P -x f95 - | tr -d ' '", "i=202506");
}

#[test]
fn what_is_not_done_is_said() {
    let sandbox = Sandbox::default();
    sandbox.write("a.f90", "!$OMP barrier\nend\n");
    let messages = succeeds(&sandbox, "ferryfc -fcheck=all -fsyntax-only a.f90").stderr;
    assert!(messages.contains("`-fcheck=all` checks only") && messages.contains("OpenMP directives"), "{messages}");
    refuses(&sandbox, "ferryfc -freal-4-real-8 a.f90", "-freal-4-real-8");
    sandbox.write("old.f90", "! a comment\rend\r");
    refuses(&sandbox, "ferryfc -fopenmp old.f90", "carriage return");
    refuses(&sandbox, "ferryfc -fdo-concurrent-to-openmp=both a.f90", "`device`, `host` or `none`");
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
fn the_host_computes_a_kernel_s_bounds_where_only_it_can() {
    let sandbox = Sandbox::default();
    let module = "module m\ntype grid\ninteger, allocatable :: cells(:)\ncontains\nprocedure :: rows\nend type\ncontains\n\
                  integer function rows(self)\nclass(grid) self\nrows = size(self%cells)\nend function\nend\n";
    sandbox.write("m.f90", module);
    let main = "use m\nclass(grid), allocatable :: g\nallocate(g, source=grid([1, 2, 3]))\nn = 0\n\
                !$acc parallel loop collapse(2) reduction(+: n)\ndo i = 1, g%rows()\ndo j = 1, rows(g) + 1\nn = n + 1\n\
                end do\nend do\n!$omp target map(n)\n!$omp teams distribute reduction(+: n)\ndo i = g%rows(), 1, -1\n\
                n = n + 100\nend do\n!$omp end target\nprint '(i0)', n\nend\n";
    sandbox.write("main.f90", main);
    prints(&sandbox, "ferryfc -fopenacc -fopenmp --offload-arch=cpu m.f90 main.f90; ./a.out", "312");
}

#[test]
fn do_concurrent_is_offloaded_with_neither_model_on() {
    let sandbox = Sandbox::default();
    sandbox.write("a.f90", "integer a(3)\ndo concurrent (i = 1:3)\na(i) = i\nend do\nprint '(i0)', sum(a)\nend\n");
    let run =
        succeeds(&sandbox, "ferryfc -fdo-concurrent-to-openmp=device --offload-arch=cpu a.f90; FERRY_TRACE=1 ./a.out");
    assert!(run.stdout.trim() == "6" && run.stderr.contains("`do concurrent`, 3 iterations"), "{}", run.stderr);
}

#[test]
fn strings_and_conditional_includes_keep_their_meaning() {
    let sandbox = Sandbox::default();
    sandbox.write("more.h", "C fixed form\n      N = N +\n     & 2\n");
    let text =
        b"      N = 1\nC$    INCLUDE 'more.h'\n      PRINT '(I0,I4,I2)', N, ICHAR('\xe9'), LEN('\\n')\n      END\n";
    sandbox.write("old.f", text);
    prints(&sandbox, "ferryfc -fopenmp old.f; ./a.out", "3 233 2");
    sandbox.write("slash.F90", "print '(a)', 'a\\b'\nend\n");
    prints(&sandbox, "ferryfc -E slash.F90 -o plain.f90; ferryfc plain.f90; ./a.out", "a\\b");
}

#[test]
fn flang_s_messages_quote_the_user_s_lines() {
    let sandbox = Sandbox::default();
    sandbox.write("odd.f90", "!$omp parallel\ncall  take( 1 )\n!$omp end parallel\nend\nsubroutine take(x)\nend\n");
    let messages = succeeds(&sandbox, "ferryfc -fopenmp -Werror -fsyntax-only odd.f90").stderr;
    assert!(messages.starts_with("warning: ") && messages.contains("2 | call  take( 1 )"), "{messages}");
    assert_eq!(succeeds(&sandbox, "ferryfc -fopenmp -w -fsyntax-only odd.f90").stderr, "");
    sandbox.write("clause.f90", "implicit none\n!$omp parallel if(unknown)\n!$omp end parallel\nend\n");
    refuses(&sandbox, "ferryfc -fopenmp clause.f90", "2 | !$omp parallel if(unknown)");
    sandbox.write("split.f90", "if (.true.) then\n!$omp single\nelse\n!$omp end single\nend if\nend\n");
    refuses(&sandbox, "ferryfc -fopenmp split.f90", "must end in the block where it starts");
}

#[test]
fn either_driver_links_kernels_of_both_languages() {
    let sandbox = Sandbox::default();
    let show = "subroutine show() bind(c)\ninterface\ninteger function twice(n) bind(c)\ninteger, value :: n\n\
                end function\nend interface\n!$omp target map(from: n)\nn = twice(21)\n!$omp end target\n\
                print '(i0)', n\nend\n";
    sandbox.write("show.f90", show);
    let main = "#pragma omp declare target\nint twice(int n) { return 2 * n; }\n#pragma omp end declare target\n\
                void show(void);\nint main(void) { show(); }\n";
    sandbox.write("main.c", main);
    succeeds(&sandbox, "ferrycc -fopenmp -c main.c; ferryfc -fopenmp -Og -ggdb -c show.f90");
    for driver in ["ferrycc", "ferryfc"] {
        prints(&sandbox, &format!("{driver} main.o show.o; ./a.out"), "42");
    }
}

#[test]
fn modules_and_submodules_with_kernels_compile_apart() {
    let sandbox = Sandbox::default();
    let module = "module m\ninterface\nmodule subroutine add(a)\ninteger :: a(:)\nend subroutine\n\
                  module function two()\n!$omp declare target\ninteger :: two\nend function\nend interface\n\
                  contains\nsubroutine fill(a)\ninteger :: a(:)\n!$omp target\na = 1\n!$omp end target\nend\nend\n";
    sandbox.write("m.f90", module);
    sandbox.write("data.f90", "submodule (m) data\ninteger :: step = 10\n!$omp declare target(step)\nend\n");
    sandbox.write("two.f90", "submodule (m) other\ncontains\nmodule procedure two\ntwo = 2\nend\nend\n");
    let code = "submodule (m:data) code\ncontains\nmodule procedure add\nstep = 0\n!$omp target\na = a + step\n\
                !$omp end target\nend\nend\n";
    sandbox.write("code.f90", code);
    let main = "use m\ninteger :: a(2)\ncall fill(a)\ncall add(a)\n!$omp target\na(2) = two() * a(1)\n!$omp end target\n\
                print '(i0, 1x, i0)', a\nend\n";
    sandbox.write("main.f90", main);
    let build = "for name in m data two code main; do ferryfc -fopenmp -c $name.f90; done; ferryfc *.o; ./a.out";
    prints(&sandbox, build, "11 22");
}

#[test]
fn variants_follow_a_generic_name_into_files_that_have_no_directive() {
    let sandbox = Sandbox::default();
    let module = "module m\nlogical :: fast\ninterface norm\n\
        integer function norm(i) bind(c, name='slow')\n!$omp declare variant(quick) match(user={condition(fast)})\nend\n\
        integer function other(x)\nend\nend interface\n\
        contains\ninteger function quick(i) bind(c)\nquick = 2\nend\nend\n\
        integer function slow(i) bind(c)\nslow = 1\nend\n";
    sandbox.write("m.f90", module);
    sandbox
        .write("a.f90", "use m, only: fast, g => norm\ndo i = 1, 2\nfast = i > 1\nprint '(i0)', g(i)\nend do\nend\n");
    prints(&sandbox, "ferryfc -fopenmp -c m.f90; ferryfc -fopenmp a.f90 m.o; ./a.out", "1\n2");
    sandbox.write(
        "b.f90",
        "use m\nfast = .true.\n!$omp parallel num_threads(norm(1))\nprint '(i0)', 7\n!$omp end parallel\nend\n",
    );
    prints(&sandbox, "ferryfc -fopenmp b.f90 m.o; ./a.out", "7\n7");
    sandbox.write("c.f90", "use m\nlate(i) = norm(i)\nprint *, late(1)\nend\n");
    refuses(&sandbox, "ferryfc -fopenmp -c c.f90", "whose variant is chosen at run time");
}

#[test]
fn an_included_line_has_the_context_of_each_place_that_includes_it() {
    let sandbox = Sandbox::default();
    sandbox.write("line.h", "print '(i0)', one()\n");
    let module = "module m\ncontains\ninteger function two()\ntwo = 2\nend\ninteger function one()\n\
        !$omp declare variant(two) match(construct={parallel})\none = 1\nend\nend\n";
    let program = "use m\ninclude 'line.h'\n!$omp parallel num_threads(1)\ninclude 'line.h'\n!$omp end parallel\n\
        include 'line.h'\nend\n";
    sandbox.write("a.f90", format!("{module}{program}"));
    prints(&sandbox, "ferryfc -fopenmp a.f90; ./a.out", "1\n2\n1");
}

/// Such procedures get jumps that keep Flang's time linear.
#[test]
fn a_procedure_may_hold_very_many_constructs() {
    let sandbox = Sandbox::default();
    let [loops, kernels] =
        ["!$omp simd\ndo i = 1, 2\na(i) = a(i) + i\nend do\n", "!$omp target\ncall add(a)\n!$omp end target\n"]
            .map(|construct| construct.repeat(25));
    let add = format!("pure subroutine add(a)\n!$omp declare target\ninteger, intent(inout) :: a(2)\n{loops}end\n");
    sandbox.write("many.f90", format!("integer :: a(2) = 0\n{kernels}print '(2(i0, 1x))', a\ncontains\n{add}end\n"));
    prints(&sandbox, "ferryfc -fopenmp --offload-arch=simt many.f90; ./a.out", "625 1250");
}

#[test]
fn subscripts_are_checked_on_request() {
    let sandbox = Sandbox::default();
    let program = "\
module rows
  type row
    real, allocatable :: cells(:)
  end type
  integer, parameter :: shapes(3) = [2, 3, 4]
contains
  real function at(a, i)
    !$acc routine seq
    real :: a(0:*)
    at = a(i)
  end
end
use rows
type(row) :: rs(2)
real :: a(3, 4) = 1, b(5) = 0, c(5) = 0
real, pointer :: p(:)
character(8) :: which
call get_command_argument(1, which)
read (which, *) k
allocate (rs(2)%cells(-1:k), p(2))
if (k == k) p(0:) => p
if (size(reshape(a, shapes(2:3))) + size(b(7:k)) /= 12) stop 2
if (k == 1) rs(2)%cells(k + 1) = 0
if (k == 2) print *, sum(a(1, k:6:3))
!$acc parallel loop copy(a, b)
do j = 1, 4
  if (k == 3) a(j, 1) = 2
  if (k == 4) a(1, j) = at(c, j - 2)
  !$acc atomic
  b(merge(j + 2, j, k == 5)) = b(merge(j + 2, j, k == 5)) + 1
end do
print '(a)', 'right'
end
";
    sandbox.write("a.f90", program);
    let faults = [
        ("a.f90:23", "the subscript of `rs(2)%cells` is 2, above the upper bound of 1"),
        ("a.f90:24", "subscript 2 of `a` is 5, above the upper bound of 4"),
        ("a.f90:27", "subscript 1 of `a` is 4, above the upper bound of 3"),
        ("a.f90:10", "the subscript of `a` is -1, below the lower bound of 0"),
        ("a.f90:30", "the subscript of `b` is 6, above the upper bound of 5"),
    ];
    let builds = [
        ("-fcheck=bounds", 1),
        ("-acc -O2 -Mbounds --offload-arch=cpu", 1),
        ("-fopenacc -fbounds-check --offload-arch=simt", 1),
        ("-fopenacc -O2 -fsanitize=offload", 3),
    ];
    for (flags, first) in builds {
        succeeds(&sandbox, &format!("ferryfc {flags} a.f90"));
        assert_eq!(succeeds(&sandbox, "./a.out 0").stdout, "right\n");
        for (number, (line, fault)) in (1..).zip(faults).skip(first - 1) {
            let messages = sandbox.shell(&format!("./a.out {number}")).stderr;
            assert!(messages.contains(line) && messages.contains(fault), "{flags}, fault {number}: {messages}");
        }
    }
}
