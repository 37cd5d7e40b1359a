//! Declares variables again, under their own names, with new storage or at a given address.
//!
//! Fortran cannot put a variable at an address without making it a pointer, which costs copies and vectorisation. So
//! a *placed* shadow is an ordinary local, whose stack slot `ir` replaces:
//!
//! ```fortran
//! call origin(1, address)
//! block
//!   real :: a(lower:upper)
//!   call place(1, a);  …;  call leave(2)     ! no initialisation before `place`, and no finalisation after `leave`
//! end block
//! call left(2)
//! ```

use crate::Outcome;
use crate::rewriter::{Arg, Binding, Region, Rewriter, emit, literal};
use crate::symbols::{Bounds, Storage, Type, Variable};
use crate::syntax::localises;

/// A variable's bounds and character length, as they were at some point.
#[derive(Clone, Debug, Default)]
pub struct Shape {
    pub bounds: Bounds,
    pub length: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Shadow {
    /// As it is to be declared.
    pub variable: Variable,
    /// The bounds are unused for an allocatable or a pointer.
    pub shape: Shape,
    /// Where it is placed; for an allocatable or a pointer, where its descriptor is.
    pub address: Option<Arg>,
    /// Whether another name in the same function may reach its storage.
    pub may_alias: bool,
    pub is_private: bool,
    /// For a Cray pointer, those that are declared again with it.
    pub pointees: Vec<(Variable, Shape)>,
}

impl Shadow {
    pub fn private(variable: Variable, shape: Shape) -> Self {
        Self {
            variable: Variable { is_optional: false, is_aliased: false, ..variable },
            shape,
            address: None,
            may_alias: false,
            is_private: true,
            pointees: Vec::new(),
        }
    }

    pub fn placed(variable: Variable, shape: Shape, address: Arg) -> Self {
        Self {
            variable: Variable { is_optional: false, ..variable },
            shape,
            address: Some(address),
            may_alias: true,
            is_private: false,
            pointees: Vec::new(),
        }
    }
}

impl Variable {
    /// The same variable with an explicit shape.
    pub fn plain(&self) -> Self {
        let is_target = self.is_target || self.storage == Storage::Pointer;
        Self { storage: Storage::Plain, is_contiguous: true, is_target, ..self.clone() }
    }

    /// The same with other bounds.
    pub fn cut_to(&self, shape: &Shape) -> Self {
        let number = |bound: &String| bound.strip_suffix("_8")?.parse().ok();
        let fixed = shape.bounds.iter().map(|(lower, upper)| number(lower).zip(number(upper))).collect();
        Self { fixed, constant_bounds: Vec::new(), ..self.plain() }
    }

    /// A scalar of the same type.
    pub fn element(&self, name: &str) -> Self {
        Self {
            name: name.to_owned(),
            rank: 0,
            fixed: Some(Vec::new()),
            constant_bounds: Vec::new(),
            is_target: false,
            presence: None,
            ..self.plain()
        }
    }

    pub fn with_storage(&self, storage: Storage) -> Self {
        Self {
            storage,
            fixed: self.fixed.clone().filter(Vec::is_empty),
            constant_bounds: Vec::new(),
            is_contiguous: self.rank == 0 || storage != Storage::Pointer,
            ..self.clone()
        }
    }

    /// For an optional argument that has been declared again: the pointer that stands for it as an argument.
    pub fn optional_argument(&self) -> Option<String> {
        let can_point = !self.is_dynamic() && !self.is_procedure_pointer() && self.storage != Storage::AssumedRank;
        self.presence.as_ref().filter(|_| can_point).map(|flag| format!("{flag}_argument"))
    }

