//! Proves that no iteration of a loop touches an array element that another writes.
//!
//! The test is simple: every reference to a written array has, in one position, the same subscript, and that is the
//! loop's variable plus something that the loop does not change. Fortran's rules keep other names off that storage,
//! except for pointers and associate names.

use ferry_directive::Leaf;

use crate::rewriter::Rewriter;
use crate::source::Statement;
use crate::source::text::{designator, is_name, references, split};
use crate::symbols::{Access, Storage, SymbolId, Use};
use crate::syntax::statement::{after, assignment, counted, depth_change, guarded};
use crate::syntax::{Group, Node, descendants};

impl Rewriter<'_> {
    /// Says why the iterations of `group` may depend on each other, apart from scalars and the variables in `own`.
    pub fn dependence(&self, group: &Group, own: &[SymbolId]) -> Option<String> {
        let Some(header) = counted(&group.head.code) else {
            return Some("it does not count from a start to a bound".into());
        };
        let called = self
            .symbols
            .procedures_called(&group.body)
            .first()
            .map(|&id| format!("it calls `{}`", self.symbols.all[id].name));
        if let Some(reason) = called.or_else(|| descendants(&group.body).into_iter().find_map(obstacle)) {
            return Some(reason);
        }
        let mut uses = self.uses(&group.body);
        uses.retain(|found| !found.is_hidden && !own.contains(&found.variable.id));
        let is_changed = |name: &str| uses.iter().any(|it| it.variable.name == name && it.access != Access::Read);
        let is_pointed = |found: &Use| {
            self.path(&found.code).is_none_or(|it| it.parts.iter().any(|part| part.object.storage == Storage::Pointer))
        };
        let reaches = |one: &Use, other: &Use| {
            one.variable.is_aliased || is_pointed(one) && (other.variable.is_target || is_pointed(other))
        };
        let separates = |subscript: &str| {
            let rest =
                subscript.strip_prefix(header.variable).filter(|rest| rest.is_empty() || rest.starts_with(['+', '-']));
            let is_steady = |code: &str| is_name(code) && code != header.variable && !is_changed(code);
            rest.is_some_and(|rest| {
                !rest.contains(':') && references(rest).iter().all(|it| is_steady(&rest[it.range.clone()]))
            })
        };
        for written in uses.iter().filter(|found| found.access == Access::Write && !found.variable.is_scalar()) {
            let mut keys = subscripts(&written.code);
            keys.retain(|(_, subscript)| separates(subscript));
            for other in uses.iter().filter(|other| !other.variable.is_scalar()) {
                let shares_member =
                    other.member == written.member || other.member.is_none() || written.member.is_none();
                if other.variable.id == written.variable.id && shares_member {
                    keys.retain(|key| subscripts(&other.code).contains(key));
                    if keys.is_empty() {
                        return Some(format!("`{}` may be `{}` of another iteration", other.code, written.code));
                    }
                } else if reaches(written, other) || reaches(other, written) {
                    return Some(format!("`{}` and `{}` may overlap", written.code, other.code));
                }
            }
        }
        None
    }
}

/// Says why a node has effects that the test cannot see.
fn obstacle(node: &Node) -> Option<String> {
    match node {
        Node::Scope(group) if !group.head.code.contains("selectcase(") && !node.is_bare_block() => {
            Some("it holds a `block` or `associate`".into())
        }
        Node::Construct(inner) if !inner.directive.has(Leaf::AccLoop) => Some(format!("it holds `{}`", inner.name())),
        Node::Statement(Statement { code, place, .. }) => {
            let action = guarded(code).1;
            let is_control = depth_change(code) != 0
                || ["else", "case", "continue", "cycle"].iter().any(|word| after(action, word).is_some());
            let is_known = is_control || code.is_empty() || assignment(action).is_some_and(|it| !it.is_pointer);
            (!is_known || !crate::syntax::labels_named(code).is_empty())
                .then(|| format!("of the statement on line {}", place.line))
        }
        _ => None,
    }
}

/// Each subscript of a designator, with its part and position.
fn subscripts(code: &str) -> Vec<((usize, usize), &str)> {
    let lists =
        designator(code).0.into_iter().enumerate().filter_map(|(number, part)| Some((number, *part.lists.first()?)));
    lists
        .flat_map(|(number, list)| split(list, b',').into_iter().enumerate().map(move |(at, it)| ((number, at), it)))
        .collect()
}
