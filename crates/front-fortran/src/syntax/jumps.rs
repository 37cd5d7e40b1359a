//! Finds jumps out of a construct, which would skip the code that ends it.

use std::collections::HashSet;

use ferry_directive::Association;

use super::statement::{after, depth_change, guarded, named};
use super::{Construct, Node, statements_in};
use crate::Outcome;
use crate::source::Statement;

/// A construct that `exit` or `cycle` can name.
struct Target<'n> {
    name: Option<&'n str>,
    is_loop: bool,
    /// Whether it is the directive's own loop, which can be cycled but not left.
    is_associated: bool,
}

/// `may_leave_loop` is for a directive whose loop stays as it is.
pub fn check_jumps(construct: &Construct, may_leave_loop: bool) -> Outcome {
    check_balance(construct)?;
    let is_associated = construct.directive.association() == Association::LoopNest && !may_leave_loop;
    match first_jump_out(&construct.body, is_associated) {
        Some(jump) => {
            let error = jump.place.error(format!("control may not jump out of the region of `{}`", construct.name()));
            Err(Box::new(error.note(construct.place.location(), "the region starts here")))
        }
        None => Ok(()),
    }
}

/// The first statement that leaves `nodes`. If `is_associated`, an `exit` from a loop that is one of them counts.
pub fn first_jump_out(nodes: &[Node], is_associated: bool) -> Option<&Statement> {
    let labels: HashSet<_> = statements_in(nodes).filter_map(|statement| statement.label).collect();
    leaving(nodes, is_associated, &labels, &mut Vec::new())
}

/// Fails if the region holds only a part of an `if`, `where`, `forall` or `select` construct.
fn check_balance(construct: &Construct) -> Outcome {
    const BRANCHES: [&str; 7] = ["else", "case", "typeis(", "classis(", "classdefault", "rank(", "rankdefault"];
    let (mut depth, mut straddles) = (0, false);
    for statement in construct.body.iter().filter_map(Node::head) {
        depth += depth_change(&statement.code);
        straddles |= depth < 0 || depth == 0 && BRANCHES.iter().any(|word| after(&statement.code, word).is_some());
    }
    let error =
        || construct.error(format!("the region of `{}` must end in the block where it starts", construct.name()));
    if straddles || depth != 0 { Err(error()) } else { Ok(()) }
}

fn leaving<'n>(
    nodes: &'n [Node],
    is_associated: bool,
    labels: &HashSet<u32>,
    targets: &mut Vec<Target<'n>>,
) -> Option<&'n Statement> {
    let depth = targets.len();
    let found = nodes.iter().find_map(|node| {
        let name = node.head().and_then(|head| named(&head.code).0);
        match node {
            Node::Statement(statement) => {
                targets.extend(name.map(|_| Target { name, is_loop: false, is_associated: false }));
                leaves(&statement.code, labels, targets).then_some(statement)
            }
            Node::Loop(group) | Node::Scope(group) => {
                targets.push(Target { name, is_loop: matches!(node, Node::Loop(_)), is_associated });
                let found = leaving(&group.body, false, labels, targets);
                targets.pop();
                found
            }
            Node::Construct(inner) => leaving(&inner.body, is_associated, labels, targets),
            Node::Unit(_) | Node::Declaration(_) => None,
        }
    });
    targets.truncate(depth);
    found
}

fn leaves(code: &str, labels: &HashSet<u32>, targets: &[Target]) -> bool {
    let action = guarded(code).1;
    let target =
        |name: &str| targets.iter().rev().find(|it| if name.is_empty() { it.is_loop } else { it.name == Some(name) });
    after(action, "return").is_some()
        || after(action, "exit").is_some_and(|name| target(name).is_none_or(|target| target.is_associated))
        || after(action, "cycle").is_some_and(|name| target(name).is_none())
        || crate::syntax::labels_named(code).iter().any(|label| !labels.contains(label))
}
