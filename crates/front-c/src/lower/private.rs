//! Private copies of variables. Each is an ordinary declaration, so constructors and destructors run as they should.
//!
//! ```c
//! firstprivate(x)   =>   typedef __typeof__(x) T; T value = x; T x = value;
//! ```

use crate::analysis::Variable;
use crate::clang::{Kind, Shape};
use crate::rewriter::{Rewriter, call, emit};

/// Where an `allocate` clause wants a copy to be.
#[derive(Clone)]
pub struct Allocation {
    pub site: String,
    pub allocator: String,
    pub alignment: String,
}

impl Allocation {
    /// From the default allocator.
    pub fn plain(site: String) -> Self {
        Self { site, allocator: "0".into(), alignment: "1".into() }
    }
}

impl Rewriter<'_> {
    /// Declares a name for the variable's type.
    pub fn type_of(&mut self, variable: &Variable) -> String {
        self.alias(format!("__typeof__({})", self.spell(variable)))
    }

    /// The same, without `const`.
    pub fn writable_type_of(&mut self, variable: &Variable) -> String {
        self.alias(format!("__typeof_unqual__({})", self.spell(variable)))
    }

    /// `ty`, with any alignment that the variable's own declaration asks for.
    pub fn aligned_like(&mut self, variable: &Variable, ty: String) -> String {
        match variable.declaration.children().iter().any(|child| child.kind() == Kind::Alignment) {
            true => self.alias(format!("{ty} __attribute__((aligned(__alignof__({}))))", self.spell(variable))),
            false => ty,
        }
    }

    /// Keeps the variable's present meaning within reach after it is bound anew; returns an lvalue.
    pub fn keep(&mut self, variable: &Variable) -> String {
        let address = self.address(&self.spell(variable));
        format!("(*{})", self.define("__auto_type", "original", address))
    }

    /// Whether copies of the variable are made by C++'s constructors rather than as bytes.
    fn is_constructed(&self, variable: &Variable) -> bool {
        let element = if variable.shape == Shape::Array { variable.ty.innermost().shape() } else { variable.shape };
        self.is_cxx() && matches!(element, Shape::Record | Shape::Unknown) && !variable.ty.is_variable_array()
    }

    /// Binds `variable` to a new object, a copy of the lvalue `from` if given.
    pub fn privatise(&mut self, variable: &Variable, from: Option<&str>, allocation: Option<&Allocation>) {
        let is_bytes = variable.shape == Shape::Array && !self.is_constructed(variable);
        let ty = if from.is_some() && !is_bytes { self.type_of(variable) } else { self.writable_type_of(variable) };
        let ty = self.aligned_like(variable, ty);
        if let Some(allocation) = allocation {
            let memory = self.allocate(allocation, &format!("sizeof({ty})"), &ty);
            self.construct_at(variable, &ty, &memory, from);
            self.own(variable, &ty, &memory);
            return self.bind_pointer(variable, &ty, &memory, true);
        }
        let Some(from) = from else {
            let name = self.bind_local(variable);
            return emit!(self, "{ty} {name};");
        };
        if variable.shape.is_arithmetic() || variable.shape == Shape::Pointer {
            let value = self.define(&ty, "value", from);
            let name = self.bind_local(variable);
            let qualifier = if variable.is_constexpr(self.program.source) { "constexpr" } else { "" };
            return emit!(self, "{qualifier} {ty} {name} = {value};");
        }
        let source = self.define("__auto_type", "source", self.address(from));
        if self.is_constructed(variable) && variable.shape != Shape::Record {
            let boxed = self.fresh("box");
            emit!(
                self,
                "__attribute__((aligned(__alignof__({ty})))) __ferry::box<{ty}> {boxed}(__ferry::boxed<{ty}>({source}));"
            );
            return self.bind_pointer(variable, &ty, &format!("&{boxed}"), true);
        }
        let name = self.bind_local(variable);
        match variable.shape {
            Shape::Array => {
                emit!(self, "{ty} {name};");
                self.assign(variable, &name, &format!("(*{source})"));
            }
            _ if self.is_cxx() => emit!(self, "{ty} {name}(*{source});"),
            _ => emit!(self, "{ty} {name} = *{source};"),
        }
    }

    /// Binds `variable` to a copy of what it means now.
    pub fn firstprivatise(&mut self, variable: &Variable, allocation: Option<&Allocation>) {
        // A constant that stays itself can still size an array or be a template argument.
        if !variable.is_constant(self.program.source) {
            self.privatise(variable, Some(&self.spell(variable)), allocation);
        }
    }

    /// Memory aligned for `ty` that is freed at the end of the block; returns a `void *`.
    pub fn allocate(&mut self, allocation: &Allocation, bytes: &str, ty: &str) -> String {
        let Allocation { site, allocator, alignment } = allocation;
        let alignment = format!("{alignment} > __alignof__({ty}) ? {alignment} : __alignof__({ty})");
        let memory = call("private_alloc", &[site, &bytes, &alignment, &format!("(unsigned long){allocator}")]);
        self.define("__attribute__((cleanup(__ferry_private_release))) void *", "memory", memory)
    }

    /// Starts the life of an object like `variable` in raw `memory`, as a copy of the lvalue `from` if given.
    pub fn construct_at(&mut self, variable: &Variable, ty: &str, memory: &str, from: Option<&str>) {
        match (self.is_constructed(variable), from) {
            (true, Some(from)) => emit!(self, "__ferry::copy_to<{ty}>({memory}, {});", self.address(from)),
            (true, None) => emit!(self, "__ferry::create_at<{ty}>({memory});"),
            (false, Some(from)) if variable.shape.is_arithmetic() => {
                let writable = self.alias(format!("__typeof_unqual__({ty})"));
                emit!(self, "*({writable} *){memory} = {from};");
            }
            (false, Some(from)) => {
                if self.is_cxx() && variable.ty.is_variable_array() {
                    let message = "\"the elements of a variable-length array are copied as bytes\"";
                    emit!(self, "_Static_assert(__is_trivially_copyable(__remove_all_extents({ty})), {message});");
                }
                emit!(self, "__builtin_memcpy({memory}, (const void *){}, sizeof({ty}));", self.address(from));
            }
            (false, None) => {}
        }
    }

    /// Ends the life of that object at the end of the block.
    pub fn own(&mut self, variable: &Variable, ty: &str, memory: &str) {
        if self.is_constructed(variable) {
            self.define(&format!("__ferry::owner<{ty}>"), "owner", format!("{{{memory}}}"));
        }
    }

    /// Assigns one object like `variable` to another, element by element if they are arrays.
    pub fn assign(&mut self, variable: &Variable, to: &str, from: &str) {
        let (target, source) = (self.address(to), self.address(from));
        match variable.shape {
            Shape::Array | Shape::Unknown if self.is_cxx() => {
                let element = self.alias(format!("__remove_cv(__remove_all_extents(__typeof__({to})))"));
                emit!(
                    self,
                    "__ferry::assign(({element} *){target}, ({element} *){source}, sizeof({to}) / sizeof({element}));"
                );
            }
            Shape::Array | Shape::Record if !self.is_cxx() => {
                emit!(self, "__builtin_memcpy((void *){target}, (const void *){source}, sizeof({to}));");
            }
            _ => emit!(self, "{to} = {from};"),
        }
    }
}
