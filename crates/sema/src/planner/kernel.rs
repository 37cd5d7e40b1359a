//! Launches: what a kernel uses, what is attached for it, how large it is, and the remark that explains it.

use ferry_abi::data::MapFlags;
use ferry_diag::Diagnostic;

use super::{Outcome, Planner, Runner, Scope};
use crate::facts::{BinaryOp, Class, Descriptor, Expr, ExprKind, RegionId, StmtId, Storage, VarId};
use crate::plan::{Capture, Category, Entry, Listed, Mapped, Mapping, Op, Passing, Value};
use crate::{Access, Use, variables_of};

/// The name of a mapping's direction, as a `map` clause has it.
fn direction(flags: MapFlags) -> &'static str {
    match (flags.contains(MapFlags::TO), flags.contains(MapFlags::FROM)) {
        (true, true) => "tofrom",
        (true, false) => "to",
        (false, true) => "from",
        (false, false) => "alloc",
    }
}

impl<'f> Planner<'_, 'f> {
    /// A capture that no clause chose. A constant may lie in read-only memory, so it is never copied back.
    pub fn implicit_capture(&self, id: VarId, passing: impl Fn(Category) -> Passing) -> Capture {
        let variable = &self.program[id];
        let capture = Capture::explicit(id, variable, |category| match passing(category) {
            Passing::Mapped(flags) if variable.is_const => Passing::Mapped(flags - MapFlags::FROM),
            passing => passing,
        });
        Capture { is_implicit: true, ..capture }
    }

    /// The variables from outside `code` of which it uses only private copies. `free` are its other uses.
    pub fn only_copied(&self, code: StmtId, free: &[Use]) -> Vec<VarId> {
        let program = self.program;
        let regions = program.descendants(code).filter_map(|it| program.region_at(it));
        let private: Vec<_> = regions.flat_map(|it| program.hidden_by(it)).collect();
        let mut hidden = variables_of(program.uses_in(code));
        hidden.retain(|&id| private.contains(&id) && !program.is_declared_in(id, code));
        hidden.retain(|&id| free.iter().all(|found| found.variable != id));
        hidden
    }

    /// Captures for those.
    pub fn shapes(&self, code: StmtId, free: &[Use]) -> Vec<Capture> {
        let shape = |id| Capture::explicit(id, &self.program[id], |_| Passing::Shape);
        self.only_copied(code, free).into_iter().map(shape).collect()
    }

    /// Whether the host must make a copy for the launch, which has memory that it must free afterwards.
    pub fn is_host_copy(&self, capture: &Capture) -> bool {
        let variable = &self.program[capture.variable];
        let owns_memory = variable.owns_memory || variable.descriptor == Some(Descriptor::Allocatable);
        capture.known_passing() == Some(Passing::Value) && owns_memory
    }

    /// Attaches the pointer members that `uses` reach with no subscript on the way to whatever of their targets is
    /// present, so that a structure mapped later than its buffers still leads to them. A member of `*this` that has no
    /// capture of its own counts as one. A pointer that kernels assign is left alone: they may give it a host address.
    ///
    /// If `copies_allocatables`, a structure that the launch would copy takes such allocatable components with it.
    pub fn attach_members(&mut self, op: &Value, uses: &[Use<'f>], captures: &[Capture], copies_allocatables: bool) {
        let mut attached = Vec::new();
        for found in uses {
            let variable = &self.program[found.variable];
            let capture = captures.iter().find(|capture| capture.variable == found.variable);
            let is_own_member = capture.is_none() && variable.storage == Storage::Member;
            let as_structure = capture.map(|capture| capture.passing[Category::Aggregate as usize]);
            let is_stored = matches!(as_structure, Some(Passing::Mapped(_) | Passing::Address));
            if !is_stored && !is_own_member {
                continue;
            }
            let mut motion = match as_structure {
                Some(Passing::Mapped(flags)) if copies_allocatables => flags & (MapFlags::TO | MapFlags::FROM),
                _ => MapFlags::empty(),
            };
            let mut pointers = Vec::new();
            if is_own_member && matches!(variable.ty.class, Class::Pointer | Class::Unknown) {
                pointers.push((Vec::new(), MapFlags::empty()));
            }
            let (steps, mut names): (Vec<_>, _) = (found.place.iter().flat_map(|it| it.steps()).collect(), Vec::new());
            for step in steps.into_iter().rev() {
                match &step.kind {
                    ExprKind::Member { name, descriptor, .. } => {
                        names.push(name.clone());
                        let is_dependent = step.ty.class == Class::Unknown && !self.program.is_fortran();
                        // A pointer may lead to device memory.
                        if *descriptor == Some(Descriptor::Pointer) || step.ty.class == Class::Pointer || is_dependent {
                            motion = MapFlags::empty();
                            pointers.push((names.clone(), motion));
                        } else if descriptor.is_some() {
                            pointers.push((names.clone(), motion));
                        }
                    }
                    ExprKind::Variable(_) | ExprKind::Deref(_) => {}
                    _ => break,
                }
            }
            for (names, motion) in pointers {
                let member = (found.variable, names, motion);
                if !attached.contains(&member) {
                    attached.push(member);
                }
            }
        }
        if !attached.is_empty() {
            // Another function may have the same structure under another name.
            for (variable, path) in self.members_assigned_by_kernels() {
                attached.retain(|(own, names, _)| *names != path || (path.is_empty() && *own != variable));
            }
        }
        for (variable, names, mut motion) in attached {
            let overlaps = |found: &Use| found.members().iter().zip(&names).all(|(used, name)| used == name);
            if !motion.is_empty() && !uses.iter().any(|it| it.variable == variable && it.may_write() && overlaps(it)) {
                motion.remove(MapFlags::FROM);
            }
            let flags = MapFlags::IMPLICIT | MapFlags::OFFERED | motion;
            self.push(Op::Attach { op: op.clone(), what: Mapped::Member(variable, names), flags });
        }
    }

    /// The C pointer members that the file's kernels assign, each as the names that lead to it.
    fn members_assigned_by_kernels(&self) -> Vec<(VarId, Vec<&'f str>)> {
        let kernels = self.program.regions.iter().filter(|region| region.directive.is_kernel());
        let mut assigned = Vec::new();
        for found in kernels.flat_map(|kernel| self.program.uses_in(kernel.statement)) {
            let Some(place) = found.place.filter(|_| found.access == Access::Write) else { continue };
            if place.ty.class == Class::Pointer && place.steps().count() == found.members().len() + 1 {
                assigned.push((found.variable, found.members()));
            }
        }
        assigned
    }

    /// Whether the host can evaluate a bound of a loop in `kernel` without harm. The count is a hint, so it may be stale.
    fn host_can_evaluate(&self, bound: &Expr, kernel: StmtId, captures: &[Capture]) -> bool {
        let is_there = |id: VarId| {
            let is_away = captures.iter().any(|it| it.variable == id && it.passing.contains(&Passing::DeviceAddress));
            !is_away && !self.program[id].is_optional && !self.program.is_declared_in(id, kernel)
        };
        let all = |operands: Vec<&Expr>| operands.iter().all(|it| self.host_can_evaluate(it, kernel, captures));
        match &bound.kind {
            ExprKind::Integer(_) | ExprKind::Constant => true,
            ExprKind::Variable(id) => is_there(*id) && self.program[*id].descriptor.is_none() && !bound.ty.is_volatile,
            ExprKind::Member { object, descriptor: None, .. } => all(vec![object]),
            ExprKind::Inquiry(place) => place.steps().count() <= 2 && place.root().is_some_and(is_there),
            ExprKind::Binary(BinaryOp::Divide, left, right) => right.integer() > Some(0) && all(vec![left]),
            ExprKind::Binary(..) | ExprKind::Negate(_) | ExprKind::Convert(_) | ExprKind::Pure(_) => {
                all(bound.operands())
            }
            _ => false,
        }
    }

    /// Tells the runtime a launch's size: its teams and their threads, each 0 if not given, and the length of `loops`,
    /// which are all of `kernel`.
    pub fn size_launch(
        &mut self,
        op: &Value,
        [teams, threads]: [Value; 2],
        (kernel, loops): (StmtId, &[StmtId]),
        captures: &[Capture],
    ) -> Outcome {
        let program = self.program;
        let can_count = |&statement: &StmtId| {
            let is_in_sight =
                |it: &crate::facts::Counted| it.is_declared || !program.is_declared_in(it.variable, kernel);
            program
                .counted(statement)
                .is_some_and(|it| is_in_sight(it) && program[it.variable].ty.class != Class::Record)
                && program.expressions(statement).iter().all(|bound| self.host_can_evaluate(bound, kernel, captures))
        };
        let loops = &loops[..program.regular_depth(loops)];
        let loops = if loops.iter().all(can_count) { loops } else { &[] };
        if loops.is_empty() && teams == Value::Int(0) && threads == Value::Int(0) {
            return Ok(());
        }
        self.block(|p| {
            let mut iterations = Value::Int(i64::from(!loops.is_empty()));
            for &of in loops {
                iterations = iterations.times(p.count(of));
            }
            p.call(Entry::OpSize, [op.clone(), teams, threads, iterations]);
            Ok(())
        })
    }

    /// Adds a list item to the operation.
    pub fn map_item(&mut self, op: &Value, item: Listed, mapping: Mapping) {
        self.push(Op::Map { op: op.clone(), what: Mapped::Item(item), mapping });
    }

    /// Adds the captures that no clause maps to the operation.
    pub fn map_captures(&mut self, op: &Value, captures: &[Capture]) {
        let mut captures = captures.to_vec();
        captures.retain(|capture| capture.passing.iter().any(|passing| matches!(passing, Passing::Mapped(_))));
        if !captures.is_empty() {
            self.push(Op::MapCaptures { op: op.clone(), captures });
        }
    }

    /// Finishes the operation by launching `body`, which holds the user's `code`.
    pub fn launch(
        &mut self,
        op: &Value,
        captures: Vec<Capture>,
        code: Vec<StmtId>,
        body: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let Some(&first) = code.first() else { return Ok(()) };
        let whole = if code.len() > 1 { self.program[first].parent.unwrap_or(first) } else { first };
        let body = self.region(Runner::Kernel, whole, |p| {
            for capture in captures.iter().filter(|capture| !capture.is_in_image) {
                p.scopes.push(match capture.known_passing() {
                    Some(Passing::Value | Passing::Translated | Passing::ValueUnlessPresent) => {
                        Scope::Private(capture.variable)
                    }
                    _ => Scope::Shared(capture.variable),
                });
            }
            body(p)
        })?;
        self.push(Op::Launch { op: op.clone(), captures, code, body });
        Ok(())
    }

    /// Says what each variable's treatment is, and why. `reworded` may have better words for one.
    pub fn explain(
        &mut self,
        region: RegionId,
        name: &str,
        captures: &[Capture],
        reworded: impl Fn(&Capture) -> Option<String>,
    ) {
        if !self.options.remarks {
            return;
        }
        let mut remark = Diagnostic::remark(format!("`{name}` runs as a kernel")).at(self.program.location(region));
        let is_shown =
            |it: &&Capture| it.known_passing() != Some(Passing::Shape) && !self.program[it.variable].is_generated;
        for capture in captures.iter().filter(is_shown) {
            let variable = &self.program[capture.variable];
            let treatment = match capture.known_passing() {
                _ if variable.storage == Storage::This => "points to the object's copy on the device".into(),
                None => "is passed as its type in each instantiation requires".into(),
                Some(Passing::Address) if capture.is_in_image => "is the device's own".into(),
                Some(Passing::Value | Passing::Shape) => "is firstprivate: copied in, and never back".into(),
                Some(Passing::ValueUnlessPresent) => "is passed by value, unless it is present".into(),
                Some(Passing::Translated) => "points into mapped data, if its target is mapped".into(),
                Some(Passing::Address) => "is mapped".into(),
                Some(Passing::Mapped(flags)) if flags.contains(MapFlags::PRESENT) => "must be present".into(),
                Some(Passing::Mapped(flags)) => format!("is mapped `{}`", direction(flags)),
                Some(Passing::DeviceAddress) => "is in device memory".into(),
            };
            let reason = if capture.is_implicit { "by default, since no clause names it" } else { "as a clause says" };
            let words = reworded(capture).unwrap_or_else(|| format!("{treatment}, {reason}"));
            remark = remark.note(None, format!("`{}` {words}", variable.name));
        }
        self.report(remark);
    }

    /// For the race check: comes before the private copies of a loop that has lanes, and lists the originals that its
    /// `code` may change.
    pub fn open_lanes(&mut self, code: StmtId) {
        let mut uses = self.program.free_uses(code);
        uses.retain(|found| {
            let variable = &self.program[found.variable];
            let is_changed = found.may_change() && found.clause.is_none() && !self.program.counts_do_loop(found);
            is_changed && !variable.is_const && variable.storage != Storage::This
        });
        for variable in variables_of(&uses) {
            self.push(Op::Contended(variable));
        }
        self.call(Entry::MarkCopies, []);
    }
}
