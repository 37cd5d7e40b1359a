//! Writes statement functions out.
//!
//! ```fortran
//! f(x) = x * scale   …   y = f(a + 1)   =>   y = real((a + 1) * scale, kind=4)
//! ```

use super::{Caller, Exposer};
use crate::source::Statement;
use crate::source::text::{designator, rename, split};
use crate::symbols::{SymbolId, Symbols, Type};
use crate::syntax::statement::assignment;

pub struct Formula<'t> {
    parameters: Vec<&'t str>,
    pub body: &'t str,
    result: Type,
}

impl<'t> Formula<'t> {
    pub fn defined_by(symbols: &Symbols, statement: &'t Statement) -> Option<(SymbolId, Self)> {
        let definition = assignment(&statement.code)?;
        let head = designator(definition.left).0.swap_remove(0);
        let scope = symbols.scope_of(statement.anchor);
        let id = symbols.look_up(scope, head.name).filter(|&id| symbols.all[id].has("StmtFunction"))?;
        let own = symbols.child(scope, |it| it.name == head.name)?;
        let result = symbols.object(symbols.look_up(own, head.name)?, head.name)?.ty;
        Some((id, Self { parameters: split(head.lists.first()?, b','), body: definition.right, result }))
    }
}

impl Exposer<'_> {
    pub(super) fn write_formula(
        &mut self,
        formula: &Formula,
        arguments: &str,
        anchor: usize,
        caller: Caller,
    ) -> Option<String> {
        let arguments = split(arguments, b',');
        let body = rename(formula.body, |reference| {
            let argument = arguments.get(formula.parameters.iter().position(|&it| it == reference.name())?)?;
            // Only a variable has components and substrings.
            Some(if designator(argument).1 == argument.len() { (*argument).into() } else { format!("({argument})") })
        });
        let body = self.expression(&body, anchor, caller);
        let (conversion, kind) = match formula.result {
            Type::Integer(kind) => ("int", kind),
            Type::Real(kind) => ("real", kind),
            Type::Complex(kind) => ("cmplx", kind),
            Type::Logical(kind) => ("logical", kind),
            Type::Character { length, .. } => {
                let blanks = format!("{}(' ',{})", self.intrinsic("repeat"), length?);
                return Some(format!("{}(({body})//{blanks},{blanks})", self.intrinsic("transfer")));
            }
            Type::Derived { .. } | Type::Procedure(_) | Type::Other(_) => return Some(format!("({body})")),
        };
        Some(format!("{}({body},kind={kind})", self.intrinsic(conversion)))
    }
}
