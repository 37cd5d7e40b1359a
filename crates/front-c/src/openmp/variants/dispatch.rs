//! `dispatch`: one call with the `dispatch` trait, made at once, with its arguments adjusted for the variant.
//!
//! ```c
//! #pragma omp dispatch depend(in: a)        #pragma omp taskwait depend(in: a)
//! scale(a);                            =>   { float *p = a;
//!                                             #pragma omp target data use_device_ptr(p)
//!                                             scale_on_device(p); }
//! ```

use ferry_abi::parallel::CodeCopy;
use ferry_directive::{ClauseKind, Directive, Interop, Leaf, Standard};

use super::Resolver;
use super::calls::{Adjustments, CallSite};
use super::choice::Branch;
use crate::Outcome;
use crate::analysis::Construct;
use crate::clang::{Cursor, Kind};

/// One `dispatch` of a function that has variants.
struct Dispatch<'a, 'u> {
    construct: &'u Construct<'u>,
    directive: &'u Directive,
    call: &'a CallSite<'u>,
}

impl<'u> Resolver<'u> {
    pub(super) fn dispatch(&mut self, construct: &'u Construct<'u>, directive: &'u Directive) -> Outcome<String> {
        let target = construct.statement.and_then(|statement| self.target_call(statement)).ok_or_else(|| {
            self.program.error(construct, "`dispatch` must be followed by a call, or by the assignment of one's result")
        })?;
        let on_host = self.is_copy(&[CodeCopy::Host]);
        let (mut before, mut after, mut depends) = (String::new(), String::new(), Vec::new());
        let (mut novariants, mut nocontext) = (None, None);
        for clause in &directive.clauses {
            // Each expression is evaluated once, whatever is chosen.
            let mut evaluate = |span, test: &str| {
                let name = format!("__ferry_{}_{}", clause.name, construct.index);
                let value = self.clause_text(construct, span);
                before += &format!("int {name} = ({value}){test}; ");
                name
            };
            match clause.kind {
                ClauseKind::Novariants(condition) => novariants = Some(evaluate(condition, " ? 1 : 0")),
                ClauseKind::Nocontext(condition) => nocontext = Some(evaluate(condition, " ? 1 : 0")),
                ClauseKind::Device { number, .. } => {
                    let number = evaluate(number, "");
                    let swap = format!(
                        "int old = __ferry_variant_device(); __ferry_variant_set_device({number}); {number} = old;"
                    );
                    after = format!("if {on_host} {{ {swap} }}");
                }
                ClauseKind::Depend { .. } => depends.push(self.clause_text(construct, clause.span)),
                // `nowait` allows the call to be deferred, and does not demand it.
                _ => {}
            }
        }
        if !depends.is_empty() {
            before += &self.pragma(construct, Standard::OpenMp, &format!("taskwait {}", depends.join(" ")));
        }
        let statement = match self.first_call(target.range()).filter(|call| call.range == target.range()) {
            Some(call) => self.dispatched(&Dispatch { construct, directive, call: &call }, novariants, nocontext)?,
            None => self.statements(construct.body.clone()),
        };
        // The same swap sets the default device and then restores it.
        Ok(format!("{{ {before}{after}{statement} {after} }}"))
    }

