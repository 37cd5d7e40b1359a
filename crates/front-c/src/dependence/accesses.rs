//! Finds every access that a piece of code makes to memory from outside it, with subscripts as polynomials in the
//! counters of its loops.

use std::collections::HashMap;
use std::ops::Range;

use super::polynomial::{Atom, Polynomial};
use super::scalars::any_node;
use crate::analysis::loops::{Counted, Header};
use crate::analysis::{Program, Var, Variable, VariableId};
use crate::clang::{Cursor, Kind, Shape};

/// Where an access starts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    /// A variable, by its place among the [`Accesses::values`].
    Object(usize),
    /// What an unchanging pointer, likewise, points to.
    Pointee(usize),
    /// Storage of which each iteration has its own.
    Private,
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// `None` if the subscript is not understood.
    Index(Option<Polynomial>),
    /// `None` for a member that shares its bytes with others.
    Field(Option<String>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub base: Base,
    pub steps: Vec<Step>,
}

/// The values that a loop's counter takes: multiples of `stride` apart, and between the two bounds.
#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    pub counter: VariableId,
    pub lowest: Polynomial,
    pub highest: Polynomial,
    pub stride: i64,
}

pub struct Access<'u> {
    pub node: Cursor<'u>,
    pub place: Place,
    pub writes: bool,
    /// Whether an iteration of the loops around it may pass it by.
    pub conditional: bool,
    /// The understood loops around it, from the outermost.
    pub loops: Vec<Span>,
}

/// An expression that the code does not change.
pub struct Value<'u> {
    pub node: Cursor<'u>,
    pub text: String,
    /// Whether it can be evaluated before the code runs, with no fault that the code would not have.
    pub is_safe: bool,
}

pub struct Accesses<'u> {
    pub all: Vec<Access<'u>>,
    pub values: Vec<Value<'u>>,
    /// The first thing found whose effects are not among the accesses.
    pub obstacle: Option<(Cursor<'u>, String)>,
}

/// What a variable that is set only once stands for.
#[derive(Clone)]
enum Meaning {
    Number(Polynomial),
    Address(Place),
}

struct Finder<'a, 'u> {
    program: &'a Program<'u>,
    code: Range<usize>,
    /// Variables from outside that count as the code's own.
    private: Vec<VariableId>,
    meanings: HashMap<VariableId, Meaning>,
    loops: Vec<Span>,
    conditional: bool,
    /// Whether a `break` or `continue` has been seen, after which nothing is sure to run.
    skips: bool,
    found: Accesses<'u>,
}

impl<'u> Accesses<'u> {
    pub fn of(program: &Program<'u>, code: Cursor<'u>, private: Vec<VariableId>) -> Self {
        let found = Self { all: Vec::new(), values: Vec::new(), obstacle: None };
        let (meanings, loops) = Default::default();
        let mut finder =
            Finder { program, code: code.range(), private, meanings, loops, conditional: false, skips: false, found };
        finder.statement(code);
        finder.found
    }
}

impl Place {
    fn at(base: Base) -> Self {
        Self { base, steps: Vec::new() }
    }

    fn then(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }

    fn first_element(self) -> Self {
        self.then(Step::Index(Some(Polynomial::default())))
    }

    /// The place `distance` elements on.
    fn moved(mut self, distance: Option<Polynomial>) -> Self {
        match self.steps.last_mut() {
            Some(Step::Index(index)) => *index = index.take().zip(distance).and_then(|(at, by)| at.plus(&by)),
            _ if self.base != Base::Private => return Self::at(Base::Unknown),
            _ => {}
        }
        self
    }
}

