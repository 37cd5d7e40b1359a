//! `target`: its task, its operation and its launch.

use ferry_abi::data::{Components, MapFlags};
use ferry_abi::parallel::TaskFlags;
use ferry_directive::{DeviceModifier, DeviceType, Leaf};

use super::copies::Given;
use super::task::{AT_ANY_TIME, Handed};
use super::{Construct, part};
use crate::facts::{Class, RegionId, StmtId, StmtKind};
use crate::leaves::{Target, Teams};
use crate::plan::{Capture, Entry, Handing, Listed, Mapping, Op, Passing, Value};
use crate::planner::{Outcome, Planner, Scope};
use crate::{Use, variables_of};

const TEAM_MEMORY_ALIGNMENT: u32 = 64;

/// How a task that launches a kernel gets a capture, unless a template's instantiations need more than one way.
fn handing(capture: &Capture) -> Option<Handing> {
    match capture.passing.map(|passing| matches!(passing, Passing::Value | Passing::Translated)) {
        [true, true, true] => Some(Handing::Copied),
        [true, true, false] => Some(Handing::CopiedIfScalar),
        [false, false, false] => Some(Handing::Shared),
        _ => None,
    }
}

impl<'f> Planner<'_, 'f> {
    pub(super) fn target(&mut self, construct: &Construct<'f>) -> Outcome {
        let (region, device) = (construct.region, part(&construct.leaves.device));
        let joined = self.reduced(region, &construct.data().joined)?;
        let sources = self.find_sources(region, &joined);
        let uses = self.region_uses(construct);
        let captures = self.captures(construct, &uses)?;
        let offload = |p: &mut Self, given: &Given, is_task, may_defer| {
            // The host's share of an `in_reduction` is a private copy, which the kernel sees as an ordinary variable.
            let shares = p.open_shares(construct, &joined, &given.sources);
            p.block(|p| p.offload(construct, &uses, [is_task, may_defer]))?;
            for share in shares {
                p.push(Op::Combine(share.id, AT_ANY_TIME));
            }
            Ok(())
        };

        // The runtime defers a launch that needs only bytes. One with copies that the host must make and end is a task.
        let is_known = |capture: &&Capture| self.program[capture.variable].ty.class != Class::Unknown;
        let has_host_copies = !joined.is_empty() || captures.iter().filter(is_known).any(|it| self.is_host_copy(it));
        let given = Given { copied: Vec::new(), sources };
        if device.nowait.is_none() || !has_host_copies || captures.iter().any(|capture| handing(capture).is_none()) {
            return offload(self, &given, true, !has_host_copies);
        }
        let flags = self.select(self.is_on(region, device.nowait), 0u32, TaskFlags::UNDEFERRED.bits());
        let task = self.ask(Entry::TaskNew, [Value::Site, flags, 0u32.into()]);
        self.depend(region, &device.dependences, Entry::TaskDepend, &task)?;
        let handed = self.hand_to_target_task(construct, &captures, given);
        self.submit(construct, task, handed, |p, given| offload(p, given, false, false))
    }

    /// The task keeps the values that the launch takes from the host, and shares the rest.
    fn hand_to_target_task(&self, construct: &Construct, captures: &[Capture], given: Given) -> Handed {
        let (uses, mut variables) = (self.program.free_uses(construct.statement), Vec::new());
        for id in variables_of(&uses) {
            let is_mapped_whole = uses.iter().any(|found| found.variable == id && found.is_item && found.is_whole());
            let variable = &self.program[id];
            let handing = match captures.iter().find(|capture| capture.variable == id) {
                Some(capture) => handing(capture).unwrap_or(Handing::Shared),
                None if is_mapped_whole || self.is_in_reach(id) => Handing::Shared,
                None if variable.is_scalar() => Handing::Copied,
                None if variable.ty.class == Class::Unknown && !self.program.is_fortran() => Handing::CopiedIfScalar,
                None => Handing::Shared,
            };
            match given.sources.iter().find(|source| source.variable == id) {
                Some(source) => variables.push((id, Handing::Reduced(source.target))),
                None if handing != Handing::Shared => variables.push((id, handing)),
                None if !self.is_in_reach(id) && !self.is_in_image(id) => variables.push((id, Handing::Shared)),
                None => {}
            }
        }
        variables.extend(self.only_copied(construct.statement, &uses).into_iter().map(|id| (id, Handing::Shape)));
        Handed { variables, values: Vec::new(), loops: Vec::new(), given }
    }

    fn offload(&mut self, construct: &Construct<'f>, uses: &[Use<'f>], [is_task, may_defer]: [bool; 2]) -> Outcome {
        let (program, region) = (self.program, construct.region);
        let op = self.device_operation(construct, is_task, may_defer)?;
        let mapped = program.roots(region, self.mapped_items(construct));
        for item in self.result_items(construct) {
            if !program.roots(region, [item]).iter().any(|root| mapped.contains(root)) {
                let mapping =
                    Mapping { components: Components::Allocatable, ..Mapping::new(MapFlags::TO | MapFlags::FROM) };
                self.map_item(&op, Listed::new(region, item), mapping);
            }
        }
        let captures = self.captures(construct, uses)?;
        self.warn_of_lost_scalars(region, uses, &captures);
        self.explain(region, &construct.directive.name(), &captures, |_| None);
        self.map_captures(&op, &captures);
        let mut reaching = uses.to_vec();
        reaching.retain(|found| {
            !mapped.contains(&found.variable) || captures.iter().any(|it| it.variable == found.variable)
        });
        self.attach_members(&op, &reaching, &captures, false);
        self.announce_size(construct, &op, &captures)?;
        let has_teams = construct.has(Leaf::Teams) || self.has_own_teams(region);
        let team_memory = part(&construct.leaves.target).team_memory;
        self.openmp.team_memory = team_memory.map(|bytes| self.integer_or(region, Some(bytes), 0));
        self.launch(&op, captures, program.body(region).into_iter().collect(), |p| {
            p.on_its_devices(construct, |p| match has_teams {
                true => p.kernel(construct),
                false => p.with_team_memory(|p| p.kernel(construct)),
            })
        })
    }

    /// Leaves the kernel's code out of the copies that `device_type` or `device(ancestor: 1)` rules out.
    fn on_its_devices(&mut self, construct: &Construct<'f>, code: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        let is_reverse = matches!(part(&construct.leaves.device).number, Some((DeviceModifier::Ancestor, _)));
        let kind = match part(&construct.leaves.target).device_type {
            _ if is_reverse => "kind(host)",
            Some(DeviceType::Host) => "kind(host)",
            Some(DeviceType::NoHost) => "kind(nohost)",
            Some(DeviceType::Any) | None => return code(self),
        };
        let (is_meant, code) = (self.ask(Entry::MarkHas, [Value::Text(kind.into())]).is_set(), self.list(code)?);
        let message = Value::Text("`device_type` does not let this region run here".into());
        self.push(Op::If(is_meant, code, vec![Op::Call(None, Entry::Report, vec![Value::Site, message, 1u32.into()])]));
        Ok(())
    }

    fn has_own_teams(&self, region: RegionId) -> bool {
        let mut inner = self.program.regions_in(self.program[region].statement);
        inner.any(|it| self.program.directive(it).has(Leaf::Teams))
    }

    /// Plans all that one team does, with the memory that the `target` around it may ask for.
    pub(super) fn with_team_memory(&mut self, contents: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        let Some(bytes) = self.openmp.team_memory.clone() else { return contents(self) };
        let memory =
            self.ask(Entry::PrivateAlloc, [Value::Site, bytes.max(1u32), TEAM_MEMORY_ALIGNMENT.into(), 0u32.into()]);
        self.call(Entry::SetTeamMemory, [memory.clone()]);
        self.block(contents)?;
        self.call(Entry::SetTeamMemory, [0u32.into()]);
        self.call(Entry::PrivateFree, [memory]);
        Ok(())
    }

    fn kernel(&mut self, construct: &Construct<'f>) -> Outcome {
        let region = construct.region;
        for used in &part(&construct.leaves.target).allocators {
            // A predefined allocator is a constant, which is no variable.
            for variable in self.program.roots(region, [&used.allocator]) {
                self.push(Op::Allocator { variable, region, memspace: used.memspace, traits: used.traits });
                self.scopes.push(Scope::Private(variable));
            }
        }
        if construct.directive.leaves.len() > 1 {
            return self.with_outer_copies(construct, Leaf::Target, |p| p.leaf(construct, 1));
        }
        // The kernel's arguments are its `firstprivate` copies.
        let mut copied = self.program.firstprivate(region);
        // An argument's memory is not the device's heap's to free.
        copied.retain(|&id| !self.program.may_reallocate(id, construct.statement));
        let given = Given { copied, sources: Vec::new() };
        self.with_copies(construct, None, &given, |p| p.body(region))
    }

    /// The `teams` directive that is all of the region, if it is not combined with it.
    fn only_teams(&self, region: RegionId) -> Outcome<Option<RegionId>> {
        let program = self.program;
        let is_own = |&inner: &RegionId| {
            program.directive(inner).leaves[0] == Leaf::Teams
                && program.regions_around(program[inner].statement).next() == Some(region)
        };
        let is_choice = |it: StmtId| matches!(program.kind(it), StmtKind::If(test) if program.source.quote(test.origin).contains("__ferry_when"));
        match program.regions_in(program[region].statement).find(is_own) {
            Some(teams) if program.only_child(region) == Some(teams) => Ok(Some(teams)),
            // A metadirective has become a choice among directives.
            Some(teams) if !program.around(program[teams].statement).any(is_choice) => {
                let error = program.error(teams, "a `target` region that holds `teams` can hold nothing else");
                Err(Box::new(error.note(program.location(region), "the region starts here")))
            }
            _ => Ok(None),
        }
    }

    /// Tells the runtime what the directives say of the launch's size. The host evaluates the clauses of `teams`.
    fn announce_size(&mut self, construct: &Construct<'f>, op: &Value, captures: &[Capture]) -> Outcome {
        let Target {
            thread_limit,
            defaults: _,
            device_pointers: _,
            device_addresses: _,
            allocators: _,
            team_memory: _,
            device_type: _,
        } = part(&construct.leaves.target);
        let (program, inner) =
            (self.program, self.only_teams(construct.region)?.map(|it| self.construct(it)).transpose()?);
        let league = inner.as_ref().unwrap_or(construct);
        let (mut teams, mut threads) = (Value::Int(0), self.integer_or(construct.region, *thread_limit, 0));
        if league.has(Leaf::Teams) {
            let &Teams { condition, count, thread_limit } = part(&league.leaves.teams);
            let own = [condition, count.map(|it| it.0), count.map(|it| it.1), thread_limit];
            let mut evaluated = league.leaves.evaluated.clone();
            evaluated.retain(|&(span, _)| own.contains(&Some(span)));
            self.evaluate(league.region, &evaluated)?;
            let [_, most, limit] = self.league_size(league);
            teams = most;
            threads = if threads == Value::Int(0) || limit == Value::Int(0) {
                threads.plus(limit)
            } else {
                threads.min(limit)
            };
        }
        let owners = [Some(league.region), program.only_child(league.region)];
        let loops = owners.into_iter().flatten().map(|it| program.associated_loops(it)).find(|loops| !loops.is_empty());
        self.size_launch(op, [teams, threads], (construct.statement, &loops.unwrap_or_default()), captures)
    }
}
