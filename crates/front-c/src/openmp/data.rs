//! Directives that move data and run no kernel, and the clauses that all device directives share.

use ferry_abi::data::{ANCESTOR_DEVICE, MapFlags, OpFlags};
use ferry_directive::{ClauseKind, DeviceModifier, Item};

use super::{clause, has};
use crate::Outcome;
use crate::analysis::Construct;
use crate::clang::Shape;
use crate::lower::map::{Mapping, long_literal};
use crate::rewriter::{Rewriter, call, emit};
use crate::source::quote;

impl<'u> Rewriter<'u> {
    /// Starts the directive's operation with its `device`, `if`, `nowait` and `depend`; returns its variable.
    pub(super) fn device_operation(&mut self, construct: &Construct<'u>, may_defer: bool) -> Outcome<String> {
        let device = match clause!(construct, ClauseKind::Device { modifier, number } => (*modifier, *number)) {
            Some((DeviceModifier::Ancestor, number)) if construct.constant(number) != Some(1) => {
                return Err(Box::new(self.program.error_at(
                    construct,
                    number,
                    "the only ancestor that can be named is 1",
                )));
            }
            Some((DeviceModifier::Ancestor, _)) => Some(long_literal(ANCESTOR_DEVICE)),
            Some((DeviceModifier::DeviceNum, number)) => Some(self.expr(construct, number)),
            None => None,
        };
        let nowait = if may_defer && has(construct, &ClauseKind::Nowait) { OpFlags::NOWAIT } else { OpFlags::empty() };
        let offloads = self.expr_or(construct, construct.directive.condition(construct.directive.leaves[0]), 1);
        let op = self.operation(
            construct,
            device,
            format!("({offloads} ? 0 : {}) | {}", OpFlags::HOST.bits(), nowait.bits()),
        );
        self.dependences(construct, "op_depend", &op)?;
        Ok(op)
    }

    /// Adds the items of the `map`, `to` and `from` clauses.
    pub(super) fn map_clauses(&mut self, construct: &Construct<'u>, op: &str, links: Option<MapFlags>) -> Outcome {
        for clause in &construct.directive.clauses {
            let Some((flags, mapper)) = clause.kind.motion() else { continue };
            for item in clause.kind.items() {
                self.check_mappable(construct, item)?;
                let mut mapping = Mapping::new(op, construct, construct.text(item.span), flags);
                (mapping.links, mapping.mapper) = (links, mapper);
                mapping.is_update = !matches!(clause.kind, ClauseKind::Map(_));
                self.for_iterators(construct, &clause.iterators, &mut |w| w.map_item(construct, item, &mapping))?;
            }
        }
        Ok(())
    }

    fn check_mappable(&self, construct: &Construct<'u>, item: &Item) -> Outcome {
        let Ok(variable) = self.item_variable(construct, item) else { return Ok(()) };
        if self.declared.is_threadprivate(&variable) {
            let message = format!("`{}` is threadprivate, so it cannot be mapped", variable.name);
            return Err(Box::new(self.program.error_at(construct, item.span, message)));
        }
        Ok(())
    }

    /// `target enter data`, `target exit data` or `target update`, which end with the runtime's `finish`.
    pub(super) fn move_data(&mut self, construct: &Construct<'u>, finish: &str) -> Outcome {
        let op = self.device_operation(construct, true)?;
        self.map_clauses(construct, &op, None)?;
        self.call(finish, &[&op]);
        Ok(())
    }

    pub(super) fn target_data(&mut self, construct: &Construct<'u>) -> Outcome {
        self.warn_of_garbage_copies(construct);
        let op = self.device_operation(construct, false)?;
        self.map_clauses(construct, &op, None)?;
        self.call("op_begin", &[&op]);
        self.scoped(construct, |w| {
            for kind in construct.directive.kinds() {
                if let ClauseKind::UseDevicePtr(items) | ClauseKind::UseDeviceAddr(items) = kind {
                    let follows_pointer = matches!(kind, ClauseKind::UseDevicePtr(_));
                    for item in items {
                        w.use_device(
                            construct,
                            &op,
                            item,
                            follows_pointer || !item.steps.is_empty(),
                            MapFlags::empty(),
                        )?;
                    }
                }
            }
            w.body(construct)
        })?;
        self.call("op_end", &[&op]);
        Ok(())
    }

    /// Binds the variable of `item` to its storage on the device or, if it is a pointer and `follows_pointer`, to a
    /// pointer to its target there.
    pub fn use_device(
        &mut self,
        construct: &Construct<'u>,
        op: &str,
        item: &Item,
        follows_pointer: bool,
        flags: MapFlags,
    ) -> Outcome {
        let variable = self.root_variable(construct, item).map_or_else(|| self.item_variable(construct, item), Ok)?;
        let (ty, lvalue) = (self.type_of(&variable), self.spell(&variable));
        let own = self.void_address(&lvalue);
        let is_pointer = match variable.shape {
            Shape::Unknown if follows_pointer => format!("__is_pointer({ty})"),
            shape => u8::from(follows_pointer && shape == Shape::Pointer).to_string(),
        };
        let base = format!("{is_pointer} ? *(const void *const *){own} : {own}");
        let address = call("op_device_address", &[&op, &quote(construct.text(item.span)), &flags.bits(), &base]);
        let address = self.define("void *", "device", address);
        if variable.shape == Shape::Pointer && follows_pointer {
            let name = self.bind_local(&variable);
            emit!(self, "{ty} {name} = ({ty}){address};");
        } else {
            self.bind_pointer(&variable, &ty, &format!("({is_pointer} ? (void *)&{address} : {address})"), false);
        }
        Ok(())
    }

    pub(super) fn interop(&mut self, construct: &Construct<'u>) -> Outcome {
        let op = self.device_operation(construct, true)?;
        for kind in construct.directive.kinds() {
            let Some(flags) = kind.interop_action() else { continue };
            for item in kind.items() {
                let object = format!("(void *)&{}", self.expr(construct, item.span));
                self.call("op_interop", &[&op, &flags.bits(), &object]);
            }
        }
        self.call("op_sync", &[&op]);
        Ok(())
    }
}
