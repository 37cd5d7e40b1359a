//! Sends the calls that name a base procedure in the program's statements to the variants that `declare variant`
//! selects. `resolved` sees to the others.
//!
//! The statement is written once for each choice. One that heads a construct takes the whole construct along.

use ferry_directive::variant::Candidate;
use ferry_directive::{ClauseKind, Leaf};

use super::variants::Choice;
use crate::Outcome;
use crate::declared::Declaration;
use crate::rewriter::Rewriter;
use crate::source::Statement;
use crate::source::text::{designator, name, parenthesised, references, split};
use crate::symbols::SymbolId;
use crate::syntax::statement::{after, assignment, depth_change, do_control, expressions, named};
use crate::syntax::{Group, Node, can_repeat, clause};

#[derive(Clone, Copy)]
pub(super) struct Variant<'p> {
    pub declaration: &'p Declaration,
    pub name: &'p str,
}

pub(super) fn candidates<'p>(variants: &[Variant<'p>]) -> Vec<Choice<'p>> {
    let candidate = |&Variant { declaration, .. }: &Variant<'p>| {
        let selector = clause!(declaration, ClauseKind::Match(selector) => selector)?;
        Some((Candidate { selector, text: &declaration.text }, declaration.scope))
    };
    variants.iter().filter_map(candidate).collect()
}

/// A call of a procedure that has variants.
pub(super) struct Call<'p> {
    pub base: SymbolId,
    pub name: String,
    /// Where it lies in its statement's code.
    range: std::ops::Range<usize>,
    /// Each with its place among the dummy arguments.
    pub arguments: Vec<(usize, String)>,
    variants: Vec<Variant<'p>>,
}

/// Where the name stands in `call name(…)` or `variable = name(…)`.
pub(super) fn dispatched_call(code: &str) -> Option<usize> {
    let is_call = |it: &&str| designator(it).1 == it.len() && it.ends_with(')');
    let call = after(code, "call").or(assignment(code).map(|it| it.right).filter(is_call))?;
    Some(code.len() - call.len())
}

fn is_if(statement: &Statement) -> bool {
    named(&statement.code).1.starts_with("if(")
}

/// The length of the `if`, `where` or `forall` construct that `nodes` start with, or else 1, and the places in it of the
/// statements that cannot be written under a test by themselves.
pub(super) fn leading_construct(nodes: &[Node]) -> (usize, Vec<usize>) {
    let (mut depth, mut heads) = (0, Vec::new());
    let is_masked = !nodes[0].head().is_some_and(is_if);
    for (index, node) in nodes.iter().enumerate() {
        let code = if let Node::Statement(statement) = node { statement.code.as_str() } else { "" };
        heads.extend((index == 0 || is_masked || depth == 1 && after(code, "elseif").is_some()).then_some(index));
        depth += depth_change(code);
        if depth <= 0 {
            return (index + 1, heads);
        }
    }
    (1, vec![0])
}

fn with_head(nodes: &[Node], index: usize, head: Statement) -> Vec<Node> {
    let mut changed = nodes.to_vec();
    if let Node::Statement(own) | Node::Loop(Group { head: own, .. }) | Node::Scope(Group { head: own, .. }) =
        &mut changed[index]
    {
        *own = head;
    }
    changed
}

/// A `do while` as a loop that starts with its test, so that a choice in that is made anew each time.
fn with_test_inside(group: &Group) -> Option<Node> {
    let (condition, _) = parenthesised(do_control(&group.head.code)?.1.strip_prefix("while")?)?;
    let label = named(&group.head.code).0.map_or(String::new(), |name| format!("{name}: "));
    let test = Node::Statement(group.head.beside(format!("if (.not. ({condition})) exit")));
    let body = [&[test], &group.body[..]].concat();
    Some(Node::Loop(Group { head: group.head.replaced(format!("{label}do")), body, end: group.end.clone() }))
}

type Write<'w, 'p> = &'w mut dyn FnMut(&mut Rewriter<'p>, &[Node]) -> Outcome;

impl<'p> Rewriter<'p> {
    /// Each variant in the file or its modules, after its base procedure.
    pub(super) fn all_variants(&self) -> impl Iterator<Item = (SymbolId, Variant<'p>)> + use<'p> {
        let symbols = self.symbols;
        self.declared.all.iter().filter_map(move |declaration| {
            declaration.variant(symbols).map(|(base, name)| (base, Variant { declaration, name }))
        })
    }

    pub(super) fn variants_of(&self, procedure: SymbolId) -> Vec<Variant<'p>> {
        let link_name = self.symbols.link_name(procedure);
        self.all_variants().filter(|&(base, _)| self.symbols.link_name(base) == link_name).map(|(_, it)| it).collect()
    }

