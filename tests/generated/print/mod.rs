//! Writes programs as one source file, whose `main` runs each and prints its seed and its hash.

mod c;
mod fortran;

use crate::tree::{Clause, Directive, Expr, Language, Modifier, Op, Program, Standard};

pub fn file(language: Language, programs: &[Program]) -> String {
    match language {
        Language::Fortran => fortran::file(programs),
        _ => c::file(language == Language::Cxx, programs),
    }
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
        let list = self.list(arguments);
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

    fn clauses(&self, directive: &Directive) -> Vec<String> {
        directive.clauses.iter().map(|clause| self.clause(clause)).collect()
    }
}
