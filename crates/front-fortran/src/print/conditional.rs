//! `lastprivate(conditional:)`: notes the iterations that assign a copy.
//!
//! An assignment statement is followed by a note. Where a call or a pointer may assign the copy too, an iteration starts
//! with unlikely bits in it, and has assigned it if they are gone.

use ferry_sema::facts::VarId;
use ferry_sema::plan::{Code, Temp};

use super::value::temp;
use super::{Arg, Printer, emit, literal};
use crate::symbols::Variable;
use crate::syntax::Node;

/// As a real, of either size, it is no number.
const UNASSIGNED: i64 = 0x7ff9_a5c3_7fd9_a5c3;
/// Enough for any scalar.
const WORDS: usize = 4;

#[derive(Clone)]
pub struct Conditional {
    pub id: VarId,
    /// How many bindings there were. One after them may give the name another meaning.
    pub bindings: usize,
    /// An assignment sets the first to the second.
    pub watch: (Temp, Temp),
    /// Whether the copy starts with a value, which iterations may then read.
    pub is_first: bool,
    /// Whether an iteration is being written.
    pub is_open: bool,
}

impl Conditional {
    fn note(&self) -> String {
        format!("{} = {}", temp(self.watch.0), temp(self.watch.1))
    }
}

impl<'p> Printer<'p> {
    /// The statements that must follow the action of `node`.
    pub(super) fn assignment_notes(&self, node: &Node) -> Vec<String> {
        let Some(statement) = self.table.statement_of(node) else { return Vec::new() };
        let is_assigned = |it: &&Conditional| {
            !self.is_bound_after(it.bindings, self.table.variable(it.id).id)
                && self.program.uses_of(it.id, statement).iter().any(|found| found.assigns())
        };
        self.here.conditionals.iter().filter(is_assigned).map(Conditional::note).collect()
    }

    fn words(&mut self, stem: &str, value: &str) -> String {
        let words = self.fresh(stem);
        self.declare(format!("integer(8) :: {words}({WORDS})"));
        emit!(self, "{words} = {value}");
        words
    }

    /// The words of a scalar, and [`UNASSIGNED`] past its end.
    fn bits_of(&mut self, scalar: &Variable) -> String {
        let (words, bytes) = (self.words("bits", &literal(UNASSIGNED)), self.bytes_of(scalar));
        self.copy_bytes(Arg::reference(&words), Arg::address(scalar), Arg::int(bytes));
        words
    }

    /// Writes `contents`, which hold `code`. If that is all of an iteration or a section, looks for unseen assignments.
    pub(super) fn noting_assignments(&mut self, code: &Code, contents: impl FnOnce(&mut Self)) {
        let (outer, program, mut opened) = (self.here.conditionals.clone(), self.program, Vec::new());
        for conditional in outer.iter().filter(|it| !it.is_open) {
            let mut uses = code.statements.iter().flat_map(|&it| program.uses_of(conditional.id, it));
            if uses.any(|found| found.may_change() && !found.assigns()) {
                let copy = self.variable(conditional.id);
                let (old, bytes) = (self.bits_of(&copy), Arg::int(self.bytes_of(&copy)));
                let start = self.words("start", &if conditional.is_first { old.clone() } else { literal(UNASSIGNED) });
                self.copy_bytes(Arg::address(&copy), Arg::reference(&start), bytes.clone());
                opened.push((conditional, copy, bytes, old, start));
            }
        }
        for conditional in &mut self.here.conditionals {
            conditional.is_open = true;
        }
        contents(self);
        for (conditional, copy, bytes, old, start) in opened {
            let (end, (latest, position)) = (self.bits_of(&copy), conditional.watch);
            emit!(self, "if ({}({end} /= {start})) {}", self.intrinsic("any"), conditional.note());
            let is_unassigned = format!("{} /= {}", temp(latest), temp(position));
            self.provided(Some(&is_unassigned), |p| p.copy_bytes(Arg::address(&copy), Arg::reference(old), bytes));
        }
        self.here.conditionals = outer;
    }
}
