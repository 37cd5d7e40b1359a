//! Types of device: `device_type` sections, and the `init`, `shutdown` and `set` directives.

use ferry_abi::data::{AccDevice, DEFAULT_DEVICE, OpFlags};
use ferry_abi::parallel::CodeCopy;
use ferry_directive::meaning::{ACC_COPIES, ACC_TYPES};
use ferry_directive::{ClauseKind, Leaf, Name};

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
        let covered = || [construct].into_iter().chain(inside).map(|covered| covered.directive);
        let has_sections = covered().flat_map(|it| &it.clauses).any(|clause| !clause.device_types.is_empty());
        if !has_sections {
            return self.block(contents);
        }
        let mut readings: Vec<(Vec<_>, Vec<CodeCopy>, &'static [&'static str])> = Vec::new();
        for (copy, names) in ACC_COPIES {
            let reading: Vec<_> = covered().map(|directive| directive.for_device_type(names)).collect();
            match readings.iter_mut().find(|(known, ..)| *known == reading) {
                Some((_, copies, _)) => copies.push(copy),
                None => readings.push((reading, vec![copy], names)),
            }
        }
        let outer = self.openacc.device_names;
        let outcome = self.block(|w| {
            let running = if leaf == Leaf::AccLoop { call("mark_copy", &[]) } else { w.current_copy(construct) };
            readings.into_iter().try_for_each(|(_, copies, names)| {
                let tests: Vec<_> = copies.iter().map(|&copy| format!("{running} == {}", copy as u32)).collect();
                w.openacc.device_names = Some(names);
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
        let (mut types, mut number, mut queue, mut condition) = (Vec::new(), None, None, None);
        for kind in construct.directive.kinds() {
            match kind {
                ClauseKind::DeviceTypes(names) => {
                    types = names.iter().map(|name| self.device_named(construct, name)).collect::<Outcome<_>>()?;
                }
                ClauseKind::DeviceNum(given) => number = Some(*given),
                ClauseKind::DefaultAsync(given) => queue = Some(*given),
                ClauseKind::If { condition: given, .. } => condition = Some(*given),
                _ => {}
            }
        }
        let routine = match construct.directive.leaves[0] {
            Leaf::AccInit => "acc_init_directive",
            Leaf::AccShutdown => "acc_shutdown_directive",
            _ => "acc_set_device_directive",
        };
        if types.is_empty() && (number.is_some() || queue.is_none()) {
            types.push(AccDevice::Current);
        }
        self.under(format!("if ({})", self.expr_or(construct, condition, 1)), |w| {
            let site = w.site(construct);
            let number = w.define("long", "device", w.expr_or(construct, number, long_literal(DEFAULT_DEVICE)));
            types.into_iter().for_each(|device| w.call(routine, &[&site, &(device as i32), &number]));
            queue.into_iter().for_each(|queue| w.call("acc_set_async_directive", &[&site, &w.expr(construct, queue)]));
            Ok(())
        })
    }

    fn device_named(&self, construct: &Construct, name: &Name) -> Outcome<AccDevice> {
        let word = name.text.to_lowercase();
        let known = ACC_TYPES.iter().find(|(known, _)| *known == word.trim_start_matches("acc_device_"));
        known.map(|&(_, device)| device).ok_or_else(|| {
            let error = self.program.error_at(construct, name.span, format!("unknown device type `{}`", name.text));
            Box::new(error.hint(format!("the types are {}", ACC_TYPES.map(|(name, _)| name).join(", "))))
        })
    }
}
