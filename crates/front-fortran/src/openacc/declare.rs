//! A `declare` in a procedure (section 2.13) makes the procedure's body a data region.

use std::rc::Rc;

use ferry_directive::{ClauseKind, Directive, Leaf};

use crate::Outcome;
use crate::rewriter::{Rewriter, emit};
use crate::source::Statement;
use crate::symbols::Variable;
use crate::syntax::statement::{after, guarded};
use crate::syntax::{Construct, Node, Unit, UnitKind};

/// Common blocks are on the device for as long as the program runs.
fn is_region(directive: &Directive) -> bool {
    let mut items = directive.kinds().flat_map(ClauseKind::items);
    directive.has(Leaf::AccDeclare) && items.any(|item| item.root_name().is_some())
}

impl Rewriter<'_> {
    /// Writes a unit's declarations and executable part, then `rest`.
    pub fn acc_unit_body(&mut self, unit: &Unit, rest: impl FnOnce(&mut Self)) -> Outcome {
        // A device's procedure finds all its variables there already.
        let has_region = matches!(unit.kind, UnitKind::Program | UnitKind::Procedure)
            && self.declared.routine_at(self.symbols, self.symbols.scope_of(unit.anchor)).is_none();
        let declares = unit.body.iter().filter_map(Node::construct).filter(|it| is_region(&it.directive));
        let declares: Vec<_> = declares.filter(|_| has_region).cloned().collect();
        let known = (self.openacc.declares.len(), self.openacc.borrowers.len());
        self.openacc.declares.extend(declares.iter().cloned());
        let locals = if has_region { self.mirrored_locals(unit) } else { Vec::new() };
        let count = match declares.is_empty() && locals.is_empty() {
            true => unit.body.len(),
            false => unit.body.iter().take_while(|it| self.symbols.is_declaration(it)).count(),
        };
        let outer = std::mem::replace(&mut self.openacc.unit, Rc::new([&unit.body[..], &unit.contained].concat()));
        let (declarations, code) = unit.body.split_at(count);
        self.nodes(declarations);
        let outcome =
            if code.is_empty() { Ok(()) } else { self.block(|w| w.declared_region(&declares, &locals, code)) };
        rest(self);
        self.openacc.declares.truncate(known.0);
        self.openacc.borrowers.truncate(known.1);
        self.openacc.unit = outer;
        outcome
    }

    /// `locals` are the mirrored allocatables that end with the procedure.
    fn declared_region(&mut self, declares: &[Rc<Construct>], locals: &[Variable], code: &[Node]) -> Outcome {
        let ops = declares
            .iter()
            .map(|declare| self.at(&declare.place, |w| w.acc_open_region(declare)))
            .collect::<Outcome<Vec<_>>>()?;
        let name = self.fresh("body");
        emit!(self, "{name}: block");
        self.openacc.body_name = Some(name.clone());
        self.nodes(code);
        self.openacc.body_name = None;
        emit!(self, "end block {name}");
        ops.into_iter().rev().for_each(|op| self.call("op_end", &[op]));
        self.free_mirrors(locals);
        Ok(())
    }

    /// Writes one of the user's statements, with what a `declare` adds to it.
    pub fn acc_statement(&mut self, statement: &Statement) -> Outcome {
        let (condition, action) = guarded(&statement.code);
        let (Some(rest), Some(body)) = (after(action, "return"), &self.openacc.body_name) else {
            return self.mirrored_statement(statement);
        };
        if !rest.is_empty() {
            return Err(statement.place.error("an alternate return cannot leave a procedure that has `declare`"));
        }
        let guard = condition.map_or(String::new(), |it| format!("if ({it}) "));
        self.copy(&statement.replaced(format!("{guard}exit {body}")));
        Ok(())
    }
}
