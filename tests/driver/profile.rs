//! `FERRY_PROFILE` and `ferry run --profile`.

use ferry_tests::Sandbox;

use crate::succeeds;

const WASTEFUL: &str = r#"static double table[1000], field[2000], scratch[500];
int main(void) {
  for (int step = 0; step < 10; step++) {
    table[0] = step / 5;
#pragma omp target teams loop map(to : table) map(field) map(alloc : scratch) // <script>alert(1)</script>
    for (int i = 0; i < 500; i++) scratch[i] = table[i], field[i] += scratch[i];
  }
#pragma acc parallel loop copy(field) async
  for (int i = 0; i < 2000; i++) field[i]++;
}
"#;

#[track_caller]
fn holds(text: &str, phrases: &[&str]) {
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    for phrase in phrases {
        assert!(words.contains(phrase), "`{phrase}` is missing from:\n{text}");
    }
}

#[test]
fn the_profile_counts_finds_waste_and_writes_files() {
    let sandbox = Sandbox::default();
    sandbox.write("waste.c", WASTEFUL);
    let summary = succeeds(&sandbox, "ferry run waste.c --offload-arch=simt --profile").stderr;
    let expected = [
        "to device 256 kB, to host 176 kB, peak device memory 28.0 kB",
        "waste.c:5 target teams loop device 0 (simt) 10",
        "waste.c:8 parallel loop device 0 (simt) 1",
        "waste.c:5: waste: `field` came back at waste.c:5 and was sent again 9 times, 144 kB each way",
        "`table` was sent again 9 times, 72.0 kB in all",
        "`scratch` was allocated again 9 times",
    ];
    holds(&summary, &expected);

    succeeds(&sandbox, "ferrycc -fopenmp -fopenacc --offload-arch=cpu waste.c");
    let trace = succeeds(&sandbox, "FERRY_PROFILE=p.json FERRY_PROFILE_CONTENTS=1 ./a.out && cat p.json");
    holds(&trace.stderr, &["`table` was sent again unchanged 8 times"]);
    assert_eq!(trace.stdout.matches(r#""cat":"kernel""#).count(), 11);

    let page = succeeds(&sandbox, "FERRY_PROFILE=p.html ./a.out && cat p.html").stdout;
    holds(&page, &["device 0 (cpu): kernel", "&lt;script&gt;alert(1)"]);
    assert!(!page.contains("<script"));
}
