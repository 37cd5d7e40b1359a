//! `target`: decides how each variable that the region uses reaches the device (OpenMP 5.2, section 5.8.1).

use ferry_abi::data::{DependKind, MapFlags};
use ferry_diag::Diagnostic;
use ferry_directive::{Association, ClauseKind, DefaultmapBehavior, Leaf, UsedAllocator, VariableCategory};

use crate::Outcome;
use crate::lower::kernel::{Capture, Launch, Passing};
use crate::lower::map::{BOTH_WAYS, Mapping};
use crate::lower::private::Private;
use crate::lower::shadow::Shadow;
use crate::rewriter::{Arg, Rewriter, emit, literal};
use crate::symbols::{Access, Path, Storage, Use, Variable};
use crate::syntax::{Construct, clause, constructs_in};

/// Whether a combined `target` must bring the clause's results back.
fn returns(kind: &ClauseKind) -> bool {
    use ClauseKind::{InReduction, Lastprivate, Linear, Reduction};
    matches!(kind, Reduction(_) | InReduction(_) | Lastprivate { .. } | Linear { .. })
}

/// What `nowait` may do.
pub enum Deferral {
    Allowed,
    /// The code around the launch makes something for it that ends with the construct.
    Forbidden,
    /// The target task also has an `out` dependence on this address.
    AwaitedAt(Arg),
}

fn used_allocators(construct: &Construct) -> impl Iterator<Item = &UsedAllocator> {
    construct
        .directive
        .kinds()
        .flat_map(|kind| if let ClauseKind::UsesAllocators(used) = kind { &used[..] } else { &[] })
}

fn names(paths: &[Path], variable: &Variable) -> bool {
    paths.iter().any(|path| path.root().id == variable.id)
}

