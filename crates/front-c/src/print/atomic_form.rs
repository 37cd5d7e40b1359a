//! Reads the statement of an `atomic` construct (OpenMP 5.2, section 4.3.1.3; OpenACC's forms are among these).

use ferry_directive::AtomicKind;

use crate::clang::{Cursor, Kind, Shape};
use crate::source::Source;

pub struct Form<'u> {
    /// The location that is accessed atomically.
    pub x: Cursor<'u>,
    pub action: Action<'u>,
    pub capture: Option<(Cursor<'u>, Captured)>,
    /// Where the outcome of the comparison goes.
    pub outcome: Option<Cursor<'u>>,
}

pub enum Action<'u> {
    Read,
    Write(Cursor<'u>),
    /// `x = x op operand`, or `x = operand op x` if `reversed`. No operand means 1.
    Update {
        op: &'u str,
        operand: Option<Cursor<'u>>,
        reversed: bool,
    },
    /// `x = x + a - b` and so on: each term with its sign.
    Sum(Vec<(&'u str, Cursor<'u>)>),
    /// `if (x op operand) x = value`, or with the comparison's sides `reversed`.
    Compare {
        op: &'u str,
        operand: Cursor<'u>,
        reversed: bool,
        value: Cursor<'u>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Captured {
    Before,
    After,
    IfUnequal,
}

const OPERATORS: [&str; 9] = ["+", "-", "*", "/", "&", "^", "|", "<<", ">>"];

pub struct Reader<'u> {
    pub source: &'u Source,
    pub kind: Option<AtomicKind>,
    pub capture: bool,
    pub compare: bool,
}

impl<'u> Form<'u> {
    fn new(x: Cursor<'u>, action: Action<'u>) -> Self {
        Self { x, action, capture: None, outcome: None }
    }
}

impl<'u> Reader<'u> {
    pub fn read(&self, statement: Cursor<'u>) -> Option<Form<'u>> {
        let statement = statement.lone_statement();
        match self.kind {
            Some(AtomicKind::Read) => {
                let (v, x) = self.source.assignment(statement)?;
                let is_location =
                    matches!(x.bare().kind(), Kind::Name | Kind::Member | Kind::Subscript | Kind::Unary | Kind::Call);
                Some(Form { capture: Some((v, Captured::Before)), ..Form::new(x, Action::Read) })
                    .filter(|_| is_location)
            }
            Some(AtomicKind::Write) => self.write(statement),
            _ if self.capture => self.captured(statement),
            _ => self.change(statement),
        }
    }

    /// The forms that the clauses allow, for a message.
    pub fn expected(&self) -> &'static str {
        match (self.kind, self.capture, self.compare) {
            (Some(AtomicKind::Read), ..) => "`v = x;`",
            (Some(AtomicKind::Write), ..) => "`x = expr;`",
            (_, false, false) => "`x++;`, `x op= expr;` or `x = x op expr;`",
            (_, true, false) => "`v = x++;`, `v = x op= expr;` or a block such as `{ v = x; x op= expr; }`",
            (_, false, true) => "`if (x == e) { x = d; }`, `if (x < e) { x = e; }` or `x = x < e ? e : x;`",
            (_, true, true) => "a block such as `{ v = x; if (x == e) { x = d; } }`",
        }
    }

