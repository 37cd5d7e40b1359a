//! Makes the parallelism of `kernels` explicit: each counted loop gets a directive, and array statements become loops.

use std::rc::Rc;

use ferry_directive::Leaf;
use ferry_directive::meaning::Free;

use super::arrays::Arrays;
use crate::Outcome;
use crate::rewriter::Rewriter;
use crate::symbols::is_transparent;
use crate::syntax::statement::{after, counted, depth_change, named};
use crate::syntax::{Construct, Group, Node, check_jumps};

/// Where some code of the region stands.
#[derive(Clone, Copy)]
struct Context {
    /// How many levels of loops belong to the directive around them.
    governed: usize,
    /// Whether the code runs once, and the region's own names hold in it.
    has_array_loops: bool,
}

impl Rewriter<'_> {
    pub(super) fn with_implied_loops(&mut self, nodes: &[Node], arrays: &mut Arrays) -> Outcome<Vec<Node>> {
        self.implied_in(nodes, Context { governed: 0, has_array_loops: true }, arrays)
    }

    fn implied_in(&mut self, mut nodes: &[Node], context: Context, arrays: &mut Arrays) -> Outcome<Vec<Node>> {
        let (mut found, mut forall_depth) = (Vec::new(), 0);
        while let Some(node) = nodes.first() {
            let inside = Context { has_array_loops: context.has_array_loops && is_transparent(node), ..context };
            let (new, count) = match node {
                Node::Statement(statement) => {
                    let code = named(&statement.code).1;
                    if after(code, "forall").or(after(code, "endforall")).is_some() {
                        forall_depth += depth_change(code);
                    }
                    match context.has_array_loops && context.governed == 0 && forall_depth == 0 {
                        true => self.array_statement(nodes, arrays),
                        false => (vec![node.clone()], 1),
                    }
                }
                Node::Scope(block) if node.is_bare_block() => (self.implied_in(&block.body, inside, arrays)?, 1),
                node => (vec![self.implied_in_group(node, inside, arrays)?], 1),
            };
            found.extend(new);
            nodes = &nodes[count..];
        }
        Ok(found)
    }

    fn implied_in_group(&mut self, node: &Node, context: Context, arrays: &mut Arrays) -> Outcome<Node> {
        let implied = node.head().filter(|head| context.governed == 0 && counted(&head.code).is_some());
        let implied = implied.map(|head| Construct::implied(Leaf::AccLoop, head, vec![node.clone()]));
        let implied = implied.filter(|construct| check_jumps(construct, false).is_ok());
        let own = node.construct().filter(|inner| inner.directive.has(Leaf::AccLoop)).map(|inner| &**inner);
        if let Some(construct) = implied.as_ref().or(own) {
            let plan = self.plan_inner(construct, Free::ALONE, &|_| false)?;
            let has_array_loops = context.has_array_loops && plan.levels.is_sequential();
            let inside = Context { governed: plan.loops.len().max(plan.named_depth), has_array_loops };
            let body = self.implied_in(&construct.body, inside, arrays)?;
            return Ok(Node::Construct(Rc::new(Construct { body, ..construct.clone() })));
        }
        let mut group = |group: &Group, governed| {
            Ok(Group { body: self.implied_in(&group.body, Context { governed, ..context }, arrays)?, ..group.clone() })
        };
        match node {
            Node::Loop(own) => group(own, context.governed.saturating_sub(1)).map(Node::Loop),
            Node::Scope(own) => group(own, 0).map(Node::Scope),
            other => Ok(other.clone()),
        }
    }
}
