//! What a loop does with the scalars that it assigns: each is a temporary, a reduction, or carries a dependence.

use std::ops::Range;

use ferry_directive::{ClauseKind, ReductionOp};

use crate::Language;
use crate::analysis::{Access, Construct, Program, Storage, Use, Var, Variable};
use crate::clang::{Cursor, Kind};

#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    /// Each iteration sets it before reading it.
    Temporary,
    /// It is only ever folded with this operator.
    Reduction(ReductionOp),
    Carried,
}

/// What running a piece of code does to one variable.
#[derive(Clone, Copy, Default)]
struct Flow {
    /// The value from before may be read.
    exposed: bool,
    /// It is sure to have a new value at the end.
    assigned: bool,
}

pub fn contains(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

/// Whether `node` or anything in it passes `test`.
pub fn any_node<'u>(node: Cursor<'u>, mut test: impl FnMut(Cursor<'u>) -> bool) -> bool {
    let mut found = false;
    node.visit(&mut |inner| {
        found = found || test(inner);
        !found
    });
    found
}

impl<'u> Program<'u> {
    pub fn uses_of(&self, range: &Range<usize>, variable: &Variable) -> impl Iterator<Item = &Use<'u>> + use<'_, 'u> {
        let id = variable.id;
        self.uses_in(range).iter().filter(move |found| found.variable.id == id && found.access != Access::Unevaluated)
    }

    /// Whether `construct` makes `variable` its own, so that its statement never touches the original.
    pub fn hides(&self, construct: &Construct<'u>, variable: &Variable) -> bool {
        let lists = construct.directive.kinds().filter(|kind| matches!(kind, ClauseKind::Private(_)));
        let named =
            lists.flat_map(ClauseKind::items).filter_map(|item| self.variable_of(construct.node(item.root_span)?));
        named.chain(self.loop_variables(construct)).any(|own| own.id == variable.id)
    }

    /// The variables from outside `code` that it assigns as a whole, other than in copies private to its directives.
    pub fn assigned_in(&self, code: &Range<usize>) -> Vec<Var<'u>> {
        let mut found: Vec<Var> = Vec::new();
        for assignment in self.uses_in(code).iter().filter(|found| found.assigns()) {
            let variable = &assignment.variable;
            let mut around = self.constructs_in(code).iter().filter(|it| it.body.contains(&assignment.range.start));
            let is_new = !variable.is_declared_in(code) && found.iter().all(|known| known.id != variable.id);
            if is_new && !around.any(|construct| self.hides(construct, variable)) {
                found.push(variable.clone());
            }
        }
        found
    }

    /// Whether a scalar may be reached in `code` through a pointer or a reference that is made there.
    pub fn has_address_taken(&self, code: Cursor<'u>, variable: &Variable) -> bool {
        let mut escapes = self.uses_of(&code.range(), variable).filter(|it| it.whole && it.access == Access::Escape);
        escapes.any(|found| {
            let before = self.source.text[..found.range.start].trim_end();
            let after = self.source.token_after(found.range.end).map_or("", |token| token.text);
            // An operator takes a scalar's value, and so does a conversion; an argument or initialiser may be bound.
            let may_be_bound = || {
                self.language != Language::C
                    && !variable.is_const
                    && before.ends_with(['(', ',', '{', '=', '?', ':'])
                    && matches!(after, ")" | "," | "}" | ";" | ":")
                    && !any_node(code, |node| node.kind() == Kind::Implicit && node.range() == found.range)
            };
            let before = before.trim_end_matches([' ', '(']);
            before.ends_with('&') && !before.ends_with("&&") || may_be_bound()
        })
    }

    /// Whether something other than its name, in plain sight in `function`, may reach a scalar.
    pub fn is_reachable(&self, function: Cursor<'u>, variable: &Variable) -> bool {
        let captures = |lambda| !variable.is_declared_in(lambda) && self.uses_of(lambda, variable).next().is_some();
        variable.storage != Storage::Automatic
            || variable.is_reference
            || self.has_address_taken(function, variable)
            || self.landmarks(Kind::Lambda, &function.range()).any(captures)
    }

    /// Whether the value that `code`, some whole statements of `function`, leaves in a scalar may be used later.
    pub fn is_live_after(&self, function: Cursor<'u>, code: &Range<usize>, variable: &Variable) -> bool {
        self.is_reachable(function, variable) || self.is_read_after(function, code, variable)
    }

    /// Whether something in `scope` may read that value by name.
    pub fn is_read_after(&self, scope: Cursor<'u>, code: &Range<usize>, variable: &Variable) -> bool {
        if self.has_label(scope) {
            return true;
        }
        let (mut node, mut repeats) = (scope, false);
        loop {
            if contains(code, &node.range()) {
                return repeats && self.flow(node, variable).exposed;
            }
            if let Some(construct) = self.governing(node).filter(|it| contains(&it.body, code)) {
                let Some(statement) = construct.statement else { return true };
                node = statement;
                continue;
            }
            repeats |= matches!(node.kind(), Kind::For | Kind::RangeFor | Kind::While);
            let children = self.children(node);
            let (before, rest) = children.split_at(children.partition_point(|child| child.range().end <= code.start));
            let (around, after) = rest.split_at(rest.partition_point(|child| child.range().start < code.end));
            let exposed = |part: &[Cursor<'u>]| match node.kind() {
                Kind::Compound => self.exposes(part, variable),
                _ => part.iter().any(|&child| self.flow(child, variable).exposed),
            };
            if exposed(after) || repeats && exposed(before) {
                return true;
            }
            let holds = |child: &Cursor| contains(&self.source.statement_range(*child), code);
            match around.iter().copied().find(holds) {
                Some(inner) => node = inner,
                None => return repeats && exposed(around),
            }
        }
    }

    /// The directive whose probe `node` is.
    pub fn governing(&self, node: Cursor) -> Option<&Construct<'u>> {
        (node.kind() == Kind::If).then(|| self.construct_at(node)).flatten()
    }

    fn sequence(&self, statements: &[Cursor<'u>], variable: &Variable) -> Flow {
        statements.iter().fold(Flow::default(), |so_far, &statement| {
            if so_far.assigned && !matches!(statement.kind(), Kind::Case | Kind::Label) {
                return so_far;
            }
            let next = self.flow(statement, variable);
            Flow { exposed: so_far.exposed || next.exposed, ..next }
        })
    }

    /// Whether `statements` may read the value from before them. It looks no further than it must.
    fn exposes(&self, statements: &[Cursor<'u>], variable: &Variable) -> bool {
        let mut flows = statements.iter().map(|&statement| self.flow(statement, variable)).enumerate();
        match flows.find(|(_, flow)| flow.exposed || flow.assigned) {
            Some((at, flow)) => flow.exposed || self.sequence(&statements[at..], variable).exposed,
            None => false,
        }
    }

    fn flow(&self, node: Cursor<'u>, variable: &Variable) -> Flow {
        let mut uses = self.uses_of(&node.range(), variable).peekable();
        if uses.peek().is_none() || self.governing(node).is_some_and(|it| self.hides(it, variable)) {
            return Flow::default();
        }
        let flow = |child: &Cursor<'u>| self.flow(*child, variable);
        let children = node.children();
        if let Some(construct) = self.governing(node) {
            let in_clauses = self.uses_of(&construct.written.probe.range, variable).next().is_some();
            let exposed = in_clauses || construct.statement.as_ref().map(flow).is_some_and(|inner| inner.exposed);
            return Flow { exposed, assigned: false };
        }
        match (node.kind(), &children[..]) {
            (Kind::Compound, _) => self.sequence(&children, variable),
            (Kind::If, [test, yes, no]) if test.is_expression() && self.has_else(*yes, *no) => {
                let (test, yes, no) = (flow(test), flow(yes), flow(no));
                let exposed = test.exposed || !test.assigned && (yes.exposed || no.exposed);
                Flow { exposed, assigned: test.assigned || yes.assigned && no.assigned }
            }
            (Kind::For, [start, _, _, _]) if flow(start).assigned => flow(start),
            _ if !node.is_expression() => {
                Flow { exposed: children.iter().any(|child| flow(child).exposed), assigned: false }
            }
            _ => match self.source.binary(node) {
                Some(binary) if binary.op == "," => self.sequence(&[binary.left, binary.right], variable),
                Some(binary) if binary.op == "=" && self.names(binary.left, variable) => {
                    Flow { assigned: true, ..flow(&binary.right) }
                }
                Some(binary) if binary.op == "=" && !self.mentions(&binary.left.range(), variable.id) => {
                    flow(&binary.right)
                }
                _ => Flow { exposed: uses.any(|found| !found.whole || found.access != Access::Write), assigned: false },
            },
        }
    }

    fn has_else(&self, yes: Cursor, no: Cursor) -> bool {
        self.source.tokens(yes.range().end..no.range().start).any(|token| token.text == "else")
    }

    pub fn names(&self, expression: Cursor, variable: &Variable) -> bool {
        self.variable_of(expression).is_some_and(|named| named.id == variable.id)
    }

    /// Whether every run of `code` to its end assigns `variable`.
    pub fn always_assigns(&self, code: Cursor<'u>, variable: &Variable) -> bool {
        self.flow(code, variable).assigned
    }

    /// The role of a scalar that `body`, a loop's, assigns.
    pub fn role(&self, body: Cursor<'u>, variable: &Variable<'u>) -> Role {
        if self.has_label(body) {
            return Role::Carried;
        }
        if !self.flow(body, variable).exposed {
            return Role::Temporary;
        }
        self.reduction_operator(body, variable).map_or(Role::Carried, Role::Reduction)
    }
}