impl Rewriter<'_> {
    pub(super) fn target(&mut self, construct: &Construct, deferral: Deferral) -> Outcome {
        let teams = only_teams(construct)?;
        let uses = self.target_uses(construct)?;
        let mapped = self.listed(construct, |kind| matches!(kind, ClauseKind::Map(_)))?;
        let mut results = self.listed(construct, returns)?;
        results.retain(|path| !names(&mapped, path.root()));
        let captures = self.target_captures(construct, &uses, &mapped, &results)?;
        self.warn_of_lost_scalars(construct, &uses, &captures);

        let may_defer = !self.has_host_copies(&captures) && !matches!(deferral, Deferral::Forbidden);
        let op = &self.device_operation(construct, may_defer)?;
        if let Deferral::AwaitedAt(address) = deferral {
            self.call("op_depend", &[op.clone(), Arg::number(DependKind::Out as u32), address]);
        }
        self.map_clauses(construct, op)?;
        for path in &results {
            self.map_path(construct, path, Mapping { is_deep: true, ..Mapping::new(op, BOTH_WAYS) })?;
        }
        let launch = Launch { construct, op, captures: &captures, uses: &uses, code: &construct.body };
        self.map_captures(&launch, |variable| !names(&mapped, variable))?;
        self.announce_size(construct, teams.unwrap_or(construct), op)?;
        self.launch(&launch, |w| w.with_allocators(construct, |w| w.kernel_code(construct)))
    }

    /// The region's uses, with the traits that its allocators are made from. Their handles are the kernel's own.
    fn target_uses(&self, construct: &Construct) -> Outcome<Vec<Use>> {
        let mut uses = self.region_uses(construct);
        for used in used_allocators(construct) {
            let handle = self.paths(construct, &used.allocator)?;
            uses.iter_mut().for_each(|found| found.is_hidden |= names(&handle, &found.variable));
            for code in [used.memspace, used.traits].into_iter().flatten().map(|span| construct.code(span)) {
                let found = self.symbols.uses_in_expression(construct.anchor, &construct.place, &code);
                uses.extend(found.into_iter().map(|found| Use { variable: self.current(&found.variable), ..found }));
            }
        }
        Ok(uses)
    }

    fn kernel_code(&mut self, construct: &Construct) -> Outcome {
        if construct.directive.leaves.len() > 1 {
            return self.leaf(construct, 1);
        }
        let private = self.listed(construct, |kind| matches!(kind, ClauseKind::Private(_)))?;
        let private = private.iter().map(|path| Ok(Private::plain(self.whole_variable(construct, path)?)));
        self.with_privates(construct, &private.collect::<Outcome<Vec<_>>>()?, |w, _| {
            w.with_allocations(construct, |w| w.body(construct))
        })
    }

    /// Writes a kernel's code with the allocators that `uses_allocators` defines, which are the device's own.
    fn with_allocators(&mut self, construct: &Construct, contents: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        let (mut shadows, mut definitions) = (Vec::new(), Vec::new());
        for used in used_allocators(construct) {
            // A predefined allocator is a named constant, which has no path.
            for path in self.paths(construct, &used.allocator)? {
                let space = self.integer_or(construct, used.memspace, 0);
                let traits = used.traits.map(|traits| self.expr(construct, traits));
                let traits = traits.unwrap_or_else(|| format!("[{} ::]", self.routine("omp_alloctrait")));
                let call = format!("{}({space}, size({traits}, kind=4), {traits})", self.routine("omp_init_allocator"));
                definitions.push((path.code.clone(), call));
                shadows.push(Shadow::private(self.whole_variable(construct, &path)?, Default::default()));
            }
        }
        if shadows.is_empty() {
            return contents(self);
        }
        let destroy = self.routine("omp_destroy_allocator");
        self.shadowed(&shadows, |w| {
            definitions.iter().for_each(|(handle, call)| w.with_intrinsics("size", format!("{handle} = {call}")));
            contents(w)?;
            definitions.iter().for_each(|(handle, _)| emit!(w, "call {destroy}({handle})"));
            Ok(())
        })
    }

    fn target_captures(
        &self,
        construct: &Construct,
        uses: &[Use],
        mapped: &[Path],
        results: &[Path],
    ) -> Outcome<Vec<Capture>> {
        let by_value = self.listed(construct, |kind| matches!(kind, ClauseKind::Firstprivate(_)))?;
        let on_device = self.listed(construct, |kind| matches!(kind, ClauseKind::HasDeviceAddr(_)))?;
        let pointers = self.listed(construct, |kind| matches!(kind, ClauseKind::IsDevicePtr(_)))?;
        self.captures(uses, |found| {
            let variable = &found.variable;
            let explicit = |passing| Ok((passing, false));
            if names(mapped, variable) {
                explicit(listed_passing(variable, mapped, uses))
            } else if names(results, variable) {
                explicit(Passing::Address)
            } else if names(&by_value, variable) || names(&pointers, variable) && self.symbols.is_c_pointer(variable) {
                explicit(Passing::Value)
            } else if names(&on_device, variable) || names(&pointers, variable) {
                explicit(Passing::DeviceAddress)
            } else if self.is_in_image(variable) {
                let is_elsewhere = variable.is_dynamic() || self.declared.is_linked(self.symbols, variable.id);
                Ok((
                    if is_elsewhere { Passing::Mapped(BOTH_WAYS | MapFlags::IMPLICIT) } else { Passing::Address },
                    true,
                ))
            } else {
                let is_counter = found.access == Access::Count;
                match default_passing(construct, variable) {
                    Some(passing) if !is_counter || construct.directive.leaves.len() == 1 => Ok((passing, true)),
                    _ if is_counter => Ok((Passing::Value, true)),
                    _ => Err(unlisted(construct, found, "defaultmap(none)", "`map` or `firstprivate`")),
                }
            }
        })
    }

    /// Tells the runtime what the directives say of the launch's size.
    fn announce_size(&mut self, construct: &Construct, league: &Construct, op: &Arg) -> Outcome {
        let is_combined = std::ptr::eq(construct, league);
        let mut size =
            |span| if is_combined { self.value_or(league, span, 0) } else { self.integer_or(league, span, 0) };
        let teams = size(clause!(league, ClauseKind::NumTeams { upper, .. } => *upper));
        let mut threads = size(clause!(league, ClauseKind::ThreadLimit(limit) => *limit));
        let outer = self.value_or(construct, clause!(construct, ClauseKind::ThreadLimit(limit) => *limit), 0);
        if !is_combined && outer != literal(0) {
            threads = self.define("integer(8)", "threads", threads);
            emit!(self, "if ({threads} == 0 .or. {threads} > {outer}) {threads} = {outer}");
        }
        let is_loop =
            |it: &&Construct| it.directive.association() == Association::LoopNest && it.associated_loop().is_some();
        let owner = [Some(league), league.only_child().map(|it| &**it)].into_iter().flatten().find(is_loop);
        let loops = owner.map(|owner| self.collapsed(owner, self.collapse_depth(owner)?)).transpose()?;
        self.size_launch(op, [&teams, &threads], &loops.unwrap_or_default())
    }
}

