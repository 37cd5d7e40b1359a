//! What device code may use of the host's: the system's libraries and any constant, and nothing else.

use ferry_tests::Sandbox;

use crate::{prints, refuses};

const MODULE: &str = "module tables
  type point
    integer :: x = 3
  end type
  type holder
    type(point), pointer :: next => null()
    integer :: k
  end type
  integer(8), parameter :: weights(3) = [1, 2, 4195000]
  type(point), parameter :: points(2) = [point(10), point(20)]
  type(holder), parameter :: holders(2) = [holder(k=100), holder(k=200)]
  character(2), parameter :: names(2) = ['ab', 'cd']
end module";

const USER: &str = "use tables
use iso_fortran_env, only: integer_kinds
integer :: a(2), i
type(point) :: fresh
!$acc parallel loop copyout(a)
do i = 1, 2
  block
    type(point) :: own
    a(i) = weights(i + 1) + points(i)%x + holders(i)%k + ichar(names(i)(2:2)) + own%x + integer_kinds(i)
  end block
end do
print '(i0,1x,i0)', a
end";

/// Runs `a.out` on `simt` and on the CPU device, and prints each different output.
const RUN_ON_BOTH: &str = "export OMP_TARGET_OFFLOAD=mandatory
    { ./a.out; OMP_DEFAULT_DEVICE=1 ACC_DEVICE_TYPE=cpu ./a.out; } | uniq";

#[test]
fn a_kernel_reads_the_constants_of_a_module_that_has_no_directive() {
    let sandbox = Sandbox::default();
    sandbox.write("tables.f90", MODULE);
    sandbox.write("user.f90", USER);
    prints(&sandbox, "ferryfc -fPIC -c tables.f90; ferryfc -fopenacc -c user.f90", "");
    for flags in ["", "-no-pie -s -Wl,--gc-sections"] {
        let link = format!("ferryfc {flags} --offload-arch=simt,cpu user.o tables.o; {RUN_ON_BOTH}");
        prints(&sandbox, &link, "214 4195325");
    }
}

const TABLES: &str = "struct row { const double *values; int (*step)(int); };
#pragma omp begin declare target
int twice(int x) { return 2 * x; }
#pragma omp end declare target
const double values[] = {1.5, 2.5};
const struct row rows[] = {{values + 1, twice}};
int counter;
int *const place = &counter;
const char *const names[] = {\"one\"};";

/// A program whose device routine returns `expression`.
fn reader_of(expression: &str) -> String {
    format!(
        "struct row {{ const double *values; int (*step)(int); }};
        extern const double values[]; extern const struct row rows[]; extern int *const place;
        extern const char *const names[];
        static double read(int i) {{ return {expression}; }}
        int main(int count, char **words) {{
          double x;
        #pragma omp target map(from : x)
          x = read(count - 1);
          __builtin_printf(\"%.1f\\n\", x);
        }}"
    )
}

#[test]
fn a_kernel_reads_another_files_constants_but_not_the_hosts_memory_through_them() {
    let sandbox = Sandbox::default();
    sandbox.write("tables.c", TABLES);
    sandbox.write("rows.c", reader_of("values[i] + *rows[i].values + rows[i].step(3)"));
    sandbox.write("values.c", reader_of("values[i]"));
    sandbox.write("place.c", reader_of("*place"));
    sandbox.write("names.c", reader_of("*names[i]"));
    let cc = "ferrycc -fopenmp --offload-arch=simt,cpu";
    prints(&sandbox, &format!("{cc} -c tables.c; {cc} rows.c tables.o; {RUN_ON_BOTH}"), "10.0");
    let library = "cc -shared -fPIC tables.c -o libtables.so";
    prints(&sandbox, &format!("{library}; {cc} values.c -L. -ltables; {RUN_ON_BOTH}"), "1.5");
    refuses(&sandbox, &format!("{cc} place.c tables.o"), "the global variable `counter`");
    refuses(&sandbox, &format!("{cc} names.c tables.o"), "`names`, which the device does not have");
}

#[test]
fn a_function_is_the_systems_by_where_it_is_defined() {
    let sandbox = Sandbox::default();
    let main = "double NAME(double);\nint main(int count, char **words) {\ndouble x = count;
        #pragma omp target map(x)\nx = NAME(x);\n__builtin_printf(\"%.3f\", x);\n}\n";
    sandbox.write("main.c", main);
    sandbox.write("own.c", "double state;\ndouble NAME(double x) { return x + state; }\n");
    let cc = "ferrycc -w -fopenmp --offload-arch=cpu";
    for flags in ["-DNAME=__grid_MOD_step", "-DNAME=y1", "-DNAME=y1 -static"] {
        refuses(&sandbox, &format!("{cc} {flags} main.c own.c -lm"), "compiled for the host only");
    }
    prints(&sandbox, &format!("{cc} -DNAME=exp -static main.c -lm; ./a.out"), "2.718");
    // Another file's `static` function does not stand in for the library's.
    sandbox.write(
        "other.c",
        "static int cbrt(int x) { return x; }\nvoid other(int x) {\n#pragma omp target\ncbrt(x);\n}\n",
    );
    prints(&sandbox, &format!("{cc} -DNAME=cbrt main.c other.c -lm; ./a.out 2 3 4 5 6 7 8"), "2.000");
}
