//! How each variable that a compute region uses gets to the device (sections 2.6.1 and 2.6.2).

use std::collections::HashMap;

use ferry_abi::data::MapFlags;
use ferry_diag::Diagnostic;
use ferry_directive::{ClauseKind, DataAction, DefaultKind, Leaf};

use crate::Outcome;
use crate::analysis::{Construct, Storage, Use, Var, VariableId};
use crate::clang::{Cursor, Shape};
use crate::dependence::Atom;
use crate::lower::declared::in_sight;
use crate::lower::kernel::{Capture, Category, Passing};
use crate::lower::map::Mapping;
use crate::rewriter::{Rewriter, first_uses};

/// What the clauses in sight say of a variable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Named {
    Firstprivate,
    Deviceptr,
    /// A data clause has the variable itself, or elements of it; it is the construct's `own`, or one further out.
    Stored {
        own: bool,
    },
    /// A data clause has what it points to, or some of its members.
    Reached,
}

/// The data attributes of one compute construct.
pub struct Attributes {
    pub named: HashMap<VariableId, Named>,
    default: Option<DefaultKind>,
}

const COPY: MapFlags = MapFlags::TO.union(MapFlags::FROM);

impl Attributes {
    /// The flags for data that no clause names.
    fn implicit(&self) -> MapFlags {
        if self.default == Some(DefaultKind::Present) { MapFlags::PRESENT } else { COPY }
    }
}

impl<'u> Rewriter<'u> {
    pub(super) fn acc_attributes(&self, construct: &Construct<'u>) -> Attributes {
        let regions = self.program.ancestors(construct).filter(|outer| outer.directive.has(Leaf::AccData));
        let declares = in_sight(&self.openacc.declares, construct.range().start);
        let mut attributes = Attributes { named: HashMap::new(), default: None };
        for holder in [construct].into_iter().chain(regions).chain(declares) {
            for kind in holder.directive.kinds() {
                if let ClauseKind::Default(default) = kind {
                    attributes.default.get_or_insert(*default);
                }
                for (item, variable) in kind.items().iter().filter_map(|it| Some((it, self.root_variable(holder, it)?)))
                {
                    let is_whole = self.item_variable(holder, item).is_ok();
                    let is_stored = is_whole || variable.shape == Shape::Array;
                    let named = match kind {
                        ClauseKind::Firstprivate(_) => Named::Firstprivate,
                        ClauseKind::Data { action: DataAction::Deviceptr, .. } if is_whole => Named::Deviceptr,
                        ClauseKind::Data {
                            action: DataAction::Present | DataAction::NoCreate | DataAction::Attach,
                            ..
                        } if variable.shape == Shape::Pointer => Named::Reached,
                        ClauseKind::Data { action, .. } if is_stored => {
                            Named::Stored { own: holder.index == construct.index || *action == DataAction::NoCreate }
                        }
                        ClauseKind::Data { .. } => Named::Reached,
                        _ => continue,
                    };
                    attributes.named.entry(variable.id).or_insert(named);
                }
            }
        }
        attributes
    }

    /// The uses in a region, and in those of its own clauses that are evaluated on the device.
    pub(super) fn acc_uses(&self, construct: &Construct<'u>) -> Vec<&'u Use<'u>> {
        let mut uses = self.region_uses(construct);
        let private = self.listed(construct, |kind| matches!(kind, ClauseKind::Private(_)));
        for clause in &construct.directive.clauses {
            if let ClauseKind::Private(_) | ClauseKind::Gang { chunk: Some(_), .. } = clause.kind {
                let in_clause = self.program.uses_of_span(construct, clause.span).into_iter().map(|(_, found)| found);
                uses.extend(in_clause.filter(|found| !private.contains(&found.variable.id)));
            }
        }
        uses
    }

