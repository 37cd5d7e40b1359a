//! The host's side: kernels in sequence, inside data regions, with just the copies that keep them right.

use std::mem;

use super::Generator;
use super::nest::{Around, Scope};
use crate::tree::*;

const STORAGES: [Storage; 11] = [
    Storage::Local,
    Storage::Static,
    Storage::Automatic,
    Storage::Heap,
    Storage::Heap,
    Storage::Pointer,
    Storage::Member,
    Storage::HeapMember,
    Storage::Common,
    Storage::Global,
    Storage::DeviceGlobal,
];

#[derive(Clone, PartialEq)]
pub enum Launch {
    Device,
    Deferred,
    /// A device construct whose `if` clause is false.
    Fallback,
    /// No device construct.
    Host,
}

/// How the kernel being made uses an array.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    Input,
    Output,
    Histogram,
}

/// Which of a mapped array's copies have its newest values.
#[derive(Clone, Copy, PartialEq)]
enum Newest {
    Both,
    Host,
    Device,
}

struct Tracked {
    array: Array,
    used: Option<Use>,
    mapped: Option<Newest>,
}

#[derive(Default)]
pub struct Data {
    arrays: Vec<Tracked>,
    /// The `update` directives that the kernel being made needs first.
    updates: Vec<Statement>,
    first_row: i64,
    /// What to do once deferred kernels have ended; `None` if there are none.
    pending: Option<Vec<Statement>>,
}

impl Data {
    pub fn arrays(&self) -> Vec<Array> {
        self.arrays.iter().map(|tracked| tracked.array.clone()).collect()
    }
}

impl Generator {
    /// An array that `fits`, for the kernel being made. It is often one that the program has already.
    fn array(&mut self, purpose: Use, rank: usize, types: &[Type], fits: impl Fn(&Array) -> bool) -> Array {
        let is_free = |it: &Tracked| it.used.is_none() || it.used == Some(purpose) && purpose != Use::Output;
        let free: Vec<_> = (0..self.data.arrays.len()).filter(|&at| is_free(&self.data.arrays[at])).collect();
        let free: Vec<_> = free.into_iter().filter(|&at| fits(&self.data.arrays[at].array)).collect();
        let at = if free.is_empty() || self.one_in(12) {
            let array = self.new_array(rank, types);
            let mapped = (array.storage == Storage::DeviceGlobal).then_some(Newest::Host);
            self.data.arrays.push(Tracked { array, used: None, mapped });
            self.data.arrays.len() - 1
        } else {
            self.pick(&free)
        };
        self.data.arrays[at].used = Some(purpose);
        self.data.arrays[at].array.clone()
    }

    fn new_array(&mut self, rank: usize, types: &[Type]) -> Array {
        let is_inherited = self.holder == Holder::Method && self.one_in(3);
        let storage = if is_inherited { Storage::Inherited(self.qualifier()) } else { self.pick(&STORAGES) };
        let name = match storage {
            Storage::Common | Storage::Global | Storage::DeviceGlobal => self.names.global(&mut self.rng),
            _ => self.names.local(&mut self.rng, 'a'),
        };
        Array {
            name,
            ty: self.pick(types),
            rank,
            storage,
            lower: self.pick(&[1, 1, 0, -3]),
            is_target: self.rng.bool(),
        }
    }

    pub fn input(&mut self) -> Array {
        let rank = self.rng.usize(1..=EXTENTS.len());
        self.array(Use::Input, rank, &TYPES, |_| true)
    }

    pub fn output(&mut self, rank: usize) -> Array {
        self.array(Use::Output, rank, &TYPES, |array| array.rank == rank)
    }

    pub fn histogram(&mut self) -> Array {
        self.array(Use::Histogram, 1, &TYPES[..6], |array| array.rank == 1 && !array.ty.is_real())
    }

    /// One of two spellings.
    pub fn by_standard<T>(&self, openmp: T, openacc: T) -> T {
        if self.standard == Standard::OpenMp { openmp } else { openacc }
    }

    /// Whether the array's name says how large it is.
    fn has_extent(&self, array: &Array) -> bool {
        self.language == Language::Fortran
            || !matches!(array.storage, Storage::Heap | Storage::Pointer | Storage::HeapMember | Storage::Inherited(_))
    }

