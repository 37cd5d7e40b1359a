//! Matching and scoring of context selectors.

use ferry_directive::variant::{Candidate, Context, Device, rank};
use ferry_directive::{ClauseKind, Leaf};

use crate::valid;

/// The index and score of each candidate to try, inside `target teams distribute parallel for task` on a GPU.
fn ranking(selectors: &[&str]) -> Vec<(usize, u128)> {
    let lines: Vec<_> = selectors.iter().map(|selector| format!("omp declare variant(f) match({selector})")).collect();
    let directives: Vec<_> = lines.iter().map(|line| valid(line)).collect();
    let candidates = directives.iter().map(|(directive, text)| match &directive.clauses[0].kind {
        ClauseKind::Match(selector) => Candidate { selector, text },
        other => panic!("{other:?}"),
    });
    let candidates: Vec<_> = candidates.collect();
    let context = Context {
        constructs: vec![Leaf::Target, Leaf::Teams, Leaf::Distribute, Leaf::Parallel, Leaf::For, Leaf::Task],
        device: Device { kinds: vec!["gpu".into()], archs: vec!["nvptx".into()], isas: vec!["sm_70".into()] },
        requires: Vec::new(),
    };
    let ranked = rank(&candidates, &context, |index, value| value.of(candidates[index].text).parse().ok());
    ranked.unwrap().iter().map(|found| (found.index, found.score)).collect()
}

#[test]
fn traits_score_by_position() {
    assert_eq!(ranking(&["construct = {target}"]), [(0, 2)]);
    assert_eq!(ranking(&["construct = {teams, parallel, for}"]), [(0, 27)]);
    assert_eq!(ranking(&["device = {kind(gpu), isa(\"sm_70\")}"]), [(0, 321)]);
    assert_eq!(ranking(&["device = {arch(nvptx)}", "implementation = {vendor(score(200): ferry)}"]), [(1, 201)]);
}

#[test]
fn every_static_trait_must_match() {
    let misses = ["construct = {for, parallel}", "device = {kind(gpu, host)}", "user = {condition(0)}"];
    assert_eq!(ranking(&misses), []);
    assert_eq!(ranking(&["implementation = {unified_address}", "implementation = {vendor(gnu)}"]), []);
}

#[test]
fn a_strict_subset_scores_nothing() {
    let selectors = ["user = {condition(score(99): 1)}", "user = {condition(1)}, construct = {target}"];
    assert_eq!(ranking(&selectors), [(1, 2)]);
}

#[test]
fn dynamic_candidates_come_before_the_best_static_one() {
    let selectors = [
        "construct = {teams}",
        "user = {condition(score(5): n)}",
        "target_device = {kind(cpu)}",
        "user = {condition(m)}",
    ];
    assert_eq!(ranking(&selectors), [(2, 65), (1, 6), (0, 3)]);
}
