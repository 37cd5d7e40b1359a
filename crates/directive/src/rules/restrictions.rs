//! Restrictions on which clauses a directive has: how often, which together, and which at least.

use std::collections::HashSet;

use crate::model::Leaf::*;
use crate::model::{ClauseKind as Kind, *};
use crate::syntax::{one_of, spec_of};

/// Of each group, a directive with one of the leaves may have only one clause.
const EXCLUSIVE: &[(&[Leaf], &[&str])] = &[
    (&[Atomic, AccAtomic], &["read", "write", "update"]),
    (&[Atomic, AccAtomic], &["read", "write", "capture"]),
    (&[Atomic], &["read", "write", "compare"]),
    (&[Atomic, Flush], &["seq_cst", "acq_rel", "release", "acquire", "relaxed"]),
    (&[Atomic], &["read", "release"]),
    (&[Atomic], &["write", "acquire"]),
    (&[Taskloop], &["grainsize", "num_tasks"]),
    (&[Taskloop], &["reduction", "nogroup"]),
    (&[Task], &["detach", "mergeable"]),
    (&[Single], &["copyprivate", "nowait"]),
    (&[For], &["order", "ordered"]),
    (&[Unroll], &["full", "partial"]),
    (&[DeclareSimd], &["inbranch", "notinbranch"]),
    (&[Unroll], &["full", "apply"]),
    (&[Scan], &["inclusive", "exclusive", "init_complete"]),
    (&[Ordered], &["doacross", "depend", "threads"]),
    (&[Ordered], &["doacross", "depend", "simd"]),
    (&[AccLoop], &["seq", "auto"]),
    (&[AccLoop], &["auto", "independent"]),
    (&[AccLoop], &["seq", "gang"]),
    (&[AccLoop], &["seq", "worker"]),
    (&[AccLoop], &["seq", "vector"]),
    (&[AccRoutine], &["gang", "worker", "vector", "seq"]),
];

/// The directive needs one of the clauses, in any spelling.
const REQUIRED: &[(Leaf, &[&str])] = &[
    (TargetData, &["map", "use_device_ptr", "use_device_addr"]),
    (TargetEnterData, &["map"]),
    (TargetExitData, &["map"]),
    (TargetUpdate, &["to", "from"]),
    (DeclareTarget, &["enter", "link", "local"]),
    (DeclareMapper, &["map"]),
    (DeclareVariant, &["match"]),
    (BeginDeclareVariant, &["match"]),
    (DeclareInduction, &["inductor"]),
    (DeclareInduction, &["collector"]),
    (Tile, &["sizes"]),
    (Stripe, &["sizes"]),
    (Split, &["counts"]),
    (TaskIteration, &["depend", "affinity"]),
    (Allocators, &["allocate"]),
    (Scan, &["inclusive", "exclusive", "init_complete"]),
    (Depobj, &["depend", "init", "destroy", "update"]),
    (Interop, &["init", "use", "destroy"]),
    // OpenACC asks the same of `data`, but programs in use have such regions, which simply do nothing.
    (AccEnterData, &["copyin", "create", "attach"]),
    (AccExitData, &["copyout", "delete", "detach"]),
    (AccHostData, &["use_device"]),
    (AccUpdate, &["self", "device"]),
    (AccSet, &["default_async", "device_num", "device_type"]),
    (AccDeclare, &["copy", "copyin", "copyout", "create", "present", "deviceptr", "device_resident", "link"]),
];

/// The OpenACC clauses that may follow `device_type`.
const DEVICE_SPECIFIC: &[&str] = &[
    "device_type",
    "dtype",
    "async",
    "wait",
    "num_gangs",
    "num_workers",
    "vector_length",
    "collapse",
    "gang",
    "worker",
    "vector",
    "seq",
    "independent",
    "auto",
    "tile",
    "bind",
];

