//! Reads loops in canonical form (OpenMP 5.2, section 4.4.1), which OpenACC's loops have too.

use std::ops::Range;

use super::{Program, Var, VariableId};
use crate::Outcome;
use crate::clang::{Cursor, Kind, Shape};
use crate::source::outer_tokens;

pub enum Header<'u> {
    Counted(Counted<'u>),
    /// `for (declaration : range)`
    Each {
        declaration: Range<usize>,
        range: Range<usize>,
    },
}

/// `for (variable = first; variable relation bound; variable += step)`
pub struct Counted<'u> {
    pub variable: Var<'u>,
    /// The variable's declaration if the loop has it, as in `int i = 0`.
    pub declaration: Option<Range<usize>>,
    pub first: Cursor<'u>,
    /// With the variable on its left.
    pub relation: &'static str,
    pub bound: Cursor<'u>,
    /// `None` for `++` and `--`.
    pub step: Option<Cursor<'u>>,
    pub subtracts: bool,
}

/// Each relation, and the one that means the same with its sides swapped.
const RELATIONS: [(&str, &str); 5] = [("<", ">"), ("<=", ">="), (">", "<"), (">=", "<="), ("!=", "!=")];

impl<'u> Program<'u> {
    /// The text between the parentheses that follow a statement's keyword.
    pub fn parenthesised(&self, statement: Cursor) -> Option<Range<usize>> {
        let mut brackets = outer_tokens(&self.source.text, statement.range()).filter(|token| token.nesting() != 0);
        Some(brackets.next()?.end()..brackets.next()?.start)
    }

    /// The text of the three parts of a `for` loop's header.
    pub fn header_parts(&self, statement: Cursor) -> Option<[Range<usize>; 3]> {
        let inside = self.parenthesised(statement)?;
        let mut semicolons = outer_tokens(&self.source.text, inside.clone()).filter(|token| token.text == ";");
        let (first, second) = (semicolons.next()?, semicolons.next()?);
        Some([inside.start..first.start, first.end()..second.start, second.end()..inside.end])
    }

    pub fn canonical_loop(&self, statement: Cursor<'u>) -> Outcome<Header<'u>> {
        let malformed = || Box::new(self.error_in_code(statement, "this loop is not in canonical form"));
        if statement.kind() == Kind::For {
            return Ok(Header::Counted(self.counted(statement, self.header_parts(statement).ok_or_else(malformed)?)?));
        }
        let inside = self.parenthesised(statement).ok_or_else(malformed)?;
        match outer_tokens(&self.source.text, inside.clone()).find(|token| matches!(token.text, ":" | ";")) {
            Some(colon) if colon.text == ":" => {
                Ok(Header::Each { declaration: inside.start..colon.start, range: colon.end()..inside.end })
            }
            _ => Err(malformed()),
        }
    }

    fn counted(&self, statement: Cursor<'u>, parts: [Range<usize>; 3]) -> Outcome<Counted<'u>> {
        let children = statement.children();
        let [init, test, increment] =
            parts.clone().map(|part| children.iter().copied().find(|child| part.contains(&child.range().start)));
        let fault = |part: Option<Cursor>, what: &str, hint: String| {
            let message = format!("this loop is not in canonical form: {what}");
            Box::new(self.error_in_code(part.unwrap_or(statement), message).hint(hint))
        };
        let Some((id, name, first, declared)) = init.and_then(|init| self.loop_start(init)) else {
            return Err(fault(init, "it must start by setting one variable", "write `for (i = first; …)`".into()));
        };
        let names_variable = |side: Cursor| self.variable_of(side).filter(|variable| variable.id == id);
        let comparison = test.and_then(|test| self.source.binary(test)).and_then(|test| {
            let &(relation, swapped) = RELATIONS.iter().find(|(relation, _)| *relation == test.op)?;
            let as_written = names_variable(test.left).map(|variable| (variable, relation, test.right));
            as_written.or_else(|| Some((names_variable(test.right)?, swapped, test.left)))
        });
        let Some((variable, relation, bound)) = comparison else {
            let hint = format!("compare `{name}` alone with `<`, `<=`, `>`, `>=` or `!=`");
            return Err(fault(test, &format!("its test must compare `{name}` with a bound"), hint));
        };
        let Some((step, subtracts)) = increment.and_then(|increment| self.loop_step(increment, id)) else {
            let hint = format!("write `{name}++`, `{name}--`, `{name} += step` or `{name} -= step`");
            return Err(fault(increment, &format!("`{name}` must change by a fixed step"), hint));
        };
        let is_wide = variable.shape == Shape::Integer && variable.ty.bytes() > Some(8);
        if is_wide || matches!(variable.shape, Shape::Floating | Shape::OtherScalar | Shape::Bool) {
            let hint = "count with an integer of up to 64 bits, a pointer or a random-access iterator".into();
            return Err(fault(init, &format!("`{name}` has the type `{}`", variable.ty.name()), hint));
        }
        if let Some(moving) =
            [Some(bound), step].into_iter().flatten().find(|part| self.is_mentioned(&part.range(), id))
        {
            let hint = "the number of iterations must be known before the loop starts".into();
            return Err(fault(Some(moving), &format!("its bound and step cannot depend on `{name}`"), hint));
        }
        if let Some(step) = step.filter(|step| step.bare().ty().shape() == Shape::Floating) {
            return Err(fault(Some(step), "its step must be an integer", "convert the step before the loop".into()));
        }
        let rises = step
            .map_or(Some(1), Cursor::integer_value)
            .map(|step| (step > 0 && !subtracts, step < 0 && subtracts, step));
        if let Some((up, negated, size)) = rises
            && (size == 0 || (relation != "!=" && (up || negated) != relation.starts_with('<')))
        {
            let hint = "reverse the test or the step".into();
            return Err(fault(increment, &format!("its step does not move `{name}` towards its bound"), hint));
        }
        let [init_range, ..] = parts;
        Ok(Counted { variable, declaration: declared.then_some(init_range), first, relation, bound, step, subtracts })
    }

    fn is_mentioned(&self, range: &Range<usize>, id: VariableId) -> bool {
        self.mentions_in(range).iter().any(|found| found.variable.id == id)
    }

    /// The variable, its name, its first value, and whether it is declared here.
    fn loop_start(&self, init: Cursor<'u>) -> Option<(VariableId, String, Cursor<'u>, bool)> {
        if let (Kind::Declaration, &[declaration]) = (init.kind(), &init.children()[..]) {
            return Some((declaration.entity(), declaration.name(), declaration.initializer()?, true));
        }
        let (left, first) = self.source.assignment(init)?;
        self.variable_of(left).map(|variable| (variable.id, variable.name.clone(), first, false))
    }

    fn loop_step(&self, increment: Cursor<'u>, id: VariableId) -> Option<(Option<Cursor<'u>>, bool)> {
        let is_variable = |side: Cursor| self.variable_of(side).is_some_and(|variable| variable.id == id);
        if let Some((operand, op, _)) = self.source.increment(increment) {
            return is_variable(operand).then_some((None, op == "-"));
        }
        let change = self.source.binary(increment).filter(|change| is_variable(change.left))?;
        if change.op != "=" {
            return matches!(change.op, "+=" | "-=").then_some((Some(change.right), change.op == "-="));
        }
        let sum = self.source.binary(change.right)?;
        match sum.op {
            "+" | "-" if is_variable(sum.left) => Some((Some(sum.right), sum.op == "-")),
            "+" if is_variable(sum.right) => Some((Some(sum.left), false)),
            _ => None,
        }
    }
}
