//! `parallel` and `serial` (section 2.5), and what `kernels` shares with them: data attributes and launch sizes.

use ferry_abi::data::MapFlags;
use ferry_abi::parallel::ReduceFlags;
use ferry_directive::meaning::{Free, Sizes, check_sizes};
use ferry_directive::{Clause, ClauseKind, DataAction, DefaultKind, Leaf};

use super::data::Target;
use super::plan::{IsOwn, Plan};
use super::refusal;
use super::scalars::Role;
use crate::Outcome;
use crate::lower::kernel::{Capture, Launch, Passing};
use crate::lower::map::BOTH_WAYS;
use crate::lower::private::{Private, add_plain};
use crate::rewriter::{Arg, Rewriter, literal};
use crate::symbols::{Access, Use, Variable};
use crate::syntax::{Construct, Node, clause, constructs_in, walk};

/// The `loop` constructs of `nodes` that lie in no other.
fn outermost_loops(nodes: &[Node]) -> impl Iterator<Item = &Construct> {
    let is_loop = |node: &Node| node.construct().is_some_and(|inner| inner.directive.has(Leaf::AccLoop));
    walk(nodes, &|node| !is_loop(node))
        .into_iter()
        .filter(move |node| is_loop(node))
        .filter_map(|node| Some(&**node.construct()?))
}

