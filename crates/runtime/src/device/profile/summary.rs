//! The profile as text: a table by directive, then the findings.

use super::record::{Record, Row, duration, size};
use super::waste::findings;

pub const HEADINGS: [&str; 8] = ["Where", "Directive", "Ran on", "Calls", "Kernel", "Copying", "To device", "To host"];
/// The columns from this one on hold amounts.
pub const FIRST_AMOUNT: usize = 3;

pub fn cells(row: &Row) -> [String; HEADINGS.len()] {
    [
        row.source.as_ref().map_or("-".to_owned(), |_| row.origin()),
        row.directive.clone(),
        row.place.clone(),
        row.calls.to_string(),
        duration(row.kernel_time).to_string(),
        duration(row.copy_time).to_string(),
        size(row.to_device).to_string(),
        size(row.to_host).to_string(),
    ]
}

/// "kernels 1.20 s, copying 3.00 ms, …"
pub fn totals(record: &Record) -> String {
    let rows = || record.rows.iter();
    let peak = record.memory.values().map(|memory| memory.peak).max().unwrap_or(0);
    format!(
        "kernels {}, copying {}, to device {}, to host {}, peak device memory {}",
        duration(rows().map(|row| row.kernel_time).sum()),
        duration(rows().map(|row| row.copy_time).sum()),
        size(rows().map(|row| row.to_device).sum()),
        size(rows().map(|row| row.to_host).sum()),
        size(peak as u64),
    )
}

pub fn render(record: &Record) -> String {
    let table: Vec<_> =
        [HEADINGS.map(str::to_owned)].into_iter().chain(record.sorted_rows().into_iter().map(cells)).collect();
    let widths: [usize; HEADINGS.len()] =
        std::array::from_fn(|column| table.iter().map(|line| line[column].chars().count()).max().unwrap_or(0));
    let mut text = format!("ferry: profile: {}\n", totals(record));
    for line in &table {
        for (column, (cell, width)) in line.iter().zip(widths).enumerate() {
            text += &if column < FIRST_AMOUNT { format!("  {cell:<width$}") } else { format!("  {cell:>width$}") };
        }
        text.push('\n');
    }
    for finding in findings(record) {
        text += &format!("{}: waste: {}\n  help: {}\n", finding.origin, finding.problem, finding.fix);
    }
    text
}
