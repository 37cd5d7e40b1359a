//! Which directives may stand inside which (OpenMP 5.2 section 17.1, OpenACC 3.3 sections 2.5 and 2.9).

use crate::model::Leaf::*;
use crate::model::{ClauseKind as Kind, *};

/// A leaf that encloses the directive being checked, and the directive that it is a part of.
type Around<'a> = (Leaf, &'a Directive);

/// Checks `directive` against the constructs that enclose it in its function, given from the outermost. A
/// `metadirective` is neither checked nor counted: pass the selected variant instead.
pub fn check_nesting(directive: &Directive, enclosing: &[&Directive]) -> Option<Problem> {
    let is_transparent =
        |leaf: Leaf| matches!(leaf, Assume | Metadirective | BeginMetadirective) || !leaf.generated_loops().is_empty();
    let leaves = enclosing.iter().flat_map(|outer| outer.leaves.iter().map(move |&leaf| (leaf, *outer)));
    let around: Vec<Around> = leaves.rev().filter(|(leaf, _)| !is_transparent(*leaf)).collect();
    let executes = matches!(
        directive.association(),
        Association::Standalone | Association::Statement | Association::LoopNest | Association::Separator
    );
    if !executes || is_transparent(directive.leaves[0]) || directive.has(Error) {
        return None;
    }
    let (own, other): (Vec<Around>, Vec<Around>) =
        around.iter().partition(|(leaf, _)| leaf.standard() == directive.standard());
    let check = Check { directive, around: &own };
    if let Some((_, outer)) =
        other.iter().find(|(leaf, _)| *leaf == Target || leaf.is_acc_compute() || *leaf == AccLoop)
    {
        let (inner, name) = (directive.standard().name(), outer.name());
        return Some(check.problem(format!("is an {inner} directive inside {}'s `{name}`", outer.standard().name())));
    }
    match directive.standard() {
        Standard::OpenMp => check.allowed_by_parent().or_else(|| check.has_its_parent()),
        Standard::OpenAcc => check.openacc(),
    }
}

struct Check<'a> {
    directive: &'a Directive,
    /// From the innermost.
    around: &'a [Around<'a>],
}

fn has(directive: &Directive, test: impl Fn(&Kind) -> bool) -> bool {
    directive.kinds().any(test)
}

fn critical_name(directive: &Directive) -> Option<&str> {
    match &directive.argument {
        Argument::Critical(name) => Some(&name.text),
        _ => None,
    }
}

impl<'a> Check<'a> {
    fn problem(&self, predicate: String) -> Problem {
        Problem::new(self.directive.name_span, format!("`{}` {predicate}", self.directive.name()))
    }

    fn not_inside(&self, outer: &Directive, hint: &str) -> Option<Problem> {
        Some(self.problem(format!("cannot be nested inside `{}`", outer.name())).hint(hint))
    }

    fn must_be(&self, place: &str) -> Option<Problem> {
        Some(self.problem(format!("must be {place}")))
    }

