//! `workshare`. An array assignment, `where` or reduction becomes the loops that it would in OpenACC's `kernels`, shared
//! among the team. Each thread takes a slice of a `forall`. All else goes to one thread. A barrier parts the steps.

use std::rc::Rc;

use ferry_directive::{ClauseKind, Leaf};

use crate::Outcome;
use crate::lower::shadow::{Shadow, Shape};
use crate::openacc::{Arrays, Elements, Temporary};
use crate::rewriter::{Arg, Rewriter, emit};
use crate::source::Statement;
use crate::source::text::parenthesised;
use crate::symbols::{ARRAY_INDICES, Storage, held_values};
use crate::syntax::statement::{after, assignment, concurrent, named};
use crate::syntax::{Construct, Group, Node, significant};

/// Some of the region's statements, and how the team does them.
enum Step {
    Alone(Vec<Node>),
    /// One statement or construct, and the loops and scalar statements that it comes to.
    Loops(Vec<Node>, Vec<Node>, Vec<Temporary>),
    /// A `forall`, and which of its indices may be divided.
    Slices(Vec<Node>, usize),
}

/// What stands in the parentheses of a `forall`, as a `do concurrent`, and what follows them.
fn forall_header(statement: &Statement) -> Option<(String, &str)> {
    let (header, rest) = parenthesised(after(named(&statement.code).1, "forall")?)?;
    Some((format!("doconcurrent({header})"), rest))
}

