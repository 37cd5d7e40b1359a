//! `ferry-bench [--rounds=N] [NAME]...` builds each kernel in each of its spellings with Ferry and its peers, runs
//! them in turn for several rounds, and prints a Markdown table.
//!
//! Ratios are taken within a round, so a machine that speeds up or slows down affects both sides alike.

mod compilers;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use crate::compilers::{Compiler, output};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// One spelling of a kernel, with an entry for each compiler that has its model.
struct Row {
    spelling: String,
    entries: Vec<Option<Entry>>,
}

struct Entry {
    program: PathBuf,
    /// One time for each round.
    seconds: Vec<f64>,
}

fn main() -> ExitCode {
    run().map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run() -> Result<()> {
    let (mut rounds, mut names) = (5, Vec::new());
    for argument in env::args().skip(1) {
        match argument.strip_prefix("--rounds=") {
            Some(number) => rounds = number.parse::<std::num::NonZeroUsize>()?.get(),
            None => names.push(argument),
        }
    }
    let compilers = Compiler::all(env::current_exe()?.parent().ok_or("this program has no folder")?)?;
    let kernels = kernels(&names)?;
    let titles: Vec<_> = compilers.iter().map(|compiler| format!("{}, ms", compiler.name)).collect();
    println!("| Kernel | Spelling | {} | Speed over the best peer | Time over `plain` |", titles.join(" | "));
    println!("|---|---|{}", "--:|".repeat(compilers.len() + 2));
    for (name, source) in kernels {
        let folder = tempfile::tempdir()?;
        let mut rows = build(&source, &compilers, folder.path())?;
        for _ in 0..rounds {
            for entry in rows.iter_mut().flat_map(|row| &mut row.entries).flatten() {
                entry.seconds.push(output(&mut Command::new(&entry.program))?.trim().parse()?);
            }
        }
        rows.iter().for_each(|row| println!("| {name} | {} |", cells(row, &rows[0]).join(" | ")));
    }
    println!("\nMedians of {rounds} rounds, with the least and greatest ratio in brackets.");
    Ok(())
}

/// The kernels with these names, or all if there are no names.
fn kernels(names: &[String]) -> Result<Vec<(String, PathBuf)>> {
    let mut kernels = Vec::new();
    for file in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("kernels"))? {
        let file = file?;
        kernels
            .extend(file.file_name().to_string_lossy().strip_suffix(".c").map(|name| (name.to_owned(), file.path())));
    }
    if let Some(name) = names.iter().find(|name| kernels.iter().all(|(known, _)| known != *name)) {
        return Err(format!("there is no kernel `{name}`").into());
    }
    kernels.retain(|(name, _)| names.is_empty() || names.contains(name));
    kernels.sort();
    Ok(kernels)
}

fn build(source: &Path, compilers: &[Compiler], folder: &Path) -> Result<Vec<Row>> {
    let text = fs::read_to_string(source)?;
    let spellings = text.lines().find_map(|line| line.strip_prefix("// spellings:")).unwrap_or("plain");
    let mut rows = Vec::new();
    for spelling in spellings.split_whitespace() {
        let mut entries = Vec::new();
        for compiler in compilers {
            let program = folder.join(format!("{spelling} by {}", compiler.name));
            let able = compiler.has_openacc || spelling != "openacc";
            able.then(|| compiler.build(source, spelling, &program)).transpose()?;
            entries.push(able.then_some(Entry { program, seconds: Vec::new() }));
        }
        rows.push(Row { spelling: spelling.to_owned(), entries });
    }
    Ok(rows)
}

fn cells(row: &Row, plain: &Row) -> Vec<String> {
    let times =
        |row: &Row| -> Vec<Vec<f64>> { row.entries.iter().flatten().map(|entry| entry.seconds.clone()).collect() };
    let all = times(row);
    let (ferry, peers) = (&all[0], &all[1..]);
    let best_peer = peers.iter().min_by(|one, other| median(one).total_cmp(&median(other)));
    let mut cells = vec![row.spelling.clone()];
    cells.extend(row.entries.iter().map(|entry| entry.as_ref().map_or_else(String::new, milliseconds)));
    cells.push(best_peer.map_or_else(String::new, |peer| ratio(peer, ferry)));
    cells.push(if row.spelling == plain.spelling { String::new() } else { ratio(ferry, &times(plain)[0]) });
    cells
}

/// With three significant digits, as a launch takes a millionth of the time of the longest kernel.
fn milliseconds(entry: &Entry) -> String {
    let value = 1e3 * median(&entry.seconds);
    format!("{value:.*}", (2.0 - value.log10().floor()).clamp(0.0, 6.0) as usize)
}

fn ratio(over: &[f64], under: &[f64]) -> String {
    let mut ratios: Vec<_> = over.iter().zip(under).map(|(over, under)| over / under).collect();
    ratios.sort_by(f64::total_cmp);
    format!("{:.2} ({:.2}–{:.2})", median(&ratios), ratios[0], ratios[ratios.len() - 1])
}

fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0
}
