//! The table of what the checker costs in time and memory, with its race check and without.

use crate::Result;
use crate::compilers::Compiler;
use crate::figures::{Ratio, fastest, print_row, print_titles, time};
use crate::kernels::Kernel;
use crate::programs::{Bench, Program};

/// Returns whether all programs got the right result and drew no report.
pub fn cost(bench: &Bench, kernels: &[Kernel], ferry: &Compiler) -> Result<bool> {
    let with_races = ferry.with(&["-fsanitize=offload"]);
    let mut without_races = with_races.with(&["FERRY_CHECK=no-races"]);
    // Under the same name it is built only once.
    without_races.name.clone_from(&with_races.name);
    print_titles(&["Unchecked", "Mapping checks: time", "memory", "With races: time", "memory"]);
    let mut all_right = true;
    for (kernel, source) in kernels.iter().flat_map(|kernel| kernel.sources.iter().map(move |it| (kernel, it))) {
        let mut programs = [ferry, &without_races, &with_races].map(|compiler| Program::new(source, compiler));
        bench.measure(&mut programs[..2])?;
        bench.measure(&mut programs[2..])?;
        let [plain, checked @ ..] = &programs;
        let mut cells = vec![format!("`{}`", kernel.name), source.label()];
        cells.push(format!("{}, {} MiB", time([plain]), plain.peak_bytes >> 20));
        for program in checked {
            let times = Ratio::of(fastest([program]), fastest([plain])).map(|ratio| ratio.median());
            let ratios = [times, times.map(|_| program.peak_bytes as f64 / plain.peak_bytes as f64)];
            let show = |ratio: f64| format!("{ratio:.*}", usize::from(ratio < 20.0));
            cells.extend(ratios.map(|ratio| ratio.map(show).unwrap_or_default()));
        }
        print_row(&cells);
        all_right &= programs.iter().all(|program| program.seconds.is_ok());
    }
    Ok(all_right)
}