pub fn check(directive: &Directive, problems: &mut Vec<Problem>) {
    repeated(directive, problems);
    exclusive(directive, problems);
    problems.extend(missing(directive));
    problems.extend(directive.clauses.iter().filter_map(|clause| misplaced(directive, clause)));
}

fn main_name(directive: &Directive, clause: &Clause) -> &'static str {
    spec_of(clause.name, &directive.leaves).map_or(clause.name, |spec| spec.names[0])
}

fn repeated(directive: &Directive, problems: &mut Vec<Problem>) {
    let mut seen = HashSet::new();
    for clause in &directive.clauses {
        // A clause that may repeat can still claim something that no other may.
        let claims: Vec<&str> = match clause.kind {
            Kind::If(_) if clause.leaves.is_empty() => directive.leaves.iter().map(|leaf| leaf.name()).collect(),
            Kind::If(_) => clause.leaves.iter().map(|leaf| leaf.name()).collect(),
            Kind::Defaultmap { category: VariableCategory::All, .. } | Kind::Default(_, VariableCategory::All) => {
                vec!["scalar", "aggregate", "pointer", "allocatable"]
            }
            Kind::Defaultmap { category, .. } | Kind::Default(_, category) => vec![category.word()],
            Kind::Doacross(Doacross::Source) => vec![""],
            Kind::Depend { .. } if directive.has(Depobj) => vec![""],
            _ if spec_of(clause.name, &directive.leaves).is_some_and(|spec| spec.unique) => vec![""],
            _ => continue,
        };
        let name = main_name(directive, clause);
        let clashes: Vec<_> = claims.into_iter().filter(|c| !seen.insert((name, *c, &clause.device_types))).collect();
        let Some(claim) = clashes.first() else { continue };
        let message = match clause.kind {
            Kind::If(_) => format!("`{claim}` already has an `if` clause"),
            Kind::Defaultmap { .. } => format!("there is already a `defaultmap` for the `{claim}` category"),
            _ => format!("`{}` may appear only once on `{}`", clause.name, directive.name()),
        };
        problems.push(Problem::new(clause.span, message).hint("remove one of them"));
    }
}

fn exclusive(directive: &Directive, problems: &mut Vec<Problem>) {
    let mut reported = HashSet::new();
    for (_, group) in EXCLUSIVE.iter().filter(|(leaves, _)| leaves.iter().any(|&leaf| directive.has(leaf))) {
        let mut first: Option<&Clause> = None;
        for clause in directive.clauses.iter().filter(|clause| group.contains(&clause.name)) {
            match first.filter(|first| first.device_types == clause.device_types) {
                None => first = Some(clause),
                Some(first) if main_name(directive, first) != main_name(directive, clause) => {
                    let message = format!("`{}` cannot be used together with `{}`", clause.name, first.name);
                    problems.extend(reported.insert(clause.span).then(|| Problem::new(clause.span, message)));
                }
                Some(_) => {}
            }
        }
    }
}

fn missing(directive: &Directive) -> Option<Problem> {
    let needs = |what: String| Problem::new(directive.name_span, format!("`{}` needs {what}", directive.name()));
    // A clause that was switched off has been left out.
    if directive.span == directive.name_span {
        match directive.leaves[0] {
            Assume | Assumes | BeginAssumes => return Some(needs("a clause that says what to assume".to_owned())),
            Requires => return Some(needs("a clause, such as `unified_shared_memory`".to_owned())),
            _ => {}
        }
    }
    // There it marks the procedure that it stands in.
    if directive.has(DeclareTarget) && directive.dialect == Dialect::Fortran {
        return None;
    }
    let is_found =
        |names: &[&str]| directive.clauses.iter().any(|clause| names.contains(&main_name(directive, clause)));
    let (_, names) = REQUIRED.iter().find(|(leaf, names)| directive.has(*leaf) && !is_found(names))?;
    Some(needs(format!("a clause: {}", one_of(names.iter().copied()))))
}

