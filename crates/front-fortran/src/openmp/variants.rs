//! Context selectors, and `metadirective` (OpenMP 5.2, chapter 7). Where the choice depends on which copy of the code
//! runs, or on a condition, each alternative is written under a test.

use std::ffi::OsStr;
use std::process::Command;
use std::rc::Rc;

use ferry_abi::data::DEFAULT_DEVICE;
use ferry_abi::parallel::CodeCopy;
use ferry_diag::Diagnostic;
use ferry_directive::variant::{COPIES, Candidate, Context, Device, Ranked, doubts, isa_macros, name_copies, rank};
use ferry_directive::{Association, ClauseKind, Leaf, Span, TraitKind, TraitSet};

use crate::Outcome;
use crate::rewriter::{Arg, Rewriter, emit, literal};
use crate::source::text::squeeze;
use crate::symbols::ScopeId;
use crate::syntax::{Construct, can_repeat, clause};

/// A selector, and the scope that its names belong to.
pub(super) type Choice<'a> = (Candidate<'a>, ScopeId);

/// The copies that agree on a list of candidates to try.
pub(super) type Reading<'a> = (Vec<CodeCopy>, Vec<Ranked<'a>>);

/// For a remark: what is being chosen for, and how to speak of a candidate or of the fallback.
type Naming<'a> = (&'a str, &'a dyn Fn(Option<usize>) -> String);

fn is_any_of(value: &str, copies: impl Iterator<Item = CodeCopy>) -> String {
    format!("(.false.{})", copies.map(|copy| format!(" .or. {value} == {}", copy as u32)).collect::<String>())
}

