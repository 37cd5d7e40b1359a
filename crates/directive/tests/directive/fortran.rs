//! The Fortran dialect.

use ferry_directive::*;

fn read(line: &str) -> (Parsed, &str) {
    crate::read_in(line, Dialect::Fortran)
}

fn valid(line: &str) -> (Directive, &str) {
    let (parsed, text) = read(line);
    assert_eq!(parsed.problems, [], "{line}");
    (parsed.directive.unwrap(), text)
}

#[test]
fn names_need_no_blanks() {
    for (line, name, clauses) in [
        (
            "omp target teams distribute parallel do simd ! it's a comment (",
            "target teams distribute parallel do simd",
            0,
        ),
        ("omp paralleldo private(i)", "parallel do", 1),
        ("omp parallel doprivate(i)shared(/work/)", "parallel do", 2),
        ("omp dosimdsimdlen(4)", "do simd", 1),
        ("omp target enterdata map(a)", "target enter data", 1),
        ("omp parallel workshare default(private)", "parallel workshare", 1),
        ("omp workshare nowait", "workshare", 1),
        ("omp declare target", "declare target", 0),
        ("omp declare simd(f) uniform(n)", "declare simd", 1),
        ("omp cancel do", "cancel", 0),
        ("omp allocators allocate(align(64) : v%a)", "allocators", 1),
        ("omp allocate align(64)", "allocate", 1),
        ("omp target defaultmap(to : allocatable) if(target : n .gt. 1.e3)", "target", 2),
        ("omp error message('don''t :)')", "error", 1),
        ("acc atomicupdate", "atomic", 1),
        ("acc update host(a(1:n:2))", "update", 1),
        ("acc routine seq bind('Other')", "routine", 2),
    ] {
        let (directive, _) = valid(line);
        assert_eq!((&*directive.name(), directive.clauses.len()), (name, clauses), "{line}");
    }
}

#[test]
fn items_have_members_and_triplets() {
    let (directive, text) = valid("omp target update to(grid(i, f(1, 2))%u(:, lo:, :hi, 1::2, a:b:-1), /work/)");
    let [item, common] = directive.clauses[0].kind.items() else { panic!() };
    assert_eq!((item.root_name(), &common.root), (Some("grid"), &Root::Common("work".into())));
    assert_eq!(item.prefix(2).of(text), "grid(i, f(1, 2))%u");
    let StepKind::Subscripts(subscripts) = &item.steps[2].kind else { panic!() };
    let show = |subscript: &Subscript| match *subscript {
        Subscript::Index(index) => index.of(text).to_owned(),
        Subscript::Triplet { lower, upper, stride } => {
            [lower, upper, stride].map(|part| part.map_or("", |part| part.of(text))).join("|")
        }
    };
    assert_eq!(subscripts.iter().map(show).collect::<Vec<_>>(), ["||", "lo||", "|hi|", "1||2", "a|b|-1"]);
    assert_eq!(item.expressions().len(), 9);
}

#[test]
fn declarations_and_operators_are_fortran_s() {
    let (directive, _) = valid("omp do reduction(.neqv.:a) reduction(ieor:b) reduction(.plus.:c)");
    let op = |kind: &ClauseKind| if let ClauseKind::Reduction(it) = kind { it.op.clone() } else { panic!() };
    let ops = [ReductionOp::Neqv, ReductionOp::BitXor, ReductionOp::Named(".plus.".into())];
    assert_eq!(directive.kinds().map(op).collect::<Vec<_>>(), ops);

    let (directive, text) =
        valid("omp declare mapper(id : type(vec) :: v) map(iterator(integer(8) :: i = 1:n), to : v%p(i))");
    let Argument::Mapper { id: Some(id), type_name, variable } = &directive.argument else { panic!() };
    let iterator = directive.clauses[0].iterators[0].type_name.unwrap();
    assert_eq!(
        [id.span, *type_name, variable.span, iterator].map(|span| span.of(text)),
        ["id", "type(vec)", "v", "integer(8)"]
    );

    let (directive, _) =
        valid("omp declare variant(f : g) match(construct = {parallel, do}, device = {arch('nvptx')})");
    assert!(
        matches!(&directive.argument, Argument::Variant { base, variant } if base.text == "f" && variant.text == "g")
    );
}

#[test]
fn what_only_c_has_is_refused() {
    for (line, message) in [
        ("omp parallel for", "for`"),
        ("omp begin declare target", "unknown OpenMP directive"),
        ("omp target map(a[0:n])", "found `[`"),
        ("omp do reduction(&& : a)", "expected a reduction operator"),
        ("acc data copy(a(1:n:2))", "cannot have a stride"),
        ("omp do private(a%b)", "whole variables"),
        ("omp error message('open)", "no closing quote"),
    ] {
        let problems = read(line).0.problems;
        assert!(problems.iter().any(|problem| problem.message.contains(message)), "{line}: {problems:?}");
    }
    for line in ["omp workshare", "omp parallel do", "omp target defaultmap(to : allocatable)"] {
        assert_ne!(crate::read(line).0.problems, [], "{line}");
    }
}
