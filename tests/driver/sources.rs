//! Sources as people save them and as build tools pass them.

use crate::{KERNEL, prints, refuses, with_kernel};

#[test]
fn line_endings_and_encodings_do_not_matter() {
    let sandbox = with_kernel();
    let text = KERNEL.replace(" map(", " \\\n\tmap(").replace("omp target", "omp\ttarget").replace('\n', "\r\n");
    let latin_1 = b"/* caf\xe9 */ _Static_assert(sizeof \"caf\xe9\" == 5, \"one byte for each letter\");\r\n";
    sandbox.write("saved.c", ["\u{feff}".as_bytes(), latin_1, text.as_bytes()].concat());
    prints(&sandbox, "ferrycc -fopenmp -Wno-invalid-source-encoding saved.c; ./a.out", "42 on a device");
}

#[test]
fn standard_input_is_a_source() {
    let sandbox = with_kernel();
    prints(&sandbox, "echo '#include \"kernel.c\"' | ferrycc -fopenmp -x c -; ./a.out", "42 on a device");
}

#[test]
fn the_driver_and_x_choose_the_language() {
    let sandbox = with_kernel();
    let text = "template <class T> void f() {\n#pragma omp parallel\n;\n}\n";
    sandbox.write("template.c", text);
    sandbox.write("template.txt", text);
    prints(&sandbox, "ferrycxx -fopenmp -c template.c; ferrycc -fopenmp -x c++ template.txt -x none kernel.c", "");
    refuses(&sandbox, "ferrycc -fopenmp -c template.c", "template.c:1");
}

#[test]
fn clangs_warnings_are_about_the_users_text_and_come_once() {
    let sandbox = with_kernel();
    sandbox.write("unused.c", "void f(void) {\n#pragma omp parallel\n  { int idle; }\n}\n");
    prints(&sandbox, "ferrycc -fopenmp -Wall -c unused.c 2>&1 | grep -c 'unused.c:3:9'", "1");
    sandbox.write("noisy.c", "#warning mind the gap\n#include \"unused.c\"\n");
    for model in ["-fopenmp", "-Wno-offload"] {
        prints(&sandbox, &format!("ferrycc {model} -c noisy.c 2>&1 | grep -c 'warning: mind the gap'"), "1");
    }
    refuses(&sandbox, "ferrycc -fopenmp -Wall -Werror -c unused.c", "idle");
    prints(&sandbox, "ferrycc -fopenmp -std=c99 -Wall -Wextra -pedantic -Werror -c kernel.c", "");
}

#[test]
fn a_file_with_no_directive_may_declare_a_routine_itself() {
    let sandbox = with_kernel();
    sandbox.write("own.c", "int omp_get_max_threads(void);\nint main(void) { return omp_get_max_threads(); }\n");
    prints(&sandbox, "ferrycc -fopenmp own.c; OMP_NUM_THREADS=7 ./a.out || echo $?", "7");
}
