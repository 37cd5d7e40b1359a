//! Input past each limit of `docs/limits.md` is refused, and input that would take exponential time if handled
//! naively is built.

use ferry_tests::{Outcome, Sandbox, compiler_for};
use libtest_mimic::Trial;

fn in_c(body: String) -> String {
    format!("int a[99], x;\nvoid f(int n) {{\n{body}\n}}\n")
}

/// A file's name, its text, and the words of the error that it must get, if any.
fn cases() -> Vec<(&'static str, String, Option<&'static str>)> {
    let choice = "#pragma omp metadirective when(user = {condition(n > 1)}: parallel) otherwise(task)\n";
    let threads = |count: String| in_c(format!("#pragma omp parallel num_threads({count})\nx++;"));
    let nest = |depth, head: &str| -> String {
        (0..depth).map(|level| format!("{head}for (int i{level} = 0; i{level} < n; i{level}++)\n")).collect()
    };
    vec![
        ("directives.c", in_c("#pragma omp parallel\n".repeat(201) + "x++;"), Some("more than 200 deep")),
        ("statements.c", in_c("#pragma omp parallel\n".repeat(30_000) + "x++;"), Some("more than 10000 deep")),
        ("terms.c", in_c(format!("#pragma omp target\nx = n{};", " + n".repeat(50_000))), Some("more than 10000 deep")),
        ("tokens.c", threads("!".repeat(20_000) + "n"), Some("more than 16384 tokens")),
        ("bytes.c", threads("n".repeat(300_000)), Some("longer than 262144 bytes")),
        ("brackets.c", threads(format!("{}n{}", "(".repeat(200), ")".repeat(200))), Some("more than 128 deep")),
        ("choices.c", in_c(choice.repeat(30) + "x++;"), Some("more than 4096 times")),
        ("errors.c", in_c("#pragma omp bogus\n".repeat(50_000)), Some("unknown OpenMP directive")),
        ("proofs.c", in_c(format!("#pragma acc kernels\n{}a[i0] = 1;", nest(40, ""))), None),
        ("copies.c", in_c(nest(12, "#pragma omp unroll partial(4)\n") + "a[i0] += x++;"), None),
        ("blocks.f90", "if (n > 1) then\n".repeat(20_000) + "end\n", Some("more than 256 deep")),
        ("brackets.f90", format!("n = {}n{}\nend\n", "(".repeat(5_000), ")".repeat(5_000)), Some("more than 256 deep")),
        ("constructs.f90", "!$omp parallel\n".repeat(300) + "end\n", Some("more than 256 deep")),
    ]
}

pub fn trials() -> impl Iterator<Item = Trial> {
    cases().into_iter().map(|(name, text, words)| {
        Trial::test(format!("limits/{name}"), move || {
            let sandbox = Sandbox::default();
            sandbox.write(name, &text);
            let mut command = sandbox.command(compiler_for(name.as_ref()).expect("it is a source"));
            let outcome = Outcome::of(command.args(["-O1", "-fopenmp", "-fopenacc", "-c", name, "-o", "out.o"]));
            super::judge(&outcome, name, &text, sandbox.path("out.o").exists())?;
            let is_right = words.map_or(outcome.status.success(), |words| outcome.stderr.contains(words));
            if is_right { Ok(()) } else { Err(format!("wanted {words:?}, and got:\n{}", outcome.stderr).into()) }
        })
    })
}
