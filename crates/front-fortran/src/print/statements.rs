//! Copies the user's code, with what the directives around it or before it add to its statements.

use super::{Printer, emit};
use crate::Outcome;
use crate::declared::Declared;
use crate::source::Statement;
use crate::source::text::{Reference, rename, substitute};
use crate::support::{GENERATED, TWIN};
use crate::syntax::statement::{guarded, is_masked, map_expressions};
use crate::syntax::{Group, Node, Unit};

impl<'p> Printer<'p> {
    pub(super) fn nodes(&mut self, mut nodes: &'p [Node]) {
        while let Some(first) = nodes.first() {
            let is_declaring =
                self.bounds.is_some() && (matches!(first, Node::Unit(_)) || self.symbols.is_declaration(first));
            let outer = std::mem::replace(&mut self.here.is_declaring, is_declaring);
            let (count, outcome) = self.allocate_directives(nodes).unwrap_or_else(|| (1, self.node(first)));
            self.here.is_declaring = outer;
            self.report(outcome);
            nodes = &nodes[count..];
        }
    }

    fn node(&mut self, node: &'p Node) -> Outcome {
        if let Some(ops) = self.table.statement_of(node).and_then(|id| self.here.plans?.get(&id)) {
            let Some(head) = node.head() else { return self.ops(ops) };
            return self.at(&head.place, head.anchor, |p| p.block(|p| p.ops(ops)));
        }
        match node {
            Node::Statement(statement) => return self.statement(node, statement),
            Node::Unit(unit) => self.unit(unit),
            Node::Construct(declarative) => {
                self.output.lines.extend(Declared::implied_saves(self.symbols, declarative))
            }
            Node::Scope(group) => self.scope(group),
            Node::Loop(group) => self.group(&group.head, group),
            Node::Declaration(group) => {
                let bounds = self.bounds.take();
                self.group(&group.head, group);
                self.bounds = bounds;
            }
        }
        Ok(())
    }

    /// `head` stands for the group's own.
    pub(super) fn group(&mut self, head: &Statement, group: &'p Group) {
        self.copy(head);
        let outer = self.here.mirrors.is_masked;
        self.here.mirrors.is_masked |= is_masked(&head.code);
        self.nodes(&group.body);
        self.here.mirrors.is_masked = outer;
        self.copy(&group.end);
    }

    fn unit(&mut self, unit: &'p Unit) {
        self.here.outer_directives = 0;
        if let Some(head) = &unit.head {
            self.copy(head);
        }
        let outer = self.here.mirrors.clone();
        self.at(&unit.end.place, unit.anchor, |p| {
            p.find_local_mirrors(unit);
            p.unit_body(|p| p.nodes(&unit.body));
            p.free_local_mirrors();
            for record in Declared::records(p.symbols, unit) {
                p.line(record);
            }
            p.nodes(&unit.contained);
        });
        self.here.mirrors = outer;
        self.copy(&unit.end);
    }

    /// Writes one of the user's statements, with nothing added.
    pub(super) fn copy(&mut self, statement: &Statement) {
        let Some(statement) = self.labels.apply(statement) else { return };
        let mut text = statement.labelled_text();
        if !self.here.bindings.is_empty() || !self.here.stand_ins.is_empty() || self.bounds.is_some() {
            let code =
                map_expressions(&self.checked_statement(&statement), |code| self.code_at(statement.anchor, code));
            if code != statement.code {
                text = statement.replaced(code).labelled_text();
            }
        }
        self.output.lines.push((statement.place.clone(), text));
    }

    /// A squeezed expression of the user's, as it must read here.
    pub(super) fn user_code(&self, code: &str) -> String {
        self.code_at(self.here.anchor, code)
    }

    /// A variable is declared again under only one of its names. If it is optional, it is then always there, so
    /// `present` asks its flag, and a procedure is given a pointer that is null if it is absent.
    pub(super) fn code_at(&self, anchor: usize, code: &str) -> String {
        let bound = |name: &str| self.binding(self.symbols.id_at(anchor, name)?);
        let code = rename(&self.with_stand_ins(code), |reference| {
            let variable = bound(reference.name())?;
            match variable.optional_argument() {
                Some(pointer) if self.is_passed_whole(anchor, reference) => Some(pointer),
                _ => Some(variable.name.clone()),
            }
        });
        substitute(&code, |reference| {
            let argument = reference.parts[0].lists.first().filter(|_| reference.name() == "present")?;
            let flag = bound(argument.trim_start_matches("a="))?.presence.as_ref()?;
            self.symbols.find(anchor, "present").is_none_or(|it| it.has("INTRINSIC")).then(|| format!("({flag}/=0)"))
        })
    }

    /// Whether the reference is a name that is given to one of the program's procedures, which may be bound to a type.
    pub(super) fn is_passed_whole(&self, anchor: usize, reference: &Reference) -> bool {
        let callee =
            reference.argument_of.filter(|it| !it.starts_with(GENERATED) || it.starts_with(TWIN) || it.contains('%'));
        reference.range.len() == reference.name().len() && callee.is_some_and(|it| self.symbols.may_call(anchor, it))
    }

    fn statement(&mut self, node: &Node, statement: &Statement) -> Outcome {
        let notes = self.assignment_notes(node);
        if notes.is_empty() {
            return self.allocating(statement, Self::clause_allocation);
        }
        self.followed(statement, |p| p.line(notes.join("; ")))
    }

    /// Writes a statement, and `more` to run whenever its action has.
    pub(super) fn followed(&mut self, statement: &Statement, more: impl FnOnce(&mut Self)) -> Outcome {
        self.around_action(statement, |p, action| p.mirrored_statement(action).map(|()| more(p)))
    }

    /// Has `write` write the action of a statement, under the statement's condition if it has one.
    pub(super) fn around_action(
        &mut self,
        statement: &Statement,
        write: impl FnOnce(&mut Self, &Statement) -> Outcome,
    ) -> Outcome {
        let (condition, action) = guarded(&statement.code);
        self.copy(&statement.replaced("continue"));
        self.at(&statement.place, statement.anchor, |p| {
            let condition = p.checked(condition.unwrap_or(".true."));
            emit!(p, "if ({}) then", p.user_code(&condition));
            let outcome = p.block(|p| write(p, &statement.beside(action)));
            emit!(p, "end if");
            outcome
        })
    }
}
