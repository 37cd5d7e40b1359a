//! Directives that move data and run no kernel, and the clauses that all device directives share.

use ferry_abi::data::{ANCESTOR_DEVICE, MapFlags, OpFlags};
use ferry_directive::{Clause, ClauseKind, DeviceModifier};

use crate::Outcome;
use crate::lower::map::Mapping;
use crate::lower::shadow::{Shadow, Shape};
use crate::rewriter::{Arg, Rewriter, emit, literal};
use crate::symbols::Variable;
use crate::syntax::{Construct, clause};

impl Rewriter<'_> {
    /// Starts the directive's operation with its `device`, `if` and `nowait`.
    pub(super) fn device_operation(&mut self, construct: &Construct, may_defer: bool) -> Outcome<Arg> {
        let device = match clause!(construct, ClauseKind::Device { modifier, number } => (*modifier, *number)) {
            Some((DeviceModifier::Ancestor, number)) if self.symbols.constant(construct, number) != Some(1) => {
                return Err(construct.error("the only ancestor that can be named is 1"));
            }
            Some((DeviceModifier::Ancestor, _)) => Some(literal(ANCESTOR_DEVICE)),
            Some((DeviceModifier::DeviceNum, number)) => Some(self.integer_or(construct, Some(number), 0)),
            None => None,
        };
        let flags = if may_defer && construct.has(&ClauseKind::Nowait) { OpFlags::NOWAIT } else { OpFlags::empty() };
        let offloads = construct.directive.condition(construct.directive.leaves[0]);
        let on_host = offloads.map(|_| format!("{} == 0", self.value_or(construct, offloads, 1)));
        let op = self.operation(construct, device, flags, on_host.as_deref());
        self.dependences(construct, "op_depend", &op)?;
        Ok(op)
    }

    /// Adds the items of the `map`, `to` and `from` clauses.
    pub(super) fn map_clauses(&mut self, construct: &Construct, op: &Arg) -> Outcome {
        for Clause { kind, iterators, .. } in &construct.directive.clauses {
            let Some((flags, mapper)) = kind.motion() else { continue };
            let mapper = mapper.map(|name| name.text.as_str());
            let mapping = Mapping { op, flags, is_deep: true, is_update: !matches!(kind, ClauseKind::Map(_)) };
            let paths = self.listed(construct, |own| std::ptr::eq(own, kind))?;
            if let Some(path) = paths.iter().find(|path| self.declared.is_threadprivate(self.symbols, path.root().id)) {
                return Err(construct.error(format!("`{}` is threadprivate, so it cannot be mapped", path.root().name)));
            }
            for item in kind.items() {
                self.map_common_block(&construct.code(item.span), &self.paths(construct, item)?, mapping);
            }
            self.for_iterators(iterators, &|_, span| Ok(construct.code(span)), &mut |w| {
                paths.iter().try_for_each(|path| w.map_through(construct, path, mapper, mapping))
            })?;
        }
        Ok(())
    }

    /// `target enter data`, `target exit data` or `target update`, which end with the runtime's `finish`.
    pub(super) fn move_data(&mut self, construct: &Construct, finish: &str) -> Outcome {
        let op = self.device_operation(construct, true)?;
        self.map_clauses(construct, &op)?;
        self.call(finish, &[op]);
        Ok(())
    }

    /// Where the `c_ptr` variable `pointer` leads on the device of the open operation `op`. Messages call it `name`.
    pub(super) fn device_pointer(&mut self, op: &Arg, name: &str, pointer: &str) -> String {
        let address = self.temporary("integer(8)", "address");
        self.call("copy", &[Arg::reference(&address), Arg::reference(pointer), Arg::number(8)]);
        let arguments = [op.clone(), self.text(name), Arg::number(0), Arg::int(&address)];
        emit!(self, "{address} = {}", self.ask("op_device_address", &arguments));
        address
    }

    pub(super) fn target_data(&mut self, construct: &Construct) -> Outcome {
        let op = self.device_operation(construct, false)?;
        self.map_clauses(construct, &op)?;
        self.call("op_begin", std::slice::from_ref(&op));
        let (mut shadows, mut pointers) = (Vec::new(), Vec::new());
        let by_pointer = self.listed(construct, |kind| matches!(kind, ClauseKind::UseDevicePtr(_)))?;
        let by_address = self.listed(construct, |kind| matches!(kind, ClauseKind::UseDeviceAddr(_)))?;
        for (number, path) in by_pointer.iter().chain(&by_address).enumerate() {
            let variable = self.sectioned_variable(construct, path)?;
            if number >= by_pointer.len() || !self.symbols.is_c_pointer(&variable) {
                shadows.push(self.device_shadow(construct, &op, &variable, MapFlags::empty())?);
                continue;
            }
            let (presence, address) = (self.presence(&variable), self.define("integer(8)", "address", 0));
            let is_present = presence.as_ref().map(|presence| format!("{presence} /= 0"));
            self.provided(is_present.as_deref(), |w| {
                emit!(w, "{address} = {}", w.device_pointer(&op, &variable.name, &variable.name))
            });
            pointers.push([Arg::reference(&variable.name), Arg::reference(address), Arg::number(8)]);
            shadows.push(Shadow::private(Variable { presence, ..variable }, Shape::default()));
        }
        self.shadowed(&shadows, |w| {
            pointers.iter().for_each(|arguments| w.call("copy", arguments));
            w.body(construct)
        })?;
        self.call("op_end", &[op]);
        Ok(())
    }
}
