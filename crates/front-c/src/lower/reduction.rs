//! Reductions: a private copy that starts as the operator's identity, and the code that combines it into the original.

use ferry_abi::parallel::ReduceFlags;
use ferry_directive::{Argument, ClauseKind, Item, ReductionOp, Span};

use super::declared::in_sight;
use super::path::Path;
use super::private::Allocation;
use crate::Outcome;
use crate::analysis::{Construct, Var};
use crate::clang::{Shape, Type};
use crate::rewriter::{Rewriter, call, emit};
use crate::source::tokens;

/// The largest constant-sized section whose private copy is kept on the stack.
const STACK_BYTES: u64 = 64 << 10;

/// One reduced item, while its private copy is in scope.
#[derive(Clone)]
pub struct Reduced<'u> {
    /// Pointers to the first elements.
    pub original: String,
    pub copy: String,
    /// What initialisers see as `omp_orig`.
    pub origin: String,
    /// The number of elements, unless the item is a single one.
    pub count: Option<String>,
    pub element: String,
    /// Whether a copy is too large for the stack, or may be.
    is_large: bool,
    /// Each way to reduce, with the condition on the type under which it applies; the last has none.
    reducers: Vec<(Option<String>, Reducer<'u>)>,
}

impl Reduced<'_> {
    pub fn bytes(&self) -> String {
        format!("({} * sizeof({}))", self.count.as_deref().unwrap_or("1"), self.element)
    }
}

#[derive(Clone)]
enum Reducer<'u> {
    BuiltIn(ReductionOp),
    Declared(&'u Construct<'u>, Span),
    /// No `declare reduction` of that name is for the type of this instantiation.
    Missing,
}

impl<'u> Rewriter<'u> {
    /// Declares a name for the type of `lvalue`'s elements, with its `rank` array dimensions taken off.
    pub fn element_type(&mut self, lvalue: &str, rank: usize) -> String {
        match self.is_cxx() {
            true => self.alias(format!("__remove_cv(__remove_all_extents(__typeof__({lvalue})))")),
            false => self.alias(format!("__typeof_unqual__({lvalue}{})", "[0]".repeat(rank))),
        }
    }

