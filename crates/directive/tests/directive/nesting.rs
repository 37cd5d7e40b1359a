//! Directives inside each other.

use ferry_directive::check_nesting;

use crate::valid;

/// Each line is a nest from the outermost, then words of the innermost directive's problem, or `fine`.
const CASES: &str = "
omp parallel for > omp barrier | cannot be nested inside `parallel for`
omp parallel for > omp parallel > omp barrier | fine
omp task > omp taskgroup > omp single | inside `task`
omp critical > omp masked | fine
omp single > omp masked | inside `single`
omp critical(a) > omp parallel > omp critical(a) | inside `critical`
omp critical(a) > omp critical | fine
omp target teams > omp for | inside `target teams`
omp target > omp distribute | directly inside `teams`
omp parallel > omp teams | directly inside `target`
omp target > omp target update to(a) | inside `target`
omp target > omp target device(ancestor: 1) | fine
omp simd > omp critical | inside `simd`
omp for simd ordered > omp ordered simd | fine
omp parallel for > omp ordered | with an `ordered` clause
omp for > omp ordered doacross(source:) | `ordered` clause
omp for ordered > omp ordered doacross(source:) | fine
omp for ordered(1) > omp ordered | has no number
omp parallel loop > omp task | inside `parallel loop`
omp loop | needs a `bind`
omp parallel > omp cancel for | directly inside `for`
omp for nowait > omp cancel for | with `nowait`
omp target parallel for nowait > omp cancel for | fine
omp simd reduction(+: s) > omp scan inclusive(s) | inscan
omp parallel > omp section | inside `sections`
acc parallel loop vector > acc loop seq > acc loop worker | inside a `vector` loop
acc parallel loop gang(dim: 2) > acc loop gang(dim: 1) | fine
acc kernels > acc update self(a) | inside `kernels`
acc parallel > omp for | OpenMP directive inside OpenACC's `parallel`
omp parallel > acc data copy(a) > omp target | fine
";

#[test]
fn nests_are_judged() {
    for (nest, expected) in CASES.trim().lines().filter_map(|case| case.split_once(" | ")) {
        let directives: Vec<_> = nest.split(" > ").map(|line| valid(line).0).collect();
        let (inner, outer) = directives.split_last().unwrap();
        let problem = check_nesting(inner, &outer.iter().collect::<Vec<_>>());
        let message = problem.map_or("fine".to_owned(), |problem| problem.message);
        assert!(message.contains(expected), "{nest}: {message}");
    }
}
