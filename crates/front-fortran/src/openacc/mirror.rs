//! An allocatable or a pointer in `declare create` has storage on the device whenever it has some on the host
//! (section 2.13.2). This tells the runtime of each statement that can change that.

use ferry_abi::data::MirrorChange;
use ferry_abi::parallel::CodeCopy;

use crate::Outcome;
use crate::rewriter::{Arg, Rewriter};
use crate::source::Statement;
use crate::source::text::{arguments, designator, is_name, parenthesised, split};
use crate::symbols::{Access, Storage, Variable, first_uses};
use crate::syntax::statement::{after, assignment, depth_change, guarded, named, typed};
use crate::syntax::{Node, Unit, statements_in};

/// The names of the two variables, if the statement calls `move_alloc`.
fn moved(code: &str) -> Option<[&str; 2]> {
    let list = parenthesised(after(guarded(code).1, "callmove_alloc")?)?.0;
    let [from, to, ..] = arguments(list, ["from", "to", "stat", "errmsg"])?;
    Some([from?, to?])
}

impl Rewriter<'_> {
    fn is_mirrored(&self, variable: &Variable) -> bool {
        (self.declared.mirrored.contains(&variable.id) || self.openacc.borrowers.contains(&variable.id))
            && self.binding(variable.id).is_none()
    }

    fn mirrored(&self, statement: &Statement, code: &str) -> Option<Variable> {
        self.symbols.variable(statement.anchor, Some(code).filter(|it| is_name(it))?).filter(|it| self.is_mirrored(it))
    }

    /// The unit's own allocatables that may have storage on the device when it returns. Among them are those to which
    /// it moves a mirrored variable's storage, as a swap does, which this notes as borrowers.
    pub(super) fn mirrored_locals(&mut self, unit: &Unit) -> Vec<Variable> {
        if self.declared.mirrored.is_empty() {
            return Vec::new();
        }
        let symbols = self.symbols;
        let own = symbols.members(symbols.scope_of(unit.anchor)).into_iter().filter(|&id| symbols.is_automatic(id));
        let mut locals: Vec<_> = own.filter_map(|id| symbols.object(id, &symbols.all[id].name)).collect();
        locals.retain(|local| local.storage == Storage::Allocatable);
        for statement in statements_in(&unit.body) {
            let to = moved(&statement.code).filter(|[from, _]| self.mirrored(statement, from).is_some());
            let to = to.and_then(|[_, to]| symbols.variable(statement.anchor, to));
            let borrower = to.filter(|to| !self.is_mirrored(to) && locals.iter().any(|local| local.id == to.id));
            self.openacc.borrowers.extend(borrower.map(|variable| variable.id));
        }
        locals.retain(|local| self.is_mirrored(local));
        locals
    }

    /// `change` gives what happens to each variable.
    fn report_changes(&mut self, variables: &[Variable], change: impl Fn(&Self, &Variable) -> MirrorChange) {
        if variables.is_empty() {
            return;
        }
        // The procedure may be one that kernels call too.
        let is_host = format!("{} == {}", self.ask("mark_copy", &[]), CodeCopy::Host as u32);
        self.provided(Some(&is_host), |w| {
            for variable in variables {
                let site = w.text(format!("{}:{}:0: declare create", w.here().file, w.here().line));
                let change = Arg::number(change(w, variable) as u32);
                let arguments = [site, w.text(&variable.name), Arg::holder(variable), change];
                w.call("fortran_mirror", &arguments);
            }
        });
    }

    pub(super) fn free_mirrors(&mut self, variables: &[Variable]) {
        self.report_changes(variables, |_, _| MirrorChange::Freed);
    }

    fn renew_mirrors(&mut self, variables: &[Variable]) {
        self.report_changes(variables, |w, variable| match variable.storage {
            Storage::Pointer => MirrorChange::Pointed,
            _ if w.openacc.borrowers.contains(&variable.id) => MirrorChange::Borrowed,
            _ => MirrorChange::Reallocated,
        });
    }

    /// The mirrored allocatables that an assignment or a call may give other storage.
    fn reallocated(&self, statement: &Statement) -> Vec<Variable> {
        let (code, action) = (&statement.code, guarded(&statement.code).1);
        // The storage must have its new owner before the old one gives it up.
        if let Some([from, to]) = moved(code) {
            return [to, from].into_iter().filter_map(|name| self.mirrored(statement, name)).collect();
        }
        let mut uses = self.symbols.uses_in_statement(statement);
        uses.retain(|it| {
            let is_whole = designator(&it.code).0.len() == 1 && is_name(&it.code);
            is_whole
                && it.access != Access::Read
                && it.variable.storage == Storage::Allocatable
                && self.is_mirrored(&it.variable)
        });
        let can_change = assignment(action).is_some() || after(action, "call").is_some();
        if uses.is_empty() || !can_change || self.symbols.is_declaration(&Node::Statement(statement.clone())) {
            return Vec::new();
        }
        first_uses(&uses).into_iter().map(|found| found.variable.clone()).collect()
    }

    /// Writes one of the user's statements, and has the device follow what it does to allocations.
    pub(super) fn mirrored_statement(&mut self, statement: &Statement) -> Outcome {
        if self.declared.mirrored.is_empty() || self.openacc.free.is_some() {
            self.copy(statement);
            return Ok(());
        }
        // Nothing else may stand among masked assignments, and they allocate nothing.
        let code = named(&statement.code).1;
        let is_masked = ["where", "forall", "endwhere", "endforall"].iter().any(|word| after(code, word).is_some());
        self.openacc.mask_depth += if is_masked { depth_change(code) } else { 0 };

        let (condition, action) = guarded(code);
        let listed = |keyword| {
            let list = after(action, keyword).and_then(parenthesised).map_or("", |(list, _)| typed(list).1);
            let objects = split(list, b',').into_iter().map(|item| (item, designator(item)));
            let whole = objects.filter(|(item, (parts, length))| parts.len() == 1 && *length == item.len());
            whole.filter_map(|(_, (parts, _))| self.mirrored(statement, parts[0].name)).collect::<Vec<_>>()
        };
        let freed = listed("deallocate");
        let named = [listed("allocate"), freed.clone()].concat();
        if !named.is_empty() {
            self.copy(&statement.replaced("continue"));
            return self.at(&statement.place, |w| {
                w.under(condition.unwrap_or(".true."), |w| {
                    w.free_mirrors(&freed);
                    w.copy(&statement.beside(action));
                    w.renew_mirrors(&named);
                    Ok(())
                })
            });
        }
        self.copy(statement);
        let changed = if is_masked || self.openacc.mask_depth > 0 { Vec::new() } else { self.reallocated(statement) };
        if changed.is_empty() {
            return Ok(());
        }
        self.at(&statement.place, |w| {
            w.block(|w| {
                w.renew_mirrors(&changed);
                Ok(())
            })
        })
    }
}
