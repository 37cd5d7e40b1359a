//! How each variable that a `target` region uses reaches the device (OpenMP 5.2, section 5.8.1).

use ferry_abi::data::{Components, MapFlags};
use ferry_diag::Diagnostic;
use ferry_directive::{DefaultKind, DefaultmapBehavior, Dialect, Item, Leaf, VariableCategory};

use super::{Construct, part};
use crate::facts::{Class, Descriptor, Expr, ExprKind, Residence, Storage, VarId};
use crate::leaves::{Privacy, Target};
use crate::plan::{Capture, Category, Passing};
use crate::planner::{Outcome, Planner};
use crate::uses::leading_members;
use crate::{Use, first_uses};

const BY_DEFAULT: MapFlags = MapFlags::TO.union(MapFlags::FROM).union(MapFlags::IMPLICIT);

/// Whether a place lies in a Fortran allocatable or pointer component.
fn is_in_dynamic_component(place: &Expr) -> bool {
    place.steps().any(|step| matches!(step.kind, ExprKind::Member { descriptor: Some(_), .. }))
}

impl<'f> Planner<'_, 'f> {
    pub(super) fn mapped_items(&self, construct: &Construct<'f>) -> Vec<&'f Item> {
        part(&construct.leaves.device).motions.iter().flat_map(|motion| motion.items).collect()
    }

    /// The items whose results a combined `target` must bring back.
    pub(super) fn result_items(&self, construct: &Construct<'f>) -> Vec<&'f Item> {
        let data = construct.data();
        let last = data
            .private
            .iter()
            .filter(|(_, it)| matches!(it, Privacy::Last { .. } | Privacy::Linear { .. } | Privacy::Induction(_)));
        let outer = construct.leaves.outer_data.iter().flat_map(|(_, data)| &data.reductions);
        last.map(|&(item, _)| item)
            .chain(data.reductions.iter().chain(&data.joined).chain(outer).map(|it| it.item))
            .collect()
    }

    pub(super) fn captures(&self, construct: &Construct<'f>, uses: &[Use<'f>]) -> Outcome<Vec<Capture>> {
        let (program, region) = (self.program, construct.region);
        let Target {
            device_pointers,
            device_addresses,
            allocators,
            defaults: _,
            thread_limit: _,
            team_memory: _,
            device_type: _,
        } = part(&construct.leaves.target);
        let by_value = program.firstprivate(region);
        let [pointers, results] =
            [device_pointers.clone(), self.result_items(construct)].map(|it| program.roots(region, it));
        let allocators = program.roots(region, allocators.iter().map(|used| &used.allocator));
        let items = [self.mapped_items(construct), self.result_items(construct)].concat();
        let places: Vec<_> = items.into_iter().flat_map(|item| program.places(region, item)).collect();

        let (mut captures, mut through_this) = (Vec::new(), Vec::new());
        for found in first_uses(uses) {
            let (id, variable) = (found.variable, &program[found.variable]);
            let explicit = |passing| Capture::explicit(id, variable, |_| passing);
            let own: Vec<_> = places.iter().copied().filter(|place| place.root() == Some(id)).collect();
            let on_device = device_addresses.iter().find(|item| program.roots(region, [**item]).contains(&id));
            // A `c_ptr` is a structure. Any other item of Fortran's `is_device_ptr` is on the device itself.
            let holds_address = matches!(variable.ty.class, Class::Pointer | Class::Unknown | Class::Record)
                && variable.descriptor.is_none();
            captures.push(if variable.storage == Storage::Thread {
                let message = format!("`{}` is threadprivate, so a `target` region cannot use it", variable.name);
                return Err(Box::new(Diagnostic::error(message).at(program.source.location(found.origin))));
            } else if allocators.contains(&id) {
                explicit(Passing::Shape)
            } else if by_value.contains(&id) && !results.contains(&id) || pointers.contains(&id) && holds_address {
                explicit(Passing::Value)
            } else if on_device.is_some() || pointers.contains(&id) {
                let follows = |category| on_device.is_some_and(|it| it.has_section()) && category == Category::Pointer;
                Capture::explicit(
                    id,
                    variable,
                    |category| if follows(category) { Passing::Value } else { Passing::DeviceAddress },
                )
            } else if variable.storage == Storage::This || variable.storage == Storage::Member && !self.is_bound(id) {
                through_this.push(id);
                continue;
            } else if self.is_in_image(id) {
                let is_elsewhere =
                    own.is_empty() && (variable.descriptor.is_some() || variable.residence == Residence::Linked);
                let passing = if is_elsewhere { Passing::Mapped(BY_DEFAULT) } else { Passing::Address };
                Capture {
                    is_in_image: true,
                    components: Components::Allocatable,
                    is_implicit: own.is_empty(),
                    ..explicit(passing)
                }
            } else if own.is_empty() {
                Capture { components: Components::Allocatable, ..self.default_capture(construct, &found)? }
            } else if own.iter().all(|place| !leading_members(place).is_empty() || is_in_dynamic_component(place)) {
                let uses: Vec<_> = uses.iter().copied().filter(|found| found.variable == id).collect();
                self.structure_capture(construct, id, &own, &uses)
            } else {
                let is_whole = own.iter().any(|place| place.variable().is_some());
                let is_section = |category| category == Category::Pointer && !is_whole;
                Capture::explicit(id, variable, |category| {
                    if is_section(category) { Passing::Translated } else { Passing::Address }
                })
            });
        }
        captures.extend(self.this_capture(construct, &through_this, &places, uses));
        captures.extend(self.shapes(construct.statement, uses));
        Ok(captures)
    }

    /// `*this` is mapped like a structure: whole, unless clauses name every member that the region uses.
    fn this_capture(
        &self,
        construct: &Construct,
        through: &[VarId],
        places: &[&Expr],
        uses: &[Use],
    ) -> Option<Capture> {
        let program = self.program;
        let this = through.first().map(|&first| program[first].object.unwrap_or(first))?;
        let storage_of = |place: &&Expr| place.root().map(|root| program[root].storage);
        if places.iter().any(|place| storage_of(place) == Some(Storage::This)) {
            return Some(Capture::explicit(this, &program[this], |_| Passing::Address));
        }
        let members: Vec<_> =
            places.iter().copied().filter(|place| storage_of(place) == Some(Storage::Member)).collect();
        let uses: Vec<_> = uses.iter().copied().filter(|found| through.contains(&found.variable)).collect();
        Some(self.structure_capture(construct, this, &members, &uses))
    }

    /// A structure of which the clauses name only `parts`. If the region uses no other part, nothing more is mapped.
    /// Otherwise the whole structure is, since a kernel that read an unmapped member would get garbage.
    fn structure_capture(&self, construct: &Construct, id: VarId, parts: &[&Expr], uses: &[Use]) -> Capture {
        let program = self.program;
        let names = |part: &Expr, found: &Use| {
            part.root() == Some(found.variable) && found.members().starts_with(&leading_members(part))
        };
        // A Fortran component's descriptor lies in its parent, which must then be mapped.
        let is_mapped = |found: &Use| parts.iter().any(|part| names(part, found) && !is_in_dynamic_component(part));
        if uses.iter().all(is_mapped) {
            return Capture::explicit(id, &program[id], |_| Passing::Address);
        }
        // Copying all of it back could undo what a clause says of a member, so something else must be writable.
        let is_outside =
            |part: &&Expr| is_in_dynamic_component(part) || !program.is_fortran() && part.follows_pointer();
        let is_written = |found: &Use| {
            let may_change = found.may_change()
                || found.may_write() && program[found.variable].descriptor == Some(Descriptor::Pointer);
            may_change && !parts.iter().any(|part| names(part, found))
        };
        let mut flags = match self.default_passing(construct, id, Category::Aggregate) {
            Some(Passing::Mapped(flags)) => flags,
            _ => BY_DEFAULT,
        };
        if !parts.iter().all(is_outside) && !uses.iter().any(is_written) {
            flags.remove(MapFlags::FROM);
        }
        self.implicit_capture(id, |_| Passing::Mapped(flags))
    }

    /// What the rules say, with no `defaultmap`.
    fn usual_passing(&self, id: VarId, category: Category) -> Passing {
        match category {
            Category::Scalar if !self.program[id].is_target => Passing::Value,
            Category::Pointer => Passing::Translated,
            _ => Passing::Mapped(BY_DEFAULT),
        }
    }

    /// `None` under `defaultmap(none)`.
    fn default_passing(&self, construct: &Construct, id: VarId, category: Category) -> Option<Passing> {
        let named = self.named_category(id, category);
        let defaults = &part(&construct.leaves.target).defaults;
        let stated = defaults.iter().find(|(category, _)| [named, VariableCategory::All].contains(category));
        let mapped = |flags| Some(Passing::Mapped(flags | MapFlags::IMPLICIT));
        match stated.map_or(DefaultmapBehavior::Default, |&(_, behavior)| behavior) {
            DefaultmapBehavior::None => None,
            DefaultmapBehavior::Default => Some(self.usual_passing(id, category)),
            // A private copy may start with any value.
            DefaultmapBehavior::Firstprivate | DefaultmapBehavior::Private => Some(Passing::Value),
            DefaultmapBehavior::Itself => mapped(MapFlags::ITSELF),
            DefaultmapBehavior::ToFrom => mapped(MapFlags::TO | MapFlags::FROM),
            DefaultmapBehavior::To => mapped(MapFlags::TO),
            DefaultmapBehavior::From => mapped(MapFlags::FROM),
            DefaultmapBehavior::Present => mapped(MapFlags::PRESENT),
            DefaultmapBehavior::Alloc => mapped(MapFlags::empty()),
        }
    }

    fn default_capture(&self, construct: &Construct, found: &Use) -> Outcome<Capture> {
        let (program, id) = (self.program, found.variable);
        let passing = |category| self.default_passing(construct, id, category);
        let is_counter = program.loop_variables(construct.region).contains(&id) || program.counts_do_loop(found);
        let is_constant = program.dialect == Dialect::Cxx && program[id].is_constant;
        let categories = Category::of(&program[id]).map_or(Category::ALL.to_vec(), |category| vec![category]);
        if !is_counter && !is_constant && categories.into_iter().all(|category| passing(category).is_none()) {
            return Err(self.unlisted(construct.region, found, "defaultmap(none)", "`map` or `firstprivate`"));
        }
        // A `default` on `target` itself has copies made in the kernel.
        let is_copied = construct.directive.leaves == [Leaf::Target]
            && matches!(self.default_sharing(construct, id), Some(DefaultKind::Private | DefaultKind::Firstprivate));
        if is_copied && !is_constant {
            return Ok(self.implicit_capture(id, |_| Passing::Value));
        }
        let is_private = is_constant || is_counter && construct.directive.leaves.len() > 1;
        Ok(self.implicit_capture(id, |it| passing(it).filter(|_| !is_private).unwrap_or(self.usual_passing(id, it))))
    }
}