impl Rewriter<'_> {
    pub(super) fn workshare(&mut self, construct: &Construct) -> Outcome {
        let mut code = match significant(&construct.body)[..] {
            [only @ Node::Scope(block)] if only.is_bare_block() => &block.body[..],
            _ => &construct.body[..],
        };
        self.declare(format!("integer(8) {}", ARRAY_INDICES.join(", ")));
        let values: Vec<_> = held_values(&construct.body).into_iter().map(str::to_owned).collect();
        let mut steps = Vec::new();
        while !code.is_empty() {
            let (own, rest) = code.split_at(leading_construct(code));
            match (self.step_for(own, &values), steps.last_mut()) {
                (Step::Alone(more), Some(Step::Alone(nodes))) => nodes.extend(more),
                (step, _) => steps.push(step),
            }
            code = rest;
        }
        for (number, step) in steps.iter().enumerate() {
            (number > 0).then(|| self.call("barrier", &[]));
            self.block(|w| match step {
                Step::Alone(nodes) => w.by_one_thread(nodes),
                Step::Loops(own, nodes, temporaries) => w.shared_statement(construct, own, nodes, temporaries),
                Step::Slices(nodes, index) => w.sliced_forall(nodes, *index),
            })?;
        }
        self.end_worksharing(construct);
        Ok(())
    }

    fn step_for(&mut self, nodes: &[Node], values: &[String]) -> Step {
        let alone = || Step::Alone(nodes.to_vec());
        let Node::Statement(first) = &nodes[0] else { return alone() };
        if let Some((header, _)) = forall_header(first) {
            let is_divisible = |(index, _): &(&str, _)| {
                let head = first.beside(format!("do {index} = 1, 2"));
                self.dependence(&Group { end: head.clone(), head, body: nodes.to_vec() }, &[]).is_none()
            };
            let index = concurrent(&header).and_then(|header| header.indices.iter().rposition(is_divisible));
            return index.map_or_else(alone, |index| Step::Slices(nodes.to_vec(), index));
        }
        if named(&first.code).1.starts_with("if(") {
            return alone();
        }
        let mut arrays = Arrays { values: values.to_vec(), temporaries: Vec::new() };
        let (built, _) = self.array_statement(nodes, &mut arrays);
        let has_loops = built.iter().any(|node| node.construct().is_some());
        if has_loops { Step::Loops(nodes.to_vec(), built, arrays.temporaries) } else { alone() }
    }

    fn by_one_thread(&mut self, nodes: &[Node]) -> Outcome {
        let is_chosen = self.get("single", &[]);
        self.under(format!("{is_chosen} /= 0"), |w| {
            w.nodes(nodes);
            Ok(())
        })
    }

    /// If the statement may allocate its variable, a logical that says that it does not.
    fn keeps_storage(&mut self, statement: &Statement) -> Option<String> {
        let assigned = assignment(&statement.code)?;
        let target = self.path(assigned.left).filter(|path| path.last().subscripts.is_empty())?;
        let array = Some(&target.last().object).filter(|it| it.storage == Storage::Allocatable && it.rank > 0)?;
        let extents = Elements::new(self, &|_| Some("0".into())).of(assigned.right)?.extents;
        let (exists, shape) = (self.existence(array)?, self.measure(array));
        let same = shape
            .bounds
            .iter()
            .zip(extents)
            .map(|((lower, upper), it)| format!(" .and. {upper} - {lower} + 1 == {it}"));
        Some(self.define("logical", "fits", exists + &same.collect::<String>()))
    }

    fn shared_statement(
        &mut self,
        construct: &Construct,
        own: &[Node],
        nodes: &[Node],
        temporaries: &[Temporary],
    ) -> Outcome {
        let fits = own[0].head().and_then(|statement| self.keeps_storage(statement));
        fits.iter().for_each(|fits| emit!(self, "if ({fits}) then"));
        self.with_team_storage(construct, temporaries, |w| {
            for (number, node) in nodes.iter().enumerate() {
                (number > 0).then(|| w.call("barrier", &[]));
                match node.construct() {
                    Some(nest) => w.shared_nest(nest)?,
                    None => w.by_one_thread(std::slice::from_ref(node))?,
                }
            }
            Ok(())
        })?;
        if fits.is_some() {
            emit!(self, "else");
            self.call("barrier", &[]);
            self.by_one_thread(own)?;
            emit!(self, "end if");
        }
        Ok(())
    }

    /// Writes an independent OpenACC loop as a `do` with `nowait`.
    fn shared_nest(&mut self, nest: &Construct) -> Outcome {
        let mut nest = nest.clone();
        nest.directive.leaves = vec![Leaf::For];
        let promise = nest.directive.clauses.iter().position(|clause| clause.kind == ClauseKind::Independent);
        if let Some(promise) = promise.map(|at| nest.directive.clauses.remove(at)) {
            let kinds = [ClauseKind::Order(None), ClauseKind::Nowait];
            nest.directive.clauses.extend(kinds.map(|kind| ferry_directive::Clause { kind, ..promise.clone() }));
        }
        let nest = Rc::new(nest);
        self.within(&nest, |w| w.block(|w| w.openmp_construct(&nest)))
    }

    /// Writes `contents` with one copy of each temporary for the whole team.
    fn with_team_storage(
        &mut self,
        construct: &Construct,
        temporaries: &[Temporary],
        contents: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let (mut shadows, mut owned) = (Vec::new(), Vec::new());
        for Temporary { variable, like } in temporaries {
            let mut shape = Shape::default();
            if let Some((array, dimensions)) = like {
                let bounds = self.measure(&array.last().object).bounds;
                shape.bounds = dimensions.iter().map(|&it| bounds[it].clone()).collect();
            }
            let extents = shape.bounds.iter().map(|(lower, upper)| format!(" * ({upper} - {lower} + 1)"));
            let bytes =
                format!("{}_8{}", self.symbols.element_bytes(variable).unwrap_or(0), extents.collect::<String>());
            let (own, memory) = self.team_memory(construct, &bytes, |_, _| {});
            shadows.push(Shadow::placed(variable.plain(), shape, Arg::int(memory)));
            owned.push(own);
        }
        self.shadowed(&shadows, contents)?;
        owned.iter().for_each(|own| self.release_team_memory(own));
        Ok(())
    }

    fn sliced_forall(&mut self, nodes: &[Node], index: usize) -> Outcome {
        let Some((head, (header, rest))) = nodes[0].head().and_then(|head| Some((head, forall_header(head)?))) else {
            return Ok(());
        };
        let Some(header) = concurrent(&header) else { return Ok(()) };
        let range = &header.indices[index].1;
        let [first, last, step] =
            [range[0], range[1], range.get(2).unwrap_or(&"1")].map(|it| self.integer("bound", self.user_code(it)));
        let count = self.integer("count", format!("({last} - {first} + {step}) / {step}"));
        let (thread, threads) = (self.get("thread_num", &[]), self.routine("omp_get_num_threads"));
        let [start, end] =
            [0, 1].map(|next| self.integer("slice", format!("{count} * ({thread} + {next}) / {threads}()")));
        let ranges = header.indices.iter().enumerate().map(|(at, (name, range))| match at == index {
            true => format!("{name}={first}+{start}*{step}:{first}+({end}-1)*{step}:{step}"),
            false => format!("{name}={}", range.join(":")),
        });
        let list: Vec<_> = ranges.chain(header.mask.map(str::to_owned)).collect();
        let label = named(&head.code).0.map_or(String::new(), |name| format!("{name}:"));
        let ty = header.ty.map_or(String::new(), |ty| format!("{ty}::"));
        let head = head.replaced(format!("{label}forall({ty}{}){rest}", list.join(",")));
        self.nodes(&[&[Node::Statement(head)], &nodes[1..]].concat());
        Ok(())
    }
}

/// The length of the `if`, `where` or `forall` construct that `nodes` start with, or else 1.
fn leading_construct(nodes: &[Node]) -> usize {
    let mut depth = 0;
    let last = nodes.iter().position(|node| {
        depth += if let Node::Statement(it) = node { crate::syntax::statement::depth_change(&it.code) } else { 0 };
        depth <= 0
    });
    last.map_or(1, |last| last + 1)
}
