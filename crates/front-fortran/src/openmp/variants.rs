//! `declare variant` and `metadirective` (OpenMP 5.2, chapter 7). Where the choice depends on which copy of the code
//! runs, or on a condition, each alternative is written under a test.

use std::rc::Rc;

use ferry_abi::data::DEFAULT_DEVICE;
use ferry_abi::parallel::CodeCopy;
use ferry_directive::variant::{Candidate, Context, Device, Ranked, rank};
use ferry_directive::{Argument, Association, ClauseKind, Leaf, TraitKind, TraitSet};

use crate::Outcome;
use crate::declared::Declaration;
use crate::rewriter::{Arg, Rewriter, emit, literal};
use crate::source::Statement;
use crate::source::text::{references, squeeze};
use crate::symbols::SymbolId;
use crate::syntax::statement::{after, depth_change, expressions};
use crate::syntax::{Construct, can_repeat, clause};

const COPIES: [CodeCopy; 4] = [CodeCopy::Host, CodeCopy::Cpu, CodeCopy::Nvptx, CodeCopy::Simt];

/// The copies that agree on a list of candidates to try.
type Reading<'a> = (Vec<CodeCopy>, Vec<Ranked<'a>>);

fn is_any_of(value: &str, copies: impl Iterator<Item = CodeCopy>) -> String {
    format!("(.false.{})", copies.map(|copy| format!(" .or. {value} == {}", copy as u32)).collect::<String>())
}

/// The one candidate that every copy takes, or none, if no test is needed.
fn settled(readings: &[Reading]) -> Option<Option<usize>> {
    let [(_, ranked)] = readings else { return None };
    ranked.iter().all(|it| it.dynamic.is_empty()).then(|| ranked.first().map(|it| it.index))
}

