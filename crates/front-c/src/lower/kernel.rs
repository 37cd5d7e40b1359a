//! Launches a kernel: passes each captured variable as an argument, and binds it again inside.
//!
//! ```c
//! __ferry_op_arg_address(op, &a);
//! if (__ferry_mark_kernel(1, site, op)) { T *a_ = (T *)__ferry_mark_arg(1, 0); … (*a_)[i] … }
//! ```

use std::collections::HashSet;

use ferry_abi::data::MapFlags;
use ferry_diag::Diagnostic;
use ferry_directive::meaning::direction;

use super::map::Mapping;
use super::pack::capture_mapper;
use crate::Outcome;
use crate::analysis::{Construct, Storage, Use, Var, Variable, VariableId};
use crate::clang::Shape;
use crate::rewriter::{Binding, Region, Rewriter, call, emit};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    Scalar,
    Pointer,
    Aggregate,
}

/// How a variable reaches a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    /// The kernel gets a copy of its own.
    Value,
    /// A copy too, of a pointer, changed to point into the device's storage.
    Translated,
    /// The kernel uses the variable's storage on the device, which a clause or an earlier directive provides.
    Address,
    /// The same, but mapped here with these flags.
    Mapped(MapFlags),
    /// The variable is in device memory already.
    DeviceAddress,
}

#[derive(Clone)]
pub struct Capture<'u> {
    pub variable: Var<'u>,
    /// By [`Category`], since in a template only the generated code can tell which applies.
    passing: [Passing; 3],
    /// Whether no clause chose.
    is_implicit: bool,
}

impl Category {
    pub const ALL: [Self; 3] = [Self::Scalar, Self::Pointer, Self::Aggregate];

    pub fn of(variable: &Variable) -> Option<Self> {
        match variable.shape {
            Shape::Unknown => None,
            Shape::Pointer => Some(Self::Pointer),
            shape => Some(if shape.is_arithmetic() { Self::Scalar } else { Self::Aggregate }),
        }
    }

    /// A constant expression: `ty` is of this category.
    fn test(self, ty: &str) -> String {
        match self {
            Self::Scalar => format!("(__is_scalar({ty}) && !__is_pointer({ty}))"),
            Self::Pointer => format!("__is_pointer({ty})"),
            Self::Aggregate => format!("!__is_scalar({ty})"),
        }
    }
}

impl<'u> Capture<'u> {
    pub fn explicit(variable: &Var<'u>, passing: impl Fn(Category) -> Passing) -> Self {
        Self { variable: variable.clone(), passing: Category::ALL.map(passing), is_implicit: false }
    }

    pub fn implicit(variable: &Var<'u>, passing: impl Fn(Category) -> Passing) -> Self {
        Self { is_implicit: true, ..Self::explicit(variable, passing) }
    }

    /// `None` if it depends on a template argument.
    pub fn known_passing(&self) -> Option<Passing> {
        Category::of(&self.variable).map(|category| self.passing[category as usize])
    }

    /// Whether the kernel gets a copy, as far as that is known; in a template, if the variable is a scalar.
    pub fn is_copy(&self) -> bool {
        matches!(
            self.known_passing().unwrap_or(self.passing[Category::Scalar as usize]),
            Passing::Value | Passing::Translated
        )
    }

    pub fn is_implicit(&self) -> bool {
        self.is_implicit
    }

    /// A constant expression: the passing for `ty` is one that `wanted` accepts.
    fn test(&self, ty: &str, wanted: impl Fn(Category, Passing) -> bool) -> String {
        let accepted = Category::ALL.into_iter().filter(|&category| wanted(category, self.passing[category as usize]));
        format!("(false{})", accepted.map(|category| format!(" || {}", category.test(ty))).collect::<String>())
    }
}

/// Whether the argument is the value itself rather than an address.
fn is_in_slot(category: Category, passing: Passing) -> bool {
    category != Category::Aggregate && matches!(passing, Passing::Value | Passing::Translated)
}

