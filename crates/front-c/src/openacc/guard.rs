//! Writes what dependence analysis leaves to run time: its conditions, and the bounds of inferred sections.

use ferry_abi::data::MapFlags;

use crate::analysis::{Construct, Var};
use crate::clang::Cursor;
use crate::dependence::{Atom, Condition, Extent, Independence, Polynomial, Reach};
use crate::lower::map::Mapping;
use crate::lower::path::Piece;
use crate::rewriter::{Rewriter, emit};

impl<'u> Rewriter<'u> {
    /// An expression: every condition of `proof` holds.
    pub(super) fn guard(&mut self, proof: &Independence<'u>) -> String {
        let values = &proof.values;
        let mut test = |condition: &Condition| match condition {
            Condition::NotNegative(value) => format!("{} >= 0", self.polynomial(value, values)),
            Condition::Disjoint(first, second) => {
                let ((start, end), (other_start, other_end)) =
                    (self.addresses(first, values), self.addresses(second, values));
                format!("({end} <= {other_start} || {other_end} <= {start})")
            }
        };
        proof.conditions.iter().map(&mut test).collect::<Vec<_>>().join(" && ")
    }

    fn polynomial(&mut self, polynomial: &Polynomial, values: &[Cursor<'u>]) -> String {
        let mut sum = String::from("(0L");
        for (atoms, factor) in polynomial.terms() {
            sum += &format!(" + ({factor}L)");
            for atom in atoms {
                let Atom::Value(index) = atom else { unreachable!("conditions have no counters") };
                sum += &format!(" * (long){}", self.code(values[*index]));
            }
        }
        sum + ")"
    }

    /// Where `extent` starts and ends, as integers.
    fn addresses(&mut self, extent: &Extent, values: &[Cursor<'u>]) -> (String, String) {
        let base = self.code(values[extent.base()]);
        let Extent::Elements { lowest, highest, .. } = extent else {
            let start = format!("(long){}", self.address(&base));
            return (start.clone(), format!("{start} + (long)sizeof{base}"));
        };
        let at = |index: String| format!("(long){base} + {index} * (long)sizeof({base}[0])");
        (at(self.polynomial(lowest, values)), at(format!("({} + 1)", self.polynomial(highest, values))))
    }

    /// Maps the elements of `pointer` that the region is sure to use.
    pub(super) fn map_reach(
        &mut self,
        construct: &Construct,
        op: &str,
        pointer: &Var<'u>,
        reach: &Reach<'u>,
        flags: MapFlags,
    ) {
        let (start, end) = (self.define("long", "start", 0), self.define("long", "end", 0));
        for stretch in &reach.stretches {
            let runs: Vec<_> =
                stretch.provided.iter().map(|it| format!("{} >= 0 && ", self.polynomial(it, &reach.values))).collect();
            let [lowest, highest] =
                [&stretch.lowest, &stretch.highest].map(|bound| self.polynomial(bound, &reach.values));
            emit!(self, "if ({}1) {{ int __ferry_first = {start} == {end};", runs.concat());
            emit!(self, "if (__ferry_first || {lowest} < {start}) {start} = {lowest};");
            emit!(self, "if (__ferry_first || {highest} >= {end}) {end} = {highest} + 1; }}");
        }
        let lvalue = self.spell(pointer);
        let (first, base) = (format!("{lvalue}[{start}]"), format!("(const void *){lvalue}"));
        let piece =
            Piece { bytes: format!("({end} - {start}) * (long)sizeof({first})"), first, base, pointer: "0".into() };
        let flags = if reach.is_written { flags } else { flags - MapFlags::FROM };
        self.map_piece(&piece, &Mapping::new(op, construct, &format!("{}[…]", pointer.name), flags));
    }
}
