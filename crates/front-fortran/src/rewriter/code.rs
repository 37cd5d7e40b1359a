//! Writes generated Fortran: blocks that collect their own declarations, and calls of markers and the runtime.
//!
//! Fortran cannot spell those calls, so each is a reference to a stand-in, whose interface (see `support`) shows Flang
//! how to pass the operands. `ir` turns it into the real call.

use std::collections::BTreeSet;
use std::fmt::Display;

use super::Rewriter;
use crate::Outcome;
use crate::ir::{Call, Passed};
use crate::source::Place;
use crate::source::text::{rename, squeeze};
use crate::support::{GENERATED, import_stand_in, intrinsic_name, position_in};
use crate::symbols::{Storage, Type, Variable};
use crate::syntax::statement::named;

/// One operand of a generated call.
#[derive(Clone, Debug)]
pub struct Arg(Passed, String);

impl Arg {
    /// An expression of type `integer(8)`, which may hold an address.
    pub fn int(code: impl Display) -> Self {
        Self(Passed::Integer, code.to_string())
    }

    pub fn number(value: impl Into<i64>) -> Self {
        Self::int(literal(value.into()))
    }

    /// A constant that is a C `int` even where a prototype does not say.
    pub fn small(value: i32) -> Self {
        Self(Passed::Small, literal(value.into()))
    }

    /// The address of a scalar that is not polymorphic, or of a contiguous array.
    pub fn reference(designator: impl Display) -> Self {
        Self(Passed::Reference, designator.to_string())
    }

    /// The address of any object's first element; null if it is absent or not allocated.
    pub fn base(designator: impl Display) -> Self {
        Self(Passed::Base, designator.to_string())
    }

    /// The same for a variable, which may be a procedure pointer.
    pub fn address(variable: &Variable) -> Self {
        match variable.ty {
            // No dummy argument takes every procedure pointer.
            Type::Procedure(_) => Self(Passed::Loaded, format!("{}({})", intrinsic_name("loc"), variable.name)),
            _ => Self::base(&variable.name),
        }
    }

    /// A new descriptor of any object; null if it is absent or not allocated.
    pub fn descriptor(designator: impl Display) -> Self {
        Self(Passed::Descriptor, designator.to_string())
    }

    /// The descriptor that an allocatable or a pointer is.
    pub fn holder(variable: &Variable) -> Self {
        let is_pointer = variable.storage == Storage::Pointer;
        let ty = match &variable.ty {
            Type::Character { is_deferred: true, .. } => "character(:)",
            Type::Derived { name, .. } if name == "*" => "class(*)",
            _ if is_pointer => "class(*)",
            _ => "integer",
        };
        let attribute = if is_pointer { "pointer" } else { "allocatable" };
        Self(Passed::Holder { ty, attribute }, variable.name.clone())
    }
}

/// An `integer(8)` constant that may stand anywhere in an expression.
pub fn literal(value: i64) -> String {
    match value {
        i64::MIN => format!("({}_8 - 1)", value + 1),
        _ if value < 0 => format!("({value}_8)"),
        _ => format!("{value}_8"),
    }
}

/// What goes at the top of a generated `block`.
#[derive(Default)]
pub struct Head {
    uses: BTreeSet<String>,
    declarations: Vec<String>,
}

/// Writes one generated statement.
macro_rules! emit {
    ($rewriter:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        $rewriter.line(line)
    }};
}
pub(crate) use emit;

