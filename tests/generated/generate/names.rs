//! Names for a program's variables. Some are words that Ferry might take for its own.

use fastrand::Rng;

use crate::PROGRAMS_IN_A_FILE;
use crate::tree::Language;

/// Words of directives, of the code that Ferry writes, and of the IR that Clang makes of it.
const LOCALS: &str = "\
    to from map alloc always close mapper iterator present release copy gang worker vector seq async wait simd target \
    teams loop thread device self none shared order tile dim num op site slot first step count value bound item link \
    size lbound ubound huge kind len shape loc sum any transfer allocated associated storage_size c_loc c_ptr \
    retval tmp cleanup vla saved_stack this1 ferry_addend ferry_directive_0";
/// Symbols of images and their tables.
const GLOBALS: &str = "\
    table program hook image instances critical team missing kernel entry body parallel reduce task str ferry";
/// C++ keeps these for itself.
const NOT_IN_CXX: &str = "template operator typename this private delete";

pub struct Names {
    seed: u64,
    count: usize,
    locals: Vec<&'static str>,
    globals: Vec<&'static str>,
}

impl Names {
    pub fn new(seed: u64, language: Language) -> Self {
        let mut locals: Vec<_> = LOCALS.split_whitespace().collect();
        if language != Language::Cxx {
            locals.extend(NOT_IN_CXX.split_whitespace());
        }
        // The programs of one file have different shares.
        let share = GLOBALS.split_whitespace().skip((seed % PROGRAMS_IN_A_FILE) as usize);
        Self { seed, count: 0, locals, globals: share.step_by(PROGRAMS_IN_A_FILE as usize).collect() }
    }

    /// One that the program has not had yet.
    pub fn number(&mut self) -> usize {
        self.count += 1;
        self.count
    }

    pub fn local(&mut self, rng: &mut Rng, letter: char) -> String {
        if rng.u8(..6) == 0 && !self.locals.is_empty() {
            return self.locals.swap_remove(rng.usize(..self.locals.len())).to_owned();
        }
        format!("{letter}{}", self.number())
    }

    pub fn global(&mut self, rng: &mut Rng) -> String {
        if !self.globals.is_empty() {
            return self.globals.swap_remove(rng.usize(..self.globals.len())).to_owned();
        }
        let number = self.number();
        format!("g{}_{number}", self.seed)
    }
}