    pub fn renamed(&self, name: &str) -> Self {
        Self { name: name.to_owned(), ..self.clone() }
    }
}

impl Shape {
    /// `(lower:upper, …)`, or nothing for a scalar.
    pub fn dimensions(&self) -> String {
        let each: Vec<_> = self.bounds.iter().map(|(lower, upper)| format!("{lower}:{upper}")).collect();
        if each.is_empty() { String::new() } else { format!("({})", each.join(", ")) }
    }
}

impl Rewriter<'_> {
    /// A condition: the variable has storage. `None` if it always does.
    pub fn existence(&mut self, variable: &Variable) -> Option<String> {
        let is_placed_optional = variable.presence.as_ref().filter(|_| !variable.is_dynamic());
        match is_placed_optional {
            Some(presence) => Some(format!("{presence} /= 0")),
            // Flang would read an absent argument's descriptor.
            None if (variable.is_dynamic() || variable.is_procedure_pointer()) && variable.is_optional => {
                let (base, address) =
                    (self.define("integer(8)", "base", 0), self.ask("address", &[Arg::address(variable)]));
                self.with_intrinsics("present", format!("if (present({})) {base} = {address}", variable.name));
                Some(format!("{base} /= 0"))
            }
            None if variable.is_dynamic() || variable.is_optional => {
                Some(format!("{} /= 0", self.get("address", &[Arg::base(&variable.name)])))
            }
            None => None,
        }
    }

    /// Writes `contents` so that it runs only if `condition`, if any, holds. Its temporaries outlast it.
    pub fn provided<T>(&mut self, condition: Option<&str>, contents: impl FnOnce(&mut Self) -> T) -> T {
        condition.into_iter().for_each(|condition| emit!(self, "if ({condition}) then"));
        let result = contents(self);
        condition.into_iter().for_each(|_| emit!(self, "end if"));
        result
    }

    /// Evaluates the variable's bounds and length now. One that has no storage is empty.
    pub fn measure(&mut self, variable: &Variable) -> Shape {
        /// What stands for the extent of an assumed size.
        const ENDLESS: i64 = 1 << 30;
        let (name, mut queries) = (&variable.name, Vec::new());
        let mut ask = |w: &mut Self, query: String, otherwise: i64| {
            let answer = w.define("integer(8)", "bound", otherwise);
            queries.push(format!("{answer} = {query}"));
            answer
        };
        let mut shape = Shape::default();
        match &variable.fixed {
            Some(fixed) => shape.bounds.extend(fixed.iter().map(|&(lower, upper)| (literal(lower), literal(upper)))),
            None => shape.bounds.extend((1..=variable.rank).map(|dimension| {
                let lower = format!("lbound({name}, {dimension}, 8)");
                let is_endless = variable.storage == Storage::AssumedSize && dimension == variable.rank;
                let upper =
                    if is_endless { format!("{lower} + {ENDLESS}") } else { format!("ubound({name}, {dimension}, 8)") };
                match variable.constant_bounds.get(dimension - 1) {
                    Some(&[Some(first), Some(last)]) => (literal(first), literal(last)),
                    // An empty dimension answers 1 and 0, whatever was declared.
                    Some(&[Some(first), None]) => {
                        (literal(first), ask(self, format!("{upper} - {lower} + {}", literal(first)), first - 1))
                    }
                    _ => (ask(self, lower, 1), ask(self, upper, 0)),
                }
            })),
        }
        if let Type::Character { length, .. } = variable.ty {
            shape.length = Some(length.map_or_else(|| ask(self, format!("len({name}, 8)"), 0), literal));
        }
        if !queries.is_empty() {
            let exists = self.existence(variable);
            self.provided(exists.as_deref(), |w| w.with_intrinsics("lbound, ubound, len", queries.join("; ")));
        }
        shape
    }

