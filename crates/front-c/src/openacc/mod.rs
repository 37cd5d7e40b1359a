//! OpenACC 3.3, in terms of the operations and regions that OpenMP uses too.
//!
//! Gangs are teams. The workers of a gang, or its vector lanes where no `worker` loop is around them, are the threads
//! of a parallel region that is opened around one loop. `plan` decides which loop gets which level before any code is
//! written.

mod capture;
mod compute;
mod data;
mod declare;
mod devices;
mod guard;
mod kernels;
mod loops;
mod plan;
mod private;
mod remarks;
mod sharing;

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use ferry_diag::Diagnostic;
use ferry_directive::{Clause, Leaf, Problem};

use crate::Outcome;
use crate::analysis::{Construct, VariableId};
use crate::rewriter::Rewriter;

#[derive(Default)]
pub struct State<'u> {
    /// The `declare` directives that are data regions of a block.
    declares: Vec<&'u Construct<'u>>,
    /// The `routine` directive of each function that has one, by entity.
    routines: HashMap<usize, &'u Construct<'u>>,
    /// The names that the device answers to, while code is written for one type of device.
    device_names: &'static [&'static str],
    /// The variables that any data clause of the file names.
    in_data_clauses: OnceCell<HashSet<VariableId>>,
    /// The loops of the region being written.
    plans: Rc<plan::Plans<'u>>,
}

impl<'u> Rewriter<'u> {
    /// Writes the code for an OpenACC directive and its statement.
    pub fn openacc_construct(&mut self, construct: &Construct<'u>) -> Outcome {
        match construct.directive.leaves[0] {
            Leaf::AccParallel | Leaf::AccSerial => self.for_device_types(construct, |w| w.acc_parallel(construct)),
            Leaf::AccKernels => self.for_device_types(construct, |w| w.acc_kernels(construct)),
            Leaf::AccLoop => self.acc_loop(construct),
            Leaf::AccData => self.for_device_types(construct, |w| w.acc_data(construct)),
            Leaf::AccHostData => self.block(|w| w.acc_host_data(construct)),
            Leaf::AccEnterData | Leaf::AccExitData | Leaf::AccUpdate | Leaf::AccWait => {
                self.for_device_types(construct, |w| w.acc_standalone(construct))
            }
            Leaf::AccInit | Leaf::AccShutdown | Leaf::AccSet => self.block(|w| w.acc_device_directive(construct)),
            Leaf::AccAtomic => self.block(|w| w.atomic(construct)),
            Leaf::AccDeclare => self.acc_block_declare(construct),
            // A hint: every device that Ferry has caches by itself.
            Leaf::AccCache => self.block(|_| Ok(())),
            _ => Ok(()),
        }
    }

    fn refusal(&self, construct: &Construct<'u>, Problem { message, span, hint }: Problem) -> Box<Diagnostic> {
        Box::new(Diagnostic { hint, ..self.program.error_at(construct, span, message) })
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
