//! What some directives take between their name and their clauses.

use super::item::{item, items, qualified_name};
use super::{Cursor, Result, openacc, openmp};
use crate::model::*;

/// Takes the argument that `directive` has, if any, and stores it.
pub fn read(input: &mut Cursor, directive: &mut Directive) -> Result<()> {
    let (given, fortran) = (input.peek() == "(", input.dialect == Dialect::Fortran);
    directive.argument = match directive.leaves[0] {
        Leaf::Critical if given => Argument::Critical(input.parentheses()?.whole(Cursor::word)?),
        Leaf::Flush if given => Argument::Items(items(input.parentheses()?)?),
        Leaf::Allocate if fortran && !given => Argument::Items(Vec::new()),
        Leaf::Threadprivate | Leaf::Groupprivate | Leaf::Allocate => Argument::Items(items(input.parentheses()?)?),
        Leaf::Depobj if given => Argument::Items(vec![item(input.parentheses()?)?]),
        Leaf::Cancel | Leaf::CancellationPoint => Argument::Cancel(input.skip().keyword()?),
        Leaf::DeclareVariant => {
            let mut names = input.parentheses()?;
            let base = fortran.then(|| names.before(":")).flatten().map(|base| base.whole(Cursor::word)).transpose()?;
            match (base, names.whole(qualified_name)?) {
                (Some(base), variant) => Argument::Variant { base, variant },
                (None, variant) => Argument::Function(variant),
            }
        }
        Leaf::DeclareSimd if fortran && given => Argument::Function(input.parentheses()?.whole(Cursor::word)?),
        Leaf::DeclareMapper => mapper(input.parentheses()?)?,
        Leaf::DeclareReduction => reduction(input.parentheses()?)?,
        Leaf::DeclareInduction => induction(input.parentheses()?)?,
        Leaf::DeclareTarget if given => {
            let start = input.here().start;
            let kind = ClauseKind::Enter { automap: false, items: items(input.parentheses()?)? };
            directive.clauses.push(Clause::new("enter", input.since(start), kind));
            Argument::None
        }
        Leaf::AccRoutine if given => Argument::Function(input.parentheses()?.whole(qualified_name)?),
        Leaf::AccWait => Argument::Wait(input.group("(").map(openacc::wait_argument).transpose()?.unwrap_or_default()),
        Leaf::AccCompare => input.parentheses().map(|_| Argument::None)?,
        Leaf::AccCache => {
            let mut list = input.parentheses()?;
            let is_readonly = list.flag("readonly")?;
            Argument::Cache { items: items(list)?, is_readonly }
        }
        _ => Argument::None,
    };
    Ok(())
}

/// `[identifier :] type variable` (OpenMP 5.2 section 5.8.8)
fn mapper(mut input: Cursor) -> Result<Argument> {
    let id = input.before(":").map(openmp::mapper_id).transpose()?.flatten();
    match input.declarator()? {
        (Some(type_name), variable) => Ok(Argument::Mapper { id, type_name, variable }),
        (None, _) => {
            Err(Problem::new(input.span(), "a mapper needs a type and a variable").hint(match input.dialect {
                Dialect::Fortran => "write `declare mapper(vec :: v) map(v, v%data)`",
                Dialect::C | Dialect::Cxx => "write `declare mapper(struct vec v) map(v, v.data[0:v.size])`",
            }))
        }
    }
}

fn type_name(input: Cursor) -> Result<Span> {
    if input.is_empty() { Err(input.expected("a type")) } else { Ok(input.span()) }
}

/// `identifier : type[, type]… [: combiner]` (OpenMP 6.0 section 7.6.14). A missing combiner is an empty span.
fn reduction(mut input: Cursor) -> Result<Argument> {
    let span = input.span();
    let op = input.before(":").ok_or_else(|| Problem::new(span, "expected `identifier : types : combiner`"))?;
    let (types, combiner) = match input.before(":") {
        Some(_) if input.is_empty() => return Err(input.expected("a combiner, such as `omp_out += omp_in`")),
        Some(types) => (types, input.span()),
        None => (input, Span::default()),
    };
    Ok(Argument::Reduction { op: openmp::reduction_op(op)?, types: types.list(type_name)?, combiner })
}

/// Gives a `declare reduction` its `combiner` clause in the older place.
pub fn take_combiner(directive: &mut Directive) -> Result<()> {
    let Argument::Reduction { combiner, .. } = &mut directive.argument else { return Ok(()) };
    for clause in directive.clauses.extract_if(.., |it| matches!(it.kind, ClauseKind::Combiner(_))) {
        match clause.kind {
            ClauseKind::Combiner(given) if *combiner == Span::default() => *combiner = given,
            _ => return Err(Problem::new(clause.span, "this reduction has a combiner already")),
        }
    }
    if *combiner == Span::default() {
        let problem = Problem::new(directive.name_span, "`declare reduction` needs a combiner");
        return Err(problem.hint("add a clause such as `combiner(omp_out = omp_out + omp_in)`"));
    }
    Ok(())
}

/// `identifier : types[, types]…`, where each is `type` or `(type, step type)` (OpenMP 6.0 section 7.6.17)
fn induction(mut input: Cursor) -> Result<Argument> {
    let span = input.span();
    let op = input.before(":").ok_or_else(|| Problem::new(span, "expected `identifier : (type, step type)`"))?;
    let types = input.list(|mut part| {
        let Some(pair) = part.group("(") else { return Ok([type_name(part)?; 2]) };
        part.finish()?;
        pair.list(type_name)?.try_into().map_err(|_| Problem::new(pair.span(), "expected `type, step type`"))
    });
    Ok(Argument::Induction { op: openmp::reduction_op(op)?, types: types? })
}
