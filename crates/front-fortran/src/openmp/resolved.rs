//! Variants for the calls that the text does not show: those through a generic name, a defined operator or assignment,
//! or a binding that is known when compiling, and those in clauses and declarations.
//!
//! Flang resolves them, and `ir::variants` then redirects them. The markers written here tell it the context, and the
//! outcome of the dynamic traits, which only Fortran can evaluate.

use std::collections::{HashMap, HashSet};

use ferry_directive::variant::Ranked;
use ferry_directive::{ClauseKind, Leaf};

use super::calls::{Variant, candidates};
use super::variants::Reading;
use crate::Outcome;
use crate::ir::{Callee, Selection};
use crate::rewriter::{Arg, Rewriter, emit};
use crate::source::Statement;
use crate::source::text::designator;
use crate::support::position_in;
use crate::symbols::SymbolId;

/// A procedure that has variants.
struct Base {
    id: SymbolId,
    /// The generic names, operators and bindings that may stand for it.
    aliases: Vec<String>,
}

#[derive(Default)]
pub struct Resolved {
    bases: Vec<Base>,
    /// The number of each context in the notes, by the constructs around.
    contexts: HashMap<Vec<Leaf>, usize>,
}

impl<'p> Rewriter<'p> {
    pub fn has_variants(&self) -> bool {
        !self.openmp.resolved.bases.is_empty()
    }

    /// Lists the base procedures, and notes the context outside all constructs.
    pub fn survey_variants(&mut self) -> Outcome {
        let (symbols, mut names) = (self.symbols, HashSet::new());
        let ids = self.all_variants().map(|(id, _)| id).filter(|&id| names.insert(symbols.link_name(id)));
        self.openmp.resolved.bases = ids.map(|id| Base { id, aliases: symbols.aliases(id) }).collect();
        self.context().map(drop)
    }

    /// The number of the present context.
    fn context(&mut self) -> Outcome<usize> {
        let leaves: Vec<_> = self.enclosing.iter().flat_map(|it| it.directive.leaves.clone()).collect();
        if let Some(&number) = self.openmp.resolved.contexts.get(&leaves) {
            return Ok(number);
        }
        let bases: Vec<_> = self.openmp.resolved.bases.iter().map(|base| base.id).collect();
        let selections = bases.into_iter().map(|base| self.selection(base, None, false)).collect::<Outcome<_>>()?;
        let number = position_in(&mut self.notes.variants.contexts, selections);
        self.openmp.resolved.contexts.insert(leaves, number);
        Ok(number)
    }

    /// Writes the code of the innermost construct. Its directive's own expressions belong to the context around it.
    pub fn in_context(&mut self, contents: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        if !self.has_variants() {
            return contents(self);
        }
        let own = self.enclosing.pop();
        let outer = self.context();
        self.enclosing.extend(own);
        let [outer, inner] = [outer?, self.context()?].map(|number| Arg::number(number as u32));
        self.call("variant_context", &[outer.clone(), inner]);
        contents(self)?;
        self.call("variant_context", &[outer.clone(), outer]);
        Ok(())
    }

    /// Where calls of `base` go from here. `is_evaluated` says whether they have the outcome of any dynamic traits.
    fn selection(&mut self, base: SymbolId, innermost: Option<Leaf>, is_evaluated: bool) -> Outcome<Selection> {
        let (variants, own) = (self.variants_of(base), self.symbols.link_name(base));
        let readings = self.readings_everywhere(&candidates(&variants), innermost)?;
        let callee = |it: &Ranked| {
            let procedure = match it.dynamic.is_empty() || is_evaluated {
                true => self.substitute_for(base, variants[it.index], innermost),
                false => Err("is chosen at run time, so the call must stand in an executable statement"),
            };
            let (variant, base) = (variants[it.index].name, &self.symbols.all[base].name);
            let explain = |problem| format!("this calls `{base}`, whose variant `{variant}` {problem}");
            Callee { choice: it.index as i64 + 1, procedure: procedure.map_err(explain) }
        };
        let reading = |(copies, ranked): &Reading| {
            let fallback = Callee { choice: 0, procedure: Ok(own.clone()) };
            let fallback = ranked.iter().all(|it| !it.dynamic.is_empty()).then_some(fallback);
            (copies.iter().map(|&copy| 1 << copy as u32).sum(), ranked.iter().map(callee).chain(fallback).collect())
        };
        Ok(Selection { readings: readings.iter().map(reading).collect(), base: own })
    }

