//! Synchronisation, and `error` at run time.

use ferry_directive::meaning::critical_key;
use ferry_directive::{Argument, ClauseKind, ErrorSeverity, Leaf, MemoryOrder};

use crate::Outcome;
use crate::rewriter::{Arg, Rewriter};
use crate::syntax::{Construct, clause};

impl Rewriter<'_> {
    pub(super) fn critical(&mut self, construct: &Construct) -> Outcome {
        let key =
            if let Argument::Critical(name) = &construct.directive.argument { critical_key(&name.text) } else { 0 };
        self.exclusively(key, |w| w.body(construct))
    }

    /// Writes `contents` as a critical section.
    pub(super) fn exclusively(&mut self, key: u64, contents: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        let key = [Arg::number(key as i64)];
        self.call("critical_enter", &key);
        contents(self)?;
        self.call("critical_exit", &key);
        Ok(())
    }

    /// The directives that are one call.
    pub(super) fn synchronise(&mut self, construct: &Construct) -> Outcome {
        match construct.directive.innermost() {
            Leaf::Barrier => self.barrier(),
            Leaf::Taskyield => self.call("taskyield", &[]),

            Leaf::Flush => {
                let order = clause!(construct, ClauseKind::MemoryOrder(order) => *order).unwrap_or(MemoryOrder::SeqCst);
                self.call("fence", &[Arg::number(order as i64)]);
            }
            _ => {
                let given = clause!(construct, ClauseKind::Message(text) => self.expr(construct, *text));
                let message = self.temporary("character(1024)", "message");
                let text = given.unwrap_or("'an `error` directive was reached'".into());
                self.with_intrinsics("char", format!("{message} = {text} // char(0); {message}(1024:) = char(0)"));
                let is_fatal = !construct.has(&ClauseKind::Severity(ErrorSeverity::Warning));
                let arguments = [self.site(construct), Arg::reference(message), Arg::number(is_fatal)];
                self.call("report", &arguments);
            }
        }
        Ok(())
    }
}
