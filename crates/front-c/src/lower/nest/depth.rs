//! `collapse(N)` where `N` is a template argument: the construct is written once for each depth that its loops allow,
//! and the instantiation picks one.

use ferry_directive::{ClauseKind, Span};

use crate::Outcome;
use crate::analysis::Construct;
use crate::rewriter::{Rewriter, emit};

impl<'u> Rewriter<'u> {
    /// The argument of `collapse`, if only an instantiation can evaluate it.
    pub fn dependent_depth(&self, construct: &Construct<'u>) -> Option<Span> {
        let count = |kind: &ClauseKind| if let ClauseKind::Collapse { count, .. } = kind { Some(*count) } else { None };
        let may_be_constant = |&count: &Span| {
            let uses = self.program.uses_of_span(construct, count);
            construct.constant(count).is_none() && uses.iter().all(|(_, found)| found.variable.is_const)
        };
        construct.directive.kinds().find_map(count).filter(|_| self.request.is_modern_cxx()).filter(may_be_constant)
    }

    pub fn for_each_depth(&mut self, construct: &Construct<'u>, count: Span) -> Outcome {
        let value = self.expr(construct, count);
        self.block(|w| {
            for depth in 1.. {
                let assuming = construct.assuming(count, depth);
                if depth > 1 && w.read_loops(&assuming, depth as usize).is_err() {
                    break;
                }
                w.under(format!("if constexpr ({value} == {depth})"), |w| w.construct(&assuming))?;
                w.push("else");
            }
            emit!(w, "static_assert({value} != {value}, \"`collapse` must be between 1 and the number of loops\");");
            Ok(())
        })
    }
}
