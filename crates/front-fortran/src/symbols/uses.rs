//! Finds where code mentions variables, and how.

use std::collections::HashSet;

use ferry_directive::{ClauseKind, Operand, Part};

use super::{Symbols, Variable};
use crate::source::text::{Reference, references, split};
use crate::source::{Place, Statement};
use crate::support::{GENERATED, TWIN};
use crate::syntax::statement::{Concurrent, after, assignment, concurrent, counted, expressions, guarded};
use crate::syntax::{Construct, Node};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    /// All of it or a part is assigned.
    Write,
    /// It is the variable of a `do` loop.
    Count,
    /// It is passed to a procedure, or given to a statement that may change it.
    Pass,
}

#[derive(Clone, Debug)]
pub struct Use {
    pub variable: Variable,
    pub place: Place,
    pub access: Access,
    /// The whole designator.
    pub code: String,
    /// The first component that the designator selects.
    pub member: Option<String>,
    /// Whether it is a whole array or a section.
    pub is_array: bool,
    /// Whether it matters here that the variable is allocatable or a pointer.
    pub needs_descriptor: bool,
    /// Whether a `private` clause makes it a use of a copy, which takes only its shape from the variable.
    pub is_hidden: bool,
}

/// The first use of each variable.
pub fn first_uses(uses: &[Use]) -> Vec<&Use> {
    let mut seen = HashSet::new();
    uses.iter().filter(|found| seen.insert(found.variable.id)).collect()
}

impl Symbols {
    /// Whether the reference is an argument of one of the program's procedures, which may be bound to a type.
    pub fn is_argument(&self, anchor: usize, reference: &Reference) -> bool {
        let callee = reference.argument_of.filter(|it| !it.starts_with(GENERATED) || it.starts_with(TWIN));
        callee.is_some_and(|it| self.is_user_procedure(anchor, it) || self.find(anchor, it).is_none())
    }

    fn use_of(&self, anchor: usize, place: &Place, code: &str, reference: &Reference) -> Option<Use> {
        let variable = self.variable(anchor, reference.name())?;
        let root = &reference.parts[0];
        const INQUIRIES: [&str; 4] = ["allocated", "associated", "move_alloc", "null"];
        let is_passed =
            self.is_argument(anchor, reference) || reference.argument_of.is_some_and(|it| INQUIRIES.contains(&it));
        let has_triplet = |list: &&str| split(list, b':').len() > 1;
        Some(Use {
            place: place.clone(),
            access: if is_passed { Access::Pass } else { Access::Read },
            code: code[reference.range.clone()].to_owned(),
            member: reference.parts.get(1).map(|part| part.name.to_owned()),
            is_array: variable.rank > 0 && root.lists.first().is_none_or(has_triplet),
            needs_descriptor: is_passed && reference.parts.len() == 1 && root.lists.is_empty(),
            is_hidden: false,
            variable,
        })
    }

    pub fn uses_in_expression(&self, anchor: usize, place: &Place, code: &str) -> Vec<Use> {
        references(code).iter().filter_map(|reference| self.use_of(anchor, place, code, reference)).collect()
    }

    /// A statement's uses, with what it assigns last.
    pub fn uses_in_statement(&self, statement: &Statement) -> Vec<Use> {
        let Statement { anchor, place, code, .. } = statement;
        let action = guarded(code).1;
        let assigned = assignment(action);
        let starts = |words: &[&str]| words.iter().any(|word| after(action, word).is_some());
        let is_dynamic = starts(&["allocate", "deallocate", "nullify"]) || assigned.is_some_and(|it| it.is_pointer);
        let may_change = is_dynamic || starts(&["read", "call", "associate", "selecttype", "inquire", "write"]);
        let (mut uses, mut written) = (Vec::new(), None);
        for part in expressions(code) {
            for reference in references(part) {
                let Some(mut found) = self.use_of(*anchor, place, part, &reference) else { continue };
                let starts_at = |text: &str| std::ptr::eq(text.as_ptr(), part[reference.range.start..].as_ptr());
                let is_subscript = reference.argument_of.is_some_and(|it| self.variable(*anchor, it).is_some());
                found.needs_descriptor |= is_dynamic && found.member.is_none();
                if assigned.is_some_and(|it| starts_at(it.left)) {
                    written = Some(Use { access: Access::Write, ..found });
                } else if counted(code).is_some_and(|it| starts_at(it.variable)) {
                    written = Some(Use { access: Access::Count, ..found });
                } else {
                    uses.push(if may_change && !is_subscript { Use { access: Access::Pass, ..found } } else { found });
                }
            }
        }
        uses.extend(written);
        uses
    }