impl Rewriter<'_> {
    pub fn line(&mut self, line: String) {
        self.lines.push((self.place.clone(), line));
    }

    pub fn here(&self) -> &Place {
        &self.place
    }

    /// Writes `contents` as belonging to the line at `place`.
    pub fn at<T>(&mut self, place: &Place, contents: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.place, place.clone());
        let result = contents(self);
        self.place = outer;
        result
    }

    /// Writes a statement that calls intrinsics, whose names the program may have taken for itself.
    pub fn with_intrinsics(&mut self, names: &str, statement: String) {
        let names: Vec<_> = names.split(',').map(str::trim).collect();
        for name in &names {
            let import = self.support.import_intrinsic(name);
            self.import(import);
        }
        self.line(rename(&statement, |it| {
            (names.contains(&it.name()) && !it.parts[0].lists.is_empty()).then(|| intrinsic_name(it.name()))
        }));
    }

    pub fn fresh(&mut self, stem: &str) -> String {
        format!("{GENERATED}{stem}_{}", self.fresh_number())
    }

    pub fn fresh_number(&mut self) -> u32 {
        self.count += 1;
        self.count
    }

    /// Writes `contents` in a `block`, if they declare anything. A construct's name counts, since code may be written twice.
    pub fn block<T>(&mut self, contents: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        let (start, place) = (self.lines.len(), self.place.clone());
        self.heads.push(Head::default());
        let outcome = contents(self);
        let Head { uses, declarations } = self.heads.pop().unwrap_or_default();
        let has_name = |(_, line): &(Place, String)| {
            line.contains(':') && named(squeeze(line).trim_start_matches(|it: char| it.is_ascii_digit())).0.is_some()
        };
        if !uses.is_empty() || !declarations.is_empty() || self.lines[start..].iter().any(has_name) {
            let head = ["block".to_owned()].into_iter().chain(uses).chain(declarations);
            self.lines.splice(start..start, head.map(|line| (place.clone(), line)));
            self.line("end block".into());
        }
        outcome
    }

    pub fn under<T>(&mut self, condition: impl Display, contents: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        emit!(self, "if ({condition}) then");
        let outcome = self.block(contents);
        emit!(self, "end if");
        outcome
    }

    /// Adds to the declarations of the innermost generated block.
    pub fn declare(&mut self, declaration: String) {
        self.heads.last_mut().into_iter().for_each(|head| head.declarations.push(declaration.clone()));
    }

    /// The same for the generated block around that one.
    pub fn declare_outside(&mut self, declaration: String) {
        if let Some(head) = self.heads.iter_mut().rev().nth(1) {
            head.declarations.push(declaration);
        }
    }

    /// Adds a `use` statement to the outermost generated block.
    pub fn import(&mut self, statement: String) {
        self.heads.first_mut().map(|head| head.uses.insert(statement));
    }

    /// The same for the innermost, if it could change what the user's code means.
    pub fn import_here(&mut self, statement: String) {
        if let Some(head) = self.heads.last_mut() {
            head.uses.insert(statement);
        }
    }

    /// Declares a variable of the innermost generated block, and returns its name.
    pub fn temporary(&mut self, ty: &str, stem: &str) -> String {
        let name = self.fresh(stem);
        self.declare(format!("{ty} :: {name}"));
        name
    }

    pub fn define(&mut self, ty: &str, stem: &str, value: impl Display) -> String {
        let name = self.temporary(ty, stem);
        emit!(self, "{name} = {value}");
        name
    }

    /// Evaluates an integer expression of any kind now. Returns an `integer(8)` expression, a literal if it was one.
    pub fn integer(&mut self, stem: &str, value: impl Display) -> String {
        let value = value.to_string();
        let number = value.strip_suffix("_8").unwrap_or(&value).parse();
        number.map_or_else(|_| self.define("integer(8)", stem, &value), literal)
    }

    /// A C string.
    pub fn text(&mut self, text: impl Into<String>) -> Arg {
        Arg(Passed::Text, literal(position_in(&mut self.notes.texts, text.into()) as i64))
    }

    fn stand_in(&mut self, name: &str, arguments: &[Arg], has_result: bool) -> String {
        let call = Call { name: name.to_owned(), operands: arguments.iter().map(|it| it.0).collect(), has_result };
        if call.operands.contains(&Passed::Loaded) {
            let import = self.support.import_intrinsic("loc");
            self.import(import);
        }
        let number = position_in(&mut self.notes.calls, call);
        let stand_in = self.notes.calls[number].stand_in(number);
        self.import(import_stand_in(&stand_in));
        format!("{stand_in}({})", arguments.iter().map(|it| it.1.as_str()).collect::<Vec<_>>().join(", "))
    }

    /// Calls `__ferry_NAME` of `abi.h` or `markers.h`, or one of the operations in `ir`.
    pub fn call(&mut self, name: &str, arguments: &[Arg]) {
        let reference = self.stand_in(name, arguments, false);
        emit!(self, "call {reference}");
    }

    /// The same, as an `integer(8)` expression.
    pub fn ask(&mut self, name: &str, arguments: &[Arg]) -> String {
        self.stand_in(name, arguments, true)
    }

    /// The same, evaluated now; returns the variable that holds the result.
    pub fn get(&mut self, name: &str, arguments: &[Arg]) -> String {
        let value = self.ask(name, arguments);
        self.integer("result", value)
    }

    /// Writes a region of `markers.h`. `contents` is given the region's id.
    pub fn region(
        &mut self,
        kind: &str,
        arguments: &[Arg],
        contents: impl FnOnce(&mut Self, &Arg) -> Outcome,
    ) -> Outcome {
        let id = Arg::number(self.fresh_number());
        self.numbered_region(kind, id.clone(), arguments, |w| contents(w, &id))
    }

    pub fn numbered_region(
        &mut self,
        kind: &str,
        id: Arg,
        arguments: &[Arg],
        contents: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let begin = self.ask(&format!("mark_{kind}"), &[std::slice::from_ref(&id), arguments].concat());
        emit!(self, "if ({begin} /= 0) then");
        let outcome = self.block(contents);
        self.call("mark_end", &[id]);
        emit!(self, "end if");
        outcome
    }
}
