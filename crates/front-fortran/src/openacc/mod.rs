//! OpenACC 3.3, in terms of the operations and regions that OpenMP uses too.
//!
//! Gangs are teams. The workers of a gang, or its vector lanes where no `worker` loop is around them, are the threads
//! of a parallel region that is opened around one loop.

mod arrays;
mod compute;
mod data;
mod declare;
mod devices;
mod elements;
mod host_data;
mod implied;
mod independence;
mod kernels;
mod loops;
mod mirror;
mod plan;
mod scalars;
mod sections;
mod tile;

use std::rc::Rc;

pub use arrays::{Arrays, Temporary};
pub use elements::Elements;
use ferry_diag::Diagnostic;
use ferry_directive::meaning::Free;
use ferry_directive::{Clause, ClauseKind, Leaf, Problem};

use crate::Outcome;
use crate::rewriter::Rewriter;
use crate::symbols::SymbolId;
use crate::syntax::{Construct, Node};

#[derive(Default)]
pub struct State {
    /// All the code of the unit being written.
    pub unit: Rc<Vec<Node>>,
    /// The `declare` directives that are data regions of that unit and its host.
    declares: Vec<Rc<Construct>>,
    /// The local allocatables of those units to which the storage of a mirrored variable is moved.
    borrowers: Vec<SymbolId>,
    /// How many `where` and `forall` constructs are open.
    mask_depth: isize,
    /// The block that a `return` must leave instead, so that those regions end.
    body_name: Option<String>,
    /// The names that the device answers to, while code is written for one type of device.
    device_names: &'static [&'static str],
    /// The levels that the next loop may take, inside a compute region.
    free: Option<Free>,
}

/// Whether the directive's loop may be replaced, so that nothing may jump out of it.
pub fn is_shared_loop(construct: &Construct) -> bool {
    construct.directive.has(Leaf::AccLoop) && !construct.has(&ClauseKind::Seq)
}

fn refusal(construct: &Construct, problem: Problem) -> Box<Diagnostic> {
    Box::new(Diagnostic { hint: problem.hint, ..*construct.error(problem.message) })
}

impl Rewriter<'_> {
    pub fn openacc_construct(&mut self, construct: &Construct) -> Outcome {
        match construct.directive.leaves[0] {
            Leaf::AccParallel | Leaf::AccSerial => self.for_device_types(construct, |w| w.acc_parallel(construct)),
            Leaf::AccKernels => self.for_device_types(construct, |w| w.acc_kernels(construct)),
            Leaf::AccLoop => self.acc_loop(construct),
            Leaf::AccData => self.for_device_types(construct, |w| w.acc_data(construct)),
            Leaf::AccHostData => self.acc_host_data(construct),
            Leaf::AccEnterData | Leaf::AccExitData | Leaf::AccUpdate | Leaf::AccWait => {
                self.for_device_types(construct, |w| w.acc_standalone(construct))
            }
            Leaf::AccInit | Leaf::AccShutdown | Leaf::AccSet => self.acc_device_directive(construct),
            Leaf::AccAtomic => self.atomic(construct),
            // `cache` is a hint: every device that Ferry has caches by itself.
            _ => Ok(()),
        }
    }

    /// The clauses that apply to the device for which code is being written.
    fn acc_clauses(&self, construct: &Construct) -> Vec<Clause> {
        construct.directive.for_device_type(self.openacc.device_names).clauses
    }

    /// The same, for one leaf of a construct that may be combined.
    fn acc_clauses_of(&self, construct: &Construct, leaf: Leaf) -> Vec<Clause> {
        construct.directive.for_device_type(self.openacc.device_names).clauses_of(leaf)
    }
}