    /// The variant's name in IR, if it can be given the arguments that were made for `base`.
    fn substitute_for(
        &self,
        base: SymbolId,
        variant: Variant,
        innermost: Option<Leaf>,
    ) -> Result<String, &'static str> {
        let id = self.symbols.procedure(variant.declaration.scope, variant.name).ok_or("is not declared")?;
        let adjusts = |kind: &ClauseKind| matches!(kind, ClauseKind::AdjustArgs { .. } | ClauseKind::AppendArgs(_));
        if innermost.is_some() && variant.declaration.directive.kinds().any(adjusts) {
            return Err("has `adjust_args` or `append_args`, so `dispatch` must name the specific procedure");
        }
        match self.symbols.are_called_alike(base, id) {
            true => Ok(self.symbols.link_name(id)),
            false => Err("takes other arguments, or is internal to another procedure"),
        }
    }

    /// The base procedures that `wanted` accepts one of the aliases of.
    fn bases_behind(&self, wanted: impl Fn(&str) -> bool) -> Vec<SymbolId> {
        let bases = self.openmp.resolved.bases.iter();
        bases.filter(|base| base.aliases.iter().any(|alias| wanted(alias))).map(|base| base.id).collect()
    }

    /// The base procedures with a dynamic trait that the statement may call under another name.
    pub(super) fn undecided_in(&mut self, statement: &Statement) -> Outcome<Vec<SymbolId>> {
        let mut undecided = Vec::new();
        for base in self.bases_behind(|alias| self.symbols.may_call(statement, alias)) {
            let readings = self.selection(base, None, true)?.readings;
            undecided.extend(readings.iter().any(|(_, callees)| callees.len() > 1).then_some(base));
        }
        Ok(undecided)
    }

    /// The base procedures that the procedure designator at the start of `code` may stand for.
    pub(super) fn bases_designated(&self, code: &str) -> Vec<SymbolId> {
        let parts = designator(code).0;
        self.bases_behind(|alias| parts.last().is_some_and(|part| part.name == alias))
    }

    /// Evaluates the dynamic traits for the calls of `base` on this line.
    pub(super) fn decide(&mut self, base: SymbolId, innermost: Option<Leaf>) -> Outcome {
        let choice = self.define("integer(8)", "choice", 0);
        let (name, variants) = (&self.symbols.all[base].name, self.variants_of(base));
        self.choose_among(&format!("a call of `{name}` here"), &variants, innermost, &mut |w, index| {
            emit!(w, "{choice} = {}", index.map_or(0, |index| index + 1));
            Ok(())
        })?;
        let selection = self.selection(base, innermost, true)?;
        self.mark_choice(selection, Arg::int(choice));
        Ok(())
    }

    /// Says that the calls of `base` on this line are to stay as they are.
    pub(super) fn keep_base(&mut self, base: SymbolId) {
        let base = self.symbols.link_name(base);
        let readings = vec![(u32::MAX, vec![Callee { choice: 0, procedure: Ok(base.clone()) }])];
        self.mark_choice(Selection { base, readings }, Arg::number(0));
    }

    fn mark_choice(&mut self, selection: Selection, choice: Arg) {
        let number = position_in(&mut self.notes.variants.selections, selection);
        self.call("variant_choice", &[Arg::number(number as u32), choice]);
    }
}
