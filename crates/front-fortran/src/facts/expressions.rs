//! Expressions.

use ferry_sema::facts::{BinaryOp, Class, Expr, ExprKind, Type};

use super::Builder;
use super::variables::descriptor;
use crate::symbols::{self, Storage};
use crate::typed::{self, Argument, Kind, is_inquiry, wider};

pub fn fact_type(ty: Option<&symbols::Type>, rank: Option<usize>) -> Type {
    use symbols::Type::*;
    let (class, bytes) = match (ty, rank) {
        (_, Some(1..)) => (Class::Array, None),
        (None | Some(Other(_)), _) | (_, None) => (Class::Unknown, None),
        (Some(&Integer(kind)), _) => (Class::Signed, Some(kind)),
        (Some(&Real(kind)), _) => (Class::Real, Some(symbols::real_bytes(kind))),
        (Some(&Complex(kind)), _) => (Class::OtherScalar, Some(2 * symbols::real_bytes(kind))),
        (Some(&Logical(kind)), _) => (Class::Bool, Some(kind)),
        (Some(Procedure(_)), _) => (Class::Pointer, Some(8)),
        (Some(Character { .. } | Derived { .. }), _) => (Class::Record, None),
    };
    Type { class, bytes: bytes.map(u64::from), is_volatile: false }
}

/// The operation that an operator or an intrinsic is.
fn binary_op(name: &str) -> Option<BinaryOp> {
    Some(match name {
        "+" => BinaryOp::Add,
        "-" => BinaryOp::Subtract,
        "*" => BinaryOp::Multiply,
        "/" | "mod" | "modulo" => BinaryOp::Divide,
        "iand" | "and" => BinaryOp::BitAnd,
        "ior" | "or" => BinaryOp::BitOr,
        "ieor" | "xor" => BinaryOp::BitXor,
        ".and." => BinaryOp::And,
        ".or." => BinaryOp::Or,
        ".eqv." => BinaryOp::Eqv,
        ".neqv." => BinaryOp::Neqv,
        "min" | "min0" | "amin1" | "dmin1" => BinaryOp::Min,
        "max" | "max0" | "amax1" | "dmax1" => BinaryOp::Max,
        "<" => BinaryOp::Less,
        "<=" => BinaryOp::LessOrEqual,
        ">" => BinaryOp::Greater,
        ">=" => BinaryOp::GreaterOrEqual,
        _ => return None,
    })
}

/// Whether a subscript stands for one value, which the facts describe.
fn is_single(subscript: &typed::Expr) -> bool {
    subscript.rank == Some(0) && !subscript.any(&|part| matches!(part.kind, Kind::Index))
}

impl Builder<'_, '_> {
    pub(super) fn value(&mut self, code: &str) -> Expr {
        self.lower(&self.reader.expression(code))
    }

    /// The same, but a pointer stands for its association and not for its target.
    pub(super) fn association(&mut self, code: &str) -> Expr {
        self.lower_association(&self.reader.expression(code))
    }

    pub(super) fn untyped(&mut self, kind: ExprKind, code: &str) -> Expr {
        Expr { kind, ty: Type::default(), origin: self.origin(code) }
    }

    pub(super) fn lower(&mut self, expr: &typed::Expr) -> Expr {
        let own = self.lower_association(expr);
        let is_pointer = match &expr.kind {
            Kind::Call(call) => call.procedures.iter().any(|&it| self.symbols.returns_pointer(it)),
            _ => expr.whole().is_some_and(|object| object.storage == Storage::Pointer),
        };
        if is_pointer { Expr { ty: own.ty, origin: own.origin, kind: ExprKind::Deref(own.into()) } } else { own }
    }

