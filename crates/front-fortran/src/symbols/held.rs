//! The variables that a `kernels` or `workshare` construct has for running its array statements as loops.
//!
//! The probe declares them, so that they have symbols and Flang says what their types are.

use crate::source::text::references;
use crate::support::GENERATED;
use crate::syntax::statement::{after, assignment, concurrent, depth_change, guarded, named};
use crate::syntax::{Node, walk};

/// The variables of those loops, and of the loops inside a tile.
pub const ARRAY_INDICES: [&str; 7] =
    ["__ferry_i", "__ferry_j", "__ferry_k", "__ferry_l", "__ferry_m", "__ferry_n", "__ferry_o"];

/// The intrinsics that such a loop can compute.
pub const REDUCTIONS: [&str; 8] = ["sum", "product", "maxval", "minval", "count", "any", "all", "dot_product"];

/// The variable that has the type of one of [`held_values`].
pub fn held_name(number: usize) -> String {
    format!("{GENERATED}held_{number}")
}

/// Whether names mean the same inside the node as around it.
pub fn is_transparent(node: &Node) -> bool {
    match node {
        Node::Loop(group) => concurrent(&group.head.code).is_none(),
        node => node.construct().is_some() || node.is_bare_block(),
    }
}

/// What may need a temporary in a region: the arrays that are assigned, and the results of reductions.
pub fn held_values(region: &[Node]) -> Vec<&str> {
    let (mut values, mut forall_depth) = (Vec::new(), 0);
    for code in walk(region, &is_transparent).into_iter().filter_map(Node::head).map(|it| named(&it.code).1) {
        let is_forall = after(code, "forall").or(after(code, "endforall")).is_some();
        forall_depth += if is_forall { depth_change(code) } else { 0 };
        // An index of `forall` or of an array constructor is not in sight where the region starts.
        let is_plain = !is_forall && forall_depth == 0 && !code.contains('[') && !code.contains("(/");
        let Some(assigned) = assignment(guarded(code).1).filter(|it| is_plain && !it.is_pointer) else { continue };
        let calls =
            references(code).into_iter().filter(|it| REDUCTIONS.contains(&it.name()) && !it.parts[0].lists.is_empty());
        let array = Some(assigned.left).filter(|left| left.contains(':') || !left.ends_with(')'));
        values.extend(calls.map(|call| &code[call.range]).chain(array));
    }
    values.sort_unstable();
    values.dedup();
    values
}
