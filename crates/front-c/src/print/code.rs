//! Writing C and C++: statements, blocks, calls and marked regions.
//!
//! Generated code adds no line breaks, so it all stands on its directive's line. Each name that it declares starts
//! with `__ferry_`, which the languages keep from programs, and ends with a number of its own.

use std::fmt::Display;

use ferry_sema::plan::{Entry, Marker};

use super::Printer;
use crate::analysis::Construct;
use crate::source::quote;
use crate::{Language, Outcome};

/// Appends formatted code to a [`Printer`].
macro_rules! emit {
    ($printer:expr, $($format:tt)+) => {{
        let code = format!($($format)+);
        $printer.push(&code)
    }};
}
pub(super) use emit;

pub type Arguments<'a> = &'a [&'a dyn Display];

fn joined(arguments: Arguments) -> String {
    arguments.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

pub fn call(entry: Entry, arguments: Arguments) -> String {
    debug_assert_eq!(entry.parameters().len(), arguments.len(), "{entry:?}");
    format!("__ferry_{}({})", entry.name(), joined(arguments))
}

impl<'u> Printer<'u> {
    pub(super) fn is_cxx(&self) -> bool {
        self.program.language == Language::Cxx
    }

    pub(super) fn push(&mut self, code: &str) {
        self.out += code;
        self.out.push(' ');
    }

    /// A statement that calls the runtime or a marker.
    pub(super) fn call(&mut self, entry: Entry, arguments: Arguments) {
        emit!(self, "{};", call(entry, arguments));
    }

    /// A name that is used nowhere else.
    pub(super) fn fresh(&mut self, role: &str) -> String {
        format!("__ferry_{role}_{}", self.next_number())
    }

    fn next_number(&mut self) -> u32 {
        self.numbers_used += 1;
        self.numbers_used
    }

    /// Declares a variable, and returns its name. The type `__auto_type` takes that of the value.
    pub(super) fn define(&mut self, ty: &str, role: &str, value: impl Display) -> String {
        let name = self.fresh(role);
        emit!(self, "{ty} {name} = {value};");
        name
    }

    /// The same for a pointer to `ty` that holds `address`.
    pub(super) fn define_pointer(&mut self, ty: &str, role: &str, address: impl Display) -> String {
        self.define(&format!("{ty} *"), role, format!("({ty} *){address}"))
    }

    /// Declares a name for a type, and returns it.
    pub(super) fn alias(&mut self, ty: impl Display) -> String {
        let name = self.fresh("type");
        emit!(self, "typedef {ty} {name};");
        name
    }

    /// The address of an lvalue, even if its class overloads `&`.
    pub(super) fn address(&self, lvalue: &str) -> String {
        if self.is_cxx() { format!("__builtin_addressof({lvalue})") } else { format!("(&{lvalue})") }
    }

    pub(super) fn void_address(&self, lvalue: &str) -> String {
        format!("(const void *){}", self.address(lvalue))
    }

    /// A loop in which a new variable, whose name `contents` gets, counts from 0 up to `count`.
    pub(super) fn repeat(&mut self, count: &str, contents: impl FnOnce(&mut Self, &str) -> Outcome) -> Outcome {
        let k = self.fresh("k");
        self.under(format!("for (long {k} = 0; {k} < (long)({count}); {k}++)"), |p| contents(p, &k))
    }

    /// A region of the directive being written; `contents` gets its id. See `markers.h`.
    pub(super) fn marked(
        &mut self,
        marker: Marker,
        arguments: Arguments,
        contents: impl FnOnce(&mut Self, u32) -> Outcome,
    ) -> Outcome {
        let name = marker.name();
        let (id, site) = (self.next_number(), self.site(self.here()));
        self.under(format!("if (__ferry_{name}({id}, {site}, {}))", joined(arguments)), |p| {
            p.block(|p| contents(p, id))?;
            p.call(Entry::MarkEnd, &[&id]);
            Ok(())
        })
    }

    /// The string by which the runtime names a directive.
    pub(super) fn site(&self, construct: &Construct) -> String {
        let place = self.program.name_location(construct);
        let file = ferry_diag::Prefixes::for_messages(self.request.flags()).apply(&place.file);
        quote(&format!("{file}:{}:{}: {}", place.line, place.column.max(1), construct.directive.name()))
    }
}