    fn item(&mut self, array: &Array, first_row: i64) -> Expr {
        let is_whole = first_row == 0 && self.has_extent(array) && self.rng.bool();
        if is_whole { Expr::Whole(array.clone()) } else { Expr::Rows(array.clone(), first_row) }
    }

    /// The clauses that map an array, with OpenMP's name for the map type.
    pub fn map(&mut self, kind: &'static str, array: &Array, first_row: i64) -> Vec<Clause> {
        let item = self.item(array, first_row);
        if self.standard == Standard::OpenMp {
            return vec![Clause::new("map", item).after(kind)];
        }
        let names =
            [("to", "copyin"), ("from", "copyout"), ("tofrom", "copy"), ("alloc", "create"), ("release", "delete")];
        let name = names.iter().find(|(openmp, _)| *openmp == kind).map_or("present", |(_, name)| name);
        let holder = match array.storage {
            Storage::HeapMember => Some(Clause::word("copyin", &array.name)),
            Storage::Inherited(_) => Some(Clause::word("copyin", "this[0:1]")),
            _ => None,
        };
        holder.into_iter().chain([Clause::new(name, item)]).collect()
    }

    /// Makes one side's copy of a mapped array the newest, if it is not.
    fn refresh(&mut self, at: usize, stale: Newest) -> Option<Statement> {
        let array = self.data.arrays[at].array.clone();
        self.data.arrays[at]
            .mapped
            .as_mut()
            .filter(|newest| ![Newest::Both, stale].contains(newest))
            .map(|it| *it = Newest::Both)?;
        let name =
            if stale == Newest::Host { self.by_standard("from", "self") } else { self.by_standard("to", "device") };
        let clause = Clause::new(name, self.item(&array, 0));
        Some(Statement::Standalone(Directive::new(self.by_standard("target update", "update"), [clause])))
    }

    /// Once every region has ended, these are the only arrays that are still mapped.
    pub fn fetch_device_globals(&mut self) -> Vec<Statement> {
        (0..self.data.arrays.len()).filter_map(|at| self.refresh(at, Newest::Host)).collect()
    }

    /// The clauses for the arrays that the kernel just made uses, and for how it is launched.
    pub fn kernel_data(&mut self, launch: &Launch) -> Vec<Clause> {
        let side = if matches!(launch, Launch::Device | Launch::Deferred) { Newest::Device } else { Newest::Host };
        let mut clauses = Vec::new();
        for at in 0..self.data.arrays.len() {
            let Some(used) = self.data.arrays[at].used.take() else { continue };
            let update = self.refresh(at, side);
            self.data.updates.extend(update);
            let Tracked { array, mapped, .. } = &mut self.data.arrays[at];
            *mapped = mapped.map(|newest| if used == Use::Input { newest } else { side });
            let (array, is_mapped) = (array.clone(), mapped.is_some());
            let kind = match used {
                _ if is_mapped => self.pick(&["to", "from", "tofrom", "alloc", "present, alloc"]),
                Use::Input => self.pick(&["to", "to", "tofrom"]),
                _ => "tofrom",
            };
            let is_behind_member = matches!(array.storage, Storage::HeapMember | Storage::Inherited(_));
            let needs_clause = is_behind_member || !is_mapped && !self.has_extent(&array);
            if needs_clause || !self.one_in(3) {
                let first_row = if used == Use::Output { self.data.first_row } else { 0 };
                clauses.extend(self.map(kind, &array, first_row));
            }
        }
        clauses.extend(match (launch, self.standard) {
            (Launch::Deferred, Standard::OpenMp) => {
                vec![Clause::bare("nowait"), Clause::word("depend", "hash").after("inout")]
            }
            (Launch::Deferred, Standard::OpenAcc) => vec![Clause::new("async", 2)],
            (Launch::Fallback, _) => {
                let never = Clause::new("if", Expr::extent(0).with(Op::Less, 0));
                vec![self.by_standard(never.clone().after("target"), never)]
            }
            _ => Vec::new(),
        });
        clauses
    }

