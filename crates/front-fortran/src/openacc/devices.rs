//! Types of device: `device_type` sections, and the `init`, `shutdown` and `set` directives.

use ferry_abi::data::{AccDevice, DEFAULT_DEVICE, OpFlags};
use ferry_directive::meaning::{ACC_COPIES, ACC_TYPES};
use ferry_directive::{ClauseKind, Leaf, Name};

use crate::Outcome;
use crate::rewriter::{Arg, Rewriter};
use crate::syntax::{Construct, can_repeat, clause, constructs_in};

impl Rewriter<'_> {
    /// Writes `contents` once, or once for each way in which devices read the `device_type` sections that it covers.
    pub(super) fn for_device_types(
        &mut self,
        construct: &Construct,
        mut contents: impl FnMut(&mut Self) -> Outcome,
    ) -> Outcome {
        let leaf = construct.directive.leaves[0];
        let inside = if leaf == Leaf::AccData { &[][..] } else { &construct.body };
        let covered = || constructs_in(inside).map(|inner| &inner.directive).chain([&construct.directive]);
        if covered().flat_map(|directive| &directive.clauses).all(|clause| clause.device_types.is_empty()) {
            return contents(self);
        }
        let mut readings: Vec<(Vec<_>, Vec<u32>, &'static [&'static str])> = Vec::new();
        for (copy, names) in ACC_COPIES {
            let reading: Vec<_> = covered().map(|directive| directive.for_device_type(names)).collect();
            match readings.iter_mut().find(|(known, ..)| *known == reading) {
                Some((_, copies, _)) => copies.push(copy as u32),
                None => readings.push((reading, vec![copy as u32], names)),
            }
        }
        if readings.len() > 1 && !can_repeat(&construct.body) {
            return Err(
                construct.error("a region with `device_type` sections cannot hold a label that something jumps to")
            );
        }
        let running = if leaf == Leaf::AccLoop { self.ask("mark_copy", &[]) } else { self.current_copy(construct) };
        let outer = self.openacc.device_names;
        let outcome = readings.into_iter().try_for_each(|(_, copies, names)| {
            let tests: Vec<_> = copies.iter().map(|copy| format!("{running} == {copy}")).collect();
            self.openacc.device_names = names;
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
        let named = |name: &Name| {
            let known = ACC_TYPES.iter().find(|(known, _)| *known == name.text.trim_start_matches("acc_device_"));
            let hint = format!("the types are {}", ACC_TYPES.map(|(name, _)| name).join(", "));
            known
                .map(|it| it.1)
                .ok_or_else(|| Box::new(construct.error(format!("unknown device type `{}`", name.text)).hint(hint)))
        };
        let names = clause!(construct, ClauseKind::DeviceTypes(names) => &names[..]).unwrap_or_default();
        let mut types = names.iter().map(named).collect::<Outcome<Vec<_>>>()?;
        let number = clause!(construct, ClauseKind::DeviceNum(given) => *given);
        let queue = clause!(construct, ClauseKind::DefaultAsync(given) => *given);
        types.extend((types.is_empty() && (number.is_some() || queue.is_none())).then_some(AccDevice::Current));
        let routine = match construct.directive.leaves[0] {
            Leaf::AccInit => "acc_init_directive",
            Leaf::AccShutdown => "acc_shutdown_directive",
            _ => "acc_set_device_directive",
        };
        let condition = clause!(construct, ClauseKind::If { condition, .. } => self.expr(construct, *condition));
        self.provided(condition.as_deref(), |w| {
            let (site, number) = (w.site(construct), Arg::int(w.integer_or(construct, number, DEFAULT_DEVICE)));
            types
                .into_iter()
                .for_each(|device| w.call(routine, &[site.clone(), Arg::number(device as i32), number.clone()]));
            if queue.is_some() {
                let queue = Arg::int(w.integer_or(construct, queue, 0));
                w.call("acc_set_async_directive", &[site, queue]);
            }
        });
        Ok(())
    }
}
