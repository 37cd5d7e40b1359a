//! `kernels` (section 2.5.3): a data region with one launch for each parallel loop nest, and one for each stretch of
//! code between them.

use std::rc::Rc;

use ferry_abi::data::MapFlags;
use ferry_directive::meaning::{Free, Sizes};
use ferry_directive::{ClauseKind, Directive, Leaf};

use super::arrays::{Arrays, Temporary};
use super::data::Target;
use crate::Outcome;
use crate::lower::kernel::{Capture, Launch, Passing};
use crate::lower::map::Mapping;
use crate::lower::shadow::{Shadow, Shape};
use crate::rewriter::{Arg, Rewriter, emit};
use crate::symbols::{Access, Use, Variable, held_values};
use crate::syntax::statement::{after, depth_change, guarded};
use crate::syntax::{Construct, Node, constructs_in, statements_in};

/// One launch.
struct Part {
    /// The region's directive, narrowed to this code.
    construct: Construct,
    /// The loop that takes the gangs, which is all of the code.
    gang_loop: Option<Rc<Construct>>,
}

impl Rewriter<'_> {
    pub(super) fn acc_kernels(&mut self, construct: &Construct) -> Outcome {
        let own = self.acc_clauses_of(construct, Leaf::AccKernels);
        let target = self.acc_target(construct, &own);
        let sizes = self.acc_sizes(construct, &own, Sizes::default())?;
        let op = self.acc_operation(construct, &target, &own)?;
        let mut code = construct.body.clone();
        if construct.directive.has(Leaf::AccLoop) {
            let clauses = self.acc_clauses_of(construct, Leaf::AccLoop);
            let directive = Directive { leaves: vec![Leaf::AccLoop], clauses, ..construct.directive.clone() };
            code = vec![Node::Construct(Rc::new(Construct { directive, ..construct.clone() }))];
        }
        let values = held_values(&construct.body).into_iter().map(str::to_owned).collect();
        let mut arrays = Arrays { values, temporaries: Vec::new() };
        let code = self.with_implied_loops(&code, &mut arrays)?;
        self.with_temporaries(&arrays.temporaries, |w| {
            let parts = w.divide(construct, code)?;
            let captures = w.map_region(construct, &op, &parts, &arrays.temporaries)?;
            w.launch_parts(construct, &op, &target, &parts, &captures, &sizes)
        })
    }

    /// Decides how each variable gets to the device, and adds what no clause maps to `op`.
    fn map_region(
        &mut self,
        construct: &Construct,
        op: &Arg,
        parts: &[Part],
        temporaries: &[Temporary],
    ) -> Outcome<Vec<Capture>> {
        let mut uses: Vec<_> = parts.iter().flat_map(|part| self.uses(&part.construct.body)).collect();
        uses.retain(|found| temporaries.iter().all(|own| own.variable.id != found.variable.id));
        let mut captures = self.acc_captures(construct, &uses, |it| self.needs_storage(construct, parts, &uses, it))?;
        for capture in
            captures.iter().filter(|it| construct.is_offloaded_loop && matches!(it.passing, Passing::Mapped(_)))
        {
            self.map_reached(construct, op, &capture.variable, &uses)?;
        }
        let passing = Passing::Mapped(MapFlags::empty());
        captures.extend(temporaries.iter().map(|it| Capture {
            variable: it.variable.clone(),
            passing,
            is_implicit: true,
        }));
        self.map_captures(&Launch { construct, op, captures: &captures, uses: &uses, code: &construct.body }, |_| {
            false
        })?;
        Ok(captures)
    }

    fn launch_parts(
        &mut self,
        construct: &Construct,
        op: &Arg,
        target: &Target,
        parts: &[Part],
        captures: &[Capture],
        sizes: &Sizes,
    ) -> Outcome {
        if let [only] = parts {
            return self.launch_part(only, op, captures, sizes);
        }
        self.call("op_begin", std::slice::from_ref(op));
        for part in parts {
            let op = self.acc_next_operation(construct, target);
            self.launch_part(part, &op, captures, sizes)?;
        }
        self.call("op_end", std::slice::from_ref(op));
        Ok(())
    }

    fn divide(&mut self, construct: &Construct, nodes: Vec<Node>) -> Outcome<Vec<Part>> {
        let (mut parts, mut depth) = (Vec::<Part>::new(), 0);
        let has_labels = nodes.iter().any(|node| node.head().is_some_and(|head| head.label.is_some()));
        for node in nodes {
            let inner =
                node.construct().filter(|inner| inner.directive.has(Leaf::AccLoop) && depth == 0 && !has_labels);
            let takes_gangs = inner
                .map(|inner| self.plan_inner(inner, Free::ALONE, &|_| false))
                .transpose()?
                .is_some_and(|plan| plan.levels.gangs);
            let gang_loop = inner.filter(|_| takes_gangs).cloned();
            depth += if let Node::Statement(statement) = &node { depth_change(&statement.code) } else { 0 };
            let directive =
                Directive { leaves: vec![Leaf::AccKernels], clauses: Vec::new(), ..construct.directive.clone() };
            match parts.last_mut().filter(|last| last.gang_loop.is_none() && gang_loop.is_none()) {
                Some(last) => last.construct.body.push(node),
                None => parts.push(Part {
                    construct: Construct { directive, body: vec![node], ..construct.clone() },
                    gang_loop,
                }),
            }
        }
        Ok(parts)
    }

    fn launch_part(
        &mut self,
        Part { construct, gang_loop }: &Part,
        op: &Arg,
        captures: &[Capture],
        sizes: &Sizes,
    ) -> Outcome {
        let uses = self.uses(&construct.body);
        let mut captures = captures.to_vec();
        captures.retain(|capture| uses.iter().any(|found| found.variable.id == capture.variable.id));
        let main = gang_loop.as_ref().map(|inner| self.plan_inner(inner, Free::ALONE, &|_| false)).transpose()?;
        let sizes = match gang_loop.as_ref().zip(main.as_ref()) {
            Some((inner, plan)) => self.acc_sizes(inner, &plan.clauses, sizes.clone())?,
            None => sizes.without_gangs(),
        };
        self.acc_size_launch(op, &sizes, main.as_ref())?;
        let launch = Launch { construct, op, captures: &captures, uses: &uses, code: &construct.body };
        // The loop of a combined construct is now a construct of its own, inside this one.
        self.enclosing.last_mut().into_iter().for_each(|own| *own = Rc::new(construct.clone()));
        let may_be_present = |it: &&Capture| {
            it.passing == Passing::Value && !construct.is_offloaded_loop && self.may_be_present(&it.variable)
        };
        let scalars: Vec<_> = captures.iter().filter(may_be_present).map(|capture| &capture.variable).collect();
        let addresses =
            scalars.iter().map(|scalar| self.find_scalar(construct, op, scalar)).collect::<Outcome<Vec<_>>>()?;
        self.launch(&launch, |w| {
            scalars.iter().zip(&addresses).try_for_each(|(scalar, address)| w.read_scalar(scalar, address))?;
            match &main {
                Some(plan) => w.in_gangs(construct, &sizes, plan.levels.threads, |w| {
                    w.with_free(Free::ALONE, |w| w.body(construct))
                }),
                None => w.with_free(Free { gangs: false, is_whole: false, ..Free::ALONE }, |w| w.body(construct)),
            }
        })
    }

    /// Whether a data clause of this unit names the variable.
    fn is_named(&self, variable: &Variable) -> bool {
        let kinds = constructs_in(&self.openacc.unit).flat_map(|other| other.directive.kinds());
        let mut items = kinds.filter(|kind| matches!(kind, ClauseKind::Data { .. })).flat_map(ClauseKind::items);
        items.any(|item| item.root_name() == Some(&variable.name))
    }

    /// Whether another procedure may have put a scalar on the device.
    fn may_be_present(&self, variable: &Variable) -> bool {
        let mut calls = statements_in(&self.openacc.unit).filter(|it| after(guarded(&it.code).1, "call").is_some());
        let passes = |found: &Use| found.variable.id == variable.id && found.access == Access::Pass;
        !self.symbols.is_automatic(variable.id)
            || calls.any(|call| {
                call.code.contains(&variable.name) && self.symbols.uses_in_statement(call).iter().any(passes)
            })
    }

    /// Returns the variable that holds a scalar's address on the device, or 0 if it is not there.
    fn find_scalar(&mut self, construct: &Construct, op: &Arg, scalar: &Variable) -> Outcome<String> {
        let (flags, host) = (MapFlags::IF_PRESENT, Arg::reference(&scalar.name));
        let arguments = [op.clone(), self.text(&scalar.name), Arg::number(flags.bits()), host.clone()];
        let (device, host) = (self.get("op_device_address", &arguments), self.ask("address", &[host]));
        emit!(self, "if ({device} == {host}) {device} = 0");
        self.provided(Some(&format!("{device} /= 0")), |w| w.map_variable(construct, scalar, Mapping::new(op, flags)))?;
        Ok(device)
    }

    /// In a kernel: replaces the host's value of a scalar by the one at `address`, unless that is 0.
    fn read_scalar(&mut self, scalar: &Variable, address: &str) -> Outcome {
        let own = scalar.element(&self.fresh("present"));
        self.under(format!("{address} /= 0"), |w| {
            w.shadowed(&[Shadow::placed(own.clone(), Shape::default(), Arg::int(address))], |w| {
                emit!(w, "{} = {}", scalar.name, own.name);
                Ok(())
            })
        })
    }

    /// Whether a scalar's storage is needed on the device. Otherwise passing its value has the same effect as the
    /// `copy` that `kernels` implies, at less cost.
    fn needs_storage(&self, construct: &Construct, parts: &[Part], uses: &[Use], variable: &Variable) -> bool {
        let changes =
            || uses.iter().filter(|it| it.variable.id == variable.id && it.access != Access::Read && !it.is_hidden);
        let is_changed = changes().next().is_some();
        let is_exposed = || parts.iter().any(|part| self.exposure(&part.construct.body, variable).0);
        // A `do` variable is private. Bringing its last value back later would race with the host's next use of it.
        let is_async = construct.directive.kinds().any(|kind| matches!(kind, ClauseKind::Async(_)));
        if is_async && is_changed && changes().all(|it| it.access == Access::Count) && !is_exposed() {
            return false;
        }
        let is_this = |node: &Node| node.construct().is_some_and(|it| it.anchor == construct.anchor);
        let can_be_found = variable.ty.is_simple() && !variable.is_optional && variable.presence.is_none();
        is_changed && (is_exposed() || self.is_live(&is_this, variable))
            || !construct.is_offloaded_loop
                && (self.is_named(variable) || (is_changed || !can_be_found) && self.may_be_present(variable))
    }
}
