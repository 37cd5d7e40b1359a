//! The profile in the Trace Event format, which Perfetto opens. Each device is a process.

use std::time::Duration;

use serde_json::json;

use super::record::{Activity, Record};

pub fn render(record: &Record) -> String {
    let microseconds = |time: Duration| time.as_nanos() as f64 / 1e3;
    let process = |device: Option<i32>| device.map_or(1, |number| number + 2);
    let mut places: Vec<_> = record.rows.iter().map(|row| (process(row.device), &row.place)).collect();
    places.sort_unstable();
    places.dedup();

    let names =
        places.iter().map(|(pid, name)| json!({"ph": "M", "name": "process_name", "pid": pid, "args": {"name": name}}));
    let events = record.events.iter().map(|event| {
        let row = &record.rows[event.row];
        let bytes = match event.activity {
            Activity::Copy { to_device, to_host } => to_device + to_host,
            Activity::Kernel { .. } => 0,
        };
        json!({
            "ph": "X",
            "name": format!("{} {}", event.activity.name(), row.origin()),
            "cat": event.activity.name(),
            "pid": process(row.device),
            "tid": event.thread,
            "ts": microseconds(event.time.start),
            "dur": microseconds(event.time.end - event.time.start),
            "args": {"directive": row.directive, "bytes": bytes},
        })
    });
    let levels = record.memory.iter().flat_map(|(&device, memory)| {
        memory.levels.iter().map(move |&(time, bytes)| {
            let (pid, ts) = (process(Some(device)), microseconds(time));
            json!({"ph": "C", "name": "device memory", "pid": pid, "ts": ts, "args": {"bytes": bytes}})
        })
    });
    let lines: Vec<String> = names.chain(events).chain(levels).map(|event| event.to_string()).collect();
    format!("{{\"traceEvents\": [\n{}\n]}}\n", lines.join(",\n"))
}