impl Rewriter<'_> {
    /// Evaluates the sizes that `clauses`, a compute construct's or a loop's, give; they replace those of `sizes`.
    pub(super) fn acc_sizes(&mut self, construct: &Construct, clauses: &[Clause], sizes: Sizes) -> Outcome<Sizes> {
        check_sizes(clauses, |count| self.symbols.constant(construct, count)).map_err(|it| refusal(construct, it))?;
        Ok(sizes.with(clauses, |counts| {
            counts.iter().map(|&count| self.integer_or(construct, Some(count), 1)).collect::<Vec<_>>().join(" * ")
        }))
    }

    /// Tells `op` how large its launch should be. `main` is the loop that the gangs share.
    pub(super) fn acc_size_launch(&mut self, op: &Arg, sizes: &Sizes, main: Option<&Plan>) -> Outcome {
        let threads = sizes.threads().unwrap_or(literal(0));
        self.size_launch(
            op,
            [sizes.gangs.as_ref().unwrap_or(&literal(0)), &threads],
            main.map_or(&[], |plan| &plan.loops),
        )
    }

    /// Runs `contents` in each gang. `is_flat` says that it is one loop over gangs and threads.
    pub(super) fn in_gangs(
        &mut self,
        construct: &Construct,
        sizes: &Sizes,
        is_flat: bool,
        contents: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let gangs = sizes.gangs.clone().unwrap_or(literal(0));
        self.league(construct, is_flat, [gangs.clone(), gangs, literal(0)], contents)
    }

    /// `construct`, and then the data regions around it.
    fn data_holders<'c>(&'c self, construct: &'c Construct) -> impl Iterator<Item = &'c Construct> {
        let regions = self.ancestors().filter(|outer| outer.directive.has(Leaf::AccData)).chain(&self.openacc.declares);
        [construct].into_iter().chain(regions.map(|region| &**region))
    }

    /// How a clause in sight has the variable passed, if one names it.
    fn named_passing(&self, construct: &Construct, variable: &Variable) -> Option<Passing> {
        self.data_holders(construct).find_map(|holder| {
            holder.directive.kinds().find_map(|kind| {
                let paths = kind.items().iter().flat_map(|item| self.paths(holder, item).unwrap_or_default());
                let is_whole =
                    paths.filter(|path| path.root().id == variable.id).map(|path| path.parts.len()).min()? == 1;
                match kind {
                    ClauseKind::Firstprivate(_) => Some(Passing::Value),
                    ClauseKind::Data { action: DataAction::Deviceptr, .. } => Some(Passing::DeviceAddress),
                    ClauseKind::Data { action: DataAction::NoCreate | DataAction::Attach, .. } if is_whole => {
                        Some(Passing::Address)
                    }
                    ClauseKind::Data { .. } if is_whole && std::ptr::eq(holder, construct) => Some(Passing::Address),
                    ClauseKind::Data { .. } => Some(Passing::Mapped(BOTH_WAYS | MapFlags::IMPLICIT)),
                    _ => None,
                }
            })
        })
    }

    /// Decides how the variables of `uses` are passed (sections 2.6.1 and 2.6.2). A scalar that no clause names is
    /// firstprivate, unless `is_copied` says that its storage is needed.
    pub(super) fn acc_captures(
        &self,
        construct: &Construct,
        uses: &[Use],
        is_copied: impl Fn(&Variable) -> bool,
    ) -> Outcome<Vec<Capture>> {
        let default =
            self.data_holders(construct).find_map(|holder| clause!(holder, ClauseKind::Default(default) => *default));
        let reduced = self.listed(construct, |kind| matches!(kind, ClauseKind::Reduction(_)))?;
        let is_only_read =
            |variable: &Variable| uses.iter().all(|it| it.variable.id != variable.id || it.access == Access::Read);
        self.captures(uses, |found| {
            let variable = &found.variable;
            let implied = |flags| Ok((Passing::Mapped(flags | MapFlags::IMPLICIT), true));
            match self.named_passing(construct, variable) {
                Some(passing) => Ok((passing, false)),
                None if self.is_in_image(variable) => Ok((Passing::Address, true)),
                None if reduced.iter().any(|path| path.root().id == variable.id) => implied(BOTH_WAYS),
                None if default == Some(DefaultKind::None) && found.access != Access::Count => {
                    let error = found
                        .place
                        .error(format!("`{}` is in no data clause, which `default(none)` requires", variable.name));
                    Err(Box::new(error.note(construct.place.location(), "in this region")))
                }
                None if variable.is_scalar() && !is_copied(variable) => Ok((Passing::Value, true)),
                None if default == Some(DefaultKind::Present) && !variable.is_scalar() => implied(MapFlags::PRESENT),
                None if construct.is_offloaded_loop && is_only_read(variable) => implied(MapFlags::TO),
                None => implied(BOTH_WAYS),
            }
        })
    }

    /// Whether a loop in the region reduces into a scalar that is meant to come back: the gangs combine it, or the
    /// region does nothing else with it.
    fn is_reduced_for_host(&self, construct: &Construct, variable: &Variable) -> bool {
        let reduces = |inner: &Construct| {
            let mut items = inner
                .directive
                .kinds()
                .filter(|kind| matches!(kind, ClauseKind::Reduction(_)))
                .flat_map(ClauseKind::items);
            items.any(|item| item.root_name() == Some(&variable.name))
        };
        let is_only_folded = || matches!(self.role(&construct.body, variable), Role::Reduction(_));
        !construct.directive.has(Leaf::AccLoop) && outermost_loops(&construct.body).any(reduces)
            || constructs_in(&construct.body).any(|inner| {
                reduces(inner) && (clause!(inner, ClauseKind::Gang { .. } => ()).is_some() || is_only_folded())
            })
    }

    /// The plan of the first loop in or below `loops` that takes the gangs.
    fn gang_loop<'n>(&mut self, loops: Vec<&'n Construct>, free: Free, is_own: IsOwn) -> Outcome<Option<Plan<'n>>> {
        for construct in loops {
            let plan = self.plan_inner(construct, free, is_own)?;
            let found = if plan.levels.gangs {
                Some(plan)
            } else {
                self.gang_loop(outermost_loops(&construct.body).collect(), plan.inside(free), is_own)?
            };
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }

    pub(super) fn acc_parallel(&mut self, construct: &Construct) -> Outcome {
        let own = self.acc_clauses_of(construct, construct.directive.leaves[0]);
        let target = self.acc_target(construct, &own);
        let sizes = self.acc_sizes(construct, &self.acc_clauses(construct), Sizes::default())?;
        let op = self.acc_operation(construct, &target, &own)?;
        self.with_sections(construct, &own, true, |w| w.launch_gangs(construct, &own, &op, &target, &sizes))
    }

    fn launch_gangs(
        &mut self,
        construct: &Construct,
        own: &[Clause],
        op: &Arg,
        target: &Target,
        sizes: &Sizes,
    ) -> Outcome {
        let kind = construct.directive.leaves[0];
        let uses = self.region_uses(construct);
        let captures = self.acc_captures(construct, &uses, |variable| self.is_reduced_for_host(construct, variable))?;
        let launch = Launch { construct, op, captures: &captures, uses: &uses, code: &construct.body };
        self.map_captures(&launch, |_| false)?;

        let is_combined = construct.directive.has(Leaf::AccLoop);
        let is_whole = is_combined || construct.only_child().is_some();
        let free = Free { is_whole, ..Free::in_region(kind, own) };
        let mut privates = self.acc_privates(construct, own)?;
        let copies =
            captures.iter().filter(|capture| capture.passing == Passing::Value).map(|capture| &capture.variable);
        let is_own = |variable: &Variable| {
            copies.clone().any(|it| it.id == variable.id) || privates.iter().any(|it| it.variable.id == variable.id)
        };
        let main = self.gang_loop(
            if is_combined { vec![construct] } else { outermost_loops(&construct.body).collect() },
            free,
            &is_own,
        )?;
        self.acc_size_launch(op, sizes, main.as_ref().filter(|_| is_whole))?;
        let calls_gangs = self.routines_called(&construct.body).iter().any(|routine| routine.gang);
        let has_league = kind == Leaf::AccParallel && (main.is_some() || sizes.gangs.is_some() || calls_gangs);
        let is_changed = |it: &&Variable| {
            has_league && uses.iter().any(|found| found.variable.id == it.id && found.access != Access::Read)
        };
        privates.extend(
            copies.filter(is_changed).map(|variable| Private { first: true, ..Private::plain(variable.clone()) }),
        );
        add_plain(&mut privates, self.counters_in(&construct.body).into_iter().filter(|_| has_league));

        let is_flat = is_whole && main.is_some_and(|plan| plan.levels.threads);
        self.launch(&launch, |w| {
            let gang = |w: &mut Self| w.with_free(free, |w| w.gang_share(construct, own, &privates, has_league));
            if has_league { w.in_gangs(construct, sizes, is_flat, gang) } else { gang(w) }
        })?;
        self.has_host_copies(&captures).then(|| self.acc_finish(construct, target));
        Ok(())
    }

    /// What one gang does: its private copies, the region's code, and its contribution to each reduction.
    fn gang_share(&mut self, construct: &Construct, own: &[Clause], privates: &[Private], has_league: bool) -> Outcome {
        let reductions = self.reductions(construct, own.iter().map(|clause| &clause.kind))?;
        let others = has_league.then_some(ReduceFlags::TEAMS);
        self.with_reductions(construct, &reductions, |w, reduced| {
            w.with_sections(construct, own, false, |w| {
                w.with_privates(construct, privates, |w, _| {
                    if construct.directive.has(Leaf::AccLoop) { w.acc_loop(construct) } else { w.body(construct) }
                })
            })?;
            reduced.iter().try_for_each(|reduced| w.close_reduction(construct, reduced, others))
        })
    }
}