impl<'u> Finder<'_, 'u> {
    fn obstruct(&mut self, node: Cursor<'u>, reason: impl Into<String>) {
        self.found.obstacle.get_or_insert_with(|| (node, reason.into()));
    }

    fn is_own(&self, variable: &Variable) -> bool {
        variable.is_declared_in(&self.code) && !variable.is_reference || self.private.contains(&variable.id)
    }

    fn assignments(&self, range: &Range<usize>, id: VariableId) -> usize {
        self.program.uses_in(range).iter().filter(|found| found.variable.id == id && found.assigns()).count()
    }

    fn operator(&self, unary: Cursor) -> &'u str {
        self.program.source.token_after(unary.range().start).map_or("", |token| token.text)
    }

    fn maybe(&mut self, walk: impl FnOnce(&mut Self)) {
        let (conditional, meanings) = (std::mem::replace(&mut self.conditional, true), self.meanings.clone());
        walk(self);
        (self.conditional, self.meanings) = (conditional, meanings);
    }

    fn statement(&mut self, node: Cursor<'u>) {
        if let Some(construct) = self.program.governing(node) {
            let outer = self.private.len();
            let mentioned = self.program.uses_in(&construct.range()).iter().map(|found| &found.variable);
            let mut variables: Vec<&Var> = mentioned.collect();
            variables.sort_by_key(|variable| variable.id);
            variables.dedup_by_key(|variable| variable.id);
            self.private.extend(variables.iter().filter(|it| self.program.hides(construct, it)).map(|it| it.id));
            construct.statement.into_iter().for_each(|statement| self.statement(statement));
            return self.private.truncate(outer);
        }
        if self.program.has_hidden_effect(node) {
            self.obstruct(node, "it does something here whose effects are not known");
        }
        let children = node.children();
        match node.kind() {
            _ if node.is_expression() => self.expression_statement(node),
            Kind::Compound | Kind::Attributed => {
                let meanings = self.meanings.clone();
                children.into_iter().for_each(|child| self.statement(child));
                self.meanings = meanings;
            }
            Kind::Declaration => children.into_iter().for_each(|child| self.declaration(child)),
            Kind::For => self.repetition(node),
            Kind::If if children[0].is_expression() => {
                self.read(children[0]);
                children[1..].iter().for_each(|&branch| self.maybe(|this| this.statement(branch)));
            }
            Kind::Break | Kind::Continue => self.skips = true,
            Kind::Goto | Kind::Return | Kind::Label | Kind::RangeFor => {
                self.skips = true;
                self.obstruct(node, "it has a jump or a range here that is not followed");
            }
            _ => children.into_iter().for_each(|child| self.maybe(|this| this.statement(child))),
        }
    }

    fn declaration(&mut self, node: Cursor<'u>) {
        if node.kind() != Kind::Variable {
            return;
        }
        if node.has_static_storage() || node.ty().is_reference() {
            self.obstruct(node, format!("`{}` is static or a reference", node.name()));
        }
        node.operands().into_iter().for_each(|operand| self.read(operand));
        if let Some(value) = node.initializer().filter(|_| self.assignments(&self.code, node.entity()) == 0) {
            self.define(node, value);
        }
    }

    fn expression_statement(&mut self, node: Cursor<'u>) {
        self.read(node);
        if let Some((target, value)) = self.program.source.assignment(node)
            && let Some(variable) = self.program.variable_of(target)
            && self.private.contains(&variable.id)
            && self.assignments(&self.code, variable.id) == 1
        {
            self.define(variable.declaration, value);
        }
    }

    fn define(&mut self, declaration: Cursor<'u>, value: Cursor<'u>) {
        let id = declaration.entity();
        let meaning = match declaration.ty().shape() {
            _ if self.has_address_taken(id) => None,
            Shape::Integer if declaration.ty().bytes() >= Some(4) => self.number(value).map(Meaning::Number),
            Shape::Pointer if self.keeps_element_size(declaration, value) => {
                Some(Meaning::Address(self.pointee(value)))
            }
            _ => None,
        };
        self.meanings.extend(meaning.map(|meaning| (id, meaning)));
    }

    fn keeps_element_size(&self, declaration: Cursor, value: Cursor) -> bool {
        let elements = declaration.ty().element().zip(value.bare().ty().element());
        elements.is_some_and(|(declared, given)| declared.same_as(given))
    }

    fn has_address_taken(&self, id: VariableId) -> bool {
        let mut uses = self.program.uses_in(&self.code).iter().filter(|found| found.variable.id == id);
        uses.any(|found| self.program.source.text[..found.range.start].trim_end_matches([' ', '(']).ends_with('&'))
    }

    fn repetition(&mut self, node: Cursor<'u>) {
        let mut header = node.children();
        let Some(body) = header.pop() else { return };
        let counted = self.program.canonical_loop(node).ok().and_then(|found| match found.header {
            Header::Counted(counted) => Some(counted),
            Header::Each { .. } => None,
        });
        let Some(span) = counted.and_then(|counted| self.span(&counted, body)) else {
            return header.into_iter().chain([body]).for_each(|part| self.maybe(|this| this.statement(part)));
        };
        let meanings = self.meanings.clone();
        header.into_iter().for_each(|part| self.statement(part));
        self.meanings.insert(span.counter, Meaning::Number(Atom::Counter(span.counter).into()));
        self.loops.push(span);
        self.statement(body);
        self.loops.pop();
        self.meanings = meanings;
    }

    fn span(&mut self, counted: &Counted<'u>, body: Cursor<'u>) -> Option<Span> {
        let counter = counted.variable.id;
        let is_steady = self.assignments(&body.range(), counter) == 0 && !self.has_address_taken(counter);
        let step = counted.step.map_or(Some(1), Cursor::integer_value)?;
        (is_steady && counted.variable.shape == Shape::Integer).then_some(())?;
        let rises = (step > 0) != counted.subtracts;
        let short = if matches!(counted.relation, "<=" | ">=") { 0 } else { 1 };
        let first = self.number(counted.first)?;
        let last = self.number(counted.bound)?.plus(&if rises { -short } else { short }.into())?;
        let (lowest, highest) = if rises { (first, last) } else { (last, first) };
        Some(Span { counter, lowest, highest, stride: step.checked_abs()? })
    }

    /// Records the accesses that evaluating `node` makes.
    fn read(&mut self, node: Cursor<'u>) {
        let (source, node) = (self.program.source, node.bare());
        let operands = node.operands();
        if self.program.has_hidden_effect(node) {
            return self.obstruct(node, "it does something here whose effects are not known");
        }
        match node.kind() {
            Kind::Sizeof => {}
            _ if self.is_place(node) => self.access(node, false),
            Kind::Call => {
                if !self.program.is_pure_call(node) {
                    self.obstruct(node, format!("it calls `{}`, whose effects are not known", node.name()));
                }
                operands.into_iter().for_each(|operand| self.read(operand));
            }
            Kind::Unary if self.operator(node) == "&" => operands.into_iter().for_each(|it| self.address(it.bare())),
            Kind::Unary if source.increment(node).is_some() => {
                operands.into_iter().for_each(|it| self.access(it, true))
            }
            Kind::Binary | Kind::Conditional => {
                let op = source.binary(node).filter(|_| node.kind() == Kind::Binary).map_or("?", |binary| binary.op);
                let assigns = op.ends_with('=') && !matches!(op, "==" | "!=" | "<=" | ">=");
                for (index, operand) in operands.into_iter().enumerate() {
                    match index {
                        0 if assigns => self.access(operand, true),
                        1.. if matches!(op, "?" | "&&" | "||") => self.maybe(|this| this.read(operand)),
                        _ => self.read(operand),
                    }
                }
            }
            _ => node.children().into_iter().for_each(|child| self.statement(child)),
        }
    }

    fn is_place(&self, node: Cursor<'u>) -> bool {
        match node.kind() {
            Kind::Subscript | Kind::Member => true,
            Kind::Unary => self.operator(node) == "*",
            kind => kind == Kind::Name && self.program.variable_of(node).is_some(),
        }
    }

    fn is_array(&self, node: Cursor<'u>) -> bool {
        self.program.variable_of(node).map_or(node.ty().shape(), |variable| variable.shape) == Shape::Array
    }

    fn access(&mut self, node: Cursor<'u>, writes: bool) {
        let node = node.bare();
        self.address(node);
        if node.ty().name().contains("volatile") || node.ty().name().contains("_Atomic") {
            self.obstruct(node, "it uses a volatile or atomic object");
        }
        let place = self.place(node);
        if place.base != Base::Private && !self.is_array(node) {
            let (conditional, loops) = (self.conditional || self.skips, self.loops.clone());
            self.found.all.push(Access { node, place, writes, conditional, loops });
        }
    }

    /// Records the accesses that finding where `node` is makes.
    fn address(&mut self, node: Cursor<'u>) {
        match (node.kind(), &node.operands()[..]) {
            _ if self.program.variable_of(node).is_some() => {}
            _ if !self.is_place(node) => self.read(node),
            (Kind::Member, &[object]) if object.bare().ty().shape() == Shape::Record => self.address(object.bare()),
            (_, operands) => operands.iter().for_each(|&operand| self.read(operand)),
        }
    }

    fn place(&mut self, node: Cursor<'u>) -> Place {
        let node = node.bare();
        if let Some(variable) = self.program.variable_of(node) {
            return Place::at(if self.is_own(&variable) { Base::Private } else { Base::Object(self.intern(node)) });
        }
        match (node.kind(), &node.operands()[..]) {
            (Kind::Subscript, &[array, index]) => {
                let index = self.number(index);
                self.pointee(array).moved(index)
            }
            (Kind::Unary, &[pointer]) if self.operator(node) == "*" => self.pointee(pointer),
            (Kind::Member, &[object]) => {
                let Some(field) = node.referenced().filter(|field| field.kind() == Kind::Field) else {
                    return Place::at(Base::Unknown);
                };
                let in_union = field.parent().is_none_or(|record| self.operator(record) == "union");
                let step = Step::Field((!in_union && !field.is_bit_field()).then(|| field.name()));
                let is_record = object.bare().ty().shape() == Shape::Record;
                if is_record { self.place(object) } else { self.pointee(object) }.then(step)
            }
            _ => Place::at(Base::Unknown),
        }
    }

    /// The place that the pointer or array `node` points to.
    fn pointee(&mut self, node: Cursor<'u>) -> Place {
        let node = node.bare();
        let variable = self.program.variable_of(node);
        if self.is_array(node) {
            return self.place(node).first_element();
        }
        if let Some(Meaning::Address(place)) = variable.as_ref().and_then(|variable| self.meanings.get(&variable.id)) {
            return place.clone();
        }
        let sum = self.program.source.binary(node).filter(|_| node.kind() == Kind::Binary);
        match (sum, &node.operands()[..]) {
            (Some(sum), _) if matches!(sum.op, "+" | "-") && sum.right.ty().shape() == Shape::Integer => {
                let distance =
                    self.number(sum.right).and_then(|by| if sum.op == "-" { by.negated() } else { Some(by) });
                self.pointee(sum.left).moved(distance)
            }
            (_, &[object]) if node.kind() == Kind::Unary && self.operator(node) == "&" => self.place(object),
            _ if variable.map_or(node.ty().shape(), |it| it.shape) == Shape::Pointer && self.is_invariant(node) => {
                Place::at(Base::Pointee(self.intern(node))).first_element()
            }
            _ => Place::at(Base::Unknown),
        }
    }

    /// Whether `node` has one value throughout, provided that the accesses it makes conflict with none.
    fn is_invariant(&self, node: Cursor<'u>) -> bool {
        let is_steady = |variable: &Var| !self.is_own(variable) && self.assignments(&self.code, variable.id) == 0;
        self.program.uses_in(&node.range()).iter().all(|found| is_steady(&found.variable))
            && !any_node(node, |inner| inner.kind() == Kind::Call && !self.program.is_pure_call(inner))
    }

    fn intern(&mut self, node: Cursor<'u>) -> usize {
        let text = self.program.source.compact(node.range());
        let is_safe = !(self.conditional || self.skips) || self.program.variable_of(node).is_some();
        let values = &mut self.found.values;
        let index = values.iter().position(|value| value.text == text).unwrap_or(values.len());
        match values.get_mut(index) {
            Some(known) => known.is_safe |= is_safe,
            None => values.push(Value { node, text, is_safe }),
        }
        index
    }

    /// The integer `node` as a polynomial. Arithmetic of 32 bits or more is taken not to wrap around.
    fn number(&mut self, node: Cursor<'u>) -> Option<Polynomial> {
        let node = node.bare();
        matches!(node.ty().shape(), Shape::Integer | Shape::Bool).then_some(())?;
        if let Some(Meaning::Number(known)) = self.program.variable_of(node).and_then(|it| self.meanings.get(&it.id)) {
            return Some(known.clone());
        }
        if let Some(value) = node.integer_value().filter(|_| self.is_invariant(node)) {
            return Some(value.into());
        }
        let parts = match (node.kind(), &node.operands()[..]) {
            (Kind::Binary, &[left, right]) => match self.program.source.binary(node)?.op {
                op @ ("+" | "-" | "*") => {
                    self.number(left).zip(self.number(right)).and_then(|(left, right)| match op {
                        "+" => left.plus(&right),
                        "-" => left.minus(&right),
                        _ => left.times(&right),
                    })
                }
                _ => None,
            },
            (Kind::Unary, &[operand]) if self.operator(node) == "-" => self.number(operand).and_then(|it| it.negated()),
            // A cast that loses nothing.
            (Kind::OtherExpression, &[operand]) => {
                self.number(operand).filter(|_| node.ty().bytes() >= operand.bare().ty().bytes().max(Some(4)))
            }
            _ => None,
        };
        parts.or_else(|| self.is_invariant(node).then(|| Atom::Value(self.intern(node)).into()))
    }
}
