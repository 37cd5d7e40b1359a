//! OpenMP's ways to run a loop: combined and split directives, and parallel regions with several constructs.

use super::Generator;
use super::data::Launch;
use super::nest::{Around, Level, Nest, Plan, Scope};
use crate::tree::*;

/// The constructs that may stand over a loop, by the outermost level that is free.
const FORMS: [&[&str]; 4] = [
    &[
        "teams distribute",
        "teams distribute",
        "teams distribute parallel for",
        "teams distribute parallel for",
        "teams distribute parallel for simd",
        "teams distribute simd",
        "teams loop",
        "parallel for",
        "parallel loop",
        "simd",
        "",
    ],
    &["parallel for", "parallel for", "parallel for simd", "parallel loop", "parallel masked taskloop", "simd", ""],
    &["simd", "simd", "loop", ""],
    &[""],
];

impl Generator {
    fn omp_plan(&mut self, form: &'static str, free: Level) -> Plan {
        let leaves: Vec<_> = form.split_whitespace().collect();
        let has = |leaf| leaves.contains(&leaf);
        let free = match free {
            _ if has("simd") => Level::None,
            _ if has("parallel") && self.one_in(8) => Level::Threads,
            _ if has("parallel") || has("for") || free == Level::Lanes => Level::Lanes,
            Level::Teams => Level::Threads,
            _ => free,
        };
        let is_ordered_freely = (has("for") || has("simd")) && self.one_in(8);
        let mut clauses = Vec::from_iter(is_ordered_freely.then(|| Clause::word("order", "concurrent")));
        clauses.extend((leaves == ["loop"] && free == Level::Lanes).then(|| Clause::word("bind", "thread")));
        let is_concurrent = is_ordered_freely || has("loop");
        Plan { keeps_last: !has("loop"), leaves, clauses, free, is_concurrent }
    }

    fn omp_nest(&mut self, scope: &mut Scope, around: &mut Around) -> Nest {
        let form = self.pick(FORMS[scope.free as usize]);
        // Tasks are not allowed where iterations must be able to run in any order.
        let form = if scope.forbids_atomics && form.contains("task") { "" } else { form };
        let plan = self.omp_plan(form, scope.free);
        self.nest(scope, plan, around)
    }

    /// A kernel, or the same constructs on the host.
    pub fn omp_kernel(&mut self, mut scope: Scope, around: &mut Around, launch: &Launch) -> Statement {
        let nest = self.omp_nest(&mut scope, around);
        let mut target = Directive::new("target", self.kernel_data(launch));
        if *launch == Launch::Host {
            return self.omp_construct(&scope, nest, None);
        }
        target.clauses.extend(around.results.iter().map(|result| Clause::new("map", result).after("tofrom")));
        self.omp_construct(&scope, nest, Some(target))
    }

    /// A `do concurrent`, whose temporaries no clause names.
    pub fn concurrent_kernel(&mut self, mut scope: Scope, around: &mut Around) -> Statement {
        let leaves = vec![Directive::CONCURRENT];
        let plan = Plan { leaves, free: Level::None, is_concurrent: true, ..Plan::default() };
        let nest = self.nest(&mut scope, plan, around);
        let reductions = nest.reductions.iter().map(|it| it.clause());
        let construct = Directive::new(Directive::CONCURRENT, reductions).over(vec![nest.statement]);
        let maps = self.kernel_data(&Launch::Device);
        if maps.is_empty() { construct } else { Directive::new("target data", maps).over(vec![construct]) }
    }

    pub fn omp_inner(&mut self, scope: &mut Scope, around: &mut Around) -> Statement {
        if scope.free == Level::Threads && !scope.forbids_atomics && self.one_in(4) {
            return self.parallel_region(scope, around);
        }
        let nest = self.omp_nest(scope, around);
        self.omp_construct(scope, nest, None)
    }

