//! `kernels` (section 2.5.3): a data region with one launch for each parallel loop nest, and one for each stretch of
//! code between them.

use std::rc::Rc;

use ferry_directive::meaning::{Free, Sizes};
use ferry_directive::{ClauseKind, Directive, Leaf};

use crate::Outcome;
use crate::lower::kernel::{Capture, Launch};
use crate::rewriter::{Arg, Rewriter};
use crate::symbols::{ARRAY_INDICES, Access, Use, Variable};
use crate::syntax::statement::{counted, depth_change};
use crate::syntax::{Construct, Group, Node, check_jumps, constructs_in};

/// One launch.
struct Part {
    /// The region's directive, narrowed to this code.
    construct: Construct,
    /// The loop that takes the gangs, which is all of the code.
    gang_loop: Option<Rc<Construct>>,
}

/// Gives each counted loop that has no directive an implied one.
fn with_directives(nodes: &[Node], is_governed: bool) -> Vec<Node> {
    let implied = |node: &Node| match node {
        Node::Loop(group) => {
            // A perfect nest stays one, so that it can be collapsed.
            let is_nest = crate::syntax::only_loop(&group.body).is_some();
            let inner = Node::Loop(Group { body: with_directives(&group.body, is_nest), ..group.clone() });
            let construct = Construct::implied(Leaf::AccLoop, &group.head, vec![inner.clone()]);
            let can_share = counted(&group.head.code).is_some() && check_jumps(&construct, false).is_ok();
            if can_share && !is_governed { Node::Construct(Rc::new(construct)) } else { inner }
        }
        Node::Construct(inner) if inner.directive.has(Leaf::AccLoop) => {
            Node::Construct(Rc::new(Construct { body: with_directives(&inner.body, true), ..(**inner).clone() }))
        }
        other => other.clone(),
    };
    nodes.iter().map(implied).collect()
}

impl Rewriter<'_> {
    pub(super) fn acc_kernels(&mut self, construct: &Construct) -> Outcome {
        let own = self.acc_clauses_of(construct, Leaf::AccKernels);
        let target = self.acc_target(construct, &own);
        let sizes = self.acc_sizes(construct, &own, Sizes::default())?;
        let op = &self.acc_operation(construct, &target, &own)?;
        let parts = self.divide(construct)?;
        self.declare(format!("integer(8) {}", ARRAY_INDICES.join(", ")));
        let mut uses = self.region_uses(construct);
        uses.extend(
            parts
                .iter()
                .flat_map(|part| self.uses(&part.construct.body))
                .filter(|it| ARRAY_INDICES.contains(&&*it.variable.name)),
        );
        let captures =
            self.acc_captures(construct, &uses, |variable| self.needs_storage(construct, &parts, &uses, variable))?;
        self.map_captures(&Launch { construct, op, captures: &captures, uses: &uses, code: &construct.body }, |_| {
            false
        })?;
        if let [only] = &parts[..] {
            return self.launch_part(only, op, &captures, &sizes);
        }
        self.call("op_begin", std::slice::from_ref(op));
        for part in &parts {
            let op = self.acc_next_operation(construct, &target);
            self.launch_part(part, &op, &captures, &sizes)?;
        }
        self.call("op_end", std::slice::from_ref(op));
        Ok(())
    }

    fn divide(&self, construct: &Construct) -> Outcome<Vec<Part>> {
        let is_combined = construct.directive.has(Leaf::AccLoop);
        let mut nodes = with_directives(&construct.body, is_combined);
        if is_combined {
            let clauses = self.acc_clauses_of(construct, Leaf::AccLoop);
            let directive = Directive { leaves: vec![Leaf::AccLoop], clauses, ..construct.directive.clone() };
            nodes = vec![Node::Construct(Rc::new(Construct { directive, body: nodes, ..construct.clone() }))];
        }
        let (mut parts, mut depth) = (Vec::<Part>::new(), 0);
        let has_labels = nodes.iter().any(|node| node.head().is_some_and(|head| head.label.is_some()));
        for node in nodes {
            let node = match &node {
                Node::Statement(statement) if depth == 0 && !has_labels => self.as_loops(statement).unwrap_or(node),
                _ => node,
            };
            let inner =
                node.construct().filter(|inner| inner.directive.has(Leaf::AccLoop) && depth == 0 && !has_labels);
            let takes_gangs = inner
                .map(|inner| self.plan(inner, Free::ALONE, &|_| false))
                .transpose()?
                .is_some_and(|plan| plan.levels.gangs);
            let gang_loop = inner.filter(|_| takes_gangs).cloned();
            depth += if let Node::Statement(statement) = &node { depth_change(&statement.code) } else { 0 };
            let directive =
                Directive { leaves: vec![Leaf::AccKernels], clauses: Vec::new(), ..construct.directive.clone() };
            match parts.last_mut().filter(|last| last.gang_loop.is_none() && gang_loop.is_none()) {
                Some(last) => last.construct.body.push(node),
                None => parts.push(Part {
                    construct: Construct { directive, body: vec![node], ..construct.clone() },
                    gang_loop,
                }),
            }
        }
        Ok(parts)
    }

    fn launch_part(
        &mut self,
        Part { construct, gang_loop }: &Part,
        op: &Arg,
        captures: &[Capture],
        sizes: &Sizes,
    ) -> Outcome {
        let uses = self.uses(&construct.body);
        let mut captures = captures.to_vec();
        captures.retain(|capture| uses.iter().any(|found| found.variable.id == capture.variable.id));
        let main = gang_loop.as_ref().map(|inner| self.plan(inner, Free::ALONE, &|_| false)).transpose()?;
        let sizes = match gang_loop.as_ref().zip(main.as_ref()) {
            Some((inner, plan)) => self.acc_sizes(inner, &plan.clauses, sizes.clone())?,
            None => sizes.without_gangs(),
        };
        self.acc_size_launch(op, &sizes, main.as_ref())?;
        let launch = Launch { construct, op, captures: &captures, uses: &uses, code: &construct.body };
        // The loop of a combined construct is now a construct of its own, inside this one.
        self.enclosing.last_mut().into_iter().for_each(|own| *own = Rc::new(construct.clone()));
        self.launch(&launch, |w| match &main {
            Some(plan) => {
                w.in_gangs(construct, &sizes, plan.levels.threads, |w| w.with_free(Free::ALONE, |w| w.body(construct)))
            }
            None => w.with_free(Free { gangs: false, is_whole: false, ..Free::ALONE }, |w| w.body(construct)),
        })
    }

    /// Whether a scalar's storage is needed on the device. Otherwise passing its value has the same effect as the
    /// `copy` that `kernels` implies, at less cost.
    fn needs_storage(&self, construct: &Construct, parts: &[Part], uses: &[Use], variable: &Variable) -> bool {
        let names = |other: &Rc<Construct>| {
            let mut items = other
                .directive
                .kinds()
                .filter(|kind| matches!(kind, ClauseKind::Data { .. }))
                .flat_map(ClauseKind::items);
            items.any(|item| item.root_name() == Some(&variable.name))
        };
        let is_changed =
            uses.iter().any(|it| it.variable.id == variable.id && it.access != Access::Read && !it.is_hidden);
        let is_this = |node: &Node| node.construct().is_some_and(|it| it.anchor == construct.anchor);
        let is_passed_on = || {
            parts.iter().any(|part| self.exposure(&part.construct.body, variable).0) || self.is_live(&is_this, variable)
        };
        constructs_in(&self.openacc.unit).any(names) || is_changed && is_passed_on()
    }
}