    fn kernel(&mut self, scope: &Scope) -> Vec<Statement> {
        let is_sequential = self.one_in(self.by_standard(12, 2));
        let has_concurrent = self.language == Language::Fortran && self.standard == Standard::OpenMp;
        let is_concurrent = has_concurrent && self.one_in(if self.is_long { 2 } else { 6 });
        let is_plain = is_sequential || is_concurrent;
        let launch = match self.rng.u8(..12) {
            _ if is_plain => Launch::Device,
            0 => Launch::Fallback,
            1 if self.standard == Standard::OpenMp => Launch::Host,
            2..4 => Launch::Deferred,
            _ => Launch::Device,
        };
        self.data.first_row = if is_plain { 0 } else { self.pick(&[0, 0, 0, 2]) };
        let (scope, mut around) = (Scope { first_row: self.data.first_row, ..scope.clone() }, Around::default());
        let construct = match self.standard {
            _ if is_sequential => self.sequential_kernel(scope, &mut around),
            _ if is_concurrent => self.concurrent_kernel(scope, &mut around),
            Standard::OpenMp => self.omp_kernel(scope, &mut around, &launch),
            Standard::OpenAcc => self.acc_kernel(scope, &mut around, &launch),
        };
        let updates = mem::take(&mut self.data.updates);
        let mut steps = if launch == Launch::Deferred && updates.is_empty() { Vec::new() } else { self.wait() };
        steps.extend(updates.into_iter().chain(around.before).chain([construct]));
        let observations = around.results.iter().map(|result| Statement::Observe(result.into()));
        match launch {
            Launch::Deferred => self.data.pending.get_or_insert_default().extend(observations),
            _ => steps.extend(observations),
        }
        steps
    }

    /// Waits for deferred kernels, if there are any, and looks at their results.
    pub fn wait(&mut self) -> Vec<Statement> {
        let wait = Statement::Standalone(Directive::new(self.by_standard("taskwait", "wait"), []));
        self.data.pending.take().map(|after| [wait].into_iter().chain(after).collect()).unwrap_or_default()
    }

    /// Steps that run with some more arrays mapped.
    fn region(&mut self, scope: &Scope, depth: usize) -> Vec<Statement> {
        let absent: Vec<_> = (0..self.data.arrays.len()).filter(|&at| self.data.arrays[at].mapped.is_none()).collect();
        let mut chosen = Vec::new();
        for at in absent {
            if !self.one_in(3) {
                chosen.push((at, self.rng.bool(), self.rng.bool()));
            }
        }
        let mut steps = self.wait();
        let is_structured = self.rng.bool();
        let (mut enter, mut exit) = (Vec::new(), Vec::new());
        for &(at, copies_in, copies_out) in &chosen {
            let array = self.data.arrays[at].array.clone();
            self.data.arrays[at].mapped = Some(if copies_in { Newest::Both } else { Newest::Host });
            let kind =
                [["alloc", "from"], ["to", "tofrom"]][usize::from(copies_in)][usize::from(copies_out && is_structured)];
            enter.extend(self.map(kind, &array, 0));
            // A structure goes after its member.
            let leaving = self.map(if copies_out { "from" } else { "release" }, &array, 0).into_iter().rev();
            exit.extend(leaving.map(|it| if it.name == "copyin" { Clause { name: "delete", ..it } } else { it }));
        }
        let mut inner = self.steps(scope, depth + 1);
        inner.extend(self.wait());
        for &(at, _, copies_out) in &chosen {
            inner.extend(self.refresh(at, if copies_out { Newest::Device } else { Newest::Host }));
            self.data.arrays[at].mapped = None;
        }
        let [data, entering, leaving] = self
            .by_standard(["target data", "target enter data", "target exit data"], ["data", "enter data", "exit data"]);
        if chosen.is_empty() {
            steps.extend(inner);
        } else if is_structured {
            steps.push(Directive::new(data, enter).over(inner));
        } else {
            steps.push(Statement::Standalone(Directive::new(entering, enter)));
            steps.extend(inner);
            steps.push(Statement::Standalone(Directive::new(leaving, exit)));
        }
        steps
    }

    pub fn steps(&mut self, scope: &Scope, depth: usize) -> Vec<Statement> {
        let mut steps = self.kernel(scope);
        match self.rng.u8(..4) {
            _ if !self.has_room() => {}
            0 => {}
            1 | 2 if depth == 0 => steps.extend(self.region(scope, depth)),
            1 if depth == 1 => steps.extend(self.region(scope, depth)),
            _ => steps.extend(self.kernel(scope)),
        }
        steps
    }
}
