//! OpenACC's compute constructs and loop levels.

use super::Generator;
use super::data::Launch;
use super::nest::{Around, Level, Nest, Plan, Scope};
use crate::tree::*;

/// The clauses that a `loop` may have, by the outermost level that is free. `None` is a loop with no directive.
const FORMS: [&[Option<&str>]; 4] = [
    &[Some("gang"), Some("gang"), Some("gang vector"), Some("gang worker"), Some("gang worker vector"), Some("")],
    &[Some("worker"), Some("worker vector"), Some("vector"), Some("independent"), Some("auto"), Some("seq"), None],
    &[Some("vector"), Some("vector"), Some(""), Some("seq"), None],
    &[Some(""), Some("seq"), None],
];

impl Generator {
    /// `free` chooses the clauses.
    fn acc_nest(&mut self, scope: &mut Scope, around: &mut Around, free: Level) -> Nest {
        let form = self.pick(FORMS[free as usize]);
        let words: Vec<_> = form.unwrap_or_default().split_whitespace().collect();
        let free = match words.last() {
            Some(&"vector") => Level::None,
            Some(&"worker") => Level::Lanes,
            _ if free == Level::Teams => Level::Threads,
            _ => free,
        };
        let (leaves, clauses) = (Vec::from_iter(form.map(|_| "loop")), words.into_iter().map(Clause::bare).collect());
        self.nest(scope, Plan { leaves, clauses, free, is_concurrent: false, keeps_last: form.is_none() }, around)
    }

    /// The nest's `loop` directive, if it has one.
    fn acc_loop(&mut self, nest: &Nest) -> Option<Directive> {
        let mut directive = Directive::new(nest.plan.leaves.first()?, nest.plan.clauses.clone());
        directive.clauses.extend(nest.reductions.iter().map(|it| it.clause()));
        directive.clauses.extend(nest.private.iter().map(|scalar| Clause::new("private", scalar)));
        if self.one_in(8) && nest.plan.clauses.iter().all(|clause| clause.name != "seq") {
            let sizes = (0..nest.collapsed).map(|_| self.rng.i64(1..9).into()).collect();
            directive.clauses.push(Clause { arguments: sizes, ..Clause::bare("tile") });
        } else if nest.collapsed > 1 {
            directive.clauses.push(Clause::new("collapse", nest.collapsed as i64));
        }
        self.rng.shuffle(&mut directive.clauses);
        Some(directive)
    }

    pub fn acc_inner(&mut self, scope: &mut Scope, around: &mut Around) -> Statement {
        let nest = self.acc_nest(scope, around, scope.free);
        self.acc_loop(&nest).into_iter().fold(nest.statement, |inner, directive| directive.over(vec![inner]))
    }

    pub fn acc_kernel(&mut self, mut scope: Scope, around: &mut Around, launch: &Launch) -> Statement {
        let name = self.pick(&["parallel", "parallel", "parallel", "kernels", "kernels", "serial"]);
        let has_gangs = !self.one_in(if name == "kernels" { 2 } else { 6 });
        let nest = self.acc_nest(&mut scope, around, if has_gangs { Level::Teams } else { Level::Threads });
        let mut compute = Directive::new(name, self.kernel_data(launch));
        compute.clauses.extend(around.results.iter().map(|result| Clause::new("copy", result)));
        if name != "serial" {
            let sizes = [("num_workers", self.rng.i64(1..4)), ("vector_length", self.pick(&[1, 8, 32, 64]))];
            compute.clauses.extend(self.some_of(4, sizes.map(|(name, size)| Clause::new(name, size))));
            // Every gang would run a loop that is not shared among them.
            let gangs =
                if has_gangs { self.one_in(4).then(|| self.rng.i64(1..6)) } else { (name == "parallel").then_some(1) };
            compute.clauses.extend(gangs.map(|gangs| Clause::new("num_gangs", gangs)));
        }
        match self.acc_loop(&nest) {
            Some(inner) if self.rng.bool() => {
                compute.leaves.push("loop");
                compute.clauses.extend(inner.clauses);
                compute.over(vec![nest.statement])
            }
            Some(inner) => compute.over(vec![inner.over(vec![nest.statement])]),
            None => compute.over(vec![nest.statement]),
        }
    }
}