    /// How the innermost generated block can name the variable's type.
    pub fn type_spec(&mut self, variable: &Variable, length: Option<&str>) -> Outcome<String> {
        let variable = &match variable.ty {
            // Only a descriptor can hold a dynamic type.
            Type::Derived { ref name, .. } if !variable.is_dynamic() => {
                Variable { ty: Type::Derived { name: name.clone(), is_class: false }, ..variable.clone() }
            }
            // Its own interface body is about to be hidden.
            Type::Procedure(ref interface) if *interface == self.symbols.all[variable.id].name => {
                let (own, like) = (self.name_from(self.symbols.all[variable.id].scope, interface)?, self.fresh("like"));
                self.declare_outside(format!("procedure({own}), pointer :: {like}"));
                return Ok(format!("procedure({like}), pointer"));
            }
            _ => variable.clone(),
        };
        let spelling = self.symbols.spell_type(self.symbols.scope_of(self.anchor), variable, length, self.support);
        let (text, import) = spelling.map_err(|message| self.here().error(message))?;
        import.into_iter().for_each(|import| self.import(import));
        Ok(text)
    }

    /// The variable's [`Variable::optional_argument`], if the outermost construct needs it.
    fn passes_on(&self, variable: &Variable) -> Option<String> {
        let (pointer, outermost) = (variable.optional_argument()?, self.enclosing.first()?);
        let uses = self.symbols.uses(outermost.anchor, &outermost.body);
        uses.iter().any(|it| it.variable.id == variable.id && it.needs_descriptor).then_some(pointer)
    }

    fn point_at_optional(&mut self, Shadow { variable, shape, .. }: &Shadow) -> Outcome {
        let Some((name, flag)) = self.passes_on(variable).zip(variable.presence.as_ref()) else { return Ok(()) };
        let pointer = variable.with_storage(Storage::Pointer).renamed(&name);
        let ty = self.type_spec(&pointer, shape.length.as_deref())?;
        let contiguous = if variable.rank > 0 { ", contiguous" } else { "" };
        self.declare(format!("{ty}, pointer{contiguous} :: {}", pointer.elements()));
        emit!(self, "nullify({name}); if ({flag} /= 0) {name} => {}", variable.name);
        Ok(())
    }

    /// Whether a `do concurrent` in the construct lists the variable in a locality specification.
    pub fn is_localised(&self, variable: &Variable) -> bool {
        self.enclosing.last().is_some_and(|construct| localises(&construct.body, &variable.name))
    }

    fn declare_shadow(&mut self, Shadow { variable, shape, pointees, .. }: &Shadow) -> Outcome {
        if variable.storage == Storage::AssumedRank {
            return Err(self
                .here()
                .error(format!("`{}` has assumed rank, so this construct cannot copy it", variable.name)));
        }
        let ty = self.type_spec(variable, shape.length.as_deref())?;
        if !pointees.is_empty() {
            self.declare(format!("{ty} :: {}", variable.name));
            for (pointee, shape) in pointees {
                let ty = self.type_spec(pointee, shape.length.as_deref())?;
                self.declare(format!("{ty} :: {}{}", pointee.name, shape.dimensions()));
                self.declare(format!("pointer ({}, {})", variable.name, pointee.name));
            }
            return Ok(());
        }
        // Flang refuses a block's scalar in a locality specification unless it has some attribute.
        let is_localised = self.is_localised(variable);
        let target =
            if variable.is_target || is_localised || self.passes_on(variable).is_some() { ", target" } else { "" };
        self.declare(match variable.storage {
            _ if variable.is_procedure_pointer() => format!("{ty} :: {}", variable.name),
            Storage::Pointer => format!("{ty}, pointer :: {}", variable.elements()),
            Storage::Allocatable => format!("{ty}, allocatable{target} :: {}", variable.elements()),
            _ => format!("{ty}{target} :: {}{}", variable.name, shape.dimensions()),
        });
        Ok(())
    }

    /// Whether it is a Cray pointee whose pointer the construct may change.
    pub fn is_moving_pointee(&self, variable: &Variable) -> bool {
        let Some((pointer, construct)) = self.symbols.cray_pointer(variable.id).zip(self.enclosing.last()) else {
            return false;
        };
        self.region_uses(construct)
            .iter()
            .any(|it| it.variable.id == pointer && it.access != crate::symbols::Access::Read)
    }

