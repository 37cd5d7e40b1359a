//! Loops: counted ones as such, and the others as repetitions that a jump leaves.

use std::rc::Rc;

use ferry_sema::facts::{self, Class, Counted, Expr, ExprKind, Jump, StmtId, StmtKind};

use super::expressions::LONG;
use super::{Gatherer, Piece};
use crate::analysis::loops::{self, Header};
use crate::analysis::{Storage, Variable};
use crate::clang::{Cursor, Kind, Shape};

impl<'u> Gatherer<'_, 'u> {
    pub(super) fn repetition(&mut self, node: Cursor<'u>, children: &[Cursor<'u>]) {
        let is_last = node.kind() != Kind::Do;
        let Some((&body, head)) = (if is_last { children.split_last() } else { children.split_first() }) else {
            return;
        };
        let start = match self.program.parenthesised(node).filter(|_| is_last) {
            Some(header) => header.end + 1,
            None => body.range().start,
        };
        let repeat_body = |g: &mut Self, whole: StmtId| g.loop_body(whole, |g| g.body(body, start));
        match node.kind() {
            Kind::While => {
                self.add(StmtKind::Repeat, node, |g, id| {
                    g.test(head, id);
                    repeat_body(g, id);
                });
            }
            Kind::Do => {
                self.add(StmtKind::Repeat, node, |g, id| {
                    repeat_body(g, id);
                    g.test(head, id);
                });
            }
            Kind::RangeFor => self.range_loop(node, head, body, start),
            _ => match self.program.canonical_loop(node) {
                Ok(Header::Counted(counted)) => {
                    let counted = self.counted(&counted, node);
                    self.add(StmtKind::Counted(counted), node, repeat_body);
                }
                _ => self.general_loop(node, head, repeat_body),
            },
        }
    }

    /// `body` adds one statement.
    fn loop_body(&mut self, whole: StmtId, body: impl FnOnce(&mut Self)) {
        self.targets.breaks.push(whole);
        self.targets.continues.push(StmtId(self.facts.statements.len()));
        body(self);
        self.targets.breaks.pop();
        self.targets.continues.pop();
    }

    /// Leaves the loop `whole` unless a condition holds. It may declare a variable.
    fn test(&mut self, condition: &[Cursor<'u>], whole: StmtId) {
        let Some((&node, declared)) = condition.split_last() else { return };
        self.parts(declared);
        let holds = self.value(node);
        self.add_evaluating(StmtKind::If(holds), node, |g, _| {
            g.add_leaf(StmtKind::Block, node);
            g.add_leaf(StmtKind::Jump(Jump::Out(whole)), node);
        });
    }

    fn general_loop(&mut self, node: Cursor<'u>, head: &[Cursor<'u>], body: impl FnOnce(&mut Self, StmtId)) {
        let parts = self.program.header_parts(node).unwrap_or_default();
        let [start, test, step] =
            parts.map(|part| Vec::from_iter(head.iter().copied().filter(|it| part.contains(&it.range().start))));
        self.add_whole(node, |g, _| {
            g.parts(&start);
            g.add(StmtKind::Repeat, node, |g, id| {
                g.test(&test, id);
                body(g, id);
                g.parts(&step);
            });
        });
    }

    fn counted(&mut self, counted: &loops::Counted<'u>, node: Cursor<'u>) -> Counted {
        let sign = if counted.subtracts { -1 } else { 1 };
        let step = match counted.step.map(|step| (step, self.self_contained(step, Self::folded))) {
            None => Expr { ty: LONG, ..self.expr(ExprKind::Integer(sign), node) },
            Some((_, step)) if !counted.subtracts => step,
            Some((node, step)) => {
                let known = step.integer().and_then(i64::checked_neg);
                let kind = known.map_or_else(|| ExprKind::Negate(step.into()), ExprKind::Integer);
                Expr { kind, ty: LONG, origin: self.origin(Piece::Negated(node)) }
            }
        };
        let [first, bound] = [counted.first, counted.bound].map(|limit| {
            let value = self.self_contained(limit, Self::value);
            let is_iterator = counted.variable.shape == Shape::Record;
            if is_iterator { self.unknown_call("an iterator", vec![value], limit) } else { value }
        });
        let (variable, is_declared) = (self.variable(&counted.variable), counted.declaration.is_some());
        Counted { variable, is_declared, first, bound, step, is_inclusive: matches!(counted.relation, "<=" | ">=") }
    }

    /// `for (element : range) body` counts with an iterator that has no name, and declares the element in its body.
    fn range_loop(&mut self, node: Cursor<'u>, head: &[Cursor<'u>], body: Cursor<'u>, start: usize) {
        let &[ref before @ .., element, range] = head else { return };
        let described = facts::Variable {
            name: "the iterator".into(),
            ty: facts::Type { class: Class::Record, ..facts::Type::default() },
            storage: facts::Storage::Automatic,
            ..facts::Variable::default()
        };
        let unnamed = Variable { id: node.range().start, ..Variable::new(element, Storage::Automatic) };
        let iterator = self.add_variable(described, Rc::new(unnamed));
        let each = |g: &mut Self, id| {
            g.loop_body(id, |g| {
                let block = g.add(StmtKind::Block, body, |g, _| {
                    g.declare_names(element, element);
                    g.take_element(element, iterator);
                    g.body(body, start);
                });
                g.table.ranges[block.0] = start..g.program.source.statement_range(body).end;
            });
        };
        let whole = |g: &mut Self| {
            let container = g.self_contained(range, Self::bound);
            let (first, bound) =
                (g.unknown_call("begin", vec![container], range), g.unknown_call("end", vec![], range));
            let step = Expr { ty: LONG, ..g.expr(ExprKind::Integer(1), range) };
            let counted = Counted { variable: iterator, is_declared: true, first, bound, step, is_inclusive: false };
            g.add(StmtKind::Counted(counted), node, each);
        };
        if before.is_empty() {
            return whole(self);
        }
        self.add(StmtKind::Opaque, node, |g, _| {
            g.parts(before);
            whole(g);
        });
    }

    fn take_element(&mut self, element: Cursor<'u>, iterator: facts::VarId) {
        let iterator = self.expr(ExprKind::Variable(iterator), element);
        let mut value = self.unknown_call("operator*", vec![iterator], element);
        let own = self.declared_variable(element).filter(|&id| self.facts[id].storage == facts::Storage::Automatic);
        if let Some(id) = own {
            let target = self.expr(ExprKind::Variable(id), element);
            value = self.expr(ExprKind::Assign { target: target.into(), op: None, value: value.into() }, element);
        }
        self.evaluate(value, element);
    }
}
