//! List items as C and C++ write them (OpenMP 5.2 sections 3.2.1 to 3.2.5).

use super::lex::TokenKind;
use super::{Cursor, Result, fortran};
use crate::MAX_DEPTH;
use crate::model::*;

/// `item[, item]…`
pub fn items(input: Cursor) -> Result<Vec<Item>> {
    input.list(item)
}

pub fn item(input: Cursor) -> Result<Item> {
    if input.dialect == Dialect::Fortran { fortran::item(input) } else { nested_item(input, 0) }
}

/// `[::] name [<…>] [:: name [<…>]]…`
pub fn qualified_name(input: &mut Cursor) -> Result<Name> {
    if input.dialect == Dialect::Fortran {
        return input.word();
    }
    let start = input.here().start;
    input.eat("::");
    loop {
        input.word()?;
        input.skip_template_arguments();
        if !input.eat("::") {
            let span = input.since(start);
            return Ok(Name { text: span.of(input.text).replace(" ::", "::").replace(":: ", "::"), span });
        }
        input.eat("template");
    }
}

/// `c ? a : b`, `* item`, `([e]…) pointer` or `root step…`
fn nested_item(mut input: Cursor, depth: usize) -> Result<Item> {
    let span = input.span();
    let whole = |root| Ok(Item { span, root, root_span: span, steps: Vec::new() });
    if depth > MAX_DEPTH || input.clone().up_to("?").is_some() {
        return whole(Root::Expression);
    }
    if input.eat("*") {
        return whole(Root::Deref(Box::new(operand(input, depth + 1)?)));
    }
    if let Some(extents) = shape(&mut input)? {
        return whole(Root::Shaped { extents, pointer: input.expr()? });
    }
    let root = root(&mut input, depth)?;
    let mut item = Item { span, root, root_span: input.since(span.start), steps: Vec::new() };
    while !input.is_empty() {
        if input.peek() == "(" && !item.has_section() {
            input.skip();
            item = Item { span, root: Root::Expression, root_span: input.since(span.start), steps: Vec::new() };
            continue;
        }
        let kind = step(&mut input)?;
        item.steps.push(Step { kind, end: input.since(span.start).end });
    }
    Ok(item)
}

/// What follows `*` or stands in parentheses: an item if it reads as one, otherwise any expression.
fn operand(input: Cursor, depth: usize) -> Result<Item> {
    match nested_item(input, depth) {
        Err(_) if !input.is_empty() => {
            Ok(Item { span: input.span(), root: Root::Expression, root_span: input.span(), steps: Vec::new() })
        }
        result => result,
    }
}

/// Takes `([e]…)` if it is there.
fn shape(input: &mut Cursor) -> Result<Option<Vec<Expr>>> {
    let mut ahead = *input;
    let Some(mut inside) = ahead.group("(") else { return Ok(None) };
    let extents: Vec<_> = std::iter::from_fn(|| inside.group("[")).collect();
    if extents.is_empty() || !inside.is_empty() {
        return Ok(None);
    }
    *input = ahead;
    extents.into_iter().map(Cursor::expr).collect::<Result<_>>().map(Some)
}

fn root(input: &mut Cursor, depth: usize) -> Result<Root> {
    if let Some(inside) = input.group("(") {
        let inner = operand(inside, depth + 1)?;
        return Ok(match inner {
            _ if inner.steps.is_empty() => inner.root,
            _ if inner.has_section() => Root::Parenthesised(Box::new(inner)),
            _ => Root::Expression,
        });
    }
    if input.dialect == Dialect::Cxx && input.eat("this") {
        return Ok(Root::This);
    }
    if !input.at(TokenKind::Word) && input.peek() != "::" {
        return Err(input.expected("a variable"));
    }
    Ok(Root::Name(qualified_name(input)?.text))
}

fn step(input: &mut Cursor) -> Result<StepKind> {
    if input.eat(".") {
        return qualified_name(input).map(StepKind::Member);
    }
    if input.eat("->") {
        return qualified_name(input).map(StepKind::Arrow);
    }
    let Some(inside) = input.group("[") else {
        let problem = input.expected("`,` or the end of the list");
        return Err(match input.peek() {
            "(" => problem.hint("a section is written `array[lower:length]`"),
            _ => problem,
        });
    };
    let section = |lower: Cursor, length: Cursor, stride| {
        Ok(StepKind::Section { lower: lower.optional_expr()?, length: length.optional_expr()?, stride })
    };
    match inside.split(":")[..] {
        [index] if index.is_empty() => Err(index.expected("an index or `lower:length`")),
        [index] => Ok(StepKind::Index(index.span())),
        [lower, length] => section(lower, length, None),
        [lower, length, stride] => section(lower, length, stride.optional_expr()?),
        _ => Err(Problem::new(inside.span(), "a section has at most three parts: `[lower:length:stride]`")),
    }
}