    fn write(&self, statement: Cursor<'u>) -> Option<Form<'u>> {
        self.source.assignment(statement).map(|(x, value)| Form::new(x, Action::Write(value)))
    }

    fn change(&self, statement: Cursor<'u>) -> Option<Form<'u>> {
        if self.compare { self.conditional(statement) } else { self.update(statement) }
    }

    fn update(&self, expression: Cursor<'u>) -> Option<Form<'u>> {
        if let Some((x, op, _)) = self.source.increment(expression) {
            return Some(Form::new(x, Action::Update { op, operand: None, reversed: false }));
        }
        let whole = self.source.binary(expression)?;
        if let Some(terms) = self.terms(whole.right, whole.left).filter(|terms| whole.op == "=" && terms.len() > 1) {
            return Some(Form::new(whole.left, Action::Sum(terms)));
        }
        let (op, operand, reversed) = match whole.op.strip_suffix('=')? {
            "" => self.against(whole.right, whole.left)?,
            op => (op, whole.right, false),
        };
        OPERATORS.contains(&op).then(|| Form::new(whole.left, Action::Update { op, operand: Some(operand), reversed }))
    }

    /// What a sum that starts with `x` adds to it or takes from it.
    fn terms(&self, mut sum: Cursor<'u>, x: Cursor<'u>) -> Option<Vec<(&'u str, Cursor<'u>)>> {
        let mut terms = Vec::new();
        while !self.source.same_expression(sum, x) {
            let binary = self.source.binary(sum).filter(|binary| matches!(binary.op, "+" | "-"))?;
            if self.source.same_expression(binary.right, x) {
                return None;
            }
            terms.insert(0, (binary.op, binary.right));
            sum = binary.left;
        }
        Some(terms).filter(|_| x.bare().ty().shape() != Shape::Pointer)
    }

    /// For `x op other` or `other op x`: the operator, the other side, and whether `x` is on the right.
    fn against(&self, expression: Cursor<'u>, x: Cursor<'u>) -> Option<(&'u str, Cursor<'u>, bool)> {
        let binary = self.source.binary(expression)?;
        match (self.source.same_expression(binary.left, x), self.source.same_expression(binary.right, x)) {
            (true, _) => Some((binary.op, binary.right, false)),
            (_, true) => Some((binary.op, binary.left, true)),
            _ => None,
        }
    }

    fn comparison(&self, condition: Cursor<'u>, x: Cursor<'u>, value: Cursor<'u>) -> Option<Form<'u>> {
        let (op, operand, reversed) = self.against(condition, x)?;
        matches!(op, "<" | ">" | "==").then(|| Form::new(x, Action::Compare { op, operand, reversed, value }))
    }

    fn conditional(&self, statement: Cursor<'u>) -> Option<Form<'u>> {
        if statement.kind() == Kind::If {
            return self.guarded(statement, *statement.children().first()?);
        }
        let (x, choice) = self.source.assignment(statement)?;
        match (choice.bare().kind(), &choice.bare().operands()[..]) {
            (Kind::Conditional, &[condition, value, kept]) if self.source.same_expression(kept, x) => {
                self.comparison(condition, x, value)
            }
            _ => None,
        }
    }

    /// `if (…) { x = value; }`, perhaps with `else { v = x; }`, where the comparison is `condition`.
    fn guarded(&self, statement: Cursor<'u>, condition: Cursor<'u>) -> Option<Form<'u>> {
        let children = statement.children();
        let (x, value) = self.source.assignment(children.get(1)?.lone_statement())?;
        let mut form = self.comparison(condition, x, value)?;
        if let Some(otherwise) = children.get(2) {
            form.capture =
                Some((self.reads(otherwise.lone_statement(), x).filter(|_| self.capture)?, Captured::IfUnequal));
        }
        Some(form)
    }

    /// The `v` of `v = x`.
    fn reads(&self, statement: Cursor<'u>, x: Cursor<'u>) -> Option<Cursor<'u>> {
        self.source.assignment(statement).filter(|&(_, read)| self.source.same_expression(read, x)).map(|(v, _)| v)
    }

    fn captured(&self, statement: Cursor<'u>) -> Option<Form<'u>> {
        let with = |form: Form<'u>, v, when| Some(Form { capture: Some((v, when)), ..form });
        match (statement.kind(), &statement.statements()[..]) {
            (Kind::Compound, &[first, second]) => {
                let read_first = || {
                    let form = self.change(second).or_else(|| self.write(second).filter(|_| !self.compare))?;
                    self.reads(first, form.x).and_then(|v| with(form, v, Captured::Before))
                };
                let read_last = || {
                    let form = self.change(first)?;
                    self.reads(second, form.x).and_then(|v| with(form, v, Captured::After))
                };
                let with_outcome = || {
                    let (outcome, condition) = self.source.assignment(first)?;
                    let tests_outcome = self.source.same_expression(*second.children().first()?, outcome);
                    if !self.compare || second.kind() != Kind::If || !tests_outcome {
                        return None;
                    }
                    Some(Form { outcome: Some(outcome), ..self.guarded(second, condition)? })
                };
                read_first().or_else(read_last).or_else(with_outcome)
            }
            (Kind::If, _) => self.conditional(statement).filter(|form| self.compare && form.capture.is_some()),
            _ => {
                let (v, change) = self.source.assignment(statement)?;
                let is_postfix = self.source.increment(change).is_some_and(|(_, _, prefix)| !prefix);
                with(self.change(change)?, v, if is_postfix { Captured::Before } else { Captured::After })
            }
        }
    }
}