    /// Decides how the variables of `uses` are passed. A scalar that no clause names is firstprivate, unless
    /// `is_copied` says that its storage is needed.
    pub(super) fn acc_captures(
        &self,
        construct: &Construct<'u>,
        attributes: &Attributes,
        uses: &[&Use<'u>],
        is_copied: impl Fn(&Var<'u>) -> bool,
    ) -> Outcome<Vec<Capture<'u>>> {
        let reduced = self.listed(construct, |kind| matches!(kind, ClauseKind::Reduction(_)));
        let (mut captures, mut needs_this) = (Vec::new(), None);
        for found in first_uses(uses) {
            let variable = &found.variable;
            let named = attributes.named.get(&variable.id).copied();
            let is_private = named == Some(Named::Firstprivate) || reduced.contains(&variable.id);
            let is_own = named.is_some_and(|named| named != Named::Reached) || is_private;
            let is_steady_pointer = variable.shape == Shape::Pointer
                && !uses.iter().any(|it| it.variable.id == variable.id && it.assigns());
            if self.is_through_this(variable, &Default::default())
                && (variable.storage == Storage::This || !is_own && !is_steady_pointer)
            {
                needs_this = needs_this.or(Some(found));
                continue;
            }
            if self.is_in_image(variable) && !matches!(named, Some(Named::Firstprivate | Named::Deviceptr)) {
                continue;
            }
            if named.is_none()
                && !is_private
                && attributes.default == Some(DefaultKind::None)
                && !variable.is_constant(self.program.source)
            {
                let message = format!("`{}` is in no data clause, which `default(none)` requires", variable.name);
                let error = Diagnostic::error(message).at(self.program.source.location(found.range.clone()));
                return Err(Box::new(error.note(self.program.name_location(construct), "in this region")));
            }
            let implicitly = |flags| Passing::Mapped(flags | MapFlags::IMPLICIT);
            captures.push(match named {
                Some(Named::Firstprivate) => Capture::explicit(variable, translated_or_value),
                Some(Named::Deviceptr) => Capture::explicit(variable, |_| Passing::Value),
                Some(Named::Stored { own }) if own || variable.ty.is_incomplete_array() => {
                    Capture::explicit(variable, |_| Passing::Address)
                }
                Some(Named::Stored { .. }) => Capture::explicit(variable, |_| implicitly(COPY)),
                Some(Named::Reached) => Capture::explicit(variable, |category| match category {
                    Category::Pointer => Passing::Translated,
                    _ => implicitly(COPY),
                }),
                None => Capture::implicit(variable, |category| match category {
                    Category::Aggregate if variable.ty.is_incomplete_array() => Passing::Address,
                    Category::Aggregate if !is_private => implicitly(attributes.implicit()),
                    Category::Pointer if is_steady_pointer || is_private => Passing::Translated,
                    _ if is_private || is_copied(variable) => implicitly(COPY),
                    _ => translated_or_value(category),
                }),
            });
        }
        let this = needs_this.map(|found| found.variable.as_this());
        captures.extend(this.map(|this| Capture::implicit(&this, |_| Passing::Mapped(COPY | MapFlags::IMPLICIT))));
        Ok(captures)
    }

    /// Attaches the pointer members that the region follows from a structure on the device.
    pub(super) fn attach_reached(
        &mut self,
        construct: &Construct<'u>,
        op: &str,
        uses: &[&Use<'u>],
        captures: &[Capture<'u>],
    ) {
        let is_mapped = |found: &&Use| match captures.iter().find(|capture| capture.variable.id == found.variable.id) {
            Some(capture) => matches!(capture.known_passing(), Some(Passing::Mapped(_) | Passing::Address)),
            None => found.variable.storage == Storage::Member,
        };
        self.attach_members(construct, op, &uses.iter().copied().filter(is_mapped).collect::<Vec<_>>());
    }

    /// Maps what no clause does and no capture implies: the sections that reductions name, and the elements that
    /// the region is seen to reach through a bare pointer.
    pub(super) fn map_implied(
        &mut self,
        construct: &Construct<'u>,
        op: &str,
        attributes: &Attributes,
        captures: &[Capture<'u>],
    ) -> Outcome {
        let reductions = construct.directive.kinds().filter(|kind| matches!(kind, ClauseKind::Reduction(_)));
        let mut covered = Vec::new();
        for item in reductions.flat_map(ClauseKind::items) {
            let pointer =
                self.root_variable(construct, item).filter(|it| it.shape == Shape::Pointer && !item.steps.is_empty());
            if let Some(pointer) = pointer.filter(|pointer| !attributes.named.contains_key(&pointer.id)) {
                let mapping = Mapping::new(op, construct, construct.text(item.span), COPY);
                self.map_item(construct, item, &mapping)?;
                covered.push(pointer.id);
            }
        }
        let is_known = |value: Cursor<'u>| {
            self.program.uses_in(&value.range()).iter().all(|found| {
                let is_copy =
                    |it: &Capture| it.variable.id == found.variable.id && it.known_passing() == Some(Passing::Value);
                found.whole && (captures.iter().any(is_copy) || self.is_on_host(construct, &found.variable))
            })
        };
        let mut inferred = Vec::new();
        for capture in captures.iter().filter(|it| it.is_implicit() && it.known_passing() == Some(Passing::Translated))
        {
            let reach = construct.statement.and_then(|statement| self.program.reach(statement, &capture.variable));
            let Some(reach) = reach.filter(|_| !covered.contains(&capture.variable.id)) else { continue };
            if reach.atoms().all(|atom| matches!(atom, Atom::Value(index) if is_known(reach.values[index]))) {
                inferred.push((&capture.variable, reach));
            }
        }
        for (pointer, reach) in inferred {
            self.map_reach(construct, op, pointer, &reach, attributes.implicit());
            self.remark(|w| {
                let title = format!(
                    "the elements of `{}` that the region uses are copied unless they are present",
                    pointer.name
                );
                Diagnostic::remark(title).at(w.program.name_location(construct))
            });
        }
        Ok(())
    }
}

fn translated_or_value(category: Category) -> Passing {
    if category == Category::Pointer { Passing::Translated } else { Passing::Value }
}
