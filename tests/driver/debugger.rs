//! `gdb` in kernels on the CPU device. In each program the host's copy of `table` differs from the device's.

use ferry_tests::Sandbox;

use crate::succeeds;

/// Stops in the third iteration at the line marked `STOP`, where each expression must print as given.
#[track_caller]
fn shows(compiler: &str, file: &str, source: &str, expected: &[(&str, &str)]) {
    let sandbox = Sandbox::default();
    sandbox.write(file, source);
    let line = 1 + source.lines().position(|line| line.contains("STOP")).expect("a line is marked");
    let prints: String = expected.iter().map(|(expression, _)| format!("print {expression}\n")).collect();
    sandbox.write("commands", format!("break {file}:{line} if i == 3\nrun\n{prints}"));
    let build = format!("{compiler} -O0 -g -fopenmp -fopenacc --offload-arch=cpu {file}");
    let printed = succeeds(&sandbox, &format!("{build}; gdb -nx -batch -x commands ./a.out")).stdout;
    let values =
        printed.lines().filter(|line| line.starts_with('$')).filter_map(|line| Some(line.split_once(" = ")?.1));
    assert_eq!(expected.iter().map(|row| row.0).zip(values).collect::<Vec<_>>(), expected, "{printed}");
}

#[test]
fn a_c_kernel_shows_its_variables() {
    let source = "int table[2] = {7, 8};
        #pragma omp declare target enter(table)
        int main(void) {
          double a[4] = {1, 2, 3, 4}, b[4] = {5, 6, 7, 8}, *p = b;
          int scale = 10;
          table[0] = -1;
        #pragma omp target teams distribute parallel for map(to : a, p[:4]) firstprivate(scale)
          for (int i = 0; i < 4; i++) {
            double local = a[i] * scale + table[0];
            p[i] = local; // STOP
          }
        }";
    let expected =
        [("i", "3"), ("a", "{1, 2, 3, 4}"), ("p[i]", "8"), ("scale", "10"), ("local", "47"), ("table", "{7, 8}")];
    shows("ferrycc", "kernel.c", source, &expected);
}

#[test]
fn a_member_functions_kernel_shows_its_object() {
    let source = "template <class T> struct Grid {
          T cells[4] = {1, 2, 3, 4};
          void run(int scale) {
            T more[2] = {5, 6};
        #pragma acc parallel loop copy(this[:1]) copyin(more) firstprivate(scale)
            for (int i = 0; i < 4; i++) {
              T local = cells[i] * scale + more[0];
              cells[i] = local; // STOP
            }
          }
        };
        int main() { Grid<double>().run(10); }";
    let expected = [("i", "3"), ("cells[i]", "4"), ("more[1]", "6"), ("scale", "10"), ("local", "45")];
    shows("ferrycxx", "kernel.cpp", source, &expected);
}

#[test]
fn a_fortran_kernel_shows_arrays_with_their_bounds() {
    let source = "module m
          integer :: table(2) = [7, 8]
          !$omp declare target(table)
        contains
          subroutine run(plane, n, gaps)
            integer :: n, i, scale, plane(0:1, n), gaps(:), local
            integer, allocatable :: heap(:)
            heap = [1, 2, 3]; scale = 10; table = -1
            !$omp target teams distribute parallel do firstprivate(scale) private(local)
            do i = 1, n
              local = heap(i) * scale + table(1) + gaps(i)
              plane(0, i) = local ! STOP
            end do
          end subroutine
        end module
        use m
        integer :: plane(6) = [1, 2, 3, 4, 5, 6], wide(5) = [1, 0, 2, 0, 3]
        call run(plane, 3, wide(::2))
        end";
    let arrays = [("heap", "(1, 2, 3)"), ("gaps", "(1, 2, 3)"), ("plane(1, i)", "6"), ("table", "(7, 8)")];
    shows("ferryfc", "kernel.f90", source, &[&arrays[..], &[("i", "3"), ("scale", "10"), ("local", "40")]].concat());
}

#[test]
fn a_thread_of_a_large_team_shows_its_own_variables_and_the_teams() {
    let source = "#include <omp.h>
        int main(void) {
        #pragma omp target teams num_teams(1) thread_limit(256)
          {
            int tile[256];
        #pragma omp parallel
            {
              int i = omp_get_thread_num(), size = omp_get_num_threads();
              tile[i] = 2 * i;
        #pragma omp barrier
              int mirrored = tile[size - 1 - i];
              (void)mirrored, size++; // STOP
            }
          }
        }";
    shows("ferrycc", "kernel.c", source, &[("i", "3"), ("size", "256"), ("mirrored", "504"), ("tile[200]", "400")]);
}
