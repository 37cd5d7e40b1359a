//! `interop`, and `dispatch`: one call with the `dispatch` trait, made at once, with its arguments adjusted for the
//! variant (OpenMP 5.2, section 7.6).

use ferry_abi::data::{InteropFlags, OpFlags};
use ferry_abi::parallel::CodeCopy;
use ferry_directive::{AdjustOp, ClauseKind, Leaf};

use super::calls::{Call, Variant, dispatched_call};
use crate::Outcome;
use crate::rewriter::{Arg, Rewriter, emit};
use crate::source::Statement;
use crate::symbols::Type;
use crate::syntax::{Construct, Node, clause};

impl<'p> Rewriter<'p> {
    pub(super) fn interop(&mut self, construct: &Construct) -> Outcome {
        let op = self.device_operation(construct, true)?;
        for kind in construct.directive.kinds() {
            let Some(action) = kind.interop_action() else { continue };
            for path in self.listed(construct, |own| std::ptr::eq(own, kind))? {
                if path.last().object.ty != Type::Integer(8) || path.last().is_array() {
                    return Err(construct.error(format!("`{}` is not an `integer(omp_interop_kind)`", path.code)));
                }
                self.call("op_interop", &[op.clone(), Arg::number(action.bits()), Arg::base(&path.code)]);
            }
        }
        self.call("op_sync", &[op]);
        Ok(())
    }

    /// The condition that this is the host's copy of the code; `None` inside `target`, whose code has no devices.
    fn is_host(&mut self) -> Option<String> {
        let in_target = self.enclosing.iter().any(|outer| outer.directive.has(Leaf::Target));
        (!in_target).then(|| format!("{} == {}", self.ask("mark_copy", &[]), CodeCopy::Host as u32))
    }

    pub(super) fn dispatch(&mut self, construct: &Construct) -> Outcome {
        if !matches!(&construct.body[..], [Node::Statement(it)] if dispatched_call(&it.code).is_some()) {
            return Err(construct.error("`dispatch` must be followed by a call, or by the assignment of one's result"));
        }
        // `nowait` allows the call to be deferred, and does not demand it.
        if clause!(construct, ClauseKind::Depend { .. } => ()).is_some() {
            self.await_dependences(construct, false)?;
        }
        let device = clause!(construct, ClauseKind::Device { number, .. } => self.expr(construct, *number));
        let swap =
            device.zip(self.is_host()).map(|(device, is_host)| (self.define("integer(4)", "device", device), is_host));
        // The same swap sets the default device and then restores it.
        let swap = |w: &mut Self| {
            let Some((device, is_host)) = &swap else { return };
            let [get, set] = ["omp_get_default_device", "omp_set_default_device"].map(|name| w.routine(name));
            let old = w.temporary("integer(4)", "old");
            w.provided(Some(is_host), |w| emit!(w, "{old} = {get}(); call {set}({device}); {device} = {old}"));
        };
        swap(self);
        self.with_variants(&construct.body, &mut |w, nodes| {
            nodes.iter().filter_map(Node::head).try_for_each(|it| w.at_head(it, |w| w.dispatched(construct, it)))
        })?;
        swap(self);
        Ok(())
    }

