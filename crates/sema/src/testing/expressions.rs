//! The expressions of the test language.

use ferry_directive::{Dialect, Standard, parse};

use super::{Fixture, scalar};
use crate::facts::*;

/// By rising precedence.
#[rustfmt::skip]
const OPERATORS: [&[(&str, BinaryOp)]; 5] = { use BinaryOp::*; [
    &[("||", Or), ("&&", And)], &[("|", BitOr), ("^", BitXor), ("&", BitAnd)],
    &[("<", Less), ("<=", LessOrEqual), (">", Greater), (">=", GreaterOrEqual)],
    &[("+", Add), ("-", Subtract)], &[("*", Multiply), ("/", Divide)],
]};

impl Fixture {
    pub(super) fn make(&mut self, kind: ExprKind, ty: Type, start: usize) -> Expr {
        Expr { kind, ty, origin: self.origin(start) }
    }

    /// `expr, …`
    pub(super) fn list(&mut self) -> Expr {
        let (start, first) = (self.rest.start, self.expr());
        if !self.eat(",") {
            return first;
        }
        let rest = self.list();
        self.make(ExprKind::Binary(BinaryOp::Comma, first.into(), rest.into()), Type::default(), start)
    }

    pub(super) fn expr(&mut self) -> Expr {
        use BinaryOp::{Add, BitXor, Multiply, Subtract};
        let (start, target) = (self.rest.start, self.binary(0));
        let ops =
            [("=", None), ("+=", Some(Add)), ("-=", Some(Subtract)), ("*=", Some(Multiply)), ("^=", Some(BitXor))];
        let (op, value) = match ops.into_iter().find(|it| self.eat(it.0)) {
            Some((_, op)) => (op, self.expr()),
            None if self.eat("++") => (Some(Add), self.make(ExprKind::Integer(1), target.ty, start)),
            None => return target,
        };
        let (ty, value) = (target.ty, if op.is_none() { self.convert(value, target.ty) } else { value });
        self.make(ExprKind::Assign { target: target.into(), op, value: value.into() }, ty, start)
    }

    fn convert(&mut self, value: Expr, ty: Type) -> Expr {
        let is_needed = value.ty.class.is_arithmetic() && (value.ty.class, value.ty.bytes) != (ty.class, ty.bytes);
        if is_needed { Expr { origin: value.origin, ty, kind: ExprKind::Convert(value.into()) } } else { value }
    }

    fn combine(&mut self, op: BinaryOp, left: Expr, right: Expr, start: usize) -> Expr {
        let rank = |ty: &Type| (ty.class == Class::Real, ty.bytes, ty.class == Class::Unsigned);
        let ty = [left.ty, right.ty, scalar(Class::Signed, 4)].into_iter().max_by_key(rank).unwrap();
        let kind = ExprKind::Binary(op, self.convert(left, ty).into(), self.convert(right, ty).into());
        self.make(kind, ty, start)
    }

    fn binary(&mut self, level: usize) -> Expr {
        let Some(operators) = OPERATORS.get(level) else { return self.postfix() };
        let (start, mut left) = (self.rest.start, self.binary(level + 1));
        while let Some(&(_, op)) = operators.iter().find(|it| self.eat(it.0)) {
            let right = self.binary(level + 1);
            left = self.combine(op, left, right, start);
        }
        left
    }

    /// The array that `base` is or points to.
    pub(super) fn elements(&mut self, base: Expr, start: usize) -> Expr {
        let ty = Type { class: Class::Array, ..Type::default() };
        if base.ty.class == Class::Pointer { self.make(ExprKind::Deref(base.into()), ty, start) } else { base }
    }

    fn postfix(&mut self) -> Expr {
        let (start, mut place, mut depth) = (self.rest.start, self.primary(), 0);
        loop {
            if self.eat(".") {
                let (object, name) = (place.into(), self.next().into());
                let member = ExprKind::Member { object, name, may_overlap: false, descriptor: None };
                place = self.make(member, scalar(Class::Real, 8), start);
            } else if self.eat("[") {
                depth += 1;
                let ty = self.types[place.root().unwrap().0][depth];
                let (array, index, ()) = (self.elements(place, start), self.expr(), self.expect("]"));
                place = self.make(ExprKind::Element(array.into(), index.into()), ty, start);
            } else {
                return place;
            }
        }
    }

    pub(super) fn primary(&mut self) -> Expr {
        let (start, word) = (self.rest.start, self.next());
        let (kind, ty) = match word {
            "(" => return (self.list(), self.expect(")")).0,
            "&" => (ExprKind::Address(self.postfix().into()), scalar(Class::Pointer, 8)),
            "-" => match self.postfix() {
                Expr { kind: ExprKind::Integer(value), ty, .. } => (ExprKind::Integer(-value), ty),
                operand @ Expr { ty, .. } => (ExprKind::Negate(operand.into()), ty),
            },
            _ if word.parse::<i64>().is_ok() => (ExprKind::Integer(word.parse().unwrap()), scalar(Class::Signed, 4)),
            _ if self.eat("(") => return self.call(word, start),
            _ => (ExprKind::Variable(self.variable(word)), self.facts[self.variable(word)].ty),
        };
        self.make(kind, ty, start)
    }

    fn call(&mut self, name: &str, start: usize) -> Expr {
        let mut arguments = Vec::new();
        while !self.eat(")") {
            arguments.push(Argument { value: self.expr(), intent: Intent::In });
            self.eat(",");
        }
        if let ("min" | "max", [left, right]) = (name, &arguments[..]) {
            let op = if name == "min" { BinaryOp::Min } else { BinaryOp::Max };
            return self.combine(op, left.value.clone(), right.value.clone(), start);
        }
        let known = [("pure", Effects::None), ("reads", Effects::Reads)].into_iter().find(|it| name.starts_with(it.0));
        let level = ["gang", "vector"].into_iter().find(|level| name.starts_with(level));
        let routine = level.and_then(|it| parse(&format!("routine {it}"), Standard::OpenAcc, Dialect::C).directive);
        let effects = known.map_or(Effects::Unknown, |it| it.1);
        let callee = self.facts.add_callee(Callee { name: name.into(), effects, routine, ..Callee::default() });
        self.make(ExprKind::Call(callee, arguments), scalar(Class::Real, 8), start)
    }
}
