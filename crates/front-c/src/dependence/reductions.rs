//! Recognises a scalar that a loop only folds values into.

use ferry_directive::{Leaf, ReductionOp};

use super::scalars::any_node;
use crate::analysis::{Program, Variable};
use crate::clang::{Cursor, Kind, Shape};

fn operator(spelling: &str) -> Option<ReductionOp> {
    Some(match spelling {
        "+" | "-" => ReductionOp::Add,
        "*" => ReductionOp::Multiply,
        "&" => ReductionOp::BitAnd,
        "|" => ReductionOp::BitOr,
        "^" => ReductionOp::BitXor,
        "&&" => ReductionOp::And,
        "||" => ReductionOp::Or,
        _ => return None,
    })
}

struct Folds<'a, 'u> {
    program: &'a Program<'u>,
    variable: &'a Variable<'u>,
}

impl<'u> Program<'u> {
    /// The one operator with which every statement of `body` that mentions `variable` folds a value into it.
    pub fn reduction_operator(&self, body: Cursor<'u>, variable: &Variable<'u>) -> Option<ReductionOp> {
        let is_number = matches!(variable.shape, Shape::Bool | Shape::Integer | Shape::Floating);
        let mut found = Vec::new();
        Folds { program: self, variable }.statement(body, &mut found)?;
        found.dedup();
        let is_lawful = |op: &ReductionOp| {
            variable.shape != Shape::Bool
                || !matches!(op, ReductionOp::Add | ReductionOp::Multiply | ReductionOp::BitXor)
        };
        found.pop().filter(|op| found.is_empty() && is_number && !variable.ty.is_enumeration() && is_lawful(op))
    }
}