    fn lower_all<'e>(&mut self, all: impl IntoIterator<Item = &'e typed::Expr<'e>>) -> Vec<Expr> {
        all.into_iter().map(|expr| self.lower(expr)).collect()
    }

    /// With the conversion that makes a scalar of type `ty` of it, if it may need one.
    pub(super) fn converted(&mut self, expr: &typed::Expr, ty: Option<&symbols::Type>) -> Expr {
        let (own, wanted) = (self.lower(expr), fact_type(ty, expr.rank));
        match own.kind {
            _ if (own.ty.class, own.ty.bytes) == (wanted.class, wanted.bytes) => own,
            ExprKind::Integer(_) if own.ty.class == wanted.class => Expr { ty: wanted, ..own },
            _ => Expr { ty: wanted, origin: own.origin, kind: ExprKind::Convert(own.into()) },
        }
    }

    pub(super) fn lower_association(&mut self, expr: &typed::Expr) -> Expr {
        let (mut ty, origin) = (fact_type(expr.ty.as_ref(), expr.rank), self.origin(expr.code));
        let root = expr.steps().last().map(|root| &root.kind);
        let variable = if let Some(Kind::Object(object)) = root { Some(&self.symbols.all[object.id]) } else { None };
        ty.is_volatile = variable.is_some_and(|symbol| symbol.has("VOLATILE"));
        let kind = match &expr.kind {
            _ if let Some(value) = expr.integer() => ExprKind::Integer(value),
            Kind::Constant(_) => ExprKind::Constant,
            Kind::Object(_) if variable.is_some_and(|symbol| symbol.has("PARAMETER")) => ExprKind::Constant,
            _ if variable.is_some_and(|symbol| symbol.has("PARAMETER")) => {
                ExprKind::Pure(self.lower_all(expr.operands()))
            }
            Kind::Object(object) => ExprKind::Variable(self.variable(object)),
            Kind::Component(base, component) => ExprKind::Member {
                object: self.lower(base).into(),
                name: component.name.clone(),
                may_overlap: self.symbols.all[component.id].has("ParentComp"),
                descriptor: descriptor(component),
            },
            Kind::Subscripted(array, subscripts) => self.element(array, subscripts, ty),
            Kind::Part(base, range) => ExprKind::Part(self.lower(base).into(), self.lower_all(range)),
            Kind::Operation(op, operands) => match (*op, &operands[..]) {
                // Parentheses make a value of a variable.
                ("()" | "+", [only]) => match self.lower(only) {
                    place if place.is_place() => ExprKind::Convert(place.into()),
                    value => value.kind,
                },
                ("-", [only]) => ExprKind::Negate(self.lower(only).into()),
                _ => self.operation(op, &operands.iter().collect::<Vec<_>>(), ty),
            },
            Kind::Intrinsic { name, arguments, .. } => self.intrinsic(name, arguments, ty),
            Kind::Call(call) => self.call(call),
            Kind::Index | Kind::Triplet(_) | Kind::Constructor(_) => ExprKind::Pure(self.lower_all(expr.operands())),
            Kind::Unknown(mentioned) => {
                let mut operands = self.lower_all(mentioned);
                operands.extend(mentioned.iter().map(|it| self.lower_association(it)));
                ExprKind::Opaque(operands)
            }
        };
        Expr { kind, ty, origin }
    }

    /// Where a slower dimension is a section, its subscript is a value of [`Class::Array`] that nothing can be told of.
    fn element(&mut self, array: &typed::Expr, subscripts: &[typed::Expr], ty: Type) -> ExprKind {
        let (sections, taken) = subscripts.split_at(subscripts.iter().position(is_single).unwrap_or(subscripts.len()));
        let mut place = self.lower(array);
        let array_type = Type { class: Class::Array, bytes: None, ..ty };
        for subscript in taken.iter().rev() {
            let mut index = self.lower(subscript);
            if !is_single(subscript) {
                index = Expr { ty: array_type, origin: index.origin, kind: ExprKind::Pure(vec![index]) };
            }
            place = Expr { ty: array_type, origin: place.origin, kind: ExprKind::Element(place.into(), index.into()) };
        }
        if subscripts.iter().all(is_single) {
            place.kind
        } else {
            ExprKind::Part(place.into(), self.lower_all(sections))
        }
    }

    /// An operator, or an intrinsic such as `max`, whose operands are converted to one type first.
    fn operation(&mut self, name: &str, operands: &[&typed::Expr], ty: Type) -> ExprKind {
        let (Some(op), [first, rest @ ..]) = (binary_op(name), operands) else {
            return ExprKind::Pure(operands.iter().map(|operand| self.lower(operand)).collect());
        };
        let common = rest.iter().fold(first.ty.clone(), |all, next| match all.as_ref()? {
            number @ (symbols::Type::Integer(_) | symbols::Type::Real(_) | symbols::Type::Complex(_)) => {
                wider(number, next.ty.as_ref()?)
            }
            _ => all,
        });
        let mut all = self.converted(first, common.as_ref());
        // Each operand of a long `max` would deepen the tree.
        if rest.len() > 16 {
            return ExprKind::Pure([all].into_iter().chain(rest.iter().map(|operand| self.lower(operand))).collect());
        }
        for operand in rest {
            let next = self.converted(operand, common.as_ref());
            all = Expr { ty, origin: all.origin, kind: ExprKind::Binary(op, all.into(), next.into()) };
        }
        all.kind
    }

    fn intrinsic(&mut self, name: &str, arguments: &[Argument], ty: Type) -> ExprKind {
        let values: Vec<_> = arguments.iter().map(|argument| &argument.value).collect();
        let is_in_order = arguments.iter().take(1).all(|first| first.keyword.is_none());
        match (name, &values[..]) {
            ("int" | "ifix" | "idint" | "real" | "float" | "sngl" | "dble", [value, ..]) if is_in_order => {
                ExprKind::Convert(self.lower(value).into())
            }
            ("loc" | "c_loc" | "c_funloc", [object]) => match self.lower(object) {
                place if place.is_place() => ExprKind::Address(place.into()),
                other => other.kind,
            },
            ("associated" | "null", _) => ExprKind::Pure(values.iter().map(|it| self.lower_association(it)).collect()),
            (_, [object, rest @ ..]) if is_inquiry(name) && is_in_order => {
                let object = if name == "present" { self.lower_association(object) } else { self.lower(object) };
                let inquiry = Expr { ty, origin: object.origin, kind: ExprKind::Inquiry(object.into()) };
                ExprKind::Pure([inquiry].into_iter().chain(rest.iter().map(|it| self.lower(it))).collect())
            }
            _ => self.operation(name, &values, ty),
        }
    }
}
