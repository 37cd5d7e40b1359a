//! Counted loops: how many iterations one has, what its variable is in each, and the regions that share them out.
//!
//! ```c
//! for (int i = a; i < b; i += s) body   =>   count = a < b ? (b - a - 1) / s + 1 : 0;
//!                                            if (__ferry_mark_loop(1, …, count, a, s, 32, 1)) {
//!                                              int i = __ferry_mark_index(1, 0); do body while (0); … }
//! ```

use std::ops::Range;

use ferry_abi::parallel::LoopFlags;
use ferry_sema::facts::StmtId;
use ferry_sema::plan::{Axis, Entry, Marker, Op, Sharing, Temp, Value};

use super::values::name;
use super::{Printer, call, emit};
use crate::Outcome;
use crate::analysis::Var;
use crate::analysis::loops::{Counted, Header};
use crate::clang::Shape;

/// A loop whose bounds have been evaluated.
#[derive(Clone)]
pub struct Counter<'u> {
    declares: Declares<'u>,
    /// The type of what it counts with.
    ty: String,
    first: String,
    pub step: String,
}

/// What each iteration declares.
#[derive(Clone)]
enum Declares<'u> {
    Variable(Var<'u>),
    /// The element of a range, with this text.
    Element(Range<usize>),
}

impl Counter<'_> {
    /// The generated variables that it is made of.
    pub fn variables(&self) -> Vec<String> {
        [&self.first, &self.step].into_iter().filter(|text| text.starts_with("__ferry")).cloned().collect()
    }

    fn shape(&self) -> Shape {
        match &self.declares {
            Declares::Variable(variable) => variable.shape,
            Declares::Element(_) => Shape::Record,
        }
    }

    /// The index of the first iteration: an integer variable's first value, and 0 for any other.
    fn origin(&self) -> String {
        match self.shape() {
            Shape::Integer => format!("(long){}", self.first),
            Shape::Pointer => "0L".into(),
            _ => format!("__ferry::counter<{}>::origin({})", self.ty, self.first),
        }
    }

    /// The marker's arguments for this loop, after its count.
    fn description(&self) -> String {
        let Self { ty, step, .. } = self;
        let width = match self.shape() {
            Shape::Integer => format!("(int)sizeof({ty}) * 8, (int)(({ty})-1 < ({ty})0)"),
            Shape::Pointer => "64, 1".into(),
            _ => format!("(int)__ferry::counter<{ty}>::bits, (int)__ferry::counter<{ty}>::is_signed"),
        };
        format!("{}, {step}, {width}", self.origin())
    }

    fn value_at_index(&self, index: &str) -> String {
        match self.shape() {
            Shape::Integer => format!("({}){index}", self.ty),
            Shape::Pointer => format!("{} + {index}", self.first),
            _ => format!("__ferry::counter<{}>::at({}, {index})", self.ty, self.first),
        }
    }

    /// The variable's value in the iteration with that number.
    fn value_at(&self, number: &str) -> String {
        self.value_at_index(&format!("(long)({} + (unsigned long){number} * {})", self.origin(), self.step))
    }
}

