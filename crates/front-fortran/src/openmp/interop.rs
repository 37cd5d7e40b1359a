//! `interop`.

use crate::Outcome;
use crate::rewriter::{Arg, Rewriter};
use crate::symbols::Type;
use crate::syntax::Construct;

impl Rewriter<'_> {
    pub(super) fn interop(&mut self, construct: &Construct) -> Outcome {
        let op = self.device_operation(construct, true)?;
        for kind in construct.directive.kinds() {
            let Some(action) = kind.interop_action() else { continue };
            for path in self.listed(construct, |own| std::ptr::eq(own, kind))? {
                if path.last().object.ty != Type::Integer(8) || path.last().is_array() {
                    return Err(construct.error(format!("`{}` is not an `integer(omp_interop_kind)`", path.code)));
                }
                self.call("op_interop", &[op.clone(), Arg::number(action.bits()), Arg::base(&path.code)]);
            }
        }
        self.call("op_sync", &[op]);
        Ok(())
    }
}
