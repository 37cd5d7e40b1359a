//! The table of what some flags or variables cost: Ferry with them against Ferry without.

use crate::Result;
use crate::compilers::Compiler;
use crate::figures::{Ratio, cell, fastest, print_row, print_titles, time};
use crate::kernels::Kernel;
use crate::programs::{Bench, Program};

/// Returns whether all programs got the right result.
pub fn cost(bench: &Bench, kernels: &[Kernel], ferry: &Compiler, settings: &[String]) -> Result<bool> {
    let changed = ferry.with(settings);
    print_titles(&["Ferry", &format!("With `{}`", settings.join(" ")), "Time over Ferry's"]);
    let (mut ratios, mut all_right) = (Vec::new(), true);
    for kernel in kernels {
        for source in &kernel.sources {
            let mut pair = [ferry, &changed].map(|compiler| Program::new(source, compiler));
            bench.measure(&mut pair)?;
            let [without, with] = &pair;
            let ratio = Ratio::of(fastest([with]), fastest([without]));
            let name = format!("`{}`", kernel.name);
            print_row(&[name, source.label(), time([without]), time([with]), cell(ratio.as_ref())]);
            all_right &= pair.iter().all(|program| program.seconds.is_ok());
            ratios.extend(ratio);
        }
    }
    if let Some(mean) = Ratio::geometric_mean(&ratios.iter().collect::<Vec<_>>()) {
        println!("\nGeometric mean: **{mean}**.");
    }
    Ok(all_right)
}
