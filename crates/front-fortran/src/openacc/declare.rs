//! What `declare` (section 2.13) does to ordinary statements: it makes a procedure's body a data region, and has
//! `allocate` and `deallocate` act on the device too.

use std::rc::Rc;

use ferry_abi::data::{MapFlags, OpFlags};
use ferry_directive::Leaf;

use crate::Outcome;
use crate::declared::declares_statics;
use crate::lower::map::Mapping;
use crate::rewriter::{Rewriter, emit};
use crate::source::Statement;
use crate::source::text::{designator, name, parenthesised, split};
use crate::symbols::Variable;
use crate::syntax::statement::{after, assignment, guarded, is_specification};
use crate::syntax::{Construct, Node, Unit};

impl Rewriter<'_> {
    /// Writes a unit's declarations and executable part, then `rest`.
    pub fn acc_unit_body(&mut self, unit: &Unit, rest: impl FnOnce(&mut Self)) -> Outcome {
        let scope = self.symbols.scope_of(unit.anchor);
        let is_region = |it: &&Rc<Construct>| {
            it.directive.has(Leaf::AccDeclare) && !declares_statics(self.symbols, scope, &it.directive)
        };
        let declares: Vec<_> = unit.body.iter().filter_map(Node::construct).filter(is_region).cloned().collect();
        let count = if declares.is_empty() {
            unit.body.len()
        } else {
            unit.body.iter().take_while(|it| self.is_declaration(it)).count()
        };
        let known = self.openacc.declares.len();
        self.openacc.declares.extend(declares.iter().cloned());
        let outer = std::mem::replace(&mut self.openacc.unit, Rc::new([&unit.body[..], &unit.contained].concat()));
        self.nodes(&unit.body[..count]);
        let outcome = if declares.is_empty() {
            Ok(())
        } else {
            self.block(|w| w.declared_region(&declares, &unit.body[count..]))
        };
        rest(self);
        self.openacc.declares.truncate(known);
        self.openacc.unit = outer;
        outcome
    }

    pub fn is_declaration(&self, node: &Node) -> bool {
        match node {
            Node::Statement(Statement { code, anchor, .. }) => {
                is_specification(code)
                    || assignment(code).is_some() && self.symbols.is_user_procedure(*anchor, name(code).0)
            }
            Node::Construct(construct) => construct.is_declarative(),
            node => matches!(node, Node::Declaration(_)),
        }
    }

    fn declared_region(&mut self, declares: &[Rc<Construct>], code: &[Node]) -> Outcome {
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
        // A local allocatable ends with its procedure.
        let items = declares.iter().flat_map(|declare| declare.directive.kinds().flat_map(|kind| kind.items()));
        let mut locals: Vec<_> = items.filter_map(|item| self.mirrored(item.root_name()?)).collect();
        locals.retain(|variable| self.symbols.is_automatic(variable.id));
        ops.into_iter().rev().for_each(|op| self.call("op_end", &[op]));
        self.mirror(&declares[0], &locals, false)
    }

    fn mirrored(&self, name: &str) -> Option<Variable> {
        self.variable(name).filter(|it| self.declared.mirrored.contains(&it.id) && self.binding(it.id).is_none())
    }

    /// Creates or deletes the variables' storage on the device.
    fn mirror(&mut self, construct: &Construct, variables: &[Variable], creates: bool) -> Outcome {
        if !variables.is_empty() {
            let op = self.operation(construct, None, OpFlags::OPENACC, None);
            let mapping = Mapping::new(&op, if creates { MapFlags::empty() } else { MapFlags::DELETE });
            variables.iter().try_for_each(|variable| self.map_variable(construct, variable, mapping))?;
            self.call(if creates { "op_enter" } else { "op_exit" }, &[op]);
        }
        Ok(())
    }

    /// Writes one of the user's statements, with what a `declare` adds to it.
    pub fn acc_statement(&mut self, statement: &Statement) -> Outcome {
        let (condition, action) = guarded(&statement.code);
        if let (Some(rest), Some(body)) = (after(action, "return"), &self.openacc.body_name) {
            if !rest.is_empty() {
                return Err(statement.place.error("an alternate return cannot leave a procedure that has `declare`"));
            }
            self.copy(
                &statement
                    .replaced(format!("{}exit {body}", condition.map_or(String::new(), |it| format!("if ({it}) ")))),
            );
            return Ok(());
        }
        let list =
            |keyword| Some(parenthesised(after(action, keyword)?)?.0).filter(|_| !self.declared.mirrored.is_empty());
        let (creates, items) =
            (list("allocate").is_some(), list("allocate").or(list("deallocate")).unwrap_or_default());
        let whole = |item: &str| {
            let (parts, length) = designator(item);
            self.mirrored(parts[0].name).filter(|_| parts.len() == 1 && length == item.len())
        };
        let variables: Vec<_> =
            split(items.rsplit("::").next().unwrap_or_default(), b',').into_iter().filter_map(whole).collect();
        if variables.is_empty() || self.openacc.free.is_some() {
            self.copy(statement);
            return Ok(());
        }
        let site = Construct::implied(Leaf::AccDeclare, statement, Vec::new());
        self.copy(&statement.replaced("continue"));
        self.at(&statement.place, |w| {
            w.under(condition.unwrap_or(".true."), |w| {
                w.mirror(&site, if creates { &[] } else { &variables }, false)?;
                w.copy(&statement.beside(action));
                w.mirror(&site, if creates { &variables } else { &[] }, true)
            })
        })
    }
}