    /// Puts a nest under its leaves, which are combined or split at random.
    fn omp_construct(&mut self, scope: &Scope, nest: Nest, target: Option<Directive>) -> Statement {
        let mut directives = Vec::from_iter(target);
        let is_distributed = nest.plan.leaves.contains(&"distribute");
        for &leaf in &nest.plan.leaves {
            let may_split = |last: &Directive| match last.leaves[last.leaves.len() - 1] {
                "parallel" => !is_distributed,
                last => ["target", "teams", "masked"].contains(&last),
            };
            let has_no_combination = |last: &Directive| last.has("target") && nest.plan.leaves.contains(&"masked");
            match directives.last_mut() {
                Some(last) if !has_no_combination(last) && (!may_split(last) || !self.one_in(3)) => {
                    last.leaves.push(leaf)
                }
                _ => directives.push(Directive::new(leaf, [])),
            }
        }
        for directive in &mut directives {
            self.add_tuning(scope, directive);
            let copies = ["teams", "parallel", "taskloop"].iter().any(|leaf| directive.has(leaf));
            let has_plain_name = |it: &&Variable| matches!(it.kind, Kind::Scalar | Kind::Inherited(Qualifier::None));
            let firstprivate = self.some_of(4, scope.scalars.iter().filter(|_| copies).filter(has_plain_name));
            directive.clauses.extend(firstprivate.into_iter().map(|scalar| Clause::new("firstprivate", scalar)));
        }
        let reductions = || nest.reductions.iter().map(|it| it.clause());
        if let Some(teams) = directives.iter_mut().find(|it| it.has("teams") && is_distributed && !it.has("distribute"))
        {
            teams.clauses.extend(reductions());
        }
        if let Some(last) = directives.last_mut().filter(|_| !nest.plan.leaves.is_empty()) {
            let reduces = last.leaves != ["distribute"];
            last.clauses.extend(reductions().filter(|_| reduces));
            last.clauses.extend(nest.last.iter().map(|last| Clause::new("lastprivate", last)));
            last.clauses.extend(nest.private.iter().map(|scalar| Clause::new("private", scalar)));
            last.clauses.extend((nest.collapsed > 1).then(|| Clause::new("collapse", nest.collapsed as i64)));
            last.clauses.extend(nest.plan.clauses);
            self.rng.shuffle(&mut last.clauses);
        }
        directives.into_iter().rfold(nest.statement, |inner, directive| directive.over(vec![inner]))
    }

    /// Clauses that change how work is dealt out, and not the result.
    fn add_tuning(&mut self, scope: &Scope, directive: &mut Directive) {
        for leaf in directive.leaves.clone() {
            let size = self.pick(&[1.into(), 2.into(), 3.into(), 33.into(), Expr::extent(2)]);
            let schedule = |name, kind: &str| Clause {
                arguments: vec![Expr::Name(kind.into()), size.clone()],
                ..Clause::bare(name)
            };
            let choices = match leaf {
                "teams" => vec![Clause::new("num_teams", size.clone()), Clause::new("thread_limit", size.clone() + 1)],
                "distribute" => vec![schedule("dist_schedule", "static")],
                "parallel" => {
                    let condition = Expr::from(&self.pick(&scope.scalars)).with(Op::Less, 40);
                    vec![Clause::new("num_threads", size.clone()), Clause::new("if", condition).after("parallel")]
                }
                "for" => vec![schedule("schedule", self.pick(&["static", "dynamic", "guided"]))],
                "simd" => vec![Clause::new("simdlen", self.pick(&[1, 4, 16]))],
                "taskloop" => vec![Clause::new(self.pick(&["grainsize", "num_tasks"]), size.clone())],
                _ => Vec::new(),
            };
            directive.clauses.extend(self.some_of(4, choices));
        }
    }

    /// Several constructs in one team, each of which may read what the ones before it wrote.
    fn parallel_region(&mut self, scope: &mut Scope, around: &mut Around) -> Statement {
        let mut body = Vec::new();
        for _ in 0..self.rng.usize(1..4) {
            let form = self.pick(&["for", "for", "for simd", "single", "masked", "sections", "task"]);
            if form.starts_with("for") {
                let plan = self.omp_plan(form, Level::Threads);
                let nest = self.nest(scope, plan, around);
                body.push(self.omp_construct(scope, nest, None));
                continue;
            }
            // Two loops that may run at once share no reduction, and do not read each other's arrays.
            let [first, second] = [(); 2].map(|()| {
                let mut own =
                    Scope { free: Level::Lanes, accumulators: Vec::new(), labels: Vec::new(), ..scope.clone() };
                vec![self.omp_inner(&mut own, around)]
            });
            let plain = |name| Directive::new(name, []);
            match form {
                "sections" => body.push(plain(form).over([first, second].map(|it| plain("section").over(it)).into())),
                "task" => body.push(plain("single").over([first, second].map(|it| plain(form).over(it)).into())),
                _ => body.extend([first, second].map(|it| plain(form).over(it))),
            }
            body.extend((form == "masked").then(|| Statement::Standalone(plain("barrier"))));
        }
        let mut parallel = Directive::new("parallel", []);
        self.add_tuning(scope, &mut parallel);
        parallel.over(body)
    }
}
