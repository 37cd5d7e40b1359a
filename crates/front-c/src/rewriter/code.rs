//! Writing C and C++: statements, blocks, calls and marked regions.
//!
//! Generated code adds no line breaks, so it all stands on its directive's line.

use std::fmt::Display;

use super::Rewriter;
use crate::analysis::Construct;
use crate::source::quote;
use crate::{Language, Outcome};

/// Appends formatted code to a [`Rewriter`].
macro_rules! emit {
    ($rewriter:expr, $($format:tt)+) => {{
        let code = format!($($format)+);
        $rewriter.push(&code)
    }};
}
pub(crate) use emit;

pub type Arguments<'a> = &'a [&'a dyn Display];

/// A call of `__ferry_NAME`.
pub fn call(name: &str, arguments: Arguments) -> String {
    let arguments: Vec<_> = arguments.iter().map(ToString::to_string).collect();
    format!("__ferry_{name}({})", arguments.join(", "))
}

impl<'u> Rewriter<'u> {
    pub fn is_cxx(&self) -> bool {
        self.program.language == Language::Cxx
    }

    pub fn push(&mut self, code: &str) {
        self.out += code;
        self.out.push(' ');
    }

    /// A statement that calls `__ferry_NAME`.
    pub fn call(&mut self, name: &str, arguments: Arguments) {
        emit!(self, "{};", call(name, arguments));
    }

    /// A name that is used nowhere else.
    pub fn fresh(&mut self, role: &str) -> String {
        format!("__ferry_{role}_{}", self.next_number())
    }

    fn next_number(&mut self) -> u32 {
        self.numbers_used += 1;
        self.numbers_used
    }

    /// Declares a variable, and returns its name. The type `__auto_type` takes that of the value.
    pub fn define(&mut self, ty: &str, role: &str, value: impl Display) -> String {
        let name = self.fresh(role);
        emit!(self, "{ty} {name} = {value};");
        name
    }

    /// Declares a name for a type, and returns it.
    pub fn alias(&mut self, ty: impl Display) -> String {
        let name = self.fresh("type");
        emit!(self, "typedef {ty} {name};");
        name
    }

    /// The address of an lvalue, even if its class overloads `&`.
    pub fn address(&self, lvalue: &str) -> String {
        if self.is_cxx() { format!("__builtin_addressof({lvalue})") } else { format!("(&{lvalue})") }
    }

    pub fn block<T>(&mut self, contents: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        self.under("", contents)
    }

    /// A block after `head`, such as `if (x)`.
    pub fn under<T>(&mut self, head: impl Display, contents: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        emit!(self, "{head} {{");
        let result = contents(self);
        self.push("}");
        result
    }

    /// A loop in which a new variable, whose name `contents` gets, counts from 0 up to `count`.
    pub fn repeat(&mut self, count: &str, contents: impl FnOnce(&mut Self, &str) -> Outcome) -> Outcome {
        let k = self.fresh("k");
        self.under(format!("for (long {k} = 0; {k} < (long)({count}); {k}++)"), |w| contents(w, &k))
    }

    /// A region that starts with `__ferry_mark_MARKER`; `contents` gets its id. See `markers.h`.
    pub fn region(
        &mut self,
        marker: &str,
        arguments: Arguments,
        contents: impl FnOnce(&mut Self, u32) -> Outcome,
    ) -> Outcome {
        let id = self.next_number();
        let begin = call(&format!("mark_{marker}"), &[&[&id as &dyn Display], arguments].concat());
        self.under(format!("if ({begin})"), |w| {
            w.block(|w| contents(w, id))?;
            w.call("mark_end", &[&id]);
            Ok(())
        })
    }

    /// The string by which the runtime names a directive.
    pub fn site(&self, construct: &Construct) -> String {
        let place = self.program.name_location(construct);
        let file = ferry_diag::Prefixes::for_messages(self.request.flags()).apply(&place.file);
        quote(&format!("{file}:{}:{}: {}", place.line, place.column.max(1), construct.directive.name()))
    }
}
