//! What valid directives are read as.

use ferry_directive::*;

use crate::valid;

/// Each line is a directive, then its operands: list items in angle brackets, `'` where iterators are in scope.
const OPERANDS: &str = r#"
omp target if(target: a ? b : c) device(device_num: f(1, 2)) | a ? b : c; f(1, 2)
omp target map(always close, mapper(m), to: s.p[lo:c ? 1 : 2], ::g) | <s.p[lo:c ? 1 : 2]>; lo; c ? 1 : 2; <::g>
omp target map(X<1, 2>::a[ns::k:], (*p).q, c ? a : b) | <X<1, 2>::a[ns::k:]>; ns::k; <(*p).q>; p; <c ? a : b>; c ? a : b
omp target update to(a[0::2], ([n][m])p) from(iterator(long i = 0:n:2): v[i]) | <a[0::2]>; 0; 2; <([n][m])p>; n; m; p; 0; n; 2; <v[i]>'; i'
omp target uses_allocators(a(t), b) uses_allocators(memspace(m), traits(u): c) | t; <a>; <b>; m; u; <c>
omp teams num_teams(std::max<int, int>(a, b) : u) thread_limit(a < b) | std::max<int, int>(a, b); u; a < b
omp tile sizes(a < b, c > d) | a < b; c > d
omp for simd linear(val(x): 2) linear(y: step(s)) aligned(p: 8) schedule(simd: static, 1'000) | 2; <x>; s; <y>; 8; <p>; 1'000
omp task private(x) allocate(allocator(a), align(8): x) detach(e) depend(inout: omp_all_memory, *f(1)) | <x>; a; 8; <x>; <e>; <*f(1)>; f(1)
omp ordered depend(sink: i - 1, j) | i - 1; j
omp critical(name) hint(h) /* ) */ | h
omp declare mapper(id: std::map<int, int> v) map(v) | <v>
omp declare reduction(merge : A<1, 2>, B : omp_out = c ? omp_in : omp_out) initializer(omp_priv{0, 1}) | omp_out = c ? omp_in : omp_out; omp_priv{0, 1}
omp declare variant(ns::f<2>) match(construct = {dispatch, simd(simdlen(4))}) append_args(interop(prefer_type("a"), target)) | ns::f<2>; 4; "a"
omp metadirective when(user = {condition(score(2): n > 1)}: parallel if(c)) default() | 2; n > 1; c
omp error at(execution) message(R"x()")x") | R"x()")x"
omp interop init(targetsync: o) depend(in: x) | <o>; <x>
acc wait(devnum: d : queues: 1, q) async(2) | d; 1; q; 2
acc kernels loop gang(static: *, num: g) vector(length: 32) tile(*, 4) pcopyin(readonly: a[:n][:m]) | g; 32; 4; <a[:n][:m]>; n; m
"#;

#[test]
fn operands_are_delimited_and_complete() {
    for (line, expected) in OPERANDS.trim().lines().filter_map(|case| case.split_once(" | ")) {
        let (directive, text) = valid(line);
        let show = |operand: &Operand| {
            let scope = if operand.iterators.is_empty() { "" } else { "'" };
            match operand.part {
                Part::Expr(span) => format!("{}{scope}", span.of(text)),
                Part::Item(item) => format!("<{}>{scope}", item.span.of(text)),
            }
        };
        assert_eq!(directive.operands().iter().map(show).collect::<Vec<_>>().join("; "), expected);
    }
}

/// Each line is a combined directive, then each leaf's clauses.
const SHARES: &str = "
omp target teams distribute parallel for simd private(a) firstprivate(b) nowait if(parallel: c) | firstprivate nowait; ; firstprivate; if; firstprivate; private
omp target parallel for firstprivate(a) lastprivate(a) reduction(+: s) allocate(s) | ; ; firstprivate lastprivate reduction allocate
omp target teams loop reduction(+: s) thread_limit(2) firstprivate(a) | thread_limit firstprivate; thread_limit firstprivate; reduction
omp parallel masked taskloop simd reduction(+: s) shared(a) linear(k) collapse(2) | shared; ; reduction shared collapse; reduction linear collapse
acc parallel loop private(a) firstprivate(b) reduction(+: s) gang num_gangs(2) | firstprivate num_gangs; private reduction gang
";

fn names(clauses: &[Clause]) -> String {
    clauses.iter().map(|clause| clause.name).collect::<Vec<_>>().join(" ")
}

#[test]
fn clauses_go_to_their_leaves() {
    for (line, expected) in SHARES.trim().lines().filter_map(|case| case.split_once(" | ")) {
        let (directive, _) = valid(line);
        let shares: Vec<_> = directive.leaves.iter().map(|&leaf| names(&directive.clauses_of(leaf))).collect();
        assert_eq!(shares.join("; "), expected, "{line}");
    }
}

#[test]
fn a_device_sees_its_own_section() {
    let (directive, _) = valid("acc loop gang collapse(2) dtype(NVIDIA, radeon) vector dtype(host) dtype(*) seq");
    assert_eq!(names(&directive.for_device_type(&["nvidia"]).clauses), "gang collapse vector");
    assert_eq!(names(&directive.for_device_type(&["host"]).clauses), "gang collapse");
    assert_eq!(names(&directive.for_device_type(&["other"]).clauses), "collapse seq");
}

#[test]
fn association_follows_the_form() {
    for (line, expected) in [
        ("omp ordered simd", Association::Statement),
        ("omp ordered doacross(source:)", Association::Standalone),
        ("omp declare target", Association::Begin),
        ("omp declare target(f)", Association::Declarative),
        ("omp parallel master taskloop", Association::LoopNest),
        ("acc routine seq", Association::Declaration),
        ("acc routine(f) seq", Association::Declarative),
    ] {
        assert_eq!(valid(line).0.association(), expected, "{line}");
    }
}

#[test]
fn a_c_variable_may_be_named_template() {
    let (directive, _) = valid("omp parallel private(template)");
    assert_eq!(directive.clauses[0].kind.items()[0].variable(), Some("template"));
}
