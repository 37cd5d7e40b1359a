//! Reads loops in canonical form (OpenMP 5.2, section 4.4.1), which OpenACC's loops have too.

use std::ops::Range;

use ferry_directive::{Association, ClauseKind, Leaf};

use super::{Construct, Program, Var, VariableId};
use crate::Outcome;
use crate::clang::{Cursor, Kind, Shape};
use crate::source::outer_tokens;

pub struct Loop<'u> {
    pub statement: Cursor<'u>,
    pub header: Header<'u>,
    /// The statement that is repeated, and its text from the closing parenthesis on.
    pub body: Cursor<'u>,
    pub body_range: Range<usize>,
    /// The text between the parentheses.
    pub header_range: Range<usize>,
}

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

impl<'u> Loop<'u> {
    pub fn variable(&self) -> Option<&Var<'u>> {
        match &self.header {
            Header::Counted(counted) => Some(&counted.variable),
            Header::Each { .. } => None,
        }
    }
}

fn is_loop(statement: Cursor) -> bool {
    matches!(statement.kind(), Kind::For | Kind::RangeFor)
}

impl<'u> Program<'u> {
    /// The `tile` and `unroll` directives at the start of `construct`'s statement, and the statement under them.
    pub fn transformations(&self, construct: &Construct<'u>) -> (Vec<&Construct<'u>>, Option<Cursor<'u>>) {
        let mut found = Vec::new();
        let mut statement = construct.statement;
        let transforms = |inner: &&Construct| matches!(inner.directive.innermost(), Leaf::Tile | Leaf::Unroll);
        while let Some(inner) = statement.and_then(|statement| self.construct_at(statement)).filter(transforms) {
            found.push(inner);
            statement = inner.statement;
        }
        (found, statement.map(Cursor::lone_statement))
    }

    /// How many loops the directive's clauses speak of.
    pub fn loop_depth(&self, construct: &Construct<'u>) -> usize {
        let depth = |kind: &ClauseKind| match kind {
            ClauseKind::Collapse { count, .. } | ClauseKind::Ordered(Some(count)) => construct.constant(*count),
            ClauseKind::Sizes(sizes) => Some(sizes.len() as i64),
            ClauseKind::Tile(sizes) => Some(sizes.len() as i64),
            _ => None,
        };
        construct.directive.kinds().filter_map(depth).max().unwrap_or(1).max(1) as usize
    }

    /// The loops of the source that a directive applies to, from the outermost; fewer than it needs if there are none.
    pub fn associated_loops(&self, construct: &Construct<'u>) -> Vec<Cursor<'u>> {
        let (transformations, outermost) = self.transformations(construct);
        let depth = transformations.into_iter().chain([construct]).map(|it| self.loop_depth(it)).max().unwrap_or(1);
        let inner = |outer: &Cursor<'u>| {
            let body = outer.children().last()?.lone_statement();
            let statements = if body.kind() == Kind::Compound { body.statements() } else { vec![body] };
            let mut loops = statements.into_iter().map(Cursor::lone_statement).filter(|&it| is_loop(it));
            loops.next().filter(|_| loops.next().is_none())
        };
        std::iter::successors(outermost.filter(|&it| is_loop(it)), inner).take(depth).collect()
    }

    /// The variables that the directive's loops count with. They are private to it.
    pub fn loop_variables(&self, construct: &Construct<'u>) -> Vec<Var<'u>> {
        if construct.directive.association() != Association::LoopNest {
            return Vec::new();
        }
        let loops = self.associated_loops(construct).into_iter().filter_map(|it| self.canonical_loop(it).ok());
        loops.filter_map(|found| found.variable().cloned()).collect()
    }

    pub fn canonical_loop(&self, statement: Cursor<'u>) -> Outcome<Loop<'u>> {
        let malformed = || Box::new(self.error_in_code(statement, "this loop is not in canonical form"));
        let mut brackets = outer_tokens(&self.source.text, statement.range()).filter(|token| token.nesting() != 0);
        let (Some(open), Some(close), Some(body)) = (brackets.next(), brackets.next(), statement.children().pop())
        else {
            return Err(malformed());
        };
        let inside = open.end()..close.start;
        let separators = |text: &str| -> Vec<_> {
            outer_tokens(&self.source.text, inside.clone()).filter(|token| token.text == text).collect()
        };
        let header = match (statement.kind(), &separators(";")[..], separators(":").first()) {
            (Kind::RangeFor, [], Some(colon)) => {
                Header::Each { declaration: inside.start..colon.start, range: colon.end()..inside.end }
            }
            (Kind::For, [first, second], _) => {
                let parts = [inside.start..first.start, first.end()..second.start, second.end()..inside.end];
                Header::Counted(self.counted(statement, parts)?)
            }
            _ => return Err(malformed()),
        };
        let body_range = close.end()..self.source.statement_range(body).end;
        Ok(Loop { statement, header, body, body_range, header_range: inside })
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
        if let Some(moving) = [Some(bound), step].into_iter().flatten().find(|part| self.mentions(&part.range(), id)) {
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

    pub fn mentions(&self, range: &Range<usize>, id: VariableId) -> bool {
        self.uses_in(range).iter().any(|found| found.variable.id == id)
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
