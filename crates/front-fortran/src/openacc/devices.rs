//! Types of device: `device_type` sections, and the `init`, `shutdown` and `set` directives.

use ferry_abi::data::{DEFAULT_DEVICE, OpFlags};
use ferry_directive::Leaf;
use ferry_directive::meaning::{DeviceRequest, readings};

use super::refusal;
use crate::Outcome;
use crate::rewriter::{Arg, Rewriter};
use crate::syntax::{Construct, can_repeat, constructs_in};

impl Rewriter<'_> {
    /// Writes `contents` once, or once for each way in which devices read the `device_type` sections that it covers.
    pub(super) fn for_device_types(
        &mut self,
        construct: &Construct,
        mut contents: impl FnMut(&mut Self) -> Outcome,
    ) -> Outcome {
        let leaf = construct.directive.leaves[0];
        let inside = if leaf == Leaf::AccData { &[][..] } else { &construct.body };
        let covered: Vec<_> =
            constructs_in(inside).map(|inner| &inner.directive).chain([&construct.directive]).collect();
        let Some(readings) = readings(&covered) else { return contents(self) };
        if readings.len() > 1 && !can_repeat(&construct.body) {
            return Err(
                construct.error("a region with `device_type` sections cannot hold a label that something jumps to")
            );
        }
        let running = if leaf == Leaf::AccLoop { self.ask("mark_copy", &[]) } else { self.current_copy(construct) };
        let outer = self.openacc.device_names;
        let outcome = readings.into_iter().try_for_each(|reading| {
            let tests: Vec<_> = reading.copies.iter().map(|&copy| format!("{running} == {}", copy as u32)).collect();
            self.openacc.device_names = reading.names;
            self.under(tests.join(" .or. "), &mut contents)
        });
        self.openacc.device_names = outer;
        outcome
    }

    /// Asks which copy of the code the current device runs.
    fn current_copy(&mut self, construct: &Construct) -> String {
        let op = [self.operation(construct, None, OpFlags::OPENACC, None)];
        let copy = self.get("op_code_copy", &op);
        self.call("op_sync", &op);
        copy
    }

    /// `init`, `shutdown` or `set` (section 2.14).
    pub(super) fn acc_device_directive(&mut self, construct: &Construct) -> Outcome {
        let asked = DeviceRequest::of(&construct.directive).map_err(|problem| refusal(construct, problem))?;
        self.provided(asked.condition.map(|it| self.expr(construct, it)).as_deref(), |w| {
            let (site, number) = (w.site(construct), Arg::int(w.integer_or(construct, asked.number, DEFAULT_DEVICE)));
            for &device in &asked.types {
                w.call(asked.entry, &[site.clone(), Arg::number(device as i32), number.clone()]);
            }
            if asked.queue.is_some() {
                let queue = Arg::int(w.integer_or(construct, asked.queue, 0));
                w.call("acc_set_async_directive", &[site, queue]);
            }
        });
        Ok(())
    }
}
