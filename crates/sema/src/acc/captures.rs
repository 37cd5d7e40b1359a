//! How each variable that a compute region uses gets to the device (sections 2.6.1 and 2.6.2).

use std::collections::{BTreeMap, HashMap};

use ferry_abi::data::{Components, MapFlags};
use ferry_diag::Diagnostic;
use ferry_directive::{ClauseKind, DataAction, DefaultKind, Leaf, Size};

use super::data::has_member;
use crate::depend::{Reach, may_trap};
use crate::facts::{Class, Expr, ExprKind, RegionId, StmtId, Storage, VarId, Writer};
use crate::leaves::DataItem;
use crate::plan::{Capture, Category, Listed, Mapped, Mapping, Op, Passing, Value};
use crate::planner::{Outcome, Planner};
use crate::{Use, first_uses};

const COPY: MapFlags = MapFlags::TO.union(MapFlags::FROM);

/// What a clause says of a variable. Of two on one directive, the one that is first here counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Named {
    Firstprivate,
    Deviceptr,
    /// It has the variable itself, or elements of it, and nothing more is to be mapped.
    Stored,
    /// The same further out, where its `if` may have been false.
    Held,
    /// It has what the variable points to, or some of its members.
    Reached,
}

/// The data attributes of one compute construct.
pub struct Attributes {
    region: RegionId,
    /// Each with its clause, and the directive that has that.
    named: HashMap<VarId, (Named, &'static str, RegionId)>,
    default: Option<DefaultKind>,
    /// The items of the directive's `firstprivate` that are sections, and those of its reductions.
    sections: Vec<Listed>,
    reduced: Vec<Listed>,
}

impl Attributes {
    /// The flags for data that no clause names.
    fn implicit(&self) -> MapFlags {
        if self.default == Some(DefaultKind::Present) { MapFlags::PRESENT } else { COPY }
    }
}

impl<'f> Planner<'_, 'f> {
    pub(super) fn attributes(&self, region: RegionId) -> Outcome<Attributes> {
        let program = self.program;
        let (named, default, sections, reduced) = Default::default();
        let mut found = Attributes { region, named, default, sections, reduced };
        let holds_data = |&it: &RegionId| matches!(program.directive(it).innermost(), Leaf::AccData | Leaf::AccDeclare);
        for holder in [region].into_iter().chain(program.regions_around(program[region].statement).filter(holds_data)) {
            let (leaves, mut own) = (self.acc_leaves(holder)?, Vec::new());
            found.default = found.default.or(leaves.default);
            for data in leaves.operation.iter().flat_map(|operation| &operation.data) {
                for place in program.places(holder, &data.item) {
                    own.extend(place.root().map(|it| (self.naming(data, place, holder == region), data.clause, it)));
                }
            }
            for item in leaves.compute.iter().flat_map(|compute| &compute.firstprivate) {
                let variables = self.copied_variables(holder, item)?;
                own.extend(variables.into_iter().map(|it| (Named::Firstprivate, "firstprivate", it)));
                if item.has_section() {
                    found.sections.push(Listed::new(holder, item));
                }
            }
            let privates = [leaves.compute.map(|it| it.privates), leaves.loops.map(|it| it.privates)];
            for (_, item) in privates.iter().flatten().flat_map(|privates| &privates.reductions) {
                found.reduced.push(Listed::new(holder, item));
            }
            own.sort();
            for (named, clause, variable) in own {
                found.named.entry(variable).or_insert((named, clause, holder));
            }
        }
        Ok(found)
    }

    fn naming(&self, data: &DataItem, place: &Expr, is_own: bool) -> Named {
        let class = place.root().map_or(Class::Unknown, |root| self.program[root].ty.class);
        let is_whole = place.variable().is_some() && !data.item.has_section();
        let is_stored = is_whole || !has_member(place) && (self.program.is_fortran() || class == Class::Array);
        match data.action {
            DataAction::Deviceptr if is_stored => Named::Deviceptr,
            DataAction::Present | DataAction::NoCreate | DataAction::Attach
                if matches!(class, Class::Pointer | Class::Unknown) && !self.program.is_fortran() =>
            {
                Named::Reached
            }
            _ if !is_stored => Named::Reached,
            action if is_own || matches!(action, DataAction::NoCreate | DataAction::Attach) => Named::Stored,
            _ => Named::Held,
        }
    }

