//! Makes a random program that is valid, has no race, and means the same with its directives ignored.
//!
//! Every stored value is a whole number from 0 to 100, so that each type holds it, and sums are exact in any order.

mod data;
mod locals;
mod names;
mod nest;
mod openacc;
mod openmp;
mod sequential;
mod values;

use fastrand::Rng;

use self::data::Data;
use self::names::Names;
use self::nest::Scope;
use crate::tree::*;

/// A program with this many loops starts no more nests, which keeps it quick to build and to read.
const ENOUGH_LOOPS: usize = 6;

struct Generator {
    rng: Rng,
    language: Language,
    standard: Standard,
    holder: Holder,
    /// Whether the first extent is so large that the CPU device shares loops among threads unasked. Teams then have no
    /// parallel regions inside, which would take too long.
    is_long: bool,
    names: Names,
    /// How many nests and sequential loops it has so far.
    loops: usize,
    /// Variables that the innermost loop being made, or else the program, has yet to declare.
    locals: Vec<Variable>,
    data: Data,
}

pub fn program(seed: u64, language: Language) -> Program {
    let mut rng = Rng::with_seed(seed);
    let standard = if rng.bool() { Standard::OpenMp } else { Standard::OpenAcc };
    let is_long = rng.u8(..3) == 0;
    let extents = match is_long {
        true => [rng.i64(1500..3000), rng.i64(1..5), rng.i64(1..3)],
        false => [rng.i64(8..70), rng.i64(1..40), rng.i64(1..6)],
    };
    let holder = match (language, rng.u8(..4)) {
        (Language::Cxx, 0) => Holder::Lambda,
        (Language::Cxx, 1 | 2) => Holder::Method,
        _ => Holder::Function,
    };
    let is_template = language == Language::Cxx && rng.bool();
    let (names, locals, data) = (Names::new(seed, language), Vec::new(), Data::default());
    let mut generator = Generator { rng, language, standard, holder, is_long, names, loops: 0, locals, data };
    let (scope, setup) = generator.inputs();
    let steps = generator.steps(&scope, 0);
    let arrays = generator.data.arrays();
    let mut body = setup;
    body.extend(arrays.iter().zip(1..).map(|(array, number)| Statement::Fill(array.clone(), number)));
    body.extend(steps);
    body.extend(generator.wait());
    body.extend(generator.fetch_device_globals());
    body.extend(arrays.iter().cloned().map(Statement::ObserveAll));
    Program { seed, standard, extents, arrays, variables: generator.locals, holder, is_template, body }
}

impl Generator {
    fn one_in(&mut self, chances: u32) -> bool {
        self.rng.u32(..chances) == 0
    }

    fn has_room(&self) -> bool {
        self.loops < ENOUGH_LOOPS
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    /// Each of these with a chance of one in `chances`.
    fn some_of<T>(&mut self, chances: u32, choices: impl IntoIterator<Item = T>) -> Vec<T> {
        choices.into_iter().filter(|_| self.one_in(chances)).collect()
    }

    /// A new variable that is declared by whoever takes it.
    fn variable(&mut self, letter: char, ty: Type, kind: Kind) -> Variable {
        Variable { name: self.names.local(&mut self.rng, letter), ty, kind }
    }

    /// A new variable that is declared with the other [`Self::locals`].
    fn local_of_kind(&mut self, letter: char, types: &[Type], kind: Kind) -> Variable {
        let ty = self.pick(types);
        let variable = self.variable(letter, ty, kind);
        self.locals.push(variable.clone());
        variable
    }

    fn local(&mut self, letter: char, types: &[Type]) -> Variable {
        self.local_of_kind(letter, types, Kind::Scalar)
    }

    fn qualifier(&mut self) -> Qualifier {
        self.pick(&[Qualifier::None, Qualifier::This, Qualifier::Base])
    }

    /// Scalars that the program sets once and kernels read.
    fn inputs(&mut self) -> (Scope, Vec<Statement>) {
        let scalars = [(); 2].map(|()| {
            let kind = if self.holder == Holder::Method { Kind::Inherited(self.qualifier()) } else { Kind::Scalar };
            self.local_of_kind('x', &TYPES, kind)
        });
        let setup = scalars.iter().map(|it| Statement::Assign(it.into(), Expr::extent(1) + self.rng.i64(0..50)));
        (Scope { scalars: scalars.to_vec(), ..Scope::default() }, setup.collect())
    }
}