/// The problem with a clause that its leaf takes, but not in this form or this company.
fn misplaced(directive: &Directive, clause: &Clause) -> Option<Problem> {
    let (first, name) = (directive.leaves[0], directive.name());
    let has = |wanted: &str| directive.clauses.iter().any(|clause| clause.name == wanted);
    let any = |test: fn(&Kind) -> bool| directive.kinds().any(test);
    let not_here = |what: &str| format!("{what} is not allowed on `{name}`");
    let message = match &clause.kind {
        _ if !clause.device_types.is_empty() && !DEVICE_SPECIFIC.contains(&clause.name) => {
            return Some(
                Problem::new(clause.span, format!("`{}` cannot depend on the device type", clause.name))
                    .hint("move it before the first `device_type`"),
            );
        }
        _ if let Some(stranger) = clause.leaves.iter().find(|&&leaf| !directive.has(leaf)) => {
            format!("`{}` is not a part of `{name}`", stranger.name())
        }
        _ if !clause.leaves.is_empty() && spec_of(clause.name, &clause.leaves).is_none() => {
            format!("`{}` takes no `{}` clause", clause.leaves[0].name(), clause.name)
        }
        Kind::Map(map) if map.delete && first != TargetExitData => not_here("`delete`"),
        Kind::Map(map) => return bad_map_type(directive, clause, map.map_type),
        Kind::Reduction(reduction) => bad_reduction_modifier(directive, reduction.modifier)?,
        Kind::Requires(_) if clause.condition.is_some() => {
            format!("the argument of `{}` must be a literal", clause.name)
        }
        // No standard has it there, but programs do.
        Kind::Shared(items) if directive.leaves == [Target] && !items.iter().all(|it| is_mapped(directive, it)) => {
            "`shared` on `target` can name only what a `map` clause does".to_owned()
        }
        Kind::Apply(_) if first == Unroll && !has("partial") => "`apply` on `unroll` needs `partial`".to_owned(),
        Kind::DepobjUpdate(_, None) | Kind::Destroy(None) | Kind::Depend { .. }
            if first == Depobj && directive.argument == Argument::None =>
        {
            format!("this `{}` needs its object, as in `depobj(object)`", clause.name)
        }
        _ if first == Depobj && directive.argument != Argument::None && *clause != directive.clauses[0] => {
            format!("`{}` cannot be used together with `{}`", clause.name, directive.clauses[0].name)
        }
        Kind::Nowait | Kind::InReduction(_) if directive.has(Parallel) && first != Target && !directive.has(Task) => {
            not_here(&format!("`{}`", clause.name))
        }
        Kind::Nowait if first == Taskwait && !has("depend") => "`taskwait nowait` needs a `depend` clause".to_owned(),
        Kind::Copyin(_) if first == Target => not_here("`copyin`"),
        Kind::Ordered(_) if directive.has(Distribute) => not_here("`ordered`"),
        Kind::Ordered(Some(_)) if has("linear") => "`ordered(n)` cannot be used together with `linear`".to_owned(),
        Kind::Schedule(Schedule { monotonicity: Some(Monotonicity::Nonmonotonic), .. }) if has("ordered") => {
            "a `nonmonotonic` schedule cannot be used together with `ordered`".to_owned()
        }
        Kind::Device { modifier: DeviceModifier::Ancestor, .. } if first != Target => not_here("`ancestor`"),
        Kind::Linear { modifier: Some(modifier @ (LinearModifier::Ref | LinearModifier::Uval)), .. }
            if first != DeclareSimd =>
        {
            not_here(&format!("the `{}` modifier", modifier.word()))
        }
        Kind::Depend { kind: DependKind::MutexInOutSet, .. } if first == Taskwait => not_here("`mutexinoutset`"),
        Kind::Depend { kind: DependKind::Depobj, .. } if first == Depobj => not_here("a `depobj` dependence"),
        Kind::Depend { items, .. } if first == Depobj && items.len() > 1 => not_here("more than one list item"),
        Kind::Doacross(Doacross::Source) if any(|k| matches!(k, Kind::Doacross(d) if *d != Doacross::Source)) => {
            "`source` and `sink` need an `ordered` directive each".to_owned()
        }
        Kind::Weak | Kind::Fail(_) if !has("compare") => format!("`{}` needs the `compare` clause", clause.name),
        Kind::DeviceType(DeviceType::Host | DeviceType::NoHost) if any(|kind| *kind == Kind::Indirect(None)) => {
            "`indirect` needs `device_type(any)`".to_owned()
        }
        Kind::AdjustArgs { .. } | Kind::AppendArgs(_) if !any(matches_dispatch) => {
            format!("`{}` needs `construct = {{dispatch}}` in the `match` clause", clause.name)
        }
        Kind::When { directive: Some(variant), .. } | Kind::Otherwise(Some(variant))
            if first == BeginMetadirective && variant.association() == Association::Standalone =>
        {
            format!("`{}` has no block, so it cannot be a variant of `{name}`", variant.name())
        }
        Kind::Gang { count: Some(_), .. } | Kind::Worker(Some(_)) | Kind::Vector(Some(_))
            if matches!(first, AccRoutine | AccSerial) =>
        {
            not_here(&format!("a size in `{}`", clause.name))
        }
        Kind::NumGangs(sizes) if first == AccKernels && sizes.len() > 1 => not_here("more than one dimension of gangs"),
        Kind::DeviceTypes(types) if first == AccSet && types.len() > 1 => not_here("more than one device type"),
        _ => return None,
    };
    Some(Problem::new(clause.span, message))
}

