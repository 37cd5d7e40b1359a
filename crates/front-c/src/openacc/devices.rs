//! Types of device: `device_type` sections, and the `init`, `shutdown` and `set` directives.

use ferry_abi::data::{DEFAULT_DEVICE, OpFlags};
use ferry_directive::Leaf;
use ferry_directive::meaning::{DeviceRequest, Reading, readings};

use crate::Outcome;
use crate::analysis::Construct;
use crate::lower::map::long_literal;
use crate::rewriter::{Rewriter, call};

impl<'u> Rewriter<'u> {
    /// Writes `contents` in a block: once, or once for each way in which devices read the `device_type` sections
    /// that it covers.
    pub(super) fn for_device_types(
        &mut self,
        construct: &Construct<'u>,
        mut contents: impl FnMut(&mut Self) -> Outcome,
    ) -> Outcome {
        let leaf = construct.directive.leaves[0];
        let inside = if leaf == Leaf::AccData { &[] } else { self.program.constructs_in(&construct.body) };
        let covered: Vec<_> = [construct].into_iter().chain(inside).map(|covered| covered.directive).collect();
        let Some(readings) = readings(&covered) else { return self.block(contents) };
        let outer = self.openacc.device_names;
        let outcome = self.block(|w| {
            let running = if leaf == Leaf::AccLoop { call("mark_copy", &[]) } else { w.current_copy(construct) };
            readings.into_iter().try_for_each(|Reading { copies, names }| {
                let tests: Vec<_> = copies.iter().map(|&copy| format!("{running} == {}", copy as u32)).collect();
                w.openacc.device_names = names;
                w.under(format!("if ({})", tests.join(" || ")), &mut contents)
            })
        });
        self.openacc.device_names = outer;
        outcome
    }

    /// Asks which copy of the code the current device runs; returns the variable that says.
    fn current_copy(&mut self, construct: &Construct) -> String {
        let op = self.operation(construct, None, OpFlags::OPENACC.bits());
        let copy = self.define("unsigned", "copy", call("op_code_copy", &[&op]));
        self.call("op_sync", &[&op]);
        copy
    }

    /// `init`, `shutdown` or `set` (section 2.14).
    pub(super) fn acc_device_directive(&mut self, construct: &Construct<'u>) -> Outcome {
        let DeviceRequest { condition, entry, types, number, queue } =
            DeviceRequest::of(construct.directive).map_err(|problem| self.refusal(construct, problem))?;
        self.under(format!("if ({})", self.expr_or(construct, condition, 1)), |w| {
            let site = w.site(construct);
            let number = w.define("long", "device", w.expr_or(construct, number, long_literal(DEFAULT_DEVICE)));
            types.into_iter().for_each(|device| w.call(entry, &[&site, &(device as i32), &number]));
            queue.into_iter().for_each(|queue| w.call("acc_set_async_directive", &[&site, &w.expr(construct, queue)]));
            Ok(())
        })
    }
}