    /// The uses in a region, and in those of its own clauses that are evaluated on the device.
    pub(super) fn device_uses(&self, statement: StmtId) -> Vec<Use<'f>> {
        let mut uses = self.program.free_uses(statement);
        let is_compute =
            self.program.region_at(statement).is_some_and(|it| self.program.directive(it).leaves[0].is_acc_compute());
        uses.retain(|found| match found.clause {
            _ if found.statement != statement || !is_compute => true,
            Some(ClauseKind::Firstprivate { .. }) => !found.is_item,
            Some(ClauseKind::Private(_) | ClauseKind::Reduction(_) | ClauseKind::Tile(_)) => true,
            clause => matches!(clause, Some(ClauseKind::Gang { chunk: Some(Size::Given(_)), .. })),
        });
        uses
    }

    /// Decides how the variables of `uses` are passed. `scalar` says it of a scalar that no clause names, where `None`
    /// asks for its storage.
    pub(super) fn acc_captures(
        &self,
        attributes: &Attributes,
        uses: &[Use<'f>],
        scalar: impl Fn(VarId) -> Option<Passing>,
    ) -> Vec<Capture> {
        let (program, region) = (self.program, attributes.region);
        let reduced = program.roots(region, attributes.reduced.iter().map(|listed| &listed.item));
        let (mut captures, mut this) = (Vec::new(), None);
        for found in first_uses(uses) {
            let (id, variable) = (found.variable, &program[found.variable]);
            let (named, is_reduced) = (attributes.named.get(&id).map(|it| it.0), reduced.contains(&id));
            let own = || uses.iter().filter(|it| it.variable == id);
            let is_steady = !own().any(|it| it.may_change() && !it.is_item);
            let is_apart = named.is_some_and(|it| it != Named::Reached)
                || is_reduced
                || variable.ty.class == Class::Pointer && is_steady;
            if variable.storage == Storage::This
                || variable.storage == Storage::Member && !is_apart && !self.is_bound(id)
            {
                this = Some(variable.object.unwrap_or(id));
                continue;
            }
            if self.is_in_image(id) && !matches!(named, Some(Named::Firstprivate | Named::Deviceptr)) {
                let capture = Capture::explicit(id, variable, |_| Passing::Address);
                captures.push(Capture { is_in_image: true, is_implicit: named.is_none(), ..capture });
                continue;
            }
            let is_unwritten = program[region].writer == Writer::OffloadedConcurrent && !own().any(Use::may_write);
            let mapped = |flags| Passing::Mapped(if is_unwritten { MapFlags::TO } else { flags } | MapFlags::IMPLICIT);
            let passing = |category| match (named, category) {
                (Some(Named::Firstprivate | Named::Reached), Category::Pointer) if !program.is_fortran() => {
                    Passing::Translated
                }
                (Some(Named::Deviceptr), _) if program.is_fortran() => Passing::DeviceAddress,
                (Some(Named::Firstprivate | Named::Deviceptr), _) => Passing::Value,
                (Some(Named::Stored), _) => Passing::Address,
                _ if variable.has_unknown_size && !program.is_fortran() => Passing::Address,
                (Some(Named::Held | Named::Reached), _) => mapped(COPY),
                (None, Category::Pointer) if is_steady || is_reduced => Passing::Translated,
                (None, _) if is_reduced => mapped(COPY),
                (None, Category::Aggregate) => mapped(attributes.implicit()),
                (None, Category::Pointer) => scalar(id).map_or(mapped(COPY), |_| Passing::Translated),
                (None, Category::Scalar) => scalar(id).unwrap_or(mapped(COPY)),
            };
            let mut capture = Capture { is_implicit: named.is_none(), ..self.implicit_capture(id, passing) };
            if let Some(Passing::Mapped(flags)) = capture.known_passing() {
                capture.components = self.copied_components(flags);
            }
            capture.section = attributes.sections.iter().find(|it| program.roots(region, [&it.item]) == [id]).cloned();
            if capture.section.is_some() {
                capture.passing = [Passing::Value; 3];
            }
            captures.push(capture);
        }
        captures.extend(this.map(|this| self.implicit_capture(this, |_| Passing::Mapped(COPY | MapFlags::IMPLICIT))));
        captures
    }

    /// Reports what `default(none)` forbids. NVIDIA's compilers let numbers pass, so those only draw a warning.
    fn report_unlisted(&mut self, attributes: &Attributes, uses: &[Use], captures: &[Capture]) {
        let (program, region) = (self.program, attributes.region);
        let reduced = program.roots(region, attributes.reduced.iter().map(|listed| &listed.item));
        for capture in captures.iter().filter(|it| it.is_implicit && !it.is_in_image && !reduced.contains(&it.variable))
        {
            let (id, variable) = (capture.variable, &program[capture.variable]);
            let found = uses.iter().find(|found| found.variable == id && found.statement != program[region].statement);
            let Some(found) = found.filter(|found| !program.counts_do_loop(found)) else {
                continue;
            };
            if variable.is_constant || variable.is_generated || variable.storage == Storage::This {
                continue;
            }
            let message = format!("`{}` is in no data clause, which `default(none)` requires", variable.name);
            let diagnostic = match variable.is_scalar() && variable.ty.class.is_arithmetic() {
                true => Diagnostic::warning("offload-unlisted-scalar", message),
                false => Diagnostic::error(message),
            };
            let diagnostic = diagnostic.at(program.source.location(found.origin));
            self.report(diagnostic.note(program.location(region), "in this region"));
        }
    }

    /// Adds to the operation all that its clauses do not, and explains the captures.
    pub(super) fn map_implied(
        &mut self,
        attributes: &Attributes,
        op: &Value,
        uses: &[Use<'f>],
        captures: &mut [Capture],
    ) {
        let (program, region) = (self.program, attributes.region);
        if attributes.default == Some(DefaultKind::None) {
            self.report_unlisted(attributes, uses, captures);
        }
        let mut components = Vec::new();
        for capture in captures.iter_mut().filter(|capture| capture.is_implicit) {
            match capture.known_passing() {
                Some(Passing::Translated) if !program.is_fortran() => self.map_target(attributes, op, capture.variable),
                Some(Passing::Mapped(_)) if program[region].writer == Writer::OffloadedConcurrent => {
                    components.extend(reached_components(op, capture, uses));
                }
                _ => {}
            }
        }
        self.map_captures(op, captures);
        for component in components {
            self.push(component);
        }
        self.attach_members(op, uses, captures, true);
        self.explain(region, &program.directive(region).name(), captures, |capture| {
            let is_kernels = program.directive(region).has(Leaf::AccKernels);
            if is_kernels && capture.is_implicit && capture.known_passing() == Some(Passing::Value) {
                return Some("is passed by value, since the region leaves no result in it".into());
            }
            let &(named, clause, holder) = attributes.named.get(&capture.variable).filter(|_| !capture.is_in_image)?;
            let place = format!("`{clause}` on line {}", program.location(holder).line);
            match named {
                Named::Stored | Named::Held => Some(format!("is mapped, as {place} says")),
                _ => None,
            }
        });
    }

    /// Maps what the region uses through a pointer that no data clause names: the section that it reduces, or the
    /// elements that it is seen to reach.
    fn map_target(&mut self, attributes: &Attributes, op: &Value, pointer: VarId) {
        let (program, region) = (self.program, attributes.region);
        let is_its = |it: &&Listed| !it.item.steps.is_empty() && program.roots(region, [&it.item]) == [pointer];
        if let Some(listed) = attributes.reduced.iter().find(is_its) {
            return self.map_item(op, listed.clone(), Mapping::new(COPY));
        }
        let statement = program[region].statement;
        let Some(reach) = Reach::of(program, statement, pointer) else { return };
        let operands: Vec<_> = reach.operands().flat_map(Expr::descendants).filter_map(Expr::variable).collect();
        let is_number = |&it: &VarId| program[it].is_scalar() && !self.is_in_image(it);
        if reach.operands().any(|it| may_trap(program, it)) || !operands.iter().all(is_number) {
            return;
        }
        let mut flags = if reach.is_written { attributes.implicit() } else { attributes.implicit() - MapFlags::FROM };
        for operand in operands.into_iter().filter(|&it| !program[it].is_const) {
            let is_copy = match attributes.named.get(&operand) {
                Some(&(named, ..)) => named == Named::Firstprivate,
                None => !program.directive(region).has(Leaf::AccKernels) && program[operand].object.is_none(),
            };
            if !is_copy && self.is_in_data_clause(operand) {
                return;
            }
            // The device may have its own value of the bound, so what is present already must serve as it is.
            if !is_copy && program.is_reachable(operand, program.procedure(statement)) {
                flags |= MapFlags::IMPLICIT;
            }
        }
        let [start, end] = self.measure(&reach);
        let what = Mapped::Elements { pointer, start, end };
        self.push(Op::Map { op: op.clone(), what, mapping: Mapping::new(flags) });
        if self.options.remarks {
            let name = &program[pointer].name;
            let title = format!("the elements of `{name}` that the region uses are copied unless they are present");
            self.report(Diagnostic::remark(title).at(program.location(region)));
        }
    }

    /// Whether a data clause anywhere in the file names the variable's own storage.
    pub(super) fn is_in_data_clause(&self, variable: VarId) -> bool {
        let maps = |found: &Use| matches!(found.clause, Some(ClauseKind::Data { .. } | ClauseKind::Map(_)));
        self.program[variable].ty.class != Class::Pointer
            && self.program.all_uses_of(variable).iter().any(|found| found.is_item && maps(found))
    }
}

/// For an offloaded `do concurrent`, which has no clauses: maps the allocatable and pointer components of a variable that
/// it names, and all those below any structure that it uses whole or through a subscript.
fn reached_components(op: &Value, capture: &mut Capture, uses: &[Use]) -> Vec<Op> {
    let own = || uses.iter().filter(|found| found.variable == capture.variable);
    let mut reached: BTreeMap<Vec<String>, bool> = BTreeMap::new();
    for place in own().filter_map(|found| found.place) {
        let (mut steps, mut names): (Vec<_>, _) = (place.steps().collect(), Vec::new());
        while let Some(step) = steps.pop_if(|it| !matches!(it.kind, ExprKind::Element(..) | ExprKind::Part(..))) {
            if let ExprKind::Member { name, descriptor, .. } = &step.kind {
                names.push(name.clone());
                if descriptor.is_some() {
                    reached.entry(names.clone()).or_default();
                }
            }
        }
        let is_dynamic = |step: &&Expr| matches!(step.kind, ExprKind::Member { descriptor: Some(_), .. });
        if !place.ty.class.is_arithmetic() || steps.iter().any(is_dynamic) {
            reached.insert(names, true);
        }
    }
    let usual = capture.components;
    let below = |is_deep| if is_deep && usual == Components::None { Components::Allocatable } else { usual };
    capture.components = below(reached.remove(&Vec::new()).is_some());
    let map = |(names, is_deep): (Vec<String>, bool)| {
        let is_changed = own().any(|it| it.may_write() && it.members().first().is_none_or(|&first| first == names[0]));
        let flags = if is_changed { COPY } else { MapFlags::TO } | MapFlags::IMPLICIT;
        let mapping = Mapping { components: below(is_deep), ..Mapping::new(flags) };
        Op::Map { op: op.clone(), what: Mapped::Member(capture.variable, names), mapping }
    };
    reached.into_iter().map(map).collect()
}
