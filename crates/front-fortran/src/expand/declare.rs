//! A `declare` in a procedure (OpenACC 3.3, section 2.13) makes the procedure's body a data region.
//!
//! ```fortran
//! !$acc declare copy(a)         !$acc declare copy(a)
//! if (done) return        =>      body: block;  if (done) exit body;  …;  end block body
//! ```

use std::rc::Rc;

use ferry_directive::{ClauseKind, DataAction, Dialect, Leaf, Standard};

use super::Expander;
use crate::support::GENERATED;
use crate::syntax::statement::{after, guarded};
use crate::syntax::{Construct, Group, Node, Unit, UnitKind, change_statements, constructs_in};

/// Common blocks are on the device for as long as the program runs.
fn is_region(construct: &Construct) -> bool {
    let mut items = construct.directive.kinds().flat_map(ClauseKind::items);
    construct.directive.has(Leaf::AccDeclare) && items.any(|item| item.root_name().is_some())
}

impl Expander<'_> {
    /// `hosts` are the directives of the procedure that contains the units.
    pub(super) fn declared_regions(&mut self, nodes: &mut [Node], hosts: &[Construct]) {
        for node in nodes {
            let Node::Unit(unit) = node else { continue };
            // A device's procedure finds all its variables there already.
            let has_region = matches!(unit.kind, UnitKind::Program | UnitKind::Procedure)
                && self.declared.routine_at(self.symbols, self.symbols.scope_of(unit.anchor)).is_none();
            let own = unit.body.iter().filter_map(Node::construct).filter(|it| has_region && is_region(it));
            let own: Vec<_> = own.map(|it| Construct::clone(it)).collect();
            self.declared_regions(&mut unit.contained, &own);
            let inherits = has_region && constructs_in(&unit.body).any(|it| it.directive.leaves[0].is_acc_compute());
            let inherited = hosts.iter().filter(|_| inherits).filter_map(|it| self.inherited(it, unit.anchor));
            let declares = inherited.chain(own).collect();
            self.enclose(unit, declares);
        }
    }

    /// A directive that tells an internal procedure's kernels of the variables that a `declare` of its host's names.
    fn inherited(&self, declare: &Construct, anchor: usize) -> Option<Construct> {
        let (symbols, mut text) = (self.symbols, "declare".to_owned());
        let is_visible = |name: &&str| {
            let [inner, outer] = [anchor, declare.anchor].map(|it| symbols.variable(it, name).map(|it| it.id));
            inner == outer && inner.is_some_and(|id| !self.declared.mirrored.contains(&id))
        };
        for kind in declare.directive.kinds() {
            let ClauseKind::Data { action, items, .. } = kind else { continue };
            let clause = match action {
                DataAction::Link => continue,
                DataAction::Deviceptr => "deviceptr",
                _ => "present",
            };
            for name in items.iter().filter_map(|item| item.variable()).filter(is_visible) {
                text += &format!(" {clause}({name})");
            }
        }
        let directive = ferry_directive::parse(&text, Standard::OpenAcc, Dialect::Fortran).directive?;
        Some(Construct { directive, text, anchor, ..declare.clone() }).filter(is_region)
    }

    fn enclose(&mut self, unit: &mut Unit, declares: Vec<Construct>) {
        let count = unit.body.iter().take_while(|node| self.symbols.is_declaration(node)).count();
        if declares.is_empty() || count == unit.body.len() {
            return;
        }
        let (mut body, name) = (unit.body.split_off(count), format!("{GENERATED}body"));
        change_statements(&mut body, &mut |statement| {
            let (condition, action) = guarded(&statement.code);
            match after(action, "return") {
                Some("") => {
                    let guard = condition.map_or(String::new(), |it| format!("if ({it}) "));
                    *statement = statement.replaced(format!("{guard}exit {name}"));
                }
                Some(_) => {
                    let error =
                        statement.place.error("an alternate return cannot leave a procedure that has `declare`");
                    self.expanded.errors.push(*error);
                }
                None => {}
            }
        });
        let (head, end) = (unit.end.beside(format!("{name}: block")), unit.end.replaced(format!("end block {name}")));
        unit.end.label = None;
        body = vec![Node::Scope(Group { head, body, end })];
        for declare in declares.into_iter().rev() {
            body = vec![Node::Construct(Rc::new(Construct { body, ..declare }))];
        }
        unit.body.extend(body);
    }
}