impl<'u> Printer<'u> {
    pub(super) fn counter(&self, of: StmtId) -> Counter<'u> {
        self.find(|frame| frame.counters.get(&of)).expect("a plan counts a loop before it runs it").clone()
    }

    pub(super) fn count(&mut self, of: StmtId, count: Temp) -> Outcome {
        let statement = self.table.piece(self.facts[of].origin).node();
        let (counter, iterations) = match self.program.canonical_loop(statement)? {
            Header::Counted(counted) => {
                let (first, step) = (self.first_value(&counted), self.step(&counted));
                let (declares, ty) = (Declares::Variable(counted.variable), self.alias(format!("__typeof__({first})")));
                let (counter, bound) = (Counter { declares, ty, first, step }, self.code(counted.bound));
                // The comma makes a bit-field an ordinary value.
                let bound = self.define("__auto_type", "bound", format!("((void)0, {bound})"));
                let iterations = self.iterations(&counter, counted.relation, &bound);
                (counter, iterations)
            }
            Header::Each { declaration, range } => {
                let range = self.text(range);
                let range = self.define("auto &&", "range", range);
                let first = self.define("auto", "first", format!("__ferry::first_of({range}, 0)"));
                let iterations = format!("__ferry::end_of({range}, 0) - {first}");
                let ty = self.alias(format!("__typeof__({first})"));
                (Counter { declares: Declares::Element(declaration), ty, first, step: "1L".into() }, iterations)
            }
        };
        emit!(self, "const long {} = (long)({iterations});", name(count));
        self.frame().counters.insert(of, counter);
        Ok(())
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

    fn iterations(&mut self, counter: &Counter, relation: &str, bound: &str) -> String {
        let Counter { ty, first, step, .. } = counter;
        let limit = match counter.shape() {
            Shape::Integer => format!("(long){bound}"),
            Shape::Pointer => format!("{bound} - {first}"),
            _ => format!("__ferry::counter<{ty}>::limit({first}, {bound})"),
        };
        let (limit, origin) = (self.define("long", "limit", limit), counter.origin());
        let (up, down) =
            (format!("((unsigned long){limit} - {origin})"), format!("({origin} - (unsigned long){limit})"));
        // Whether the limit itself is reached; this is exact for a floating bound too.
        let closed = match counter.shape() {
            Shape::Integer => format!("({limit} {relation} {bound})"),
            _ => i32::from(relation.ends_with('=')).to_string(),
        };
        match relation {
            "!=" => format!("{step} > 0 ? {up} / {step} : {down} / -{step}"),
            "<" | "<=" => format!("{first} {relation} {bound} ? ({up} + {closed} - 1) / {step} + 1 : 0"),
            _ => format!("{first} {relation} {bound} ? ({down} + {closed} - 1) / -{step} + 1 : 0"),
        }
    }

    fn declare_counter(&mut self, counter: &Counter<'u>, value: &str) {
        match &counter.declares {
            Declares::Variable(variable) => {
                let name = self.bind_local(variable);
                emit!(self, "{} {name} = {value};", counter.ty);
            }
            Declares::Element(declaration) => {
                self.open_block();
                let declaration = self.text(declaration.clone());
                emit!(self, "{declaration} = *{value};");
            }
        }
    }

    pub(super) fn bind_index(&mut self, of: StmtId, number: &Value) -> Outcome {
        let (counter, number) = (self.counter(of), self.integer(number)?);
        self.declare_counter(&counter, &counter.value_at(&number));
        Ok(())
    }

    pub(super) fn set_index(&mut self, of: StmtId, number: &Value) -> Outcome {
        let (counter, number) = (self.counter(of), self.integer(number)?);
        if let Declares::Variable(variable) = &counter.declares {
            emit!(self, "{} = {};", self.spell(variable), counter.value_at(&number));
        }
        Ok(())
    }

    pub(super) fn share(&mut self, sharing: &Sharing, axes: &[Axis], body: &'u [Op]) -> Outcome {
        let Sharing { flags, if_trivial, schedule, chunk, team_chunk, lanes, safe_lanes } = sharing;
        let mut arguments = vec![flags.bits().to_string(), (*schedule as u32).to_string()];
        for &id in if_trivial {
            let lvalue = self.spell(&self.variable(id));
            let (all, dependent) = (&arguments[0], (*flags - LoopFlags::INDEPENDENT).bits());
            arguments[0] = format!("(__is_trivially_copyable(__typeof__({lvalue})) ? {all} : {dependent})");
        }
        for size in [chunk, team_chunk, lanes, safe_lanes] {
            arguments.push(self.integer(size)?);
        }
        arguments.push(axes.len().to_string());
        for axis in axes {
            arguments.push(format!("(unsigned long){}", self.integer(&axis.count)?));
            arguments.push(axis.of.map_or("0L, 1L, 64, 0".into(), |of| self.counter(of).description()));
        }
        self.marked(Marker::Loop, &[&arguments.join(", ")], |p, id| {
            for (depth, axis) in axes.iter().enumerate() {
                emit!(p, "const long {} = {};", name(axis.number), call(Entry::MarkNumber, &[&id, &depth]));
                if let Some(counter) = axis.of.map(|of| p.counter(of)) {
                    p.declare_counter(&counter, &counter.value_at_index(&call(Entry::MarkIndex, &[&id, &depth])));
                }
            }
            p.list(body)
        })
    }
}
