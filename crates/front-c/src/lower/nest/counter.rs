//! One loop of a nest: how many iterations it has, and what its variable is in each.

use super::COUNT;
use crate::analysis::Var;
use crate::analysis::loops::{Counted, Header, Loop};
use crate::clang::Shape;
use crate::rewriter::{Rewriter, emit};

/// A loop of the source, with the variables that describe it.
pub struct Counter<'u> {
    pub(super) source: Loop<'u>,
    ty: String,
    pub(super) first: String,
    pub step: String,
    pub count: String,
    /// The variable that holds its iteration number inside the body.
    pub number: String,
}

impl<'u> Counter<'u> {
    pub fn variable(&self) -> Option<&Var<'u>> {
        self.source.variable()
    }

    fn shape(&self) -> Shape {
        self.variable().map_or(Shape::Record, |variable| variable.shape)
    }

    /// The index of the first iteration: an integer variable's first value, and 0 for any other.
    fn origin(&self) -> String {
        match self.shape() {
            Shape::Integer => format!("(long){}", self.first),
            Shape::Pointer => "0L".into(),
            _ => format!("__ferry::counter<{}>::origin({})", self.ty, self.first),
        }
    }

    /// The marker's five arguments for this loop.
    pub(super) fn description(&self) -> String {
        let Self { ty, step, count, .. } = self;
        let width = match self.shape() {
            Shape::Integer => format!("(int)sizeof({ty}) * 8, (int)(({ty})-1 < ({ty})0)"),
            Shape::Pointer => "64, 1".into(),
            _ => format!("(int)__ferry::counter<{ty}>::bits, (int)__ferry::counter<{ty}>::is_signed"),
        };
        format!("{count}, {}, {step}, {width}", self.origin())
    }

    pub(super) fn value_at_index(&self, index: &str) -> String {
        match self.shape() {
            Shape::Integer => format!("({}){index}", self.ty),
            Shape::Pointer => format!("{} + {index}", self.first),
            _ => format!("__ferry::counter<{}>::at({}, {index})", self.ty, self.first),
        }
    }

    /// The variable's value in the iteration with that number.
    pub fn value_at(&self, number: &str) -> String {
        self.value_at_index(&format!("(long)({} + {number} * {})", self.origin(), self.step))
    }
}

impl<'u> Rewriter<'u> {
    /// Evaluates a loop's bounds.
    pub(super) fn counter(&mut self, source: Loop<'u>) -> Counter<'u> {
        let number = self.fresh("number");
        let (first, step, counted) = match &source.header {
            Header::Counted(counted) => (self.first_value(counted), self.step(counted), Some(counted)),
            Header::Each { range, .. } => {
                let range = self.text(range.clone());
                let range = self.define("auto &&", "range", range);
                let first = self.define("auto", "first", format!("__ferry::first_of({range}, 0)"));
                let count = self.define(COUNT, "count", format!("__ferry::end_of({range}, 0) - {first}"));
                let ty = self.alias(format!("__typeof__({first})"));
                return Counter { source, ty, first, step: "1L".into(), count, number };
            }
        };
        let ty = self.alias(format!("__typeof__({first})"));
        let test = counted.map(|counted| (counted.relation, counted.bound));
        let mut counter = Counter { source, ty, first, step, count: String::new(), number };
        if let Some((relation, bound)) = test {
            let bound = self.code(bound);
            let bound = self.define("__auto_type", "bound", bound);
            counter.count = self.count(&counter, relation, &bound);
        }
        counter
    }

    fn first_value(&mut self, counted: &Counted<'u>) -> String {
        match &counted.declaration {
            Some(declaration) => {
                let declaration = self.text(declaration.clone());
                self.define("__auto_type", "first", format!("({{ {declaration}; {}; }})", counted.variable.name))
            }
            None => {
                let (ty, first) = (self.writable_type_of(&counted.variable), self.code(counted.first));
                self.define(&ty, "first", first)
            }
        }
    }

    fn step(&mut self, counted: &Counted<'u>) -> String {
        let sign = if counted.subtracts { "-" } else { "" };
        match counted.step.map(|step| (step, step.integer_value())) {
            None => format!("({sign}1L)"),
            Some((_, Some(constant))) => format!("({sign}({constant}L))"),
            Some((step, None)) => {
                let step = self.code(step);
                self.define("long", "step", format!("{sign}(long){step}"))
            }
        }
    }

    fn count(&mut self, counter: &Counter, relation: &str, bound: &str) -> String {
        let Counter { ty, first, step, .. } = counter;
        let limit = match counter.shape() {
            Shape::Integer => format!("(long){bound}"),
            Shape::Pointer => format!("{bound} - {first}"),
            _ => format!("__ferry::counter<{ty}>::limit({first}, {bound})"),
        };
        let limit = self.define("long", "limit", limit);
        let (up, down) = (
            format!("(({COUNT}){limit} - {})", counter.origin()),
            format!("({} - ({COUNT}){limit})", counter.origin()),
        );
        // Whether the limit itself is reached; this is exact for a floating bound too.
        let closed = match counter.shape() {
            Shape::Integer => format!("({limit} {relation} {bound})"),
            _ => i32::from(relation.ends_with('=')).to_string(),
        };
        let count = match relation {
            "!=" => format!("{step} > 0 ? {up} / {step} : {down} / -{step}"),
            "<" | "<=" => format!("{first} {relation} {bound} ? ({up} + {closed} - 1) / {step} + 1 : 0"),
            _ => format!("{first} {relation} {bound} ? ({down} + {closed} - 1) / -{step} + 1 : 0"),
        };
        self.define(COUNT, "count", count)
    }

    pub(super) fn declare_counter(&mut self, counter: &Counter<'u>, value: &str) {
        match &counter.source.header {
            Header::Counted(counted) => {
                let name = self.bind_local(&counted.variable);
                emit!(self, "{} {name} = {value};", counter.ty);
            }
            Header::Each { declaration, .. } => {
                let declaration = self.text(declaration.clone());
                emit!(self, "{declaration} = *{value};");
            }
        }
    }
}
