//! Makes a random program that is valid, has no race, and means the same with its directives ignored.
//!
//! Every stored value is a whole number from 0 to 100, so that each type holds it, and sums are exact in any order.

mod data;
mod nest;
mod openacc;
mod openmp;
mod values;

use fastrand::Rng;

use self::data::Data;
use self::nest::Scope;
use crate::tree::*;

const TYPES: [Type; 8] = [Type::I8, Type::I16, Type::I32, Type::U32, Type::I64, Type::U64, Type::F32, Type::F64];

struct Generator {
    rng: Rng,
    language: Language,
    standard: Standard,
    names: usize,
    /// Variables that the innermost loop being made, or else the program, has yet to declare.
    locals: Vec<Scalar>,
    data: Data,
}

pub fn program(seed: u64, language: Language) -> Program {
    let mut rng = Rng::with_seed(seed);
    let standard = if rng.u8(..5) < 3 { Standard::OpenMp } else { Standard::OpenAcc };
    let extents = [rng.i64(3..70), rng.i64(1..40), rng.i64(1..6)];
    let mut generator = Generator { rng, language, standard, names: 0, locals: Vec::new(), data: Data::default() };
    let (scope, setup) = generator.inputs();
    let steps = generator.steps(&scope, 0);
    let arrays = generator.data.arrays();
    let mut body = setup;
    for (number, array) in (1..).zip(&arrays) {
        body.push(generator.each_element(array, |element, sum| Statement::Assign(element, (sum + number) % 101)));
    }
    body.extend(steps);
    body.extend(generator.wait());
    for array in &arrays {
        body.push(generator.each_element(array, |element, _| Statement::Observe(element)));
    }
    Program { seed, standard, extents, arrays, scalars: generator.locals, body }
}

impl Generator {
    fn one_in(&mut self, chances: u32) -> bool {
        self.rng.u32(..chances) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    /// Each of these with a chance of one in `chances`.
    fn some_of<T>(&mut self, chances: u32, choices: impl IntoIterator<Item = T>) -> Vec<T> {
        choices.into_iter().filter(|_| self.one_in(chances)).collect()
    }

    fn name(&mut self, letter: char) -> String {
        self.names += 1;
        format!("{letter}{}", self.names)
    }

    fn local(&mut self, letter: char, types: &[Type]) -> Scalar {
        let scalar = Scalar { name: self.name(letter), ty: self.pick(types) };
        self.locals.push(scalar.clone());
        scalar
    }

    /// Scalars that the program sets once and kernels read.
    fn inputs(&mut self) -> (Scope, Vec<Statement>) {
        let scalars = [self.local('x', &TYPES), self.local('x', &TYPES)];
        let setup = scalars.iter().map(|it| Statement::Assign(it.into(), Expr::extent(1) + self.rng.i64(0..50)));
        (Scope { scalars: scalars.to_vec(), ..Scope::default() }, setup.collect())
    }

    /// A plain loop nest. `act` gets an element, and a number that depends on its indices.
    fn each_element(&mut self, array: &Array, act: impl FnOnce(Expr, Expr) -> Statement) -> Statement {
        let variables: Vec<_> = (0..array.rank).map(|_| self.local('i', &[Type::I32])).collect();
        let sum = variables.iter().fold(Expr::Int(1), |sum, variable| (sum + variable) * 7);
        let innermost = act(Expr::Element(array.clone(), variables.iter().map(Expr::from).collect()), sum);
        variables.into_iter().enumerate().rfold(innermost, |inner, (dimension, variable)| {
            let count = Expr::extent(dimension);
            Statement::Loop(Loop { variable, first: 0.into(), step: 1, count, spelling: 14, body: vec![inner] })
        })
    }
}