impl Rewriter<'_> {
    fn readings<'a>(&self, candidates: &[Candidate<'a>]) -> Outcome<Vec<Reading<'a>>> {
        if candidates.iter().flat_map(|it| &it.selector.traits).any(|it| matches!(it.kind, TraitKind::Isa(_))) {
            return Err(self.here().error("the `isa` trait is not supported in Fortran yet"));
        }
        let around: Vec<_> = self.enclosing.iter().flat_map(|it| it.directive.leaves.clone()).collect();
        let target = around.iter().rposition(|&leaf| leaf == Leaf::Target);
        let in_procedure = self
            .symbols
            .unit_of(self.symbols.scope_of(self.anchor))
            .is_some_and(|it| self.symbols.scopes[it].is_procedure());
        let required = |kind: &ClauseKind| if let ClauseKind::Requires(it) = kind { Some(*it) } else { None };
        let requires: Vec<_> =
            self.declared.all.iter().flat_map(|it| it.directive.kinds()).filter_map(required).collect();
        let mut readings: Vec<Reading> = Vec::new();
        for copy in COPIES.into_iter().filter(|&copy| copy == CodeCopy::Host || target.is_some() || in_procedure) {
            let implied = (copy != CodeCopy::Host && target.is_none()).then_some(Leaf::Target);
            let constructs = implied.into_iter().chain(around[target.unwrap_or(0)..].iter().copied()).collect();
            let context = Context { constructs, device: Device::of(copy, &[]), requires: requires.clone() };
            let constant =
                |index: usize, span: ferry_directive::Span| match squeeze(span.of(candidates[index].text)).as_str() {
                    ".true." => Some(1),
                    ".false." => Some(0),
                    code => code.parse().ok().or_else(|| Some(self.symbols.find(self.anchor, code)?.integer()?.into())),
                };
            let ranked =
                rank(candidates, &context, constant).map_err(|(_, problem)| self.here().error(problem.message))?;
            let indices = |ranked: &[Ranked]| ranked.iter().map(|it| it.index).collect::<Vec<_>>();
            match readings.iter_mut().find(|(_, known)| indices(known) == indices(&ranked)) {
                Some((copies, _)) => copies.push(copy),
                None => readings.push((vec![copy], ranked)),
            }
        }
        Ok(readings)
    }

    /// The condition that a candidate's dynamic traits hold.
    fn dynamic_test(&mut self, ranked: &Ranked, text: &str) -> String {
        let (mut tests, mut device) = (vec![".true.".to_owned()], literal(DEFAULT_DEVICE));
        for selected in &ranked.dynamic {
            match selected.kind {
                TraitKind::Condition(condition) => tests.push(format!("({})", condition.of(text))),
                TraitKind::DeviceNum(number) => device = self.integer("device", number.of(text)),
                _ => {}
            }
        }
        let wanted: Vec<_> = ranked.dynamic.iter().filter(|it| it.set == TraitSet::TargetDevice).collect();
        if !wanted.is_empty() {
            let running = self.get("device_copy", &[Arg::int(device)]);
            tests.push(is_any_of(
                &running,
                COPIES.into_iter().filter(|&copy| wanted.iter().all(|it| Device::of(copy, &[]).has(&it.kind))),
            ));
        }
        tests.join(" .and. ")
    }

    /// Writes each alternative under its test. `write` is given a candidate's index, or none for the fallback.
    fn alternatives(
        &mut self,
        candidates: &[Candidate],
        readings: &[Reading],
        write: &mut dyn FnMut(&mut Self, Option<usize>) -> Outcome,
    ) -> Outcome {
        for (copies, ranked) in readings {
            let test = (readings.len() > 1).then(|| is_any_of(&self.ask("mark_copy", &[]), copies.iter().copied()));
            self.provided(test.as_deref(), |w| {
                let (dynamic, fixed): (Vec<_>, Vec<_>) = ranked.iter().partition(|it| !it.dynamic.is_empty());
                for one in &dynamic {
                    let test = w.dynamic_test(one, candidates[one.index].text);
                    emit!(w, "if ({test}) then");
                    write(w, Some(one.index))?;
                    emit!(w, "else");
                }
                write(w, fixed.first().map(|it| it.index))?;
                dynamic.iter().for_each(|_| emit!(w, "end if"));
                Outcome::Ok(())
            })?;
        }
        Ok(())
    }

    pub(super) fn metadirective(&mut self, construct: &Construct) -> Outcome {
        let whens = construct.directive.kinds().filter_map(|kind| match kind {
            ClauseKind::When { selector, directive } => {
                Some((Candidate { selector, text: &construct.text }, directive.as_deref()))
            }
            _ => None,
        });
        let (candidates, variants): (Vec<_>, Vec<_>) = whens.unzip();
        let otherwise = clause!(construct, ClauseKind::Otherwise(directive) => directive.as_deref()).flatten();
        // The chosen directive stands in this one's place.
        let own = self.enclosing.pop();
        let outcome = self.readings(&candidates).and_then(|readings| {
            if settled(&readings).is_none() && !can_repeat(&construct.body) {
                return Err(
                    construct.error("the code of this `metadirective` cannot hold a label that something jumps to")
                );
            }
            self.alternatives(&candidates, &readings, &mut |w, index| {
                let Some(directive) = index.map_or(otherwise, |index| variants[index]) else {
                    return w.block(|w| w.body(construct));
                };
                let mut chosen = Construct { directive: directive.clone(), ..construct.clone() };
                let takes_code = matches!(directive.association(), Association::Statement | Association::LoopNest);
                let rest = if takes_code { Vec::new() } else { std::mem::take(&mut chosen.body) };
                chosen.is_declarative().then(|| crate::declared::check(&chosen)).transpose()?;
                w.construct(&Rc::new(chosen))?;
                w.block(|w| {
                    w.nodes(&rest);
                    Ok(())
                })
            })
        });
        self.enclosing.extend(own);
        outcome
    }

    /// The `declare variant` directives of a procedure, each with its variant's name.
    fn variants_of(&self, procedure: SymbolId) -> Vec<(&Declaration, &str)> {
        let name = self.symbols.link_name(procedure);
        let found =
            self.declared.all.iter().filter(|it| it.directive.has(Leaf::DeclareVariant)).filter_map(|declaration| {
                let (base, variant) = match &declaration.directive.argument {
                    Argument::Variant { base, variant } => {
                        (self.symbols.look_up(declaration.scope, &base.text), variant)
                    }
                    Argument::Function(variant) => (None, variant),
                    _ => return None,
                };
                let base = base
                    .filter(|&id| !self.symbols.all[id].has("funcResult"))
                    .or(declaration.procedure(self.symbols))?;
                (self.symbols.link_name(base) == name).then_some((declaration, variant.text.as_str()))
            });
        found.collect()
    }

    /// A name for a variant in the innermost generated block.
    fn variant_name(&mut self, scope: usize, name: &str) -> Outcome<String> {
        let symbols = self.symbols;
        let variant = symbols
            .look_up(scope, name)
            .ok_or_else(|| self.here().error(format!("the variant `{name}` is not declared")))?;
        let (symbol, here) = (&symbols.all[variant], symbols.look_up(symbols.scope_of(self.anchor), name));
        if here.is_some_and(|here| symbols.link_name(here) == symbols.link_name(variant)) {
            return Ok(name.to_owned());
        }
        if !symbols.scopes[symbol.scope].is_module() || symbol.has("PRIVATE") {
            return Err(self.here().error(format!("the variant `{name}` is not accessible here")));
        }
        let alias = self.fresh("variant");
        self.import(format!("use {}, only: {alias} => {}", symbols.scopes[symbol.scope].name, symbol.name));
        Ok(alias)
    }

    /// Writes one of the user's statements, with each call going to the variant that its context selects.
    pub fn call_variants(&mut self, statement: &Statement, from: usize) -> Outcome {
        let (code, scope) = (statement.code.as_str(), self.symbols.scope_of(statement.anchor));
        let has_variants = self.declared.all.iter().any(|it| it.directive.has(Leaf::DeclareVariant));
        let parts = if has_variants && !crate::syntax::statement::is_specification(code) {
            expressions(code)
        } else {
            Vec::new()
        };
        let offset = |part: &str| part.as_ptr() as usize - code.as_ptr() as usize;
        let mut names = parts.iter().flat_map(|part| {
            references(part).into_iter().map(|it| (offset(part) + it.range.start, it.name().to_owned()))
        });
        let found = names.find_map(|(at, name)| {
            let id = self
                .symbols
                .look_up(scope, &name)
                .filter(|_| at >= from && self.symbols.is_user_procedure(statement.anchor, &name))?;
            let variants = self
                .variants_of(id)
                .into_iter()
                .map(|(it, name)| (it.directive.clone(), it.text.clone(), it.scope, name.to_owned()));
            Some((at, name, variants.collect::<Vec<_>>())).filter(|(.., variants)| !variants.is_empty())
        });
        let Some((at, base, variants)) = found else { return self.acc_statement(statement) };
        let selectors =
            variants.iter().flat_map(|(directive, text, ..)| directive.kinds().map(move |kind| (kind, text)));
        let candidates = selectors.filter_map(|(kind, text)| {
            if let ClauseKind::Match(selector) = kind { Some(Candidate { selector, text }) } else { None }
        });
        let candidates: Vec<_> = candidates.collect();
        self.at(&statement.place, |w| {
            let readings = w.readings(&candidates)?;
            let is_head = depth_change(code) != 0
                || ["else", "do", "select", "associate", "block"]
                    .iter()
                    .any(|it| after(crate::syntax::statement::named(code).1, it).is_some());
            let mut write = |w: &mut Self, index: Option<usize>| {
                let name =
                    index.map_or(Ok(base.clone()), |index| w.variant_name(variants[index].2, &variants[index].3))?;
                let changed = format!("{}{name}{}", &code[..at], &code[at + base.len()..]);
                w.call_variants(&if is_head { statement.replaced(changed) } else { statement.beside(changed) }, at + 1)
            };
            match settled(&readings) {
                Some(None) if is_head => write(w, None),
                _ if is_head => Err(statement
                    .place
                    .error(format!("a call of `{base}`, which has variants, must be in a statement of its own"))),
                _ => {
                    w.copy(&statement.replaced("continue"));
                    w.block(|w| w.alternatives(&candidates, &readings, &mut write))
                }
            }
        })
    }
}
