//! Medians, ratios and their spread, as the cells of a Markdown table.

use std::fmt;

use crate::programs::Program;

pub fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0
}

/// The times of the program with the least median, among those that ran.
pub fn fastest<'a>(programs: impl IntoIterator<Item = &'a Program>) -> Option<&'a [f64]> {
    let times = programs.into_iter().filter_map(|program| program.seconds.as_deref().ok());
    times.filter(|times| !times.is_empty()).min_by(|one, other| median(one).total_cmp(&median(other)))
}

/// The fastest program's median, with three significant digits.
pub fn time<'a>(programs: impl IntoIterator<Item = &'a Program> + Copy) -> String {
    let Some(seconds) = fastest(programs).map(median) else {
        return if programs.into_iter().any(|program| program.seconds.is_err()) { "fails" } else { "" }.into();
    };
    let (scale, unit) =
        [(1e9, "ns"), (1e6, "µs")].into_iter().find(|(scale, _)| seconds * scale < 999.5).unwrap_or((1e3, "ms"));
    let value = seconds * scale;
    format!("{value:.*} {unit}", (2.0 - value.log10().floor()).clamp(0.0, 2.0) as usize)
}

/// One time over another, round by round.
pub struct Ratio(Vec<f64>);

impl Ratio {
    pub fn of(over: Option<&[f64]>, under: Option<&[f64]>) -> Option<Self> {
        Some(Self(over?.iter().zip(under?).map(|(over, under)| over / under).collect()))
    }

    pub fn geometric_mean(ratios: &[&Self]) -> Option<Self> {
        let mean = |round: usize| ratios.iter().map(|ratio| ratio.0[round].ln()).sum::<f64>() / ratios.len() as f64;
        Some(Self((0..ratios.first()?.0.len()).map(|round| mean(round).exp()).collect()))
    }

    pub fn median(&self) -> f64 {
        median(&self.0)
    }
}

impl fmt::Display for Ratio {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (least, most) =
            self.0.iter().fold((f64::INFINITY, 0f64), |(least, most), &one| (least.min(one), most.max(one)));
        let digits = if self.median() < 10.0 { 2 } else { 1 };
        write!(out, "{:.digits$} ({least:.digits$}–{most:.digits$})", self.median())
    }
}

pub fn cell(ratio: Option<&Ratio>) -> String {
    ratio.map(Ratio::to_string).unwrap_or_default()
}

pub fn print_row(cells: &[impl AsRef<str>]) {
    println!("| {} |", cells.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(" | "));
}

/// Every table starts with the kernel and its spelling; `titles` are those of the figures.
pub fn print_titles(titles: &[&str]) {
    print_row(&[&["Kernel", "Spelling"], titles].concat());
    println!("|---|---|{}", "--:|".repeat(titles.len()));
}