/// The `teams` directive that is all of the region, if it is not combined with it.
fn only_teams(construct: &Construct) -> Outcome<Option<&Construct>> {
    match constructs_in(&construct.body).find(|inner| inner.directive.leaves[0] == Leaf::Teams) {
        Some(_)
            if construct
                .body
                .iter()
                .filter_map(crate::syntax::Node::head)
                .next()
                .is_some_and(crate::variants::is_choice) =>
        {
            Ok(None)
        }
        Some(teams) if construct.only_child().is_none_or(|only| only.anchor != teams.anchor) => {
            let error = teams.error("a `target` region that holds `teams` can hold nothing else");
            Err(Box::new(error.note(construct.place.location(), "the region starts here")))
        }
        teams => Ok(teams.map(|teams| &**teams)),
    }
}

/// `None` under `defaultmap(none)`.
fn default_passing(construct: &Construct, variable: &Variable) -> Option<Passing> {
    let named = match variable.storage {
        Storage::Allocatable => VariableCategory::Allocatable,
        Storage::Pointer => VariableCategory::Pointer,
        _ if variable.is_scalar() => VariableCategory::Scalar,
        _ => VariableCategory::Aggregate,
    };
    let applies = |category: &VariableCategory| [named, VariableCategory::All].contains(category);
    let behavior = clause!(construct, ClauseKind::Defaultmap { behavior, category } if applies(category) => *behavior);
    match behavior.unwrap_or(DefaultmapBehavior::Default) {
        DefaultmapBehavior::None => None,
        DefaultmapBehavior::Firstprivate => Some(Passing::Value),
        DefaultmapBehavior::Default if variable.is_scalar() && !variable.is_target => Some(Passing::Value),
        behavior => Some(Passing::Mapped(behavior.map_flags())),
    }
}

/// How a variable is passed when some of `mapped` start with it.
fn listed_passing(variable: &Variable, mapped: &[Path], uses: &[Use]) -> Passing {
    let own: Vec<_> = mapped.iter().filter(|path| path.root().id == variable.id).collect();
    let is_inside = |path: &&&Path| path.parts[1..].iter().all(|part| !part.object.is_dynamic());
    let member =
        |path: &&Path| path.parts.get(1).and_then(|part| part.object.name.rsplit('%').next()).map(str::to_owned);
    let members: Vec<_> = own.iter().filter(is_inside).map(member).collect();
    let others: Vec<_> =
        uses.iter().filter(|it| it.variable.id == variable.id && !members.contains(&it.member)).collect();
    if members.contains(&None) || others.is_empty() {
        return Passing::Address;
    }
    // The region uses more of the structure than the clauses name. All of it comes back only if that cannot undo what
    // a clause says of a component, or if the region is seen to write another.
    let is_listed = |found: &Use| own.iter().any(|path| member(path) == found.member);
    let copies_back =
        members.is_empty() || others.iter().any(|found| found.access != Access::Read && !is_listed(found));
    Passing::Mapped(MapFlags::IMPLICIT | if copies_back { BOTH_WAYS } else { MapFlags::TO })
}

pub(super) fn unlisted(construct: &Construct, found: &Use, rule: &str, clauses: &str) -> Box<Diagnostic> {
    let error = found.place.error(format!("`{}` is in no clause, which `{rule}` requires", found.variable.name));
    Box::new(error.note(construct.place.location(), "in this region").hint(format!("name it in {clauses}")))
}