impl<'u> Folds<'_, 'u> {
    fn is_in(&self, node: Cursor) -> bool {
        self.program.mentions(&node.range(), self.variable.id)
    }

    fn is(&self, node: Cursor) -> bool {
        self.program.names(node, self.variable)
    }

    /// Whether `value` can be folded in at any time: it has no rounding that depends on the total so far.
    fn is_operand(&self, value: Cursor) -> bool {
        let is_whole = matches!(value.bare().ty().shape(), Shape::Bool | Shape::Integer);
        !self.is_in(value) && (is_whole || self.variable.shape == Shape::Floating)
    }

    /// Whether evaluating `value` may be skipped or repeated.
    fn is_inert(&self, value: Cursor<'u>) -> bool {
        let source = self.program.source;
        let changes = |token: &str| matches!(token, "++" | "--") || token.ends_with('=') && !is_comparison(token);
        !source.tokens(value.range()).any(|token| changes(token.text))
            && !any_node(value, |node| node.kind() == Kind::Call && !self.program.is_pure_call(node))
    }

    /// Adds the operators that `node` folds with; `None` if it uses the variable in another way.
    fn statement(&self, node: Cursor<'u>, found: &mut Vec<ReductionOp>) -> Option<()> {
        if !self.is_in(node) {
            return Some(());
        }
        if let Some(construct) = self.program.governing(node) {
            return self.statement(construct.statement.filter(|_| !construct.directive.has(Leaf::AccAtomic))?, found);
        }
        if let Some(op) = if node.is_expression() { self.update(node) } else { self.guarded_update(node) } {
            found.push(op);
            return Some(());
        }
        // Only the bodies of these statements may mention it.
        let children = node.children();
        let heads = match node.kind() {
            Kind::Compound | Kind::Attributed => 0,
            Kind::If => 1,
            Kind::For | Kind::While | Kind::Switch | Kind::Case => children.len() - 1,
            _ => return None,
        };
        let (head, bodies) = children.split_at(heads);
        (!head.iter().any(|&part| self.is_in(part))).then_some(())?;
        bodies.iter().try_for_each(|&body| self.statement(body, found))
    }

    /// `s++`, `s op= e` or `s = …`
    fn update(&self, node: Cursor<'u>) -> Option<ReductionOp> {
        let source = self.program.source;
        if let Some((operand, ..)) = source.increment(node) {
            return self.is(operand).then_some(ReductionOp::Add);
        }
        let assignment = source.binary(node).filter(|binary| self.is(binary.left))?;
        match assignment.op.strip_suffix('=')? {
            "" => self.chain(assignment.right).or_else(|| self.extreme(assignment.right.bare())),
            op => operator(op).filter(|_| self.is_operand(assignment.right)),
        }
    }

    /// `s op e`, `e op s`, or a longer chain of one operator.
    fn chain(&self, node: Cursor<'u>) -> Option<ReductionOp> {
        let binary = self.program.source.binary(node)?;
        let op = operator(binary.op)?;
        let (own, other) =
            if self.is_in(binary.left) { (binary.left, binary.right) } else { (binary.right, binary.left) };
        let may_be_skipped = matches!(op, ReductionOp::And | ReductionOp::Or);
        let is_subtracted = binary.op == "-" && !self.is_in(binary.left);
        let fits = self.is_operand(other) && !is_subtracted && (!may_be_skipped || self.is_inert(other));
        (fits && (self.is(own) || self.chain(own)? == op)).then_some(op)
    }

    /// `fmax(s, e)` or `s < e ? e : s`, and their kin.
    fn extreme(&self, node: Cursor<'u>) -> Option<ReductionOp> {
        match (node.kind(), &node.operands()[..]) {
            (Kind::Call, &[_, a, b]) if self.program.is_library_call(node) => {
                let (own, other) = if self.is(a) { (a, b) } else { (b, a) };
                let op = match node.name().trim_start_matches("__builtin_") {
                    "max" | "fmax" | "fmaxf" | "fmaxl" => ReductionOp::Max,
                    "min" | "fmin" | "fminf" | "fminl" => ReductionOp::Min,
                    _ => return None,
                };
                (self.is(own) && self.is_operand(other) && self.compares_exactly(other)).then_some(op)
            }
            (Kind::Conditional, &[test, yes, no]) if self.is(no) => self.selection(test, yes, true),
            (Kind::Conditional, &[test, yes, no]) if self.is(yes) => self.selection(test, no, false),
            _ => None,
        }
    }

    /// `if (e > s) s = e;`
    fn guarded_update(&self, node: Cursor<'u>) -> Option<ReductionOp> {
        let (Kind::If, &[test, then]) = (node.kind(), &node.children()[..]) else { return None };
        let then = Some(then.lone_statement()).filter(|then| then.is_expression())?;
        let (_, value) = self.program.source.assignment(then).filter(|(target, _)| self.is(*target))?;
        self.selection(test, value, true)
    }

    /// The operator, if the variable becomes `value` whenever `test`, which compares the two, is `outcome`.
    fn selection(&self, test: Cursor<'u>, value: Cursor<'u>, outcome: bool) -> Option<ReductionOp> {
        let source = self.program.source;
        let test = source.binary(test).filter(|test| matches!(test.op, "<" | "<=" | ">" | ">="))?;
        let own_is_left = self.is(test.left);
        let (own, other) = if own_is_left { (test.left, test.right) } else { (test.right, test.left) };
        let grows = (test.op.starts_with('<') == own_is_left) == outcome;
        let fits = self.is(own) && source.same_expression(other, value) && self.is_operand(value);
        (fits && self.compares_exactly(value) && self.is_inert(value)).then_some(if grows {
            ReductionOp::Max
        } else {
            ReductionOp::Min
        })
    }

    /// Whether storing `value` in the variable keeps the order of values.
    fn compares_exactly(&self, value: Cursor) -> bool {
        self.variable.shape == Shape::Floating || value.bare().ty().same_as(self.variable.ty)
    }
}

fn is_comparison(op: &str) -> bool {
    matches!(op, "==" | "!=" | "<=" | ">=")
}
