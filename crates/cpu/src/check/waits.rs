//! Marks where host code waits for OpenMP tasks, after which their `nowait` operations are finished.

use ferry_llvm::{Builder, Module};
use ferry_middle::{Construct, Region};

use super::{after_return, call};

/// The runtime's entry points, each with the hook that follows it and how many of its last arguments that takes.
const WAITS: [(&str, &str, usize); 6] = [
    ("__ferry_taskwait", "taskwait", 0),
    ("__ferry_barrier", "barrier", 0),
    ("__ferry_taskgroup_enter", "group", 0),
    ("__ferry_taskgroup_exit", "group_end", 0),
    ("__ferry_task_depend", "depend", 2),
    ("__ferry_task_detach", "detach", 0),
];

pub fn mark(module: &Module) {
    for (entry_point, name, count) in WAITS {
        for site in module.calls_of(entry_point) {
            let arguments = site.arguments();
            after_return(site).map(|builder| call(module, &builder, name, &arguments[arguments.len() - count..]));
        }
    }
    for region in Region::outer_first(module).into_iter().filter_map(Region::of) {
        if matches!(region.construct, Construct::Teams(_) | Construct::Parallel(_)) {
            call(module, &Builder::before(region.call), "group", &[]);
            call(module, &Builder::after(region.call), "group_end", &[]);
        }
    }
}