    /// The call in `call;` or `lvalue = call;`.
    fn target_call(&self, statement: Cursor<'u>) -> Option<Cursor<'u>> {
        let whole = Some(statement.lone_statement()).filter(|whole| whole.is_expression())?;
        let call = self.program.source.assignment(whole).map_or(whole, |(_, value)| value).bare();
        (call.kind() == Kind::Call).then_some(call)
    }

    /// `novariants` and `nocontext` name variables that hold those clauses' values.
    fn dispatched(
        &mut self,
        dispatch: &Dispatch<'_, 'u>,
        novariants: Option<String>,
        nocontext: Option<String>,
    ) -> Outcome<String> {
        let chain = |resolver: &mut Self, innermost| {
            let branches = resolver.choose_callee(dispatch.call, innermost)?;
            resolver.chain(dispatch.construct, &branches, |resolver, branch| Ok(resolver.branch(dispatch, branch)))
        };
        let mut out = String::new();
        if let Some(test) = novariants {
            out += &format!("if ({test}) {{{}}} else ", self.statement(dispatch, None, &Adjustments::default()));
        }
        if let Some(test) = nocontext {
            out += &format!("if ({test}) {} else ", chain(self, None)?);
        }
        Ok(out + &chain(self, Some(Leaf::Dispatch))?)
    }

    /// Only host code outside `target` has pointers to translate and foreign runtimes to name.
    fn branch(&mut self, dispatch: &Dispatch<'_, 'u>, branch: &Branch) -> String {
        let variant = branch.chosen.map(|index| &dispatch.call.variants[index]);
        let (pointers, appended) = variant.map_or((&[][..], &[][..]), |it| (&it.device_pointers, it.appended));
        let unadjusted = Adjustments { replaced: Vec::new(), appended: vec!["0".to_owned(); appended.len()] };
        let plain = self.statement(dispatch, branch.chosen, &unadjusted);
        let Some(variant) = variant.filter(|_| !(pointers.is_empty() && appended.is_empty())) else { return plain };
        if self.place.constructs.contains(&Leaf::Target) {
            return plain;
        }

        let Dispatch { construct, directive, call } = *dispatch;
        let omp = |resolver: &Self, text: String| resolver.pragma(construct, Standard::OpenMp, &text);
        let (mut before, mut after, mut adjustments) = (String::new(), String::new(), Adjustments::default());
        for (position, interop) in appended.iter().enumerate() {
            let name = format!("__ferry_interop_{position}");
            let init = format!("interop init({}: {name})", interop_types(variant.alternative.construct, interop));
            before += &format!("void *{name} = 0;{}", omp(self, init));
            after += &omp(self, format!("interop destroy({name})"));
            adjustments.appended.push(name);
        }
        let is_device_ptr = |kind: &&ClauseKind| matches!(kind, ClauseKind::IsDevicePtr(_));
        let exempt: Vec<_> = directive.kinds().filter(is_device_ptr).flat_map(ClauseKind::items).collect();
        for &position in pointers {
            let Some(argument) = call.arguments.get(position).filter(|it| it.bare().ty().may_be_pointer()) else {
                continue;
            };
            let text = self.program.source.compact(argument.bare().range());
            if exempt.iter().all(|item| construct.text(item.span) != text) {
                let name = format!("__ferry_argument_{position}");
                before += &format!("__auto_type {name} = ({}); ", self.text(argument.range()));
                adjustments.replaced.push((position, name));
            }
        }
        if !adjustments.replaced.is_empty() {
            let names: Vec<_> = adjustments.replaced.iter().map(|(_, name)| name.as_str()).collect();
            before += &omp(self, format!("target data use_device_ptr({})", names.join(", ")));
        }
        let adjusted = self.statement(dispatch, branch.chosen, &adjustments);
        format!("if {} {{ {before}{{{adjusted}}}{after} }} else {{{plain}}}", self.is_copy(&[CodeCopy::Host]))
    }

    /// The governed statement, with its call made to one function.
    fn statement(&mut self, dispatch: &Dispatch<'_, 'u>, chosen: Option<usize>, adjustments: &Adjustments) -> String {
        let (body, call) = (&dispatch.construct.body, dispatch.call);
        self.statements(body.start..call.range.start)
            + &self.call_of(call, chosen, adjustments)
            + &self.text(call.range.end..body.end)
    }
}

/// The modifiers of an `init` clause for one operation of `append_args`.
fn interop_types(declaration: &Construct, interop: &Interop) -> String {
    let preferred: Vec<_> = interop.prefer_type.iter().map(|&span| declaration.text(span)).collect();
    let preference = format!("prefer_type({})", preferred.join(", "));
    let modifiers =
        [(!preferred.is_empty(), &*preference), (interop.target, "target"), (interop.targetsync, "targetsync")];
    modifiers.iter().filter(|(given, _)| *given).map(|(_, text)| *text).collect::<Vec<_>>().join(", ")
}
