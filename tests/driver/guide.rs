//! Follows `docs/guide.md`: applies each `diff` block to the example, and runs each `console` block.
//!
//! With `UPDATE_EXPECT=1`, it rewrites the blocks whose output has changed by more than its times.

use ferry_tests::{Sandbox, repository};

/// Without what varies: times, the order and the column widths that follow from them, and which of a kernel's threads
/// met a fault first.
fn gist(output: &str) -> Vec<String> {
    let is_unit = |word: &str| ["ns", "µs", "ms", "s"].contains(&word.trim_end_matches(','));
    let without_times = |line: &str| {
        let words: Vec<_> = line.split_whitespace().chain([""]).collect();
        let kept = words.windows(2).filter(|pair| !is_unit(pair[0]) && !is_unit(pair[1]));
        kept.map(|pair| pair[0]).collect::<Vec<_>>().join(" ")
    };
    let steady = |line: &str| match ["the kernel reads", "data race", "the other"].iter().any(|it| line.contains(it)) {
        true => line.replace("writes", "reads").replace(|c: char| c.is_ascii_digit(), ""),
        false => without_times(line),
    };
    let mut lines: Vec<_> = output.lines().map(steady).collect();
    lines.sort();
    lines
}

fn apply(diff: &str, source: &str) -> String {
    let without =
        |sign| diff.split_inclusive('\n').filter(|line| !line.starts_with(sign)).map(|line| &line[1..]).collect();
    let [old, new]: [String; 2] = ['+', '-'].map(without);
    assert_eq!(source.matches(&old).count(), 1, "this does not apply:\n{diff}");
    source.replace(&old, &new)
}

#[test]
fn the_guide_shows_what_ferry_prints() {
    let (sandbox, path) = (Sandbox::default(), repository().join("docs/guide.md"));
    sandbox.write("plate.c", include_str!("../../examples/plate.c"));
    let guide = std::fs::read_to_string(&path).unwrap();
    let mut blocks: Vec<String> = guide.split("```").map(String::from).collect();
    for block in blocks.iter_mut().skip(1).step_by(2) {
        if let Some(diff) = block.strip_prefix("diff\n") {
            sandbox.write("plate.c", apply(diff, &sandbox.read("plate.c")));
            continue;
        }
        let run = |command| {
            format!("$ {command}\n{}", sandbox.shell(&format!("CUDA_VISIBLE_DEVICES=-1 {command} 2>&1")).stdout)
        };
        let actual = format!(
            "console\n{}",
            block.lines().filter_map(|line| line.strip_prefix("$ ")).map(run).collect::<String>()
        );
        if gist(&actual) != gist(block) {
            assert!(std::env::var_os("UPDATE_EXPECT").is_some(), "the guide has\n{block}\nbut Ferry prints\n{actual}");
            *block = actual;
        }
    }
    if blocks.join("```") != guide {
        std::fs::write(path, blocks.join("```")).unwrap();
    }
}