    fn dispatched(&mut self, construct: &Construct, statement: &Statement) -> Outcome {
        let at = dispatched_call(&statement.code).unwrap_or(0);
        let (call, hidden) = (self.call_at(statement, at, true), self.bases_designated(&statement.code[at..]));
        let bases = call.as_ref().map_or(hidden, |call| vec![call.base]);
        if bases.is_empty() {
            return self.statement(statement);
        }
        self.copy(&statement.replaced("continue"));
        let statement = &statement.beside(&statement.code);
        let chosen = |w: &mut Self, trait_| match &call {
            Some(call) => w.choose_variant(call, trait_, &mut |w, variant| match variant {
                Some(variant) => w.adjusted(construct, statement, call, variant),
                None => w.statement(statement),
            }),
            None => bases.iter().try_for_each(|&base| w.decide(base, trait_)).and_then(|()| w.statement(statement)),
        };
        let novariants = clause!(construct, ClauseKind::Novariants(condition) => *condition);
        let nocontext = clause!(construct, ClauseKind::Nocontext(condition) => *condition);
        emit!(self, "if ({} /= 0) then", self.value_or(construct, novariants, 0));
        bases.iter().for_each(|&base| self.keep_base(base));
        self.statement(statement)?;
        if nocontext.is_some() {
            emit!(self, "else if ({} /= 0) then", self.value_or(construct, nocontext, 0));
            chosen(self, None)?;
        }
        emit!(self, "else");
        chosen(self, Some(Leaf::Dispatch))?;
        emit!(self, "end if");
        Ok(())
    }

    /// Calls a variant as its `adjust_args` and `append_args` ask. Only the host has pointers to translate and foreign
    /// runtimes to name.
    fn adjusted(
        &mut self,
        construct: &Construct,
        statement: &Statement,
        call: &Call<'p>,
        variant: Variant<'p>,
    ) -> Outcome {
        let (mut arguments, is_host) = (call.arguments.clone(), self.is_host());
        let on_host = |w: &mut Self, finish: &[&str], step: &dyn Fn(&mut Self, &Arg)| {
            let Some(is_host) = &is_host else { return };
            w.provided(Some(is_host), |w| {
                let op = w.operation(construct, None, OpFlags::empty(), None);
                for (number, name) in finish.iter().enumerate() {
                    (number + 1 == finish.len()).then(|| step(w, &op));
                    w.call(name, std::slice::from_ref(&op));
                }
            })
        };
        let act = |w: &mut Self, action: InteropFlags, object: &str| {
            on_host(w, &["op_sync"], &|w, op| {
                w.call("op_interop", &[op.clone(), Arg::number(action.bits()), Arg::reference(object)])
            })
        };
        let exempt = self.listed(construct, |kind| matches!(kind, ClauseKind::IsDevicePtr(_)))?;
        let (dummies, mut objects) = (&self.symbols.all[call.base].dummies, Vec::new());
        for kind in variant.declaration.directive.kinds() {
            if let ClauseKind::AppendArgs(operations) = kind {
                for interop in operations {
                    let object = self.define("integer(8)", "interop", 0);
                    act(self, interop.flags(), &object);
                    arguments.push((dummies.len() + objects.len(), object.clone()));
                    objects.push(object);
                }
            }
            let ClauseKind::AdjustArgs { op: AdjustOp::NeedDevicePtr, parameters } = kind else { continue };
            for name in parameters.iter().map(|name| &name.text) {
                let dummy =
                    self.symbols.look_up(variant.declaration.scope, name).and_then(|id| self.symbols.object(id, name));
                let Some(dummy) = dummy.filter(|dummy| dummies.contains(name) && self.symbols.is_c_pointer(dummy))
                else {
                    let message =
                        format!("`{name}` in `need_device_ptr` is not an argument of type `c_ptr` of `{}`", call.name);
                    return Err(construct.error(message));
                };
                let given = arguments.iter_mut().find(|(position, _)| dummies.get(*position) == Some(name));
                let Some((_, actual)) = given.filter(|(_, it)| exempt.iter().all(|path| path.code != *it)) else {
                    continue;
                };
                let ty = self.type_spec(&dummy, None)?;
                *actual = self.define(&ty, "pointer", self.user_code(actual));
                on_host(self, &["op_begin", "op_end"], &|w, op| {
                    let address = w.device_pointer(op, name, actual);
                    w.call("copy", &[Arg::reference(&actual), Arg::reference(address), Arg::number(8)]);
                });
            }
        }
        let code = self.redirected_call(statement, call, variant, &arguments)?;
        self.statement(&statement.beside(code))?;
        objects.iter().for_each(|object| act(self, InteropFlags::DESTROY, object));
        Ok(())
    }
}