    /// The innermost of `leaves` that encloses the directive with no new team between them.
    fn closely_in(&self, leaves: &[Leaf]) -> Option<Around<'a>> {
        let same_team = self.around.iter().take_while(|(leaf, _)| !matches!(leaf, Parallel | Target | Teams));
        same_team.copied().find(|(leaf, _)| leaves.contains(leaf))
    }

    /// Whether it stands directly in a `loop` that teams share, which leaves their threads to it.
    fn is_in_teams_loop(&self) -> bool {
        match self.around {
            [(Loop, _), (Teams, _), ..] => true,
            [(Loop, outer), ..] => has(outer, |kind| *kind == Kind::Bind(Binding::Teams)),
            _ => false,
        }
    }

    /// Some OpenMP regions take only a few constructs.
    fn allowed_by_parent(&self) -> Option<Problem> {
        let &(parent, outer) = self.around.first()?;
        let leaf = self.directive.leaves[0];
        let is_concurrent = parent == Loop || has(outer, |kind| matches!(kind, Kind::Order(_)));
        let is_ordered_simd = leaf == Ordered && has(self.directive, |kind| *kind == Kind::Simd);
        match parent {
            Atomic => self.not_inside(outer, "`atomic` takes one plain statement"),
            Simd if !matches!(leaf, Atomic | Loop | Simd | Scan | TaskIteration) && !is_ordered_simd => self
                .not_inside(outer, "a `simd` loop may hold only `atomic`, `loop`, `simd`, `scan` and `ordered simd`"),
            _ if is_concurrent && !matches!(leaf, Parallel | Loop | Simd | Atomic | Scan) => {
                self.not_inside(outer, "a concurrent loop may hold only `parallel`, `loop`, `simd` and `atomic`")
            }
            Workdistribute => self.not_inside(outer, "`workdistribute` holds only assignments"),
            Teams if !matches!(leaf, Distribute | Workdistribute | Parallel | Loop | Atomic) => self.not_inside(
                outer,
                "`teams` may directly hold only `distribute`, `parallel`, `loop` and `atomic`; add a `parallel`",
            ),
            _ => None,
        }
    }

    /// Some OpenMP constructs need a certain region around them, or cannot bear one.
    fn has_its_parent(&self) -> Option<Problem> {
        const ONE_THREAD: &str = "not every thread of the team reaches it there; add a `parallel` between them";
        let directive = self.directive;
        let parent = self.around.iter().map(|(leaf, _)| *leaf).find(|leaf| *leaf != TargetData);
        let binding = directive.kinds().find_map(|kind| if let Kind::Bind(to) = kind { Some(*to) } else { None });
        let split = [For, Sections, Single, Workshare, Loop, Task, Taskloop, Critical, Ordered, Masked, Master];
        match directive.leaves[0] {
            For | Sections | Single | Workshare | Scope | Barrier => {
                self.not_inside(self.closely_in(&split)?.1, ONE_THREAD)
            }
            Loop if binding == Some(Binding::Parallel) && self.is_in_teams_loop() => None,
            Loop if binding == Some(Binding::Parallel) => self.not_inside(self.closely_in(&split)?.1, ONE_THREAD),
            Masked | Master => self.not_inside(
                self.closely_in(&[For, Sections, Single, Workshare, Loop, Task, Taskloop])?.1,
                "the thread that it selects may never reach it there",
            ),
            Teams if !matches!(parent, None | Some(Target)) => {
                self.must_be("directly inside `target`, or outside every construct")
            }
            TaskIteration if !matches!(self.around, [(Taskloop, _), ..] | [(Simd, _), (Taskloop, _), ..]) => {
                self.must_be("directly inside `taskloop`")
            }
            Distribute | Workdistribute if !matches!(parent, None | Some(Teams)) => {
                self.must_be("directly inside `teams`")
            }
            Loop if binding == Some(Binding::Teams) && !matches!(parent, None | Some(Teams)) => {
                self.must_be("directly inside `teams` to have `bind(teams)`")
            }
            Loop if binding.is_none() && self.around.is_empty() => Some(
                self.problem("needs a `bind` clause outside every construct".to_owned())
                    .hint("add `bind(thread)`, `bind(parallel)` or `bind(teams)`, or write `parallel loop`"),
            ),
            Section if parent != Some(Sections) => self.must_be("directly inside `sections`"),
            Critical => {
                let same =
                    |(leaf, outer): &&Around| *leaf == Critical && critical_name(outer) == critical_name(directive);
                self.not_inside(self.around.iter().find(same)?.1, "it would wait for itself; give one another name")
            }
            Target | TargetData | TargetEnterData | TargetExitData | TargetUpdate => {
                let goes_back =
                    has(directive, |k| matches!(k, Kind::Device { modifier: DeviceModifier::Ancestor, .. }));
                let (_, outer) = self.around.iter().find(|(leaf, _)| *leaf == Target && !goes_back)?;
                self.not_inside(outer, "only the host starts device work; move it out of the region")
            }
            Scan => self.scan(),
            Ordered => self.ordered(),
            Cancel | CancellationPoint => self.cancel(),
            _ => None,
        }
    }

    fn scan(&self) -> Option<Problem> {
        let Some((For | Simd, outer)) = self.around.first() else {
            return self.must_be("directly inside a `for` or `simd` loop");
        };
        let is_scanned = |item: &Item| {
            has(outer, |kind| {
                matches!(kind, Kind::Reduction(Reduction { modifier: ReductionModifier::Inscan, .. }))
                    && kind.items().iter().any(|other| other.root_name() == item.root_name())
            })
        };
        let stray = self.directive.kinds().flat_map(Kind::items).find(|item| !is_scanned(item))?;
        Some(Problem::new(stray.span, "this is in no `reduction(inscan, …)` clause of the enclosing loop"))
    }

    fn ordered(&self) -> Option<Problem> {
        let is_doacross = self.directive.association() == Association::Standalone;
        let &(parent, _) = self.around.first()?;
        if has(self.directive, |kind| *kind == Kind::Simd) {
            return if parent == Simd { None } else { self.must_be("directly inside a `simd` loop to have `simd`") };
        }
        let depth = match self.closely_in(&[For, Critical, Ordered, Task, Taskloop, Loop]) {
            Some((For, outer)) => outer.kinds().find_map(|k| if let Kind::Ordered(n) = k { Some(*n) } else { None }),
            Some((_, outer)) => {
                return self.not_inside(outer, "it belongs directly in a loop with an `ordered` clause");
            }
            None if self.around.iter().any(|(leaf, _)| matches!(leaf, Parallel | Target | Teams)) => None,
            None => return None,
        };
        match depth {
            Some(Some(_)) if !is_doacross => self.must_be("in a loop whose `ordered` clause has no number"),
            None => self.must_be("inside a `for` loop with an `ordered` clause"),
            Some(_) => None,
        }
    }

    fn cancel(&self) -> Option<Problem> {
        let Argument::Cancel(cancelled) = self.directive.argument else { return None };
        let (parents, place): (&[Leaf], _) = match cancelled {
            Cancelled::Parallel => (&[Parallel], "`parallel`"),
            Cancelled::For => (&[For], if self.directive.dialect == Dialect::Fortran { "`do`" } else { "`for`" }),
            Cancelled::Sections => (&[Sections, Section], "`sections`"),
            Cancelled::Taskgroup => (&[Task, Taskloop], "`task` or `taskloop`"),
        };
        let Some((_, outer)) = self.around.first().filter(|(leaf, _)| parents.contains(leaf)) else {
            return self.must_be(&format!("directly inside {place} to cancel `{}`", cancelled.word()));
        };
        let clauses = parents.iter().filter(|&&leaf| outer.has(leaf)).flat_map(|&leaf| outer.clauses_of(leaf));
        let obstacle = clauses.into_iter().find(|clause| matches!(clause.kind, Kind::Nowait | Kind::Ordered(_)))?;
        self.directive.has(Cancel).then(|| self.problem(format!("cannot cancel a construct with `{}`", obstacle.name)))
    }

    fn openacc(&self) -> Option<Problem> {
        let leaf = self.directive.leaves[0];
        if let Some((AccAtomic, outer)) = self.around.first() {
            return self.not_inside(outer, "`atomic` takes one plain statement");
        }
        if !matches!(leaf, AccLoop | AccAtomic | AccCache) {
            let is_device_code =
                |(leaf, outer): &&Around| leaf.is_acc_compute() || *leaf == AccLoop && !outer.is_bare_seq();
            let (_, outer) = self.around.iter().find(is_device_code)?;
            return self.not_inside(outer, "only the host starts device work; move it out of the region");
        }
        self.level_out_of_order()
    }

    /// A loop that asks for a level that is no longer free does without it.
    fn level_out_of_order(&self) -> Option<Problem> {
        // In `kernels`, programs name the same levels on several loops to ask for a grid of several dimensions.
        if self.around.iter().any(|(leaf, _)| *leaf == AccKernels) {
            return None;
        }
        let (level, clause) = levels(self.directive).min_by_key(|(level, _)| *level)?;
        let loops = self.around.iter().filter(|(leaf, _)| *leaf == AccLoop);
        let taken: Vec<_> = loops.flat_map(|(_, outer)| levels(outer)).collect();
        let has_dimension = |clause: &Clause| matches!(clause.kind, Kind::Gang { dim: Some(_), .. });
        let (_, outer) =
            taken.iter().find(|(outer, other)| *outer > level || *outer == level && !has_dimension(other))?;
        let (inner, outer) = (&clause.name, &outer.name);
        // With no `gang` loop further out, every gang would run all of both loops.
        let problem = if level == GANG && taken.iter().all(|(outer, _)| *outer != GANG) {
            Problem::new(clause.span, format!("a `{inner}` loop cannot be nested inside a `{outer}` loop"))
        } else {
            let message = format!("`{inner}` has no effect inside a `{outer}` loop");
            Problem { warning: Some("offload-level-taken"), ..Problem::new(clause.span, message) }
        };
        Some(problem.hint("from the outside in, the levels are `gang`, `worker`, `vector`"))
    }
}

const GANG: u8 = 0;

/// The levels that a loop names for every device, numbered from the outermost.
fn levels(directive: &Directive) -> impl Iterator<Item = (u8, &Clause)> {
    directive.clauses.iter().filter(|clause| clause.device_types.is_empty()).filter_map(|clause| match clause.kind {
        Kind::Gang { .. } => Some((GANG, clause)),
        Kind::Worker(_) => Some((1, clause)),
        Kind::Vector(_) => Some((2, clause)),
        _ => None,
    })
}