impl<'u> Rewriter<'u> {
    /// Whether kernels reach the variable with no argument: it is in the device's image.
    pub fn is_in_image(&self, variable: &Variable) -> bool {
        let has_value =
            || variable.declaration.definition().is_some_and(|definition| definition.initializer().is_some());
        let is_fixed =
            if self.is_cxx() { variable.is_constant(self.program.source) } else { variable.is_const && has_value() };
        self.binding(variable.id).is_none()
            && variable.storage == Storage::Static
            && (is_fixed || self.declared.is_on_device(variable))
    }

    /// Whether a use reaches its variable through `this`, rather than through an argument of its own.
    pub fn is_through_this(&self, variable: &Variable, captured: &HashSet<VariableId>) -> bool {
        let is_own = variable.is_reference || captured.contains(&variable.id) || self.binding(variable.id).is_some();
        variable.storage == Storage::This || (variable.storage == Storage::Member && !is_own)
    }

    /// Attaches the pointer members that `uses` name to whatever of their targets is present, so that a structure
    /// mapped later than its buffers still leads to them.
    pub fn attach_members(&mut self, construct: &Construct, op: &str, uses: &[&Use<'u>]) {
        let mut seen = HashSet::new();
        for found in uses {
            let variable = &found.variable;
            let (lvalue, name) = match found.member {
                _ if variable.storage == Storage::Member && variable.shape == Shape::Pointer => {
                    (self.spell(variable), variable.name.clone())
                }
                Some(member) if member.ty().shape() == Shape::Pointer => (
                    format!("{}.{}", self.spell(variable), member.name()),
                    format!("{}.{}", variable.name, member.name()),
                ),
                _ => continue,
            };
            if seen.insert(name.clone()) {
                self.attach(&lvalue, &Mapping::new(op, construct, &name, MapFlags::IMPLICIT));
            }
        }
    }

    /// Finishes the operation `op` by launching `body`.
    pub fn launch(
        &mut self,
        construct: &Construct<'u>,
        op: &str,
        captures: &[Capture<'u>],
        body: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        self.explain(construct, captures);
        self.launch_after(construct, op, 0, captures, |w, _| body(w))
    }

    /// The same with no remark, where `op` has `taken` arguments already; `body` gets the kernel's id, to read them with.
    pub fn launch_after(
        &mut self,
        construct: &Construct<'u>,
        op: &str,
        taken: usize,
        captures: &[Capture<'u>],
        body: impl FnOnce(&mut Self, u32) -> Outcome,
    ) -> Outcome {
        // A `const` number is declared again from a copy, and so stays a constant expression if it was one.
        let is_constant = |capture: &&Capture| {
            let variable = &capture.variable;
            let is_number = variable.shape.is_arithmetic() && variable.is_const && !variable.is_reference;
            let is_value = capture.known_passing().is_none_or(|passing| passing == Passing::Value);
            let is_constexpr = variable.shape != Shape::Array && variable.is_constexpr(self.program.source);
            self.is_cxx() && ((is_number && is_value) || (is_constexpr && capture.is_implicit))
        };
        let (constants, passed): (Vec<_>, Vec<_>) = captures.iter().partition(is_constant);
        let copies: Vec<_> = constants.iter().map(|capture| self.copy_constant(&capture.variable)).collect();
        let types = passed.iter().map(|capture| self.pass(construct, op, capture)).collect::<Outcome<Vec<_>>>()?;

        self.region("kernel", &[&self.site(construct), &op], |w, id| {
            w.framed(Region::Kernel, construct, |w| {
                for (capture, (specifier, copy)) in constants.iter().zip(copies) {
                    let name = w.bind_local(&capture.variable);
                    emit!(w, "{specifier} __auto_type {name} = {copy};");
                }
                passed
                    .iter()
                    .zip(types)
                    .enumerate()
                    .for_each(|(slot, (capture, ty))| w.receive(capture, &ty, id, taken + slot));
                w.block(|w| body(w, id))
            })
        })
    }

    /// Returns the specifier that keeps the copy constant, and its name.
    fn copy_constant(&mut self, variable: &Variable) -> (&'static str, String) {
        let specifier = if variable.is_constexpr(self.program.source) { "constexpr" } else { "const" };
        (specifier, self.define(&format!("{specifier} __auto_type"), "constant", self.spell(variable)))
    }

    /// Adds the variable's argument; returns the name of its type, which a kernel cannot work out for itself if it is
    /// a variable-length array.
    fn pass(&mut self, construct: &Construct<'u>, op: &str, capture: &Capture<'u>) -> Outcome<String> {
        let variable = &capture.variable;
        if variable.storage == Storage::This {
            if let Passing::Mapped(flags) = capture.passing[Category::Aggregate as usize] {
                self.map_implicitly(construct, op, variable, "(*this)", flags)?;
            }
            self.call("op_arg_address", &[&op, &"(const void *)this"]);
            return Ok(String::new());
        }
        if variable.is_pack {
            self.pass_pack(op, variable);
            return Ok(String::new());
        }
        let ty = self.type_of(variable);
        match Category::of(variable) {
            Some(category) => self.pass_as(construct, op, capture, category, &ty)?,
            None => Category::ALL.into_iter().try_for_each(|category| {
                self.under(format!("if ({})", category.test(&ty)), |w| w.pass_as(construct, op, capture, category, &ty))
            })?,
        }
        Ok(ty)
    }

    fn pass_as(
        &mut self,
        construct: &Construct<'u>,
        op: &str,
        capture: &Capture<'u>,
        category: Category,
        ty: &str,
    ) -> Outcome {
        let variable = &capture.variable;
        let lvalue = self.spell(variable);
        let (address, bytes) = (self.void_address(&lvalue), format!("sizeof({ty})"));
        let is_known = variable.shape != Shape::Unknown;
        let passing = capture.passing[category as usize];
        match passing {
            Passing::Value if category == Category::Aggregate => self.call("op_arg_copy", &[&op, &address, &bytes]),
            Passing::Value => {
                let value = if is_known {
                    format!("(const void *)&{}", self.define(ty, "value", lvalue))
                } else {
                    address.clone()
                };
                self.call("op_arg_value", &[&op, &value, &bytes]);
            }
            Passing::Translated => {
                let value = if is_known {
                    format!("(const void *){lvalue}")
                } else {
                    format!("*(const void *const *){address}")
                };
                self.call("op_arg_address", &[&op, &value]);
            }
            Passing::DeviceAddress => {
                let value = self.define("const void *", "address", &address);
                self.call("op_arg_value", &[&op, &format!("&{value}"), &"sizeof(void *)"]);
            }
            Passing::Address => self.call("op_arg_address", &[&op, &address]),
            Passing::Mapped(flags) => {
                let flags = if variable.is_const { flags - MapFlags::FROM } else { flags };
                self.map_implicitly(construct, op, variable, &lvalue, flags)?;
                self.call("op_arg_address", &[&op, &address]);
            }
        }
        let may_be_closure = !is_known || (variable.shape == Shape::Record && variable.ty.name().contains("(lambda"));
        if category == Category::Aggregate
            && may_be_closure
            && passing != Passing::DeviceAddress
            && self.request.is_modern_cxx()
        {
            emit!(
                self,
                "{}.template visit<{ty}>({address});",
                capture_mapper(op, variable, (passing == Passing::Value).then_some(&address))
            );
        }
        Ok(())
    }

    /// Maps in `op`, a data region, what launches inside it would otherwise each map for `capture`.
    pub fn hold(&mut self, construct: &Construct<'u>, op: &str, capture: &Capture<'u>) -> Outcome {
        let variable = &capture.variable;
        if variable.is_pack {
            return Ok(());
        }
        let is_this = variable.storage == Storage::This;
        let known = if is_this { Some(Category::Aggregate) } else { Category::of(variable) };
        let lvalue = if is_this { "(*this)".into() } else { self.spell(variable) };
        Category::ALL.into_iter().filter(|&category| known.is_none_or(|known| known == category)).try_for_each(
            |category| {
                let Passing::Mapped(flags) = capture.passing[category as usize] else { return Ok(()) };
                let flags = if variable.is_const { flags - MapFlags::FROM } else { flags };
                let test = if known.is_some() { "1".into() } else { category.test(&format!("__typeof__({lvalue})")) };
                self.under(format!("if ({test})"), |w| w.map_implicitly(construct, op, variable, &lvalue, flags))
            },
        )
    }

    /// Maps all of `lvalue`, which `variable` names or points to.
    pub fn map_implicitly(
        &mut self,
        construct: &Construct<'u>,
        op: &str,
        variable: &Variable<'u>,
        lvalue: &str,
        flags: MapFlags,
    ) -> Outcome {
        let is_this = variable.storage == Storage::This;
        let (name, ty) = if is_this {
            ("*this", variable.ty.element().or(Some(variable.ty)))
        } else {
            (&*variable.name, Some(variable.ty))
        };
        if variable.shape == Shape::Array && variable.ty.is_incomplete_array() {
            let error =
                self.program.error(construct, format!("`{name}` cannot be mapped, because its size is not known here"));
            return Err(Box::new(error.hint(format!("map a section, as in `{name}[0:n]`"))));
        }
        let (piece, mapping) = (self.whole(lvalue), Mapping::new(op, construct, name, flags));
        if variable.shape == Shape::Pointer && !is_this {
            self.map_piece(&piece, &mapping);
            return Ok(());
        }
        self.map_objects(construct, &piece, ty, &mapping)
    }

    fn receive(&mut self, capture: &Capture<'u>, ty: &str, id: u32, slot: usize) {
        let variable = &capture.variable;
        let by_address = call("mark_arg", &[&id, &slot]);
        let by_value = call("mark_arg_value", &[&id, &slot, &format!("sizeof({ty})")]);
        match (Category::of(variable), capture.known_passing()) {
            _ if variable.storage == Storage::This => self.call("mark_rebind", &[&id, &slot, &"(const void *)this"]),
            _ if variable.is_pack => self.receive_pack(variable, &by_address),
            (Some(category), Some(passing)) if is_in_slot(category, passing) => {
                let name = self.bind_local(variable);
                emit!(self, "{ty} {name} = *({ty} *){by_value};");
            }
            (_, Some(passing)) if !(self.is_cxx() && passing == Passing::Value && variable.shape == Shape::Record) => {
                self.bind_pointer(variable, ty, &by_address, passing == Passing::Value);
            }
            _ => {
                // Bytes are a valid copy only of a trivially copyable object; another is constructed from them.
                let in_slot = capture.test(ty, is_in_slot);
                let copied = capture.test(ty, |_, passing| passing == Passing::Value);
                let is_local =
                    format!("({in_slot} || ({copied} && !__is_trivially_copyable({ty}) && !__is_array({ty})))");
                let text = self.bind_local(variable);
                emit!(
                    self,
                    "typename __ferry::local<{is_local}, {ty}>::type {text}(*({ty} *)({in_slot} ? {by_value} : {by_address}));"
                );
                let is_private = capture.passing.iter().all(|&passing| passing == Passing::Value);
                let in_decltype = (!variable.is_reference).then(|| format!("__ferry::declared<{ty}>::value"));
                self.bind(variable, Binding { text, is_private, in_decltype, ..Binding::default() });
            }
        }
    }

    /// Says what each variable's treatment is, and why.
    pub fn explain(&mut self, construct: &Construct<'u>, captures: &[Capture<'u>]) {
        self.remark(|w| {
            let title = format!("`{}` runs as a kernel", construct.directive.name());
            captures.iter().fold(Diagnostic::remark(title).at(w.program.name_location(construct)), |remark, capture| {
                let treatment = match capture.known_passing() {
                    _ if capture.variable.storage == Storage::This => {
                        "points to the object's copy on the device".into()
                    }
                    None => "is passed as its type in each instantiation requires".into(),
                    Some(Passing::Value) => "is firstprivate: copied in, and never back".into(),
                    Some(Passing::Translated) => "points into mapped data, if its target is mapped".into(),
                    Some(Passing::Address) => "is mapped".into(),
                    Some(Passing::Mapped(flags)) if flags.contains(MapFlags::PRESENT) => "must be present".into(),
                    Some(Passing::Mapped(flags)) => format!("is mapped `{}`", direction(flags)),
                    Some(Passing::DeviceAddress) => "is in device memory".into(),
                };
                let reason =
                    if capture.is_implicit { "by default, since no clause names it" } else { "as a clause says" };
                remark.note(None, format!("`{}` {treatment}, {reason}", capture.variable.name))
            })
        });
    }
}