    /// Binds the variable of `item` to a private copy. `original`, if given, is the address to combine into in place
    /// of the item's own.
    pub fn open_reduction(
        &mut self,
        construct: &Construct<'u>,
        op: &ReductionOp,
        item: &Item,
        original: Option<&str>,
        allocation: Option<&Allocation>,
    ) -> Outcome<Reduced<'u>> {
        if let Ok(variable) = self.item_variable(construct, item) {
            return self.reduce_variable(construct, op, item.span, &variable, original, allocation);
        }
        let path = self.path(construct, item)?;
        let variable = self.root_variable(construct, item).filter(|variable| {
            let has_member = item.steps.iter().any(|step| matches!(step.kind, ferry_directive::StepKind::Member(_)));
            let through_this = usize::from(
                variable.storage == crate::analysis::Storage::Member && self.binding(variable.id).is_none(),
            );
            !has_member && path.pointers_followed() <= through_this + usize::from(variable.shape == Shape::Pointer)
        });
        let Some(variable) = variable else {
            let message = format!("`{}` cannot be reduced", construct.text(item.span));
            let hint = "reduce a variable, or an element or section of an array or pointer variable";
            return Err(Box::new(self.program.error_at(construct, item.span, message).hint(hint)));
        };
        let ty = path.element.map(Type::innermost);
        let element = self.element_type(&path.first(), path.element.map_or(0, Type::rank));
        let reducers = self.reducers(construct, op, item.span, ty, &element)?;
        let own =
            self.define(&format!("{element} *"), "section", format!("({element} *){}", self.address(&path.first())));
        let (bytes, count) = (path.bytes(), format!("(long)({} / sizeof({element}))", path.bytes()));
        let copy = match allocation {
            None if self.is_small(construct, item, &path) => {
                let buffer = self.fresh("buffer");
                emit!(self, "{element} {buffer}[{count}];");
                buffer
            }
            _ => {
                let allocation = allocation.cloned().unwrap_or_else(|| Allocation::plain(self.site(construct)));
                format!("(({element} *){})", self.allocate(&allocation, &bytes, &element))
            }
        };
        let original = original.map_or(own.clone(), |address| format!("(({element} *){address})"));
        let (origin, is_large) = (original.clone(), !self.is_small(construct, item, &path));
        let reduced = Reduced { original, copy, origin, count: Some(count), element, is_large, reducers };
        if self.is_cxx() && is_large && ty.is_none_or(|ty| !ty.shape().is_arithmetic()) {
            let message = "\"a reduction of a section this long needs elements with no destructor\"";
            emit!(self, "_Static_assert(__is_trivially_destructible({}), {message});", reduced.element);
        }
        self.reset(&reduced)?;
        let offset = format!("((unsigned long){own} - (unsigned long)&{}[0])", self.spell(&variable));
        self.rebase(&variable, &reduced.copy, Some(&*offset).filter(|_| !path.starts_at_zero()));
        Ok(reduced)
    }

    /// Whether a copy of `item` can be a local array: its lengths are constants, its size is modest, and it starts at
    /// zero. The optimiser knows a local array's size, and would take a subscript past that for some other object's.
    pub fn is_small(&self, construct: &Construct<'u>, item: &Item, path: &Path) -> bool {
        let length = |step: &ferry_directive::Step| match step.kind {
            ferry_directive::StepKind::Section { length, .. } => u64::try_from(construct.constant(length?)?).ok(),
            _ => Some(1),
        };
        let first = path.element.and_then(Type::bytes).filter(|_| path.starts_at_zero());
        let bytes = item.steps.iter().fold(first, |bytes, step| bytes?.checked_mul(length(step)?));
        bytes.is_some_and(|bytes| (1..=STACK_BYTES).contains(&bytes))
    }

    /// Binds an array or pointer so that the subscripts that led `offset` bytes into it lead to `copy`.
    pub fn rebase(&mut self, variable: &Var<'u>, copy: &str, offset: Option<&str>) {
        let ty = self.type_of(variable);
        // The shifted address lies outside the copy, which only an integer may do.
        let shifted = offset.map(|offset| format!("(void *)((unsigned long){copy} - {offset})"));
        let base = self.define("void *", "base", shifted.as_deref().unwrap_or(copy));
        match variable.shape {
            Shape::Pointer => {
                let name = self.bind_local(variable);
                emit!(self, "{ty} {name} = ({ty}){base};");
            }
            Shape::Unknown => {
                self.bind_pointer(variable, &ty, &format!("(__is_pointer({ty}) ? (void *)&{base} : {base})"), true)
            }
            _ => self.bind_pointer(variable, &ty, &base, true),
        }
    }

    /// The same for a whole variable; messages point at `span`.
    pub fn reduce_variable(
        &mut self,
        construct: &Construct<'u>,
        op: &ReductionOp,
        span: Span,
        variable: &Var<'u>,
        original: Option<&str>,
        allocation: Option<&Allocation>,
    ) -> Outcome<Reduced<'u>> {
        let is_extreme = matches!(op, ReductionOp::Min | ReductionOp::Max | ReductionOp::Named(_));
        if variable.is_const || (variable.shape == Shape::Pointer && !is_extreme && self.declared.reductions.is_empty())
        {
            let (name, what) = (&variable.name, if variable.is_const { "const" } else { "a pointer" });
            let error = self.program.error_at(construct, span, format!("`{name}` is {what}, so it cannot be reduced"));
            let hint = format!("to reduce what it points to, name a section such as `{name}[0:n]`");
            return Err(Box::new(if variable.is_const { error } else { error.hint(hint) }));
        }
        let lvalue = self.spell(variable);
        let is_single = !matches!(variable.shape, Shape::Array | Shape::Unknown);
        let element = self.element_type(&lvalue, if is_single { 0 } else { variable.ty.rank() });
        let ty = if is_single { variable.ty } else { variable.ty.innermost() };
        let reducers = self.reducers(construct, op, span, Some(ty), &element)?;
        let address = original.map_or_else(|| self.address(&lvalue), str::to_owned);
        let original = self.define(&format!("{element} *"), "original", format!("({element} *){address}"));
        let (origin, copy) = (original.clone(), String::new());
        let mut reduced = Reduced { original, copy, origin, count: None, element, is_large: false, reducers };
        if let (true, None, [(_, reducer)]) = (is_single, allocation, &reduced.reducers[..]) {
            let name = self.bind_local(variable);
            self.initialise(reducer, &reduced.element, &name, &format!("(*{})", reduced.original));
            reduced.copy = self.address(&name);
            self.call("mark_accumulator", &[&reduced.copy, &format!("sizeof({name})")]);
            return Ok(reduced);
        }
        self.privatise(variable, None, allocation);
        let copy = self.spell(variable);
        reduced.copy = format!("(({} *){})", reduced.element, self.address(&copy));
        reduced.count = Some(format!("(long)(sizeof({copy}) / sizeof({}))", reduced.element));
        self.reset(&reduced)?;
        Ok(reduced)
    }

    /// One more copy for the same original, which no variable is bound to.
    pub fn second_copy(&mut self, construct: &Construct<'u>, first: &Reduced<'u>) -> Outcome<Reduced<'u>> {
        let (Reduced { element, origin, .. }, name) = (first, self.fresh("copy"));
        if let (None, [(_, reducer)]) = (&first.count, &first.reducers[..]) {
            self.initialise(reducer, element, &name, &format!("(*{origin})"));
            return Ok(Reduced { copy: self.address(&name), ..first.clone() });
        }
        if first.is_large {
            let memory = self.allocate(&Allocation::plain(self.site(construct)), &first.bytes(), element);
            emit!(self, "{element} *{name} = ({element} *){memory};");
        } else {
            emit!(self, "{element} {name}[{}];", first.count.as_deref().unwrap_or("1"));
        }
        let second = Reduced { copy: name, ..first.clone() };
        self.reset(&Reduced { original: origin.clone(), ..second.clone() })?;
        Ok(second)
    }

    fn reducers(
        &self,
        construct: &Construct<'u>,
        op: &ReductionOp,
        span: Span,
        ty: Option<Type<'u>>,
        element: &str,
    ) -> Outcome<Vec<(Option<String>, Reducer<'u>)>> {
        let name = |op: &ReductionOp| op.spelling().rsplit("::").next().map(str::to_owned);
        let ty = ty.filter(|ty| ty.shape() != Shape::Unknown);
        let mut found = Vec::new();
        for declaration in in_sight(&self.declared.reductions, construct.range().start) {
            let Argument::Reduction { op: declared, types, combiner } = &declaration.directive.argument else {
                continue;
            };
            for &written in types.iter().filter(|_| name(declared) == name(op)) {
                let reducer = Reducer::Declared(declaration, *combiner);
                let Some(own) = declaration.named_type(written) else { continue };
                let is_dependent = own.shape() == Shape::Unknown;
                match ty {
                    Some(ty) if own.same_as(ty) => return Ok(vec![(None, reducer)]),
                    Some(_) if !is_dependent => {}
                    _ => {
                        let spelled = if is_dependent { declaration.text(written).to_owned() } else { own.name() };
                        found.push((Some(format!("__is_same({element}, {spelled})")), reducer));
                    }
                }
            }
        }
        let shape = ty.map_or(Shape::Unknown, Type::shape);
        let is_bitwise = matches!(op, ReductionOp::BitAnd | ReductionOp::BitOr | ReductionOp::BitXor);
        let is_extreme = matches!(op, ReductionOp::Min | ReductionOp::Max);
        let is_built_in = match shape {
            _ if matches!(op, ReductionOp::Named(_)) => false,
            Shape::Floating => !is_bitwise,
            Shape::OtherScalar => !is_extreme,
            Shape::Record => self.is_cxx() && !is_extreme,
            Shape::Pointer => is_extreme,
            _ => true,
        };
        if !is_built_in && found.is_empty() {
            let of_type = ty.map(|ty| format!(" for the type `{}`", ty.name())).unwrap_or_default();
            let error =
                self.program.error_at(construct, span, format!("there is no reduction `{}`{of_type}", op.spelling()));
            return Err(Box::new(error.hint("define one with `declare reduction`")));
        }
        found.push((None, if is_built_in { Reducer::BuiltIn(op.clone()) } else { Reducer::Missing }));
        Ok(found)
    }

    /// Writes `each` for whichever reducer applies.
    fn for_reducer(&mut self, reduced: &Reduced<'u>, each: impl Fn(&mut Self, &Reducer<'u>)) -> Outcome {
        reduced.reducers.iter().try_for_each(|(condition, reducer)| {
            let head = condition.as_ref().map(|condition| format!("if constexpr ({condition})"));
            self.under(head.unwrap_or_default(), |w| {
                match reducer {
                    Reducer::Missing => emit!(
                        w,
                        "_Static_assert(!sizeof({}), \"no `declare reduction` is for this type\");",
                        reduced.element
                    ),
                    _ => each(w, reducer),
                }
                Ok(())
            })?;
            self.push(if condition.is_some() { "else" } else { "" });
            Ok(())
        })
    }

    /// Writes `each` for every element of the original and its fellow in the copy.
    fn for_elements(&mut self, reduced: &Reduced<'u>, each: impl FnOnce(&mut Self, &str, &str) -> Outcome) -> Outcome {
        let Reduced { original, copy, .. } = reduced;
        match &reduced.count {
            Some(count) => self.repeat(count, |w, k| each(w, &format!("{original}[{k}]"), &format!("{copy}[{k}]"))),
            None => each(self, &format!("(*{original})"), &format!("(*{copy})")),
        }
    }

    /// Declares `name` with the identity as its value.
    fn initialise(&mut self, reducer: &Reducer<'u>, ty: &str, name: &str, original: &str) {
        let zero = if self.is_cxx() { format!("{ty}()") } else { "{0}".into() };
        let Reducer::Declared(declaration, _) = reducer else {
            let identity = match reducer {
                Reducer::BuiltIn(ReductionOp::Multiply | ReductionOp::And) => format!("({ty})1"),
                Reducer::BuiltIn(ReductionOp::BitAnd) => format!("({ty})~({ty})0"),
                Reducer::BuiltIn(ReductionOp::Min) => self.extreme(ty, true),
                Reducer::BuiltIn(ReductionOp::Max) => self.extreme(ty, false),
                _ => zero,
            };
            return emit!(self, "{ty} {name} = {identity};");
        };
        let initializer = |kind: &ClauseKind| if let ClauseKind::Initializer(span) = kind { Some(*span) } else { None };
        let Some(span) = declaration.directive.kinds().find_map(initializer) else {
            return emit!(self, "{ty} {name} = {zero};");
        };
        let text = self.declared_text(declaration, span, [("omp_priv", name), ("omp_orig", original)]);
        match tokens(&declaration.written.text, span.start..span.end).next() {
            Some(first) if first.text == "omp_priv" => emit!(self, "{ty} {text};"),
            _ => emit!(self, "{ty} {name}; {text};"),
        }
    }

    /// `span` of a `declare reduction`, with its two special names standing for `operands`.
    fn declared_text(&mut self, declaration: &Construct<'u>, span: Span, operands: [(&str, &str); 2]) -> String {
        let here = self.frames.last().map_or(0, |frame| frame.body.start);
        let beside = self.program.names_beside(declaration, here);
        let meanings: Vec<_> = beside.iter().map(|(name, full)| (&**name, &**full)).chain(operands).collect();
        self.substituting(&meanings, |w| w.clause_text(declaration, span))
    }

    /// The largest or the smallest value of an arithmetic type.
    fn extreme(&self, ty: &str, largest: bool) -> String {
        let is_floating = format!("__builtin_classify_type(({ty})0) == __builtin_classify_type(0.0)");
        let huge = match self.request.assumes_finite_math() {
            true => format!("(sizeof({ty}) < 8 ? {:e} : {:e})", f64::from(f32::MAX), f64::MAX),
            false => "__builtin_inf()".into(),
        };
        let lowest = format!("((unsigned __int128)(({ty})-1 < ({ty})0) << (sizeof({ty}) * 8 - 1))");
        let (sign, complement) = if largest { ("", "~") } else { ("-", "") };
        format!("({ty})__builtin_choose_expr({is_floating}, {sign}{huge}, {complement}{lowest})")
    }

    /// Gives the copy the identity as its value.
    pub fn reset(&mut self, reduced: &Reduced<'u>) -> Outcome {
        self.for_elements(reduced, |w, original, copy| {
            w.for_reducer(reduced, |w, reducer| {
                let identity = w.fresh("identity");
                w.initialise(reducer, &reduced.element, &identity, original);
                emit!(w, "{copy} = {identity};");
            })
        })?;
        self.call("mark_accumulator", &[&reduced.copy, &reduced.bytes()]);
        Ok(())
    }

    fn combiner(&mut self, reduced: &Reduced<'u>, out: &str, input: &str) -> Outcome {
        self.for_reducer(reduced, |w, reducer| match reducer {
            Reducer::Declared(declaration, combiner) => {
                let text = w.declared_text(declaration, *combiner, [("omp_out", out), ("omp_in", input)]);
                emit!(w, "{text};");
            }
            Reducer::BuiltIn(ReductionOp::Min) => emit!(w, "{out} = {input} < {out} ? {input} : {out};"),
            Reducer::BuiltIn(ReductionOp::Max) => emit!(w, "{out} = {input} > {out} ? {input} : {out};"),
            Reducer::BuiltIn(op @ (ReductionOp::And | ReductionOp::Or)) => {
                emit!(w, "{out} = {out} {} {input};", op.spelling())
            }
            Reducer::BuiltIn(ReductionOp::Subtract) => emit!(w, "{out} += {input};"),
            Reducer::BuiltIn(op) => emit!(w, "{out} {}= {input};", op.spelling()),
            Reducer::Missing => {}
        })
    }

    /// Combines the copy into the original, which no other thread touches.
    pub fn combine_alone(&mut self, reduced: &Reduced<'u>) -> Outcome {
        self.for_elements(reduced, |w, original, copy| w.combiner(reduced, original, copy))
    }

    /// Gives the copy the original's value.
    pub fn reload(&mut self, reduced: &Reduced<'u>) -> Outcome {
        self.for_elements(reduced, |w, original, copy| {
            emit!(w, "{copy} = {original};");
            Ok(())
        })
    }

    /// A constant expression for whether the elements can be moved as bytes.
    pub fn is_trivial(&self, reduced: &Reduced) -> String {
        if self.is_cxx() { format!("__is_trivially_copyable({})", reduced.element) } else { "1".into() }
    }

    /// Combines the copy into the original, as other threads do too.
    pub fn combine(&mut self, construct: &Construct, reduced: &Reduced<'u>, flags: ReduceFlags) -> Outcome {
        let Reduced { original, copy, count, element, .. } = reduced;
        let trivial = self.is_trivial(reduced);
        let (count, bytes) = (count.as_deref().unwrap_or("1"), format!("sizeof({element})"));
        self.region(
            "reduce",
            &[&self.site(construct), &flags.bits(), original, copy, &count, &bytes, &trivial],
            |w, id| {
                let [out, input] = ["mark_out", "mark_in"].map(|marker| {
                    let pointer =
                        w.define(&format!("{element} *"), "operand", format!("({element} *){}", call(marker, &[&id])));
                    format!("(*{pointer})")
                });
                w.combiner(reduced, &out, &input)
            },
        )
    }
}
