//! Builds the plan, directive by directive from the outside in. This folder has what both standards use.

mod check;
mod cut;
mod generated;
mod kernel;
mod nest;
mod strides;
mod warnings;

use std::collections::HashMap;

pub(crate) use cut::Cut;
use ferry_abi::parallel::ParallelFlags;
use ferry_diag::{Diagnostic, Severity};
use ferry_directive::{ClauseKind, Item, Span, Standard};
pub(crate) use generated::{Leaf as Work, Level, Tree};
pub(crate) use nest::{Demand, Nest, Run, position};
pub(crate) use strides::Waste;

use crate::Program;
use crate::facts::{Class, RegionId, Residence, StmtId, Storage, VarId};
use crate::plan::{Code, Copy, Entry, Listed, Op, Plans, Reduce, ReductionId, Temp, Test, Value};

/// The result of a step that can meet an error in the user's program.
pub(crate) type Outcome<T = ()> = Result<T, Box<Diagnostic>>;

/// What the command line asks of a plan.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Whether to explain decisions, for `-Rpass=offload`.
    pub remarks: bool,
    /// Whether to tell the race check what loops promise, for `-fsanitize=offload`.
    pub check: bool,
    /// Whether OpenACC is on.
    pub openacc: bool,
    /// Whether a sum with no `reduction` reaches the host, as it does under NVHPC's `-acc`.
    pub implies_reductions: bool,
    /// Whether OpenACC copies what a Fortran structure's components lead to, for `-fopenacc-deep-copy`.
    pub copies_deeply: bool,
    /// Whether `-fopenmp-version` names one before 6.0, in which `target data` is no taskgroup.
    pub is_before_openmp_6: bool,
}

/// The operations for each outermost directive, and all messages. After an error, some directives have none.
pub fn plan(program: &Program, options: Options) -> (Plans, Vec<Diagnostic>) {
    let diagnostics = check::check(program);
    if diagnostics.iter().any(|it| it.severity == Severity::Error) {
        return (Plans::new(), diagnostics);
    }
    let (ops, scopes, values, openmp, acc) = Default::default();
    let mut planner = Planner { program, options, diagnostics, ops, scopes, values, names: 0, openmp, acc };
    let outermost = (0..program.statements.len()).map(StmtId).filter(|&id| program[id].parent.is_none());
    let code = planner.code(outermost.collect());
    (code.plans, planner.diagnostics)
}

/// Who runs the code of a region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Runner {
    Kernel,
    Teams,
    Parallel,
    Task,
}

/// Something that holds at the point being planned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    /// A region has started around this code.
    Region(Runner, StmtId),
    /// The variable is bound to a copy.
    Private(VarId),
    /// The variable is bound to storage that others reach too.
    Shared(VarId),
    /// The loop runs only the iteration with this number.
    Collapsed(StmtId, Temp),
    /// The loop runs only one part of its iterations.
    Cut(StmtId, cut::Part),
    /// This statement is the work of one iteration of a nest.
    Iterating(StmtId),
}

pub(crate) struct Planner<'p, 'f> {
    pub program: &'p Program<'f>,
    pub options: Options,
    diagnostics: Vec<Diagnostic>,
    /// The list being built.
    ops: Vec<Op>,
    /// From the outermost. Each lasts to the end of the list in which it was added.
    pub scopes: Vec<Scope>,
    /// The clauses' expressions that have been evaluated.
    pub values: HashMap<(RegionId, Span), Value>,
    names: u32,
    pub openmp: crate::openmp::State,
    pub acc: crate::acc::State<'f>,
}