impl Rewriter<'_> {
    /// Those of the `isa` names in `choices` that the file's flags turn on. Flang does not tell, but Clang does.
    fn enabled_isas(&mut self, choices: &[Choice]) -> Outcome<Vec<String>> {
        let mut asked = choices.iter().flat_map(|(candidate, _)| isa_macros(candidate.selector)).peekable();
        if asked.peek().is_some() && self.openmp.processor_macros.is_empty() {
            let (flags, mut clang) =
                (self.request.flang_flags, Command::new(self.request.flang.with_file_name("clang")));
            clang.args(flags.iter().filter(|flag| flag.as_encoded_bytes().starts_with(b"-march=")));
            for feature in flags.windows(3).filter(|words| words[0] == "-target-feature") {
                clang.args(["-Xclang".as_ref(), &*feature[0], OsStr::new("-Xclang"), &*feature[2]]);
            }
            let output = clang.args(["-dM", "-E", "-x", "c", "/dev/null"]).output();
            let output =
                output.map_err(|error| self.here().error(format!("cannot run Clang to judge `isa`: {error}")))?;
            self.openmp.processor_macros = String::from_utf8_lossy(&output.stdout).into_owned();
        }
        let is_on = |word: &str| self.openmp.processor_macros.contains(&format!("#define {word} "));
        Ok(asked.filter(|(_, word)| is_on(word)).map(|(name, _)| name.clone()).collect())
    }

    /// The value of an integer or logical that is a literal or a named constant.
    fn selector_constant(&self, (candidate, scope): Choice, span: Span) -> Option<i128> {
        let code = squeeze(span.of(candidate.text));
        let symbol =
            self.symbols.look_up(scope, &code).map(|id| &self.symbols.all[id]).filter(|it| it.has("PARAMETER"));
        match symbol.and_then(|it| it.value.as_deref()).unwrap_or(&code).split('_').next()? {
            ".true." => Some(1),
            ".false." => Some(0),
            digits => digits.parse().ok(),
        }
    }

    fn readings<'a>(
        &self,
        choices: &[Choice<'a>],
        innermost: Option<Leaf>,
        isas: &[String],
        is_on_devices: bool,
    ) -> Outcome<Vec<Reading<'a>>> {
        let leaves = self.enclosing.iter().flat_map(|it| it.directive.leaves.clone());
        let around: Vec<_> = leaves.filter(|&leaf| leaf != Leaf::Dispatch).chain(innermost).collect();
        let target = around.iter().rposition(|&leaf| leaf == Leaf::Target);
        let required = |kind: &ClauseKind| if let ClauseKind::Requires(it) = kind { Some(*it) } else { None };
        let requires: Vec<_> =
            self.declared.all.iter().flat_map(|it| it.directive.kinds()).filter_map(required).collect();
        let candidates: Vec<_> = choices.iter().map(|&(candidate, _)| candidate).collect();
        let mut readings: Vec<Reading> = Vec::new();
        for copy in COPIES.into_iter().filter(|&copy| copy == CodeCopy::Host || is_on_devices) {
            let implied = (copy != CodeCopy::Host && target.is_none()).then_some(Leaf::Target);
            let constructs = implied.into_iter().chain(around[target.unwrap_or(0)..].iter().copied()).collect();
            let context = Context { constructs, device: Device::of(copy, isas), requires: requires.clone() };
            let ranked = rank(&candidates, &context, |index, span| self.selector_constant(choices[index], span))
                .map_err(|(_, problem)| self.here().error(problem.message))?;
            let indices = |ranked: &[Ranked]| ranked.iter().map(|it| it.index).collect::<Vec<_>>();
            match readings.iter_mut().find(|(_, known)| indices(known) == indices(&ranked)) {
                Some((copies, _)) => copies.push(copy),
                None => readings.push((vec![copy], ranked)),
            }
        }
        Ok(readings)
    }

    /// The same for every copy, whether or not the code is in it.
    pub(super) fn readings_everywhere<'a>(
        &mut self,
        choices: &[Choice<'a>],
        innermost: Option<Leaf>,
    ) -> Outcome<Vec<Reading<'a>>> {
        let isas = self.enabled_isas(choices)?;
        self.readings(choices, innermost, &isas, true)
    }

    /// Whether a device may have a copy of what is being written.
    fn may_be_on_devices(&self) -> bool {
        let unit = self.symbols.unit_of(self.symbols.scope_of(self.anchor));
        unit.is_some_and(|it| self.symbols.scopes[it].is_procedure())
            || self.enclosing.iter().any(|it| it.directive.has(Leaf::Target) || it.directive.leaves[0].is_acc_compute())
    }

    /// The condition that a candidate's dynamic traits hold.
    fn dynamic_test(&mut self, ranked: &Ranked, (candidate, scope): Choice, isas: &[String]) -> Outcome<String> {
        let (mut tests, mut device) = (vec![".true.".to_owned()], literal(DEFAULT_DEVICE));
        for selected in &ranked.dynamic {
            let (TraitKind::Condition(span) | TraitKind::DeviceNum(span)) = selected.kind else { continue };
            let code = self.code_from(scope, &squeeze(span.of(candidate.text)), &[])?;
            match selected.kind {
                TraitKind::Condition(_) => tests.push(format!("({})", self.user_code(&code))),
                _ => device = self.integer("device", code),
            }
        }
        let wanted: Vec<_> = ranked.dynamic.iter().filter(|it| it.set == TraitSet::TargetDevice).collect();
        if !wanted.is_empty() {
            // In a device's own code, the set is about that device.
            let running = self.get("mark_copy", &[]);
            let is_host = format!("{} == {}", self.ask("mark_copy", &[]), CodeCopy::Host as u32);
            self.provided(Some(&is_host), |w| emit!(w, "{running} = {}", w.ask("device_copy", &[Arg::int(device)])));
            let fits = |&copy: &CodeCopy| wanted.iter().all(|it| Device::of(copy, isas).has(&it.kind));
            tests.push(is_any_of(&running, COPIES.into_iter().filter(fits)));
        }
        Ok(tests.join(" .and. "))
    }

    fn explain_choice(&mut self, readings: &[Reading], (subject, name): Naming) {
        let sentence = |(copies, ranked): &Reading| {
            let tried = ranked.iter().map(|it| {
                let unless = if it.dynamic.is_empty() { "" } else { " if it matches when run, or else" };
                format!("{} (score {}){unless}", name(Some(it.index)), it.score)
            });
            let fallback = ranked.iter().all(|it| !it.dynamic.is_empty()).then(|| name(None));
            format!("{} {}", tried.chain(fallback).collect::<Vec<_>>().join(" "), name_copies(copies))
        };
        self.remark(|w| {
            let sentences: Vec<_> = readings.iter().map(sentence).collect();
            Diagnostic::remark(format!("{subject} uses {}", sentences.join("; "))).at(w.here().location())
        });
    }

    /// Writes each alternative under its test. `write` is given a choice's index, or none for the fallback.
    pub(super) fn alternatives(
        &mut self,
        choices: &[Choice],
        innermost: Option<Leaf>,
        naming: Naming,
        write: &mut dyn FnMut(&mut Self, Option<usize>) -> Outcome,
    ) -> Outcome {
        let isas = self.enabled_isas(choices)?;
        let readings = self.readings(choices, innermost, &isas, self.may_be_on_devices())?;
        self.explain_choice(&readings, naming);
        for (copies, ranked) in &readings {
            let test = (readings.len() > 1).then(|| is_any_of(&self.ask("mark_copy", &[]), copies.iter().copied()));
            self.provided(test.as_deref(), |w| {
                let (dynamic, fixed): (Vec<_>, Vec<_>) = ranked.iter().partition(|it| !it.dynamic.is_empty());
                for one in &dynamic {
                    let test = w.dynamic_test(one, choices[one.index], &isas)?;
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

    /// Warns of the traits in a directive's selectors that can never match.
    pub fn doubt_selectors(&mut self, construct: &Construct) {
        for doubt in ferry_directive::variant::selectors(&construct.directive).flat_map(doubts) {
            let warning = Diagnostic::warning("offload-unknown-trait", doubt.message).at(construct.place.location());
            self.report(Diagnostic { hint: doubt.hint, ..warning });
        }
    }

    pub(super) fn metadirective(&mut self, construct: &Construct) -> Outcome {
        let scope = self.symbols.scope_of(construct.anchor);
        let whens = construct.directive.kinds().filter_map(|kind| match kind {
            ClauseKind::When { selector, directive } => {
                Some(((Candidate { selector, text: &construct.text }, scope), directive.as_deref()))
            }
            _ => None,
        });
        let (choices, variants): (Vec<_>, Vec<_>) = whens.unzip();
        let otherwise = clause!(construct, ClauseKind::Otherwise(directive) => directive.as_deref()).flatten();
        let variant = |index: Option<usize>| index.map_or(otherwise, |index| variants[index]);
        let name = |index| format!("`{}`", variant(index).map_or("nothing".into(), |it| it.name()));
        // The chosen directive stands in this one's place.
        let (own, mut copies) = (self.enclosing.pop(), 0);
        let outcome = self.alternatives(&choices, None, ("this `metadirective`", &name), &mut |w, index| {
            copies += 1;
            if copies > 1 && !can_repeat(&construct.body) {
                return Err(
                    construct.error("the code of this `metadirective` cannot hold a label that something jumps to")
                );
            }
            let Some(directive) = variant(index) else { return w.block(|w| w.body(construct)) };
            let mut chosen = Construct { directive: directive.clone(), ..construct.clone() };
            let takes_code = matches!(directive.association(), Association::Statement | Association::LoopNest);
            let rest = if takes_code { Vec::new() } else { std::mem::take(&mut chosen.body) };
            match chosen.is_declarative().then(|| crate::declared::check(&chosen)) {
                Some(Err(message)) => w.report(*message),
                _ => w.construct(&Rc::new(chosen))?,
            }
            w.block(|w| {
                w.nodes(&rest);
                Ok(())
            })
        });
        self.enclosing.extend(own);
        outcome
    }
}