    /// Marks the uses that `construct`'s `private` clauses turn into uses of a copy.
    pub fn hide(&self, construct: &Construct, uses: &mut [Use]) {
        let private = construct.directive.kinds().filter(|kind| matches!(kind, ClauseKind::Private(_)));
        let named =
            private.flat_map(ClauseKind::items).filter_map(|item| self.variable(construct.anchor, item.root_name()?));
        let hidden: HashSet<_> = named.map(|variable| variable.id).collect();
        uses.iter_mut().for_each(|found| found.is_hidden |= hidden.contains(&found.variable.id));
    }

    /// The same for what a `do concurrent` declares. Only `local_init` reads the variable outside.
    fn hide_locals(&self, head: &Statement, header: &Concurrent, uses: &mut Vec<Use>) {
        let of = |list| self.uses_in_expression(head.anchor, &head.place, list);
        uses.extend(header.localities("local").flat_map(of));
        let names = header.own_variables().chain(header.indices.iter().map(|&(index, _)| index));
        let hidden: HashSet<_> = names.filter_map(|name| self.variable(head.anchor, name)).map(|it| it.id).collect();
        uses.iter_mut().for_each(|found| found.is_hidden |= hidden.contains(&found.variable.id));
        uses.extend(header.localities("local_init").flat_map(of));
    }

    /// The uses in some of a directive's operands.
    pub fn uses_in_operands<'d>(
        &self,
        construct: &Construct,
        operands: impl IntoIterator<Item = Operand<'d>>,
    ) -> Vec<Use> {
        let Construct { anchor, place, .. } = construct;
        let mut uses = Vec::new();
        for operand in operands {
            let (Part::Expr(span) | Part::Item(&ferry_directive::Item { span, .. })) = operand.part;
            let mut found = self.uses_in_expression(*anchor, place, &construct.code(span));
            if let Part::Item(_) = operand.part {
                found.truncate(1);
                found.iter_mut().for_each(|it| it.access = Access::Pass);
            }
            uses.extend(
                found.into_iter().filter(|it| operand.iterators.iter().all(|own| own.name.text != it.variable.name)),
            );
        }
        uses
    }

    /// The uses in `nodes`, in order, of the variables that are declared outside `anchor`'s construct.
    pub fn uses(&self, anchor: usize, nodes: &[Node]) -> Vec<Use> {
        let mut uses = self.all_uses(nodes);
        uses.retain(|found| self.look_up(self.scope_of(anchor), &found.variable.name) == Some(found.variable.id));
        uses
    }

    fn all_uses(&self, nodes: &[Node]) -> Vec<Use> {
        let of_node = |node: &Node| match node {
            Node::Statement(statement) => self.uses_in_statement(statement),
            Node::Loop(group) | Node::Scope(group) => {
                let mut uses = [self.uses_in_statement(&group.head), self.all_uses(&group.body)].concat();
                concurrent(&group.head.code).inspect(|header| self.hide_locals(&group.head, header, &mut uses));
                uses
            }
            Node::Construct(inner) => {
                let mut uses =
                    [self.uses_in_operands(inner, inner.directive.operands()), self.all_uses(&inner.body)].concat();
                self.hide(inner, &mut uses);
                uses
            }
            Node::Unit(_) | Node::Declaration(_) => Vec::new(),
        };
        nodes.iter().flat_map(of_node).collect()
    }
}
