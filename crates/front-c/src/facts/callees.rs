//! What a called function may do: whether it only computes a value, and whether its code is all in this file.

use std::collections::HashSet;

use ferry_directive::ClauseKind;
use ferry_sema::facts::{Callee, CalleeId, Effects};

use super::Gatherer;
use crate::clang::{Cursor, Kind, Shape, Type};

/// Each also with the suffixes `f` and `l`.
const MATHEMATICAL: &str = "abs labs llabs min max fabs fmin fmax fma fmod fdim remainder copysign sqrt cbrt hypot pow \
    exp exp2 exp10 expm1 log log2 log10 log1p ldexp sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh \
    erf erfc tgamma floor ceil trunc round lround llround rint lrint nearbyint isnan isinf isinf_sign isfinite signbit \
    cabs carg creal cimag conj cexp clog cpow csqrt inf huge_val expect real imag norm arg polar";

/// How deep the program's own functions are followed.
const MAX_CALL_DEPTH: usize = 4;

fn is_mathematical(name: &str) -> bool {
    let name = name.trim_start_matches("__builtin_");
    let is_listed = |known| name.strip_prefix(known).is_some_and(|suffix| matches!(suffix, "" | "f" | "l"));
    MATHEMATICAL.split_whitespace().any(is_listed)
}

fn is_complex(ty: Type) -> bool {
    let name = ty.name();
    let name = name.trim_start_matches("const ");
    ["float", "double", "long double"].iter().any(|part| name == format!("std::complex<{part}>"))
}

/// Whether a parameter is a number that the function cannot change.
fn is_number(parameter: Type) -> bool {
    let ty = parameter.without_reference();
    (ty.shape().is_arithmetic() || is_complex(ty)) && (!parameter.is_reference() || ty.is_const())
}

impl<'u> Gatherer<'_, 'u> {
    /// `first` is the call's first argument, which for a lambda is the closure.
    pub(super) fn callee(&mut self, function: Cursor<'u>, first: Option<Cursor<'u>>) -> CalleeId {
        let key =
            (function.entity(), function.ty().name() + &function.parent().map_or(String::new(), |it| it.ty().name()));
        if let Some(&known) = self.callees.get(&key) {
            return known;
        }
        let closure = first.filter(|_| function.name() == "operator()").and_then(|it| self.program.variable_of(it));
        let named = [Some(function), function.template(), closure.map(|it| it.declaration)];
        let routine = named.into_iter().flatten().find_map(|it| self.declared.routine(it)).cloned();
        let is_bound = routine.iter().flat_map(|it| it.kinds()).any(|it| matches!(it, ClauseKind::BindName { .. }));
        let callee = Callee {
            name: function.name(),
            effects: if !is_bound && self.is_pure(function, MAX_CALL_DEPTH) { Effects::None } else { Effects::Unknown },
            is_directive_free: self.is_system(function),
            is_elsewhere: self.leaves_file(function, &mut HashSet::new()),
            routine,
        };
        let id = self.facts.add_callee(callee);
        self.callees.insert(key, id);
        id
    }

    pub(super) fn unresolved_callee(&mut self, name: &str) -> CalleeId {
        let key = (0, name.to_owned());
        if let Some(&known) = self.callees.get(&key) {
            return known;
        }
        let id = self.facts.add_callee(Callee { name: name.to_owned(), ..Callee::default() });
        self.callees.insert(key, id);
        id
    }

    pub(super) fn is_system(&self, function: Cursor) -> bool {
        self.program.source.is_system(function.entity()) || function.name().starts_with("__builtin_")
    }

    /// Whether a name in a template can only mean one of the library's mathematical functions.
    pub(super) fn names_mathematics(&self, name: Cursor<'u>) -> bool {
        let Some(set) = name.referenced().filter(|_| name.kind() == Kind::Name) else { return false };
        let overloads = set.overloads();
        is_mathematical(&set.name())
            && overloads.into_iter().all(|it| it.kind() != Kind::Variable && self.is_system(it))
    }

    /// A function is pure if it is given only numbers and names no memory but its own. A method of `std::complex` may
    /// also use its object.
    fn is_pure(&self, function: Cursor<'u>, depth: usize) -> bool {
        let (name, class) = (function.name(), function.parent().filter(|scope| scope.kind() == Kind::Record));
        let parameters = &function.ty().signature()[1..];
        if !parameters.iter().all(|&it| is_number(it)) {
            return false;
        }
        if self.is_system(function) {
            let is_operator =
                name.starts_with("operator") && parameters.iter().any(|it| is_complex(it.without_reference()));
            let is_numeric = |class: Cursor| is_complex(class.ty()) || class.name().starts_with("numeric_limits");
            return class.map_or(is_mathematical(&name) || is_operator, is_numeric);
        }
        let is_method = class.is_some() && !function.is_static_method();
        let Some(definition) = function.definition().filter(|_| depth > 0 && !is_method) else { return false };
        let mut is_pure = self.program.constructs_in(&definition.range()).is_empty();
        definition.visit(&mut |node| {
            is_pure &= !self.reaches_out(node, depth);
            is_pure
        });
        is_pure && !function.ty().signature()[0].is_reference()
    }

    /// Whether `node` itself, in a function that is given only numbers, may touch what is not the function's own.
    fn reaches_out(&self, node: Cursor<'u>, depth: usize) -> bool {
        let is_foreign = |variable: Cursor| {
            let ty = variable.ty().innermost();
            (variable.has_static_storage() && !ty.is_const()) || !(ty.shape().is_arithmetic() || is_complex(ty))
        };
        match node.kind() {
            Kind::Variable => is_foreign(node),
            Kind::Name => node.referenced().is_some_and(|it| it.kind() == Kind::Variable && is_foreign(it)),
            Kind::Member => node.referenced().is_none_or(|it| it.kind() != Kind::Function),
            Kind::Call => {
                !node.referenced().is_some_and(|it| it.kind() == Kind::Function && self.is_pure(it, depth - 1))
            }
            Kind::Cast => node.ty().shape() == Shape::Pointer,
            Kind::Implicit => node.operands().len() > 1,
            Kind::Throw | Kind::Lambda | Kind::Allocation | Kind::Assembly | Kind::OtherExpression => true,
            _ => false,
        }
    }

    /// Whether the function is the program's and is defined in another file, or calls one that is.
    fn leaves_file(&self, function: Cursor<'u>, seen: &mut HashSet<usize>) -> bool {
        if self.is_system(function)
            || function.is_defaulted()
            || function.is_virtual()
            || !seen.insert(function.entity())
        {
            return false;
        }
        let Some(definition) = function.definition().or_else(|| function.template()?.definition()) else {
            return true;
        };
        let mut leaves = false;
        definition.visit(&mut |node| {
            if let Some(callee) = Some(node).filter(|it| it.kind() == Kind::Call).and_then(Cursor::referenced) {
                leaves |= callee.kind() == Kind::Function && self.leaves_file(callee, seen);
            }
            !leaves
        });
        leaves
    }
}
