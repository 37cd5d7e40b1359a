//! `FERRY_PROFILE` and `ferry run --profile`: the table, the findings and the trace. `page` has the page.

mod page;

use std::collections::BTreeSet;

use ferry_tests::{Sandbox, compiler_for};
use serde_json::{Value, json};

use crate::succeeds;

const WASTE_C: &str = include_str!("profile/waste.c");
/// The settings that choose each device of a program built for `simt,cpu`.
const DEVICES: [(&str, &str); 2] =
    [("device 0 (simt)", "ACC_DEVICE_TYPE=simt"), ("device 1 (cpu)", "OMP_DEFAULT_DEVICE=1 ACC_DEVICE_TYPE=cpu")];

#[track_caller]
fn holds(text: &str, phrases: &[&str]) {
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    for phrase in phrases {
        assert!(words.contains(phrase), "`{phrase}` is missing from:\n{text}");
    }
}

/// The findings at source lines, without their times.
fn findings(summary: &str) -> BTreeSet<String> {
    let lines = summary.lines().filter(|line| line.starts_with("waste.") && line.contains(": waste: "));
    lines.map(|line| line.split(", for ").next().unwrap().to_owned()).collect()
}

/// The findings that the comments of a source promise after each of `marks`.
fn promised(name: &str, source: &str, marks: &[&str]) -> BTreeSet<String> {
    let mut promised = BTreeSet::new();
    for (number, line) in (1..).zip(source.replace(" // ", " ! ").lines()) {
        for (mark, text) in line.split(" ! ").skip(1).filter_map(|comment| comment.split_once(": ")) {
            promised.extend(marks.contains(&mark).then(|| format!("{name}:{number}: waste: {text}")));
        }
    }
    promised
}

/// Checks the wasteful program and its twin on each device, and returns the last summary of the wasteful one.
fn finds_what_is_promised(name: &str, source: &str) -> String {
    let sandbox = Sandbox::default();
    sandbox.write(name, source);
    let compiler = compiler_for(name.as_ref()).unwrap();
    succeeds(&sandbox, &format!("{compiler} -O2 -fopenmp -fopenacc --offload-arch=simt,cpu {name} -lm"));
    let run = |settings: &str, argument| {
        succeeds(&sandbox, &format!("FERRY_PROFILE=1 OMP_NUM_THREADS=2 {settings} ./a.out {argument}")).stderr
    };
    let on_host = run("OMP_TARGET_OFFLOAD=disabled", "fixed");
    holds(&on_host, &["to device 0 B, to host 0 B", "kernels ran on the host", "the program had no device"]);
    assert_eq!(on_host.matches("waste: ").count(), 1, "{on_host}");

    let mut summary = String::new();
    for (place, settings) in DEVICES {
        for (compares, marks) in [(0, &["waste"][..]), (1, &["waste", "exactly"])] {
            let settings = format!("{settings} FERRY_PROFILE_CONTENTS={compares}");
            let twin = run(&settings, "fixed");
            assert!(twin.contains(place) && !twin.contains("waste: "), "with {settings}:\n{twin}");
            summary = run(&settings, "");
            assert_eq!(findings(&summary), promised(name, source, marks), "with {settings}:\n{summary}");
            assert_eq!(summary.contains("compared by samples"), compares == 0);
        }
    }
    summary
}

#[test]
fn waste_is_found_in_c_with_openmp() {
    let expected = [
        "waste.c:17 target teams loop device 1 (cpu) 10",
        "`target data map(to: other, table)` around all its uses",
        "`target data map(alloc: scratch)` around the loop",
        "`target data map(tofrom: field)` around both",
        "only send it, with `map(to: input)`",
        "with `target teams loop`",
        "omp_target_alloc: waste: memory was allocated again 9 times, 36.9 kB in all",
    ];
    holds(&finds_what_is_promised("waste.c", WASTE_C), &expected);
}

