//! The profile as one page with no script: findings, a timeline, device memory, totals, and the costly source lines.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::record::{Activity, Event, MOST_EVENTS, Memory, Record, Row, duration, size};
use super::summary::{FIRST_AMOUNT, HEADINGS, cells, totals};
use super::waste::findings;

/// The charts' measures, in pixels.
const LABELS: f64 = 210.0;
const PLOT: f64 = 880.0;
const TRACK: f64 = 22.0;
const MEMORY_TRACK: f64 = 60.0;
const GAP: f64 = 4.0;
/// How many source lines are shown before and after a directive.
const CONTEXT: (usize, usize) = (1, 3);

pub fn render(record: &Record) -> String {
    let findings = findings(record);
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width";
                title { "Ferry profile" }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { "Ferry profile" }
                p.muted { (totals(record)) }
                h2 { "Waste" }
                @if findings.is_empty() { p.muted { "None found." } }
                @for finding in &findings {
                    div.finding { b { (finding.origin) ": " } (with_code(&finding.problem)) div.muted { (with_code(finding.fix)) } }
                }
                h2 { "Timeline" }
                (timeline(record))
                @if record.cut_short { p.muted { "The timeline shows the first " (MOST_EVENTS) " events." } }
                h2 { "Directives" }
                table.totals {
                    tr { @for (column, heading) in HEADINGS.iter().enumerate() { th.amount[column >= FIRST_AMOUNT] { (heading) } } }
                    @for row in record.sorted_rows() {
                        tr { @for (column, cell) in cells(row).iter().enumerate() { td.amount[column >= FIRST_AMOUNT] { (cell) } } }
                    }
                }
                h2 { "Source" }
                (sources(record))
            }
        }
    };
    page.into_string()
}

/// Shows what is in backquotes as code.
fn with_code(text: &str) -> Markup {
    html! { @for (number, part) in text.split('`').enumerate() { @if number % 2 == 1 { code { (part) } } @else { (part) } } }
}

fn timeline(record: &Record) -> Markup {
    let start = record.events.iter().map(|event| event.time.start).min().unwrap_or_default();
    let length = record.events.iter().map(|event| event.time.end - start).max().unwrap_or_default();
    let x = |time: Duration| {
        let share = time.saturating_sub(start).div_duration_f64(length.max(Duration::from_nanos(1)));
        (LABELS + PLOT * share.min(1.0)).round()
    };
    let mut tracks: BTreeMap<String, Vec<&Event>> = BTreeMap::new();
    for event in &record.events {
        tracks.entry(format!("{}: {}", record.rows[event.row].place, event.activity.name())).or_default().push(event);
    }
    let track_top = |number: usize| number as f64 * (TRACK + GAP);
    let memory_top = |number: usize| track_top(tracks.len()) + number as f64 * (MEMORY_TRACK + GAP);
    let axis = memory_top(record.memory.len()) + 12.0;
    html! {
        svg viewBox=(format!("0 0 {} {}", LABELS + PLOT, axis + GAP)) role="img" aria-label="Timeline" {
            @for (number, (label, events)) in tracks.iter().enumerate() {
                (track(label, track_top(number), TRACK))
                (bars(record, events, track_top(number), &x))
            }
            @for (number, (device, memory)) in record.memory.iter().enumerate() {
                (track(&format!("device {device}: memory, up to {}", size(memory.peak as u64)), memory_top(number), MEMORY_TRACK))
                (memory_area(memory, memory_top(number), &x))
            }
            @for fifth in 1..=5 {
                text x=(x(start + length * fifth / 5)) y=(axis) text-anchor="end" { (duration(length * fifth / 5)) " |" }
            }
        }
    }
}

fn track(label: &str, top: f64, height: f64) -> Markup {
    html! {
        text x="0" y=(top + height / 2.0 + GAP) { (label) }
        rect.track x=(LABELS) y=(top) width=(PLOT) height=(height) {}
    }
}

/// Events that begin and end in the same pixels share a bar, so the page stays small.
fn bars(record: &Record, events: &[&Event], top: f64, x: &impl Fn(Duration) -> f64) -> Markup {
    let mut drawn = BTreeSet::new();
    let visible = events.iter().filter(|event| drawn.insert((x(event.time.start) as u32, x(event.time.end) as u32)));
    html! {
        @for event in visible {
            @let (row, left) = (&record.rows[event.row], x(event.time.start));
            @let (class, bytes) = match event.activity {
                Activity::Kernel { .. } => ("kernel", 0),
                Activity::Copy { to_device: 0, to_host } => ("out", to_host),
                Activity::Copy { to_device, .. } => ("in", to_device),
            };
            rect class=(class) x=(left) y=(top) width=((x(event.time.end) - left).max(1.0)) height=(TRACK) {
                title {
                    (row.origin()) ": " (row.directive) ", " (duration(event.time.end - event.time.start))
                    @if bytes > 0 { ", " (size(bytes)) }
                }
            }
        }
    }
}

fn memory_area(memory: &Memory, top: f64, x: &impl Fn(Duration) -> f64) -> Markup {
    let y = |bytes: i64| (top + MEMORY_TRACK * (1.0 - bytes as f64 / memory.peak.max(1) as f64)).round();
    let mut outline = format!("M{LABELS} {}", y(0));
    for column in memory.levels.chunk_by(|a, b| x(a.0) == x(b.0)) {
        let (highest, (time, last)) = (column.iter().map(|level| level.1).max().unwrap_or(0), column[column.len() - 1]);
        outline += &format!("H{}V{}h1V{}", x(time), y(highest), y(last));
    }
    html! { path.memory d=(format!("{outline}H{}V{}Z", LABELS + PLOT, y(0))) {} }
}

fn sources(record: &Record) -> Markup {
    let mut files: BTreeMap<&str, BTreeMap<usize, Vec<&Row>>> = BTreeMap::new();
    for (row, (file, line)) in record.rows.iter().filter_map(|row| Some((row, row.source.as_ref()?))) {
        files.entry(file).or_default().entry(*line).or_default().push(row);
    }
    let total = record.rows.iter().map(Row::time).sum::<Duration>().max(Duration::from_nanos(1));
    html! {
        @for (file, costs) in &files {
            h3 { (file) }
            @match std::fs::read(file) {
                Ok(text) => (listing(&String::from_utf8_lossy(&text), costs, total)),
                Err(error) => p.muted { "The file cannot be read: " (error) },
            }
        }
    }
}

fn listing(text: &str, costs: &BTreeMap<usize, Vec<&Row>>, total: Duration) -> Markup {
    let is_shown = |line: usize| costs.range(line.saturating_sub(CONTEXT.1)..=line + CONTEXT.0).next().is_some();
    html! {
        table.source {
            @for (line, source) in (1..).zip(text.lines()).filter(|&(line, _)| is_shown(line)) {
                @if let Some(rows) = costs.get(&line) {
                    @let time: Duration = rows.iter().map(|row| row.time()).sum();
                    tr.costly style=(format!("--share: {:.0}%", 100.0 * time.div_duration_f64(total))) {
                        td.amount { (line) }
                        td.text { (source) }
                        td.amount { (duration(time)) }
                        td.amount { (size(rows.iter().map(|row| row.to_device + row.to_host).sum())) }
                    }
                } @else {
                    tr { td.amount { (line) } td.text colspan="3" { (source) } }
                }
                @if !is_shown(line + 1) { tr { td.amount { "⋮" } } }
            }
        }
    }
}