fn is_mapped(directive: &Directive, item: &Item) -> bool {
    directive.kinds().filter(|kind| matches!(kind, Kind::Map(_))).flat_map(Kind::items).any(|it| it.root == item.root)
}

fn matches_dispatch(kind: &Kind) -> bool {
    let Kind::Match(selector) = kind else { return false };
    selector.traits.iter().any(|selected| matches!(selected.kind, TraitKind::Construct(Dispatch, _)))
}

fn bad_map_type(directive: &Directive, clause: &Clause, map_type: MapType) -> Option<Problem> {
    use MapType::*;
    let allowed: &[MapType] = match directive.leaves[0] {
        TargetEnterData => &[To, Alloc, ToFrom],
        TargetExitData => &[From, Release, Alloc, ToFrom],
        _ => &[To, From, ToFrom, Alloc],
    };
    (!allowed.contains(&map_type)).then(|| {
        Problem::new(
            clause.span,
            format!("the map type `{}` is not allowed on `{}`", map_type.word(), directive.name()),
        )
        .hint(format!("use {}", one_of(allowed.iter().map(|allowed| allowed.word()))))
    })
}

fn bad_reduction_modifier(directive: &Directive, modifier: ReductionModifier) -> Option<String> {
    let has_any = |leaves: &[Leaf]| leaves.iter().any(|&leaf| directive.has(leaf));
    let allowed = match modifier {
        ReductionModifier::Default => return None,
        ReductionModifier::Task => has_any(&[Parallel, For, Sections, Scope]) && !has_any(&[Simd, Loop, Taskloop]),
        ReductionModifier::Inscan => has_any(&[For, Simd]) && !has_any(&[Distribute, Taskloop]),
    };
    if !allowed {
        return Some(format!("the `{}` modifier is not allowed on `{}`", modifier.word(), directive.name()));
    }
    let spoils_scan = |clause: &&Clause| matches!(clause.kind, Kind::Ordered(_) | Kind::Schedule(_));
    let other = directive.clauses.iter().find(spoils_scan).filter(|_| modifier == ReductionModifier::Inscan)?;
    Some(format!("an `inscan` reduction cannot be used together with this directive's other `{}` clause", other.name))
}