#[test]
fn waste_is_found_in_cxx_with_openacc() {
    let expected = [
        "to device 104 kB, to host 24.0 kB",
        "`acc data copyin(table[:n])` around all its uses",
        "`acc data create(scratch[:n])` around the loop",
        "`acc data copy(field[:n])` around both",
        "only release it, with `delete(input[:n])`",
        "mark the loop `independent`",
    ];
    holds(&finds_what_is_promised("waste.cpp", include_str!("profile/waste.cpp")), &expected);
}

#[test]
fn waste_is_found_in_fortran() {
    let expected = [
        "`target data map(to: table)`",
        "`acc data copy(field)`",
        "only when a kernel has changed it",
        "`acc data copy(input)` around all its uses",
    ];
    holds(&finds_what_is_promised("waste.f90", include_str!("profile/waste.f90")), &expected);
}

/// Two threads launch more kernels than the timeline keeps singly. Then the program moves, forks and leaves.
const BUSY: &str = r#"#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
static char field[5000];
int main(void) {
#pragma omp target enter data map(to : field)
#pragma omp parallel for num_threads(2)
  for (int launch = 0; launch < 110000; launch++) {
    int result;
#pragma omp target map(from : result)
    result = launch + field[0];
  }
#pragma omp target exit data map(from : field)
  if (chdir("/") || !fork()) exit(0);
  wait(0);
}
"#;

#[test]
fn the_trace_is_bounded_and_its_totals_are_exact() {
    let sandbox = Sandbox::default();
    sandbox.write("busy.c", BUSY);
    let summary = succeeds(&sandbox, "FERRY_PROFILE=p.json ferry run --offload-arch=cpu busy.c").stderr;
    holds(&summary, &["to device 5.00 kB, to host 445 kB", "the profile is in p.json"]);
    assert_eq!(summary.matches("profile: run").count(), 1, "{summary}");

    let trace: Value = serde_json::from_str(&sandbox.read("p.json")).unwrap();
    assert_eq!((&trace["ferry"]["version"], &trace["ferry"]["program"]), (&json!(1), &json!("busy")));
    let kernel = &trace["ferry"]["directives"][1];
    assert_eq!([&kernel["line"], &kernel["calls"], &kernel["bytes_to_host"]], [10, 110_000, 440_000]);
    let events = trace["traceEvents"].as_array().unwrap();
    let slices: Vec<_> = events.iter().filter(|event| event["ph"] == "X").collect();
    assert!((5_000..105_000).contains(&slices.len()), "{} slices", slices.len());
    assert_eq!((&slices[0]["name"], &slices[0]["args"]["bytes"]), (&json!("copy to device busy.c:6"), &json!(5000)));
    assert!(slices.iter().any(|slice| slice["name"] == "copy to host busy.c:13"));
    assert_eq!(events.iter().rfind(|event| event["ph"] == "C").unwrap()["args"]["bytes"], 0);

    // Perfetto drops a slice that overlaps another on its track.
    let nanoseconds = |time: &Value| (time.as_f64().unwrap() * 1e3).round() as u64;
    let span = |slice: &&Value| (slice["tid"].as_u64(), nanoseconds(&slice["ts"]), nanoseconds(&slice["dur"]));
    let spans = Vec::from_iter(slices.iter().map(span).collect::<BTreeSet<_>>());
    assert!(spans.windows(2).all(|pair| pair[0].0 != pair[1].0 || pair[0].1 + pair[0].2 <= pair[1].1));
}

#[test]
fn a_profile_with_nothing_to_show_or_nowhere_to_go_says_so() {
    let sandbox = crate::with_kernel();
    sandbox.write("idle.c", "int main(int n, char **v) {\n  if (n > 1) {\n#pragma omp target\n    n++;\n  }\n}\n");
    holds(&succeeds(&sandbox, "ferry run --profile idle.c").stderr, &["profile: no device directive ran"]);
    let outcome = succeeds(&sandbox, "FERRY_PROFILE=missing/p.html ferry run kernel.c");
    holds(&outcome.stderr, &["kernel.c:5 target", "warning: cannot write the profile to missing/p.html"]);
}
