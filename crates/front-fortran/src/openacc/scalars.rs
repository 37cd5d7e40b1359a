//! What a loop does with the scalars that it assigns.

use ferry_directive::{Leaf, ReductionOp};

use crate::rewriter::Rewriter;
use crate::source::Statement;
use crate::source::text::{self, outer_bytes, parenthesised, references, split};
use crate::symbols::{Access, Type, Variable};
use crate::syntax::statement::{after, assignment, depth_change, guarded, named};
use crate::syntax::{Node, constructs_in, descendants, statements_in};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    /// No iteration reads it before setting it. `always` says that each sets it.
    Temporary {
        always: bool,
    },
    Reduction(ReductionOp),
    /// `atomic` constructs change it.
    Atomic,
    Carried,
}

/// Whether the variable has been set, in one branch of a construct or in the body of a loop.
#[derive(Clone, Copy)]
struct Branch {
    is_set: bool,
    /// Whether the construct's earlier branches all set it.
    others_set: bool,
    /// Whether one of the branches so far must run.
    is_exhaustive: bool,
}

struct Flow {
    /// From the outermost; never empty.
    branches: Vec<Branch>,
    is_exposed: bool,
}

impl Flow {
    fn is_set(&self) -> bool {
        self.branches.last().is_some_and(|branch| branch.is_set)
    }

    fn set(&mut self, is_set: bool) {
        self.branches.last_mut().into_iter().for_each(|branch| branch.is_set = is_set);
    }

    fn enter(&mut self, is_set: bool) {
        self.branches.push(Branch { is_set, others_set: true, is_exhaustive: false });
    }

    fn leave(&mut self) -> Option<Branch> {
        self.branches.split_off((self.branches.len() - 1).max(1)).pop()
    }

    /// Ends a construct. One that has a name may be left from anywhere.
    fn end(&mut self, is_named: bool) {
        if self.leave().is_some_and(|last| last.is_set && last.others_set && last.is_exhaustive && !is_named) {
            self.set(true);
        }
    }
}

