//! Which calls compute a value from their arguments and do nothing else.

use super::scalars::any_node;
use crate::analysis::Program;
use crate::clang::{Cursor, Kind};

/// Each also with the suffixes `f` and `l`.
const MATHEMATICAL: &str = "abs labs llabs min max fabs fmin fmax fma fmod fdim remainder copysign sqrt cbrt hypot pow \
    exp exp2 exp10 expm1 log log2 log10 log1p ldexp sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh \
    erf erfc tgamma floor ceil trunc round lround llround rint lrint nearbyint isnan isinf isinf_sign isfinite signbit \
    cabs carg creal cimag conj cexp clog cpow csqrt inf huge_val expect";

/// How deep the program's own functions are followed.
const MAX_CALL_DEPTH: usize = 4;

impl<'u> Program<'u> {
    /// Whether `call` is to one of the C or C++ library's mathematical functions.
    pub fn is_library_call(&self, call: Cursor<'u>) -> bool {
        let Some(callee) = call.referenced() else { return false };
        let name = callee.name();
        let is_library = name.starts_with("__builtin_") || self.source.is_system(callee.entity());
        let name = name.trim_start_matches("__builtin_");
        let is_listed = |known| name.strip_prefix(known).is_some_and(|suffix| matches!(suffix, "" | "f" | "l"));
        let takes_numbers = call.operands().iter().skip(1).all(|argument| argument.ty().shape().is_arithmetic());
        is_library && takes_numbers && MATHEMATICAL.split_whitespace().any(is_listed)
    }

    pub fn is_pure_call(&self, call: Cursor<'u>) -> bool {
        self.is_pure_within(call, MAX_CALL_DEPTH)
    }

    /// A function of the program is pure if it is given only numbers and names no memory but its own.
    fn is_pure_within(&self, call: Cursor<'u>, depth: usize) -> bool {
        if self.is_library_call(call) {
            return true;
        }
        let callee = call.referenced().and_then(Cursor::definition).filter(|callee| callee.kind() == Kind::Function);
        let Some(callee) = callee.filter(|_| depth > 0) else { return false };
        let is_method = callee.parent().is_some_and(|scope| scope.kind() == Kind::Record) && !callee.is_static_method();
        let is_shared = |variable: Cursor| variable.has_static_storage() && !variable.ty().is_const();
        let reaches_out = |node: Cursor<'u>| match node.kind() {
            Kind::Parameter => !node.ty().shape().is_arithmetic(),
            Kind::Variable => is_shared(node) || !node.ty().innermost().shape().is_arithmetic(),
            Kind::Name => node
                .referenced()
                .filter(|named| named.kind() == Kind::Variable)
                .is_some_and(|named| is_shared(named) || !named.ty().innermost().shape().is_arithmetic()),
            Kind::Call => !self.is_pure_within(node, depth - 1),
            _ => self.has_hidden_effect(node),
        };
        !is_method && !any_node(callee, reaches_out)
    }

    /// Whether `node` itself does something that is neither an assignment nor a call.
    pub fn has_hidden_effect(&self, node: Cursor) -> bool {
        let first = || self.source.token_after(node.range().start).map_or("", |token| token.text);
        match node.kind() {
            Kind::Throw | Kind::Lambda => true,
            Kind::Other | Kind::OtherExpression | Kind::Implicit => {
                matches!(first(), "asm" | "__asm" | "__asm__" | "new" | "delete" | "try" | "__builtin_va_arg")
                    || ["__atomic_", "__c11_atomic_"].iter().any(|prefix| first().starts_with(prefix))
            }
            _ => false,
        }
    }
}