impl<'f> Planner<'_, 'f> {
    /// Keeps a message, unless code that is planned twice has given it already.
    pub fn report(&mut self, diagnostic: Diagnostic) {
        if !self.diagnostics.contains(&diagnostic) {
            self.diagnostics.push(diagnostic);
        }
    }

    /// The statements, with a plan for each outermost directive in them.
    pub fn code(&mut self, statements: Vec<StmtId>) -> Code {
        let mut plans = Plans::new();
        for &statement in &statements {
            let mut next = statement;
            while next < self.program[statement].end {
                let Some(outcome) = self.replacement(next) else {
                    next.0 += 1;
                    continue;
                };
                match outcome {
                    Ok(ops) => _ = plans.insert(next, ops),
                    Err(error) => self.report(*error),
                }
                next = self.program[next].end;
            }
        }
        Code { statements, plans }
    }

    /// The operations that take a statement's place, if any do.
    fn replacement(&mut self, statement: StmtId) -> Option<Outcome<Vec<Op>>> {
        let Some(region) = self.program.region_at(statement) else {
            return self
                .collapsed_loop(statement)
                .or_else(|| self.cut_loop(statement))
                .or_else(|| self.implied_loop(statement));
        };
        Some(self.list(|p| p.directive(region)).map(|ops| vec![Op::Directive(region, ops)]))
    }

    fn directive(&mut self, region: RegionId) -> Outcome {
        if let Some(count) = self.dependent_depth(region) {
            return self.for_each_depth(region, count);
        }
        let outcome = match self.program.directive(region).standard() {
            Standard::OpenMp => self.openmp_directive(region),
            Standard::OpenAcc => self.openacc_directive(region),
        };
        self.values.retain(|&(own, _), _| own != region);
        outcome
    }

    /// The argument of `collapse` or `ordered`, if only an instantiation of a template can evaluate it.
    fn dependent_depth(&self, region: RegionId) -> Option<Span> {
        let count = |kind: &ClauseKind| match kind {
            ClauseKind::Collapse { count, .. } | ClauseKind::Ordered(Some(count)) => Some(*count),
            _ => None,
        };
        let mut counts = self.program.directive(region).kinds().filter_map(count);
        counts.find(|&count| self.program.is_dependent(region, count) && self.program.constant(region, count).is_none())
    }

    /// Plans the directive once for each depth that its loops allow.
    fn for_each_depth(&mut self, region: RegionId, count: Span) -> Outcome {
        let mut choices = Vec::new();
        for depth in 1.. {
            self.program.assumed.borrow_mut().insert((region, count), depth as i64);
            if depth > 1 && self.program.associated_loops(region).len() < depth {
                break;
            }
            // A depth that is wrong for this code is an error only if an instantiation has it.
            let known = self.diagnostics.len();
            let choice = self.list(|p| p.directive(region));
            let first_error = self.diagnostics[known..].iter().find(|it| it.is_error()).cloned();
            if first_error.is_some() {
                self.diagnostics.truncate(known);
            }
            choices.push(first_error.map_or(choice, |error| Err(Box::new(error))));
        }
        self.program.assumed.borrow_mut().remove(&(region, count));
        if choices.iter().all(Result::is_err) {
            return choices.swap_remove(0).map(drop);
        }
        let choices = choices.into_iter().map(Result::unwrap_or_default).collect();
        self.push(Op::Instantiate { region, count, choices });
        Ok(())
    }

    /// Adds the code that a directive governs.
    pub fn body(&mut self, region: RegionId) -> Outcome {
        self.statements(self.program.body(region).into_iter().collect())
    }

    /// Adds some of the user's statements.
    pub fn statements(&mut self, statements: Vec<StmtId>) -> Outcome {
        let code = self.code(statements);
        self.push(Op::Code(code));
        Ok(())
    }

    pub fn push(&mut self, op: Op) {
        self.ops.push(op);
    }

    /// The operations that `contents` adds, as a list of their own.
    pub fn list(&mut self, contents: impl FnOnce(&mut Self) -> Outcome) -> Outcome<Vec<Op>> {
        let (outer, scopes) = (std::mem::take(&mut self.ops), self.scopes.len());
        let outcome = contents(self);
        self.scopes.truncate(scopes);
        let ops = std::mem::replace(&mut self.ops, outer);
        outcome.map(|()| ops)
    }

    /// The same for the body of a region around `code`.
    pub fn region(
        &mut self,
        runner: Runner,
        code: StmtId,
        body: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome<Vec<Op>> {
        self.list(|p| {
            p.scopes.push(Scope::Region(runner, code));
            body(p)
        })
    }

    /// Runs `contents` in the threads or lanes that are idle. `most` of them are of use, or any number if that is 0.
    pub fn with_threads(&mut self, code: StmtId, most: i64, contents: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        let (body, threads) = (self.region(Runner::Parallel, code, contents)?, Value::Int(most));
        self.push(Op::Parallel { flags: ParallelFlags::OPTIONAL, threads, copyin: Vec::new(), code, body });
        Ok(())
    }

    pub fn block(&mut self, contents: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        let ops = self.list(contents)?;
        self.push(Op::Block(ops));
        Ok(())
    }

    /// Runs `contents` if the test holds.
    pub fn when(&mut self, test: Test, contents: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        let ops = self.list(contents)?;
        self.push_if(test, ops);
        Ok(())
    }

    pub fn push_if(&mut self, test: Test, ops: Vec<Op>) {
        match test.known() {
            Some(true) => self.push(Op::Block(ops)),
            Some(false) => {}
            None => self.push(Op::If(test, ops, Vec::new())),
        }
    }

    pub fn temp(&mut self) -> Temp {
        self.names += 1;
        Temp(self.names)
    }

    pub fn reduction_id(&mut self) -> ReductionId {
        ReductionId(self.temp().0)
    }

    /// Evaluates a value now. Returns a literal or a temp.
    pub fn define(&mut self, value: Value) -> Value {
        if let Value::Int(_) = value {
            return value;
        }
        let temp = self.temp();
        self.push(Op::Let(temp, value));
        temp.into()
    }

    /// Declares an integer that may change.
    pub fn variable(&mut self, value: impl Into<Value>) -> Temp {
        let temp = self.temp();
        self.push(Op::Variable(temp, value.into()));
        temp
    }

    /// One of two values, as a test turns out now.
    pub fn select(&mut self, test: Test, yes: impl Into<Value>, no: impl Into<Value>) -> Value {
        if let Some(holds) = test.known() {
            return if holds { yes.into() } else { no.into() };
        }
        let chosen = self.variable(no);
        self.push_if(test, vec![Op::Set(chosen, yes.into())]);
        chosen.into()
    }

    pub fn call<const N: usize>(&mut self, entry: Entry, arguments: [Value; N]) {
        debug_assert_eq!(entry.parameters().len(), N, "{entry:?}");
        self.push(Op::Call(None, entry, arguments.into()));
    }

    /// The same, for its result.
    pub fn ask<const N: usize>(&mut self, entry: Entry, arguments: [Value; N]) -> Value {
        debug_assert!(entry.parameters().len() == N && entry.result().is_some(), "{entry:?}");
        let result = self.temp();
        self.push(Op::Call(Some(result), entry, arguments.into()));
        result.into()
    }

    fn evaluated(&self, region: RegionId, span: Span) -> Option<Value> {
        self.program.constant(region, span).map(Value::Int).or(self.values.get(&(region, span)).cloned())
    }

    /// A clause's integer expression, or `default` if there is none. It is evaluated here, unless it has been.
    pub fn integer_or(&mut self, region: RegionId, span: Option<Span>, default: i64) -> Value {
        let Some(span) = span else { return default.into() };
        self.evaluated(region, span).unwrap_or_else(|| self.define(Value::Clause(region, span)))
    }

    /// A clause's condition, which holds if there is none.
    pub fn test(&self, region: RegionId, span: Option<Span>) -> Test {
        let Some(span) = span else { return Test::All(Vec::new()) };
        self.evaluated(region, span).map_or(Test::Clause(region, span), |value| value.is_set())
    }

    /// Whether a clause such as `nowait` is there, and its condition holds.
    pub fn is_on(&self, region: RegionId, switch: crate::leaves::Switch) -> Test {
        switch.map_or(Test::Any(Vec::new()), |condition| self.test(region, condition))
    }

    /// The value of an expression that the standard wants to be a positive constant.
    pub fn positive_constant(&self, region: RegionId, span: Span) -> Outcome<usize> {
        match self.program.constant(region, span) {
            Some(value) if value > 0 => Ok(value as usize),
            _ => {
                let message = format!("`{}` must be a positive integer constant", self.text(region, span));
                Err(self.program.error_at(region, span, message))
            }
        }
    }

    /// A part of a directive, as the user wrote it.
    pub fn text(&self, region: RegionId, span: Span) -> &'f str {
        span.of(&self.program.facts()[region].text)
    }

    /// The variables that a list item must consist of.
    pub fn whole_variables(&self, region: RegionId, item: &Item) -> Outcome<Vec<VarId>> {
        let whole =
            self.program.places(region, item).iter().map(|place| place.variable().filter(|_| !item.has_section()));
        let whole = whole.map(|id| id.filter(|&id| self.program[id].storage != Storage::This));
        whole.collect::<Option<_>>().ok_or_else(|| {
            let message = format!("`{}` is not a variable", self.text(region, item.span));
            Box::new(self.program.error_at(region, item.span, message).hint("this clause takes whole variables only"))
        })
    }

    /// Binds variables to new copies. A constant stays itself, so that it can still size an array.
    pub fn copies(&mut self, mut copies: Vec<Copy>) {
        copies.retain(|copy| !self.program[copy.variable].is_constant || copy.section.is_some());
        self.scopes.extend(copies.iter().map(|copy| Scope::Private(copy.variable)));
        if !copies.is_empty() {
            self.push(Op::Copies(copies));
        }
    }

    /// Binds variables to the copies of reductions.
    pub fn reduce(&mut self, reductions: Vec<Reduce>) {
        self.scopes.extend(reductions.iter().map(|reduce| Scope::Private(reduce.variable)));
        if !reductions.is_empty() {
            self.push(Op::Reduce(reductions));
        }
    }

    /// Binds each item's variable to its storage on the device.
    pub fn use_device(&mut self, op: &Value, items: Vec<(Listed, bool)>, flags: ferry_abi::data::MapFlags) {
        for (Listed { region, item }, _) in &items {
            self.scopes.extend(self.program.roots(*region, [item]).into_iter().map(Scope::Shared));
        }
        self.push(Op::UseDevice { op: op.clone(), items, flags });
    }

    /// Whether the variable means something other than its original here.
    pub fn is_bound(&self, variable: VarId) -> bool {
        self.scopes.iter().any(|scope| matches!(scope, Scope::Private(own) | Scope::Shared(own) if *own == variable))
    }

    /// Whether kernels reach the variable with no argument.
    pub fn is_in_image(&self, variable: VarId) -> bool {
        self.program[variable].residence != Residence::Host && !self.is_bound(variable)
    }

    /// Whether no other team or thread reaches what the variable means here.
    pub fn is_exclusive(&self, id: VarId) -> bool {
        let variable = &self.program[id];
        let points =
            variable.ty.class == Class::Pointer || variable.descriptor == Some(crate::facts::Descriptor::Pointer);
        let is_local = variable.storage == Storage::Automatic && !points;
        for &scope in self.scopes.iter().rev() {
            match scope {
                Scope::Private(own) if own == id && !points => return true,
                Scope::Region(_, code) if is_local && self.program.is_declared_in(id, code) => return true,
                Scope::Region(runner, _) => return runner == Runner::Kernel,
                Scope::Private(_) | Scope::Shared(_) | Scope::Collapsed(..) | Scope::Cut(..) | Scope::Iterating(_) => {}
            }
        }
        is_local
    }
}

impl Listed {
    pub(crate) fn new(region: RegionId, item: &Item) -> Self {
        Self { region, item: item.clone() }
    }
}