impl Rewriter<'_> {
    fn follow(&self, nodes: &[Node], variable: &Variable, flow: &mut Flow) {
        for node in nodes {
            node.head().into_iter().for_each(|head| self.follow_statement(head, variable, flow));
            let before = flow.is_set();
            match node {
                Node::Construct(inner) => {
                    let mut own = self.symbols.uses_in_operands(inner, inner.directive.operands());
                    own.retain(|found| found.variable.id == variable.id);
                    self.symbols.hide(inner, &mut own);
                    if own.iter().all(|found| !found.is_hidden) {
                        flow.is_exposed |= !own.is_empty() && !before;
                        self.follow(&inner.body, variable, flow);
                    }
                }
                Node::Loop(group) | Node::Scope(group) => {
                    // Nothing runs before the first case of a `select`.
                    let (name, head) = named(&group.head.code);
                    flow.enter(before || head.starts_with("select"));
                    self.follow(&group.body, variable, flow);
                    flow.end(name.is_some());
                }
                Node::Statement(_) | Node::Declaration(_) | Node::Unit(_) => {}
            }
        }
    }

    fn follow_statement(&self, statement: &Statement, variable: &Variable, flow: &mut Flow) {
        let code = named(&statement.code).1;
        let change = depth_change(code);
        let starts_branch =
            ["else", "case", "typeis", "classis", "classdefault"].iter().any(|word| after(code, word).is_some());
        let earlier = if starts_branch { flow.leave() } else { None };
        if change < 0 {
            flow.end(code != "endif");
        }
        let mut is_set = flow.is_set() && statement.label.is_none();
        for found in self.symbols.uses_in_statement(statement).iter().filter(|found| found.variable.id == variable.id) {
            match found.access {
                Access::Write | Access::Count => is_set |= guarded(code).0.is_none(),
                Access::Read | Access::Pass => flow.is_exposed |= !is_set,
            }
        }
        flow.set(is_set);
        if let Some(earlier) = earlier {
            let is_exhaustive = earlier.is_exhaustive || ["else", "casedefault", "classdefault"].contains(&code);
            flow.branches.push(Branch { is_set, others_set: earlier.others_set && earlier.is_set, is_exhaustive });
        } else if change > 0 {
            flow.enter(is_set);
        }
    }

    /// Whether `nodes` may read the value that the variable had before them, and whether they always set it.
    pub(super) fn exposure(&self, nodes: &[Node], variable: &Variable) -> (bool, bool) {
        let mut flow = Flow { branches: Vec::new(), is_exposed: false };
        flow.enter(false);
        self.follow(nodes, variable, &mut flow);
        let jumps = |it: &Statement| {
            ["cycle", "exit"].iter().any(|word| after(guarded(&it.code).1, word).is_some())
                || !crate::syntax::labels_named(&it.code).is_empty()
        };
        (flow.is_exposed, flow.is_set() && !statements_in(nodes).any(jumps))
    }

    pub(super) fn role(&self, body: &[Node], variable: &Variable) -> Role {
        let mentions = |statement: &&Statement| {
            self.symbols.uses_in_statement(statement).iter().any(|it| it.variable.id == variable.id)
        };
        let atomics = constructs_in(body).filter(|inner| inner.directive.has(Leaf::AccAtomic));
        let is_target = |it: &Statement| assignment(&it.code).is_some_and(|it| it.left == variable.name);
        let (is_exposed, always) = self.exposure(body, variable);
        if !is_exposed {
            return Role::Temporary { always };
        }
        if atomics.flat_map(|atomic| statements_in(&atomic.body)).any(is_target) {
            return Role::Atomic;
        }
        let mut ops = statements_in(body).filter(mentions).map(|statement| self.folding(&statement.code, variable));
        match ops.next().flatten() {
            Some(first) if ops.all(|op| op.as_ref() == Some(&first)) => Role::Reduction(first),
            _ => Role::Carried,
        }
    }

    /// The operation, if the statement is `v = v op e`, `v = e op v` or `v = f(v, e)` and mentions `v` nowhere else.
    fn folding(&self, code: &str, variable: &Variable) -> Option<ReductionOp> {
        let (name, assigned) = (variable.name.as_str(), assignment(guarded(code).1)?);
        let mentions = references(code).iter().filter(|reference| reference.name() == name).count();
        let right = Some(assigned.right).filter(|_| assigned.left == name && mentions == 2)?;
        if let (function, Some((arguments, ""))) = (text::name(right).0, parenthesised(text::name(right).1)) {
            let functions = [
                ("max", ReductionOp::Max),
                ("min", ReductionOp::Min),
                ("iand", ReductionOp::BitAnd),
                ("ior", ReductionOp::BitOr),
            ];
            return functions
                .into_iter()
                .find(|(own, _)| *own == function && split(arguments, b',').contains(&name))
                .map(|(_, op)| op);
        }
        let outer: String = outer_bytes(right).map(|(_, byte)| char::from(byte)).collect();
        let stands_by =
            |symbol: &str| right.starts_with(&format!("{name}{symbol}")) || right.ends_with(&format!("{symbol}{name}"));
        let is_integer = |it: &text::Reference| {
            self.path(&right[it.range.clone()]).is_none_or(|it| matches!(it.last().object.ty, Type::Integer(_)))
        };
        match variable.ty {
            Type::Logical(_) if outer.contains("eqv.") => None,
            Type::Logical(_) if stands_by(".or.") => Some(ReductionOp::Or),
            Type::Logical(_) => (stands_by(".and.") && !outer.contains(".or.")).then_some(ReductionOp::And),
            // An integer's sum of reals is cut short at each step, so it depends on the order.
            Type::Integer(_) if right.contains('.') || !references(right).iter().all(is_integer) => None,
            _ if stands_by("+") || right.starts_with(&format!("{name}-")) => Some(ReductionOp::Add),
            _ => (stands_by("*") && !outer.contains(['+', '-', '/']) && !outer.contains("**"))
                .then_some(ReductionOp::Multiply),
        }
    }

    /// Whether code among `nodes` other than `own` may read what `own` leaves in the variable.
    pub(super) fn is_read_outside<'n>(
        &self,
        nodes: impl IntoIterator<Item = &'n Node>,
        own: &dyn Fn(&Node) -> bool,
        variable: &Variable,
    ) -> bool {
        nodes.into_iter().filter(|node| !own(node)).any(|node| {
            let single = std::slice::from_ref(node);
            if !descendants(single).into_iter().any(own) {
                return self.exposure(if let Node::Unit(unit) = node { &unit.body } else { single }, variable).0;
            }
            let head: Vec<_> = node.head().cloned().map(Node::Statement).into_iter().collect();
            self.exposure(&head, variable).0 || self.is_read_outside(node.children().collect::<Vec<_>>(), own, variable)
        })
    }

    /// The same for all code that can reach the variable.
    pub(super) fn is_live(&self, own: &dyn Fn(&Node) -> bool, variable: &Variable) -> bool {
        let (symbols, symbol) = (self.symbols, &self.symbols.all[variable.id]);
        let is_local = symbols.is_automatic(variable.id)
            && !variable.is_target
            && !["InNamelist", "funcResult", "Equivalenced"].iter().any(|it| symbol.has(it))
            && symbols.unit_of(symbol.scope) == symbols.unit_of(symbols.scope_of(self.anchor));
        !is_local || self.is_read_outside(self.openacc.unit.iter(), own, variable)
    }
}
