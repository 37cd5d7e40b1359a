//! `host_data` (section 2.8), in which each listed variable stands for its storage on the device.

use ferry_directive::{ClauseKind, DataAction};

use crate::Outcome;
use crate::rewriter::Rewriter;
use crate::source::Statement;
use crate::source::text::substitute;
use crate::syntax::{Construct, change_statements, constructs_in};

/// Puts `name` in the place of the component `designator`.
fn redirect(statement: &mut Statement, designator: &str, name: &str) {
    let code = substitute(&statement.code, |reference| {
        let rest = statement.code[reference.range.clone()].strip_prefix(designator)?;
        (rest.is_empty() || rest.starts_with(['(', '%'])).then(|| format!("{name}{rest}"))
    });
    if code != statement.code {
        *statement = statement.replaced(code);
    }
}

impl Rewriter<'_> {
    pub(super) fn acc_host_data(&mut self, construct: &Construct) -> Outcome {
        let op = self.acc_open_region(construct)?;
        let flags = DataAction::UseDevice.map_flags(false, &construct.directive.clauses);
        let (mut shadows, mut body) = (Vec::new(), construct.body.clone());
        for path in self.listed(construct, |kind| matches!(kind, ClauseKind::Data { .. }))? {
            let object = &path.last().object;
            let mut shadow = self.device_shadow(construct, &op, object, flags)?;
            // A component cannot be declared again, so the statements name a variable instead.
            if path.parts.len() > 1 {
                let is_array = path.parts.iter().rev().skip(1).any(|part| part.is_array());
                let mut inner = constructs_in(&construct.body).flat_map(|inner| self.uses(&inner.body));
                if is_array || inner.any(|found| found.variable.id == path.root().id) {
                    let message = format!(
                        "`{}` can stand for device memory only as one component in plain statements",
                        path.code
                    );
                    return Err(construct.error(message));
                }
                shadow.variable.name = self.fresh("member");
                change_statements(&mut body, &mut |statement| redirect(statement, &object.name, &shadow.variable.name));
            }
            shadows.push(shadow);
        }
        self.shadowed(&shadows, |w| w.body(&Construct { body, ..construct.clone() }))?;
        self.call("op_end", &[op]);
        Ok(())
    }
}
