//! Damaged programs either build, or get a message at a line of their own and leave no output behind.
//!
//! `FERRY_TEST_SEEDS=FIRST..END` chooses other mutants than the usual few. A failure keeps its source file.

mod limits;
mod mutate;

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use fastrand::Rng;
use ferry_directive::{Dialect, Directive, Part};
use ferry_tests::{Outcome, Sandbox, seeds};
use libtest_mimic::{Arguments, Trial};
use mutate::Corpus;

const DIRECTIVES_FOR_A_SEED: usize = 500;
const COMPILERS: [&str; 5] = ["ferrycc", "ferryfc", "ferrycc", "ferryfc", "ferrycxx"];

static CORPUS: LazyLock<Corpus> = LazyLock::new(Corpus::read);

fn main() {
    let parser = Trial::test("parser", || Ok(seeds(0..40).try_for_each(parse_damaged_directives)?));
    let trial = |seed: u64| {
        let compiler = COMPILERS[seed as usize % COMPILERS.len()];
        Trial::test(format!("{compiler}-{seed}"), move || Ok(build_damaged_file(seed, compiler)?))
    };
    libtest_mimic::run(
        &Arguments::from_args(),
        seeds(0..40).map(trial).chain([parser]).chain(limits::trials()).collect(),
    )
    .exit()
}

fn parse_damaged_directives(seed: u64) -> Result<(), String> {
    let (mut rng, donors) = (Rng::with_seed(seed), CORPUS.directives());
    for _ in 0..DIRECTIVES_FOR_A_SEED {
        let [first, other] = [(); 2].map(|()| donors[rng.usize(..donors.len())]);
        let mut text = first.text.to_owned();
        for _ in 0..rng.usize(1..5) {
            text = mutate::damage_directive(&mut rng, &text, &donors, other.text);
        }
        let dialect = if rng.bool() { first.dialect } else { Dialect::C };
        let is_sound = || {
            let parsed = ferry_directive::parse(&text, first.standard, dialect);
            let operands = parsed.directive.iter().flat_map(Directive::operands).map(|operand| match operand.part {
                Part::Expr(span) => span,
                Part::Item(item) => item.span,
            });
            let mut spans = operands.chain(parsed.problems.iter().map(|problem| problem.span));
            spans.all(|span| text.get(span.start..span.end).is_some())
                && (parsed.directive.is_some() || !parsed.problems.is_empty())
        };
        if !std::panic::catch_unwind(is_sound).unwrap_or(false) {
            return Err(format!("seed {seed}, as {dialect:?}: {text}"));
        }
    }
    Ok(())
}

fn build_damaged_file(seed: u64, compiler: &str) -> Result<(), String> {
    let (source, text) = CORPUS.mutant(&mut Rng::with_seed(seed), compiler);
    let name = format!("mutant{seed}.{}", source.path.extension().expect("it is a source").display());
    let sandbox = Sandbox::default();
    sandbox.write(&name, &text);
    let mut command = sandbox.command(compiler);
    command.args(["-w", "-fopenmp", "-fopenacc", "-c", &name, "-o", "mutant.o", "-I"]).args(source.path.parent());
    judge(&Outcome::of(&mut command), &name, &text, sandbox.path("mutant.o").exists()).map_err(|fault| {
        let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join(&name);
        fs::write(&kept, text).expect("Cargo's folder is writable");
        format!("{}, from {}: {fault}", kept.display(), source.path.display())
    })
}

fn shows_generated_code(text: &str) -> bool {
    text.to_lowercase().replace("<ferry>", "ferry_").contains("ferry_")
}

fn judge(outcome: &Outcome, name: &str, source: &str, has_output: bool) -> Result<(), String> {
    let failed = !outcome.status.success();
    outcome.ended(failed)?;
    let messages = &outcome.stderr;
    let fault = match () {
        () if has_output == failed => "the output and the exit status disagree",
        () if !failed => return Ok(()),
        () if outcome.status.code() != Some(1) => "the exit status is not 1",
        () if !messages.contains("error") || !messages.contains(&format!("{name}:")) => "no error names a line",
        () if shows_generated_code(messages) && !shows_generated_code(source) => "a message shows generated code",
        () => return Ok(()),
    };
    Err(format!("{fault}\n{messages}"))
}
