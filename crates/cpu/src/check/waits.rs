//! Marks where host code waits for OpenMP tasks, after which their `nowait` operations are finished.

use ferry_llvm::{Builder, Module};
use ferry_middle::{Construct, Region};

use super::{after_return, call};

/// The runtime's entry points, each with the hook that follows it.
const WAITS: [(&str, &str); 5] = [
    ("__ferry_taskwait", "taskwait"),
    ("__ferry_barrier", "barrier"),
    ("__ferry_taskgroup_enter", "group"),
    ("__ferry_taskgroup_exit", "group_end"),
    ("__ferry_task_detach", "detach"),
];

pub fn mark(module: &Module) {
    for (entry_point, name) in WAITS {
        for builder in module.calls_of(entry_point).into_iter().filter_map(after_return) {
            call(module, &builder, name, &[]);
        }
    }
    for region in Region::outer_first(module).into_iter().filter_map(Region::of) {
        match region.construct {
            Construct::Teams(_) | Construct::Parallel(_) => {
                call(module, &Builder::before(region.call), "group", &[]);
                call(module, &Builder::after(region.call), "group_end", &[]);
            }
            Construct::Task { task } => _ = call(module, &Builder::before(region.call), "submit", &[task]),
            Construct::Loop(_) | Construct::Reduce(_) => {}
        }
    }
}