    /// The call that starts at offset `at` of the statement's code, if it names a specific procedure that has variants.
    /// For `dispatch`, a generic name that has only one will do.
    pub(super) fn call_at(&self, statement: &Statement, at: usize, is_dispatched: bool) -> Option<Call<'p>> {
        let (own, rest) = name(&statement.code[at..]);
        let named = self.symbols.look_up(self.symbols.scope_of(statement.anchor), own)?;
        let base = match &self.symbols.all[named].specifics[..] {
            [] => named,
            [only] if is_dispatched => self.symbols.look_up(self.symbols.all[named].scope, only)?,
            _ => return None,
        };
        let is_call = rest.starts_with('(') || statement.code[..at].ends_with("call");
        let variants = if is_call && self.symbols.is_user_procedure(statement.anchor, own) {
            self.variants_of(base)
        } else {
            Vec::new()
        };
        let (list, rest) = parenthesised(rest).unwrap_or(("", rest));
        let placed = |(position, argument): (usize, &str)| {
            let (keyword, rest) = name(argument);
            let value = rest.strip_prefix('=').filter(|value| !value.starts_with('='));
            let named = value.zip(self.symbols.all[base].dummies.iter().position(|dummy| dummy == keyword));
            named.map_or((position, argument.to_owned()), |(value, position)| (position, value.to_owned()))
        };
        let arguments = split(list, b',').into_iter().filter(|it| !it.is_empty()).enumerate().map(placed).collect();
        let range = at..statement.code.len() - rest.len();
        (!variants.is_empty()).then(|| Call { base, name: own.to_owned(), range, arguments, variants })
    }

    /// The first such call that starts at or after `from`, other than the one that a `dispatch` makes.
    fn next_call(&self, statement: &Statement, from: usize) -> Option<Call<'p>> {
        let code = &statement.code;
        let in_dispatch = self.enclosing.last().is_some_and(|it| it.directive.has(Leaf::Dispatch));
        let offset = |part: &str| (part.as_ptr() as usize).wrapping_sub(code.as_ptr() as usize);
        let parts = expressions(code).into_iter();
        let starts = parts.flat_map(|part| references(part).into_iter().map(move |it| offset(part) + it.range.start));
        let is_open = |&at: &usize| at >= from && !(in_dispatch && dispatched_call(code) == Some(at));
        starts.filter(is_open).find_map(|at| self.call_at(statement, at, false))
    }

    /// The statement's code with the call made to a variant, which may name its dummy arguments otherwise.
    pub(super) fn redirected_call(
        &mut self,
        statement: &Statement,
        call: &Call,
        variant: Variant,
        arguments: &[(usize, String)],
    ) -> Outcome<String> {
        let Some(id) = self.symbols.look_up(variant.declaration.scope, variant.name) else {
            return Err(statement.place.error(format!("the variant `{}` is not declared", variant.name)));
        };
        let mut is_positional = true;
        let list = arguments.iter().enumerate().map(|(index, (position, value))| {
            is_positional &= index == *position;
            let keyword = self.symbols.all[id].dummies.get(*position).filter(|_| !is_positional);
            keyword.map_or(value.clone(), |keyword| format!("{keyword}={value}"))
        });
        let (list, mut code) = (list.collect::<Vec<_>>().join(","), statement.code.clone());
        let name = self.name_from(variant.declaration.scope, variant.name)?;
        code.replace_range(call.range.clone(), &format!("{name}({list})"));
        Ok(code)
    }

    /// Writes each possible choice for the call under its test. `innermost` is one more construct trait.
    pub(super) fn choose_variant(
        &mut self,
        call: &Call<'p>,
        innermost: Option<Leaf>,
        write: &mut dyn FnMut(&mut Self, Option<Variant<'p>>) -> Outcome,
    ) -> Outcome {
        let subject = format!("this call of `{}`", call.name);
        self.choose_among(&subject, &call.variants, innermost, &mut |w, index| {
            index.is_none().then(|| w.keep_base(call.base));
            write(w, index.map(|it| call.variants[it]))
        })
    }

    /// The same by index, for what a remark calls `subject`.
    pub(super) fn choose_among(
        &mut self,
        subject: &str,
        variants: &[Variant<'p>],
        innermost: Option<Leaf>,
        write: &mut dyn FnMut(&mut Self, Option<usize>) -> Outcome,
    ) -> Outcome {
        let name =
            |index: Option<usize>| index.map_or("the base procedure".into(), |it| format!("`{}`", variants[it].name));
        self.alternatives(&candidates(variants), innermost, (subject, &name), write)
    }

    /// Has `write` write `nodes` once for each choice for the calls in them. They are plain statements.
    pub fn with_variants(&mut self, nodes: &[Node], write: Write<'_, 'p>) -> Outcome {
        self.in_heads(nodes, &(0..nodes.len()).collect::<Vec<_>>(), 0, write)
    }

    /// The same for the calls in the heads of the nodes at `heads`, but not those before `from` in the first.
    fn in_heads(&mut self, nodes: &[Node], heads: &[usize], from: usize, write: Write<'_, 'p>) -> Outcome {
        let Some((&index, later)) = heads.split_first() else { return write(self, nodes) };
        let Some(head) = nodes[index].head() else { return self.in_heads(nodes, later, 0, write) };
        let call = self.next_call(head, from);
        let undecided = if call.is_none() { self.undecided_in(head)? } else { Vec::new() };
        if call.is_none() && undecided.is_empty() {
            return self.in_heads(nodes, later, 0, write);
        }
        if let Some(first) = nodes[0].head().filter(|first| first.label.is_some()) {
            self.copy(&first.replaced("continue"));
            return self.in_heads(&with_head(nodes, 0, Statement { label: None, ..first.clone() }), heads, from, write);
        }
        let Some(call) = call else {
            return self.at_head(head, |w| {
                undecided.into_iter().try_for_each(|base| w.decide(base, None))?;
                w.in_heads(nodes, later, 0, write)
            });
        };
        let mut copies = 0;
        let mut choice = |w: &mut Self, variant: Option<Variant>| {
            copies += 1;
            if copies > 1 && !can_repeat(nodes) {
                let message = format!(
                    "the variant of `{}` depends on where this runs, so the construct cannot hold a label",
                    call.name
                );
                return Err(head.place.error(message));
            }
            let code = variant.map(|variant| w.redirected_call(head, &call, variant, &call.arguments)).transpose()?;
            let changed = with_head(nodes, index, code.map_or(head.clone(), |code| head.replaced(code)));
            w.block(|w| w.in_heads(&changed, heads, call.range.start + 1, write))
        };
        self.at_head(head, |w| w.choose_variant(&call, None, &mut choice))
    }

    /// Writes a block of `contents` in the statement's scope, and as belonging to its line.
    pub(super) fn at_head(&mut self, head: &Statement, contents: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        let outer = std::mem::replace(&mut self.anchor, head.anchor);
        let outcome = self.at(&head.place, |w| w.block(contents));
        self.anchor = outer;
        outcome
    }

    /// Writes the first of `nodes`, or the construct that it opens. Returns how many nodes that is.
    pub(super) fn call_variants(&mut self, nodes: &[Node]) -> (usize, Outcome) {
        let first = &nodes[0];
        // The calls of an `else if` were seen to with its `if`.
        let is_open = |head: &Statement| after(&head.code, "else").is_none() && !self.symbols.is_declaration(first);
        if !self.has_variants() || matches!(first, Node::Unit(_)) || !first.head().is_some_and(is_open) {
            return (1, self.node(first));
        }
        let (count, heads) = leading_construct(nodes);
        let mut is_plain =
            |head| self.next_call(head, 0).is_none() && self.undecided_in(head).is_ok_and(|bases| bases.is_empty());
        if heads.iter().filter_map(|&index| nodes[index].head()).all(&mut is_plain) {
            return (1, self.node(first));
        }
        if let Node::Loop(group) = first
            && let Some(changed) = with_test_inside(group)
        {
            return (1, self.node(&changed));
        }
        let outcome = self.in_heads(&nodes[..count], &heads, 0, &mut |w, nodes| {
            let (own, inner) = nodes.split_at(if nodes[0].head().is_some_and(is_if) { 1 } else { nodes.len() });
            own.iter().try_for_each(|node| w.node(node)).map(|()| w.nodes(inner))
        });
        (count, outcome)
    }
}
