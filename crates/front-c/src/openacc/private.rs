//! `private`, `firstprivate` and `reduction`, which in OpenACC take sections as well as variables.

use ferry_abi::parallel::ReduceFlags;
use ferry_directive::{Item, ReductionOp, StepKind};

use crate::Outcome;
use crate::analysis::{Construct, Storage, Var};
use crate::clang::Shape;
use crate::lower::private::Allocation;
use crate::lower::reduction::Reduced;
use crate::rewriter::{Binding, Region, Rewriter, emit};

/// A section that gets a private copy, as C expressions.
pub struct Section<'u> {
    pub variable: Var<'u>,
    /// Its first element, as an lvalue of the place where it was evaluated.
    pub first: String,
    pub bytes: String,
    /// How many bytes lie between the start of the array and the section.
    offset: String,
    is_small: bool,
}

/// Something reduced: an item of a clause, or a scalar whose reduction was recognised.
#[derive(Clone)]
pub struct Reduction<'u> {
    pub op: ReductionOp,
    pub variable: Var<'u>,
    pub item: Option<Item>,
}

impl<'u> Rewriter<'u> {
    /// The variable that `item` is all of, or a section of.
    pub(super) fn sectioned_variable(&self, construct: &Construct<'u>, item: &Item) -> Outcome<Var<'u>> {
        let sections = item.steps.iter().rev().take_while(|step| matches!(step.kind, StepKind::Section { .. })).count();
        let steps = item.steps[..item.steps.len() - sections].to_vec();
        self.item_variable(construct, &Item { span: item.prefix(steps.len()), steps, ..item.clone() })
    }

    /// Evaluates the bounds of a section that is to be copied.
    pub(super) fn private_section(&mut self, construct: &Construct<'u>, item: &Item) -> Outcome<Section<'u>> {
        let variable = self.sectioned_variable(construct, item)?;
        let path = self.path(construct, item)?;
        let through_this = usize::from(variable.storage == Storage::Member && self.binding(variable.id).is_none());
        if path.pointers_followed() > through_this + usize::from(variable.shape == Shape::Pointer) {
            let message = format!("`{}` is not contiguous, so it cannot be private", construct.text(item.span));
            return Err(Box::new(self.program.error_at(construct, item.span, message)));
        }
        let is_small = self.is_small(construct, item, &path);
        let bytes = if is_small { path.bytes() } else { self.define("long", "bytes", path.bytes()) };
        let offset = self.define("long", "offset", path.offset());
        Ok(Section { variable, first: path.first(), bytes, offset, is_small })
    }

    /// Binds the section's variable so that the section's subscripts reach a new copy, of `from` if that is given.
    pub(super) fn privatise_section(&mut self, construct: &Construct, section: &Section<'u>, from: Option<&str>) {
        let Section { variable, first, bytes, offset, is_small } = section;
        let element = self.alias(format!("__typeof_unqual__({first})"));
        if self.is_cxx() {
            let message = "\"a private section needs elements that can be copied as bytes\"";
            emit!(self, "_Static_assert(__is_trivially_copyable({element}), {message});");
        }
        let copy = if *is_small {
            let buffer = self.fresh("buffer");
            emit!(self, "{element} {buffer}[{bytes} / sizeof({element})];");
            buffer
        } else {
            self.allocate(&Allocation::plain(self.site(construct)), bytes, &element)
        };
        from.into_iter().for_each(|from| emit!(self, "__builtin_memcpy({copy}, {from}, {bytes});"));
        self.rebase(variable, &copy, Some(offset));
    }

    /// Binds `variable` to a copy of itself, unless an instantiation of a template finds that it is no scalar.
    pub(super) fn copy_scalar(&mut self, variable: &Var<'u>) {
        if variable.shape != Shape::Unknown {
            return self.firstprivatise(variable, None);
        }
        let (ty, original) = (self.type_of(variable), self.keep(variable));
        let text = self.bind_local(variable);
        emit!(self, "typename __ferry::local<__is_scalar({ty}), {ty}>::type {text}({original});");
        self.bind(variable, Binding { text, ..Binding::default() });
    }

    /// Gives an item of `private` its copy.
    pub(super) fn privatise_item(&mut self, construct: &Construct<'u>, item: &Item) -> Outcome {
        if item.has_section() {
            let section = self.private_section(construct, item)?;
            self.privatise_section(construct, &section, None);
        } else {
            self.privatise(&*self.item_variable(construct, item)?, None, None);
        }
        Ok(())
    }

    pub(super) fn open_acc_reduction(
        &mut self,
        construct: &Construct<'u>,
        reduction: &Reduction<'u>,
    ) -> Outcome<Reduced<'u>> {
        let Reduction { op, variable, item } = reduction;
        match item {
            Some(item) => self.open_reduction(construct, op, item, None, None),
            None => self.reduce_variable(construct, op, construct.directive.name_span, variable, None, None),
        }
    }

    /// Whether no other gang or thread reaches what `variable` means here.
    pub(super) fn is_exclusive(&self, variable: &Var<'u>) -> bool {
        let is_storage = variable.shape != Shape::Pointer && !variable.is_reference;
        for frame in self.frames.iter().rev() {
            let is_own = match frame.bindings.get(&variable.id) {
                Some(binding) => binding.is_private && variable.shape != Shape::Pointer,
                None => is_storage && variable.is_declared_in(&frame.body),
            };
            match frame.region {
                _ if is_own => return true,
                Region::Kernel => return true,
                Region::Inline => {}
                Region::Teams | Region::Parallel | Region::Task => return false,
            }
        }
        is_storage && variable.storage == Storage::Automatic
    }

    /// Folds a copy into its original, along with any `others`.
    pub(super) fn close_reduction(
        &mut self,
        construct: &Construct,
        reduced: &Reduced<'u>,
        others: Option<ReduceFlags>,
    ) -> Outcome {
        let Some(others) = others else { return self.combine_alone(reduced) };
        self.combine(construct, reduced, others)
    }
}