    /// Gives each Cray pointer the pointees that must follow it, in place of any shadows of their own.
    fn with_pointees(&mut self, shadows: &[Shadow]) -> Vec<Shadow> {
        let mut shadows = shadows.to_vec();
        let is_pointer = |it: &Shadow| self.symbols.all[it.variable.id].has("CrayPointer");
        let Some(construct) = self.enclosing.last().filter(|_| shadows.iter().any(is_pointer)) else { return shadows };
        for found in crate::symbols::first_uses(&self.uses(&construct.body)) {
            let pointee = &found.variable;
            let owner = |shadows: &[Shadow], w: &Self| {
                let is_it = |it: &Shadow| Some(it.variable.id) == w.symbols.cray_pointer(pointee.id);
                shadows.iter().position(|it| is_it(it) && !it.variable.name.starts_with(crate::support::GENERATED))
            };
            if self.is_moving_pointee(pointee) && owner(&shadows, self).is_some() {
                let shape = match shadows.iter().position(|it| it.variable.id == pointee.id) {
                    Some(own) => shadows.remove(own).shape,
                    None => self.measure(pointee),
                };
                if let Some(owner) = owner(&shadows, self) {
                    shadows[owner].pointees.push((pointee.clone(), shape));
                }
            }
        }
        shadows
    }

    /// Writes `contents` with the shadows in scope.
    pub fn shadowed<T>(&mut self, shadows: &[Shadow], contents: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        let shadows = &self.with_pointees(shadows);
        let (placed, own): (Vec<_>, Vec<_>) = shadows.iter().partition(|shadow| shadow.address.is_some());
        self.framed(Region::Inline, |w| {
            // A shadow under a name of the rewriter's own hides nothing.
            let is_users = |it: &&Shadow| {
                w.symbols.variable(w.anchor, &it.variable.name).is_some_and(|own| own.id == it.variable.id)
            };
            let binding =
                |it: &Shadow| (it.variable.id, Binding { variable: it.variable.clone(), is_private: it.is_private });
            let users: Vec<_> = shadows.iter().filter(is_users).collect();
            let bindings: Vec<_> = users.iter().copied().map(binding).collect();
            w.frames.last_mut().into_iter().for_each(|frame| frame.bindings.extend(bindings.clone()));
            let inside = |w: &mut Self| {
                w.block(|w| {
                    own.iter().try_for_each(|shadow| w.declare_shadow(shadow))?;
                    users.into_iter().try_for_each(|shadow| w.point_at_optional(shadow))?;
                    contents(w)
                })
            };
            if placed.is_empty() { inside(w) } else { w.place(&placed, inside) }
        })
    }

    fn place<T>(&mut self, shadows: &[&Shadow], contents: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        let (keys, end): (Vec<_>, _) =
            (shadows.iter().map(|_| Arg::number(self.fresh_number())).collect(), Arg::number(self.fresh_number()));
        for (shadow, key) in shadows.iter().zip(&keys) {
            shadow.address.iter().for_each(|address| self.call("origin", &[key.clone(), address.clone()]));
        }
        let outcome = self.block(|w| {
            for (shadow, key) in shadows.iter().zip(keys) {
                w.declare_shadow(shadow)?;
                let storage = storage_of(&shadow.variable);
                w.call("place", &[key, storage, Arg::number(shadow.may_alias)]);
            }
            let outcome = contents(w);
            w.call("leave", std::slice::from_ref(&end));
            outcome
        });
        self.call("left", &[end]);
        outcome
    }
}

/// The stack slot of a local variable.
pub fn storage_of(variable: &Variable) -> Arg {
    match variable.ty {
        Type::Procedure(_) => Arg::address(variable),
        _ if variable.is_dynamic() => Arg::holder(variable),
        _ => Arg::reference(&variable.name),
    }
}
