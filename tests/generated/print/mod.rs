//! Writes programs as source files. The last has a `main` that runs each program and prints its seed and its hash.

mod c;
mod fortran;

use crate::tree::{Array, Clause, Directive, Expr, Language, Modifier, Op, Program, Standard, Storage};

/// In the order in which they must be compiled.
pub struct Files {
    /// Constants, types and host code, with no directive.
    pub tables: String,
    /// Device routines and global arrays.
    pub library: String,
    pub main: String,
}

pub fn files(language: Language, programs: &[Program]) -> Files {
    match language {
        Language::Fortran => fortran::files(programs),
        _ => c::files(language == Language::Cxx, programs),
    }
}

/// The elements of the constant table.
const TABLE: &str = "3, 97, 15, 0, 64, 100, 8, 41";

/// The arrays that the library defines.
fn globals(program: &Program) -> impl Iterator<Item = &Array> {
    program.arrays.iter().filter(|array| matches!(array.storage, Storage::Global | Storage::DeviceGlobal))
}

/// What the text of a directive takes from its language.
trait Spelling {
    fn standard(&self) -> Standard;
    fn expr(&self, expr: &Expr) -> String;
    fn operator(&self, op: Op) -> &'static str;

    fn list(&self, exprs: &[Expr]) -> String {
        exprs.iter().map(|expr| self.expr(expr)).collect::<Vec<_>>().join(", ")
    }

    fn clause(&self, Clause { name, modifier, arguments }: &Clause) -> String {
        let item = |argument: &Expr| match argument {
            Expr::Variable(variable) => variable.name.clone(),
            _ => self.expr(argument),
        };
        let list = arguments.iter().map(item).collect::<Vec<_>>().join(", ");
        match *modifier {
            _ if arguments.is_empty() => (*name).into(),
            Modifier::None => format!("{name}({list})"),
            Modifier::Words(words) => format!("{name}({words}: {list})"),
            Modifier::Operator(op) => format!("{name}({}: {list})", self.operator(op)),
        }
    }

    fn sentinel(&self) -> &'static str {
        if self.standard() == Standard::OpenMp { "omp" } else { "acc" }
    }

    /// The directive that gives devices a global array, less its sentinel.
    fn declare_for_devices(&self, array: &Array) -> String {
        let words = if self.standard() == Standard::OpenMp { "omp declare target enter" } else { "acc declare create" };
        format!("{words}({})", array.name)
    }

    fn clauses(&self, directive: &Directive) -> Vec<String> {
        directive.clauses.iter().map(|clause| self.clause(clause)).collect()
    }
}
