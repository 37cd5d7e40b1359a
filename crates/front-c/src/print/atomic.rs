//! `atomic`: one instruction where there is one, else a compare-and-swap loop, else a lock.

use ferry_directive::MemoryOrder;
use ferry_sema::plan::{Atomic, Entry};

use super::atomic_form::{Action, Captured, Form, Reader};
use super::{Printer, emit};
use crate::Outcome;
use crate::clang::{Cursor, Shape};

/// The compiler's `__ATOMIC_*` values.
#[derive(Clone, Copy)]
struct Orders {
    load: u8,
    store: u8,
    change: u8,
    /// Of a comparison that fails.
    failure: u8,
}

/// The variables of one access.
struct Access<'a> {
    ty: String,
    x: String,
    old: String,
    new: String,
    operand: String,
    /// What the new value is, in terms of `old`.
    value: String,
    /// The variable that says whether to store, and its value in terms of `old`.
    condition: Option<(String, String)>,
    action: &'a Action<'a>,
}

pub fn order_number(order: MemoryOrder) -> u8 {
    match order {
        MemoryOrder::Relaxed => 0,
        MemoryOrder::Acquire => 2,
        MemoryOrder::Release => 3,
        MemoryOrder::AcqRel => 4,
        MemoryOrder::SeqCst => 5,
    }
}

impl Orders {
    fn new(order: MemoryOrder, failure: Option<MemoryOrder>) -> Self {
        let (load, store) = match order {
            MemoryOrder::Acquire => (order, MemoryOrder::Relaxed),
            MemoryOrder::Release => (MemoryOrder::Relaxed, order),
            MemoryOrder::AcqRel => (MemoryOrder::Acquire, MemoryOrder::Release),
            MemoryOrder::Relaxed | MemoryOrder::SeqCst => (order, order),
        };
        let [load, store, change, failure] = [load, store, order, failure.unwrap_or(load)].map(order_number);
        Self { load, store, change, failure }
    }
}

impl<'u> Printer<'u> {
    pub(super) fn atomic(&mut self, &Atomic { kind, captures, compares, order, failure }: &Atomic) -> Outcome {
        let reader = Reader { source: self.program.source, kind, capture: captures, compare: compares };
        let order = order.or(self.declared.atomic_order).unwrap_or(MemoryOrder::Relaxed);
        let Some(statement) = self.here().statement else { return Ok(()) };
        let Some(form) = reader.read(statement) else {
            let error =
                self.program.error_in_code(statement, "this statement has none of the forms that `atomic` allows here");
            return Err(Box::new(error.hint(format!("write {}, or use `critical`", reader.expected()))));
        };
        let ty = form.x.bare().ty();
        if matches!(ty.shape(), Shape::Record | Shape::Array) && !ty.name().contains("complex") {
            let error =
                self.program.error_in_code(form.x, format!("`atomic` needs a scalar, but this is a `{}`", ty.name()));
            return Err(Box::new(error.hint("use `critical`")));
        }
        self.block(|p| p.atomic_form(&form, Orders::new(order, failure)))
    }

    fn atomic_form(&mut self, form: &Form<'u>, orders: Orders) -> Outcome {
        let is_bit_field = form.x.bare().referenced().is_some_and(Cursor::is_bit_field);
        let mut x = self.code(form.x.bare());
        if !is_bit_field {
            x = format!("(*{})", self.define("__auto_type", "location", self.address(&x)));
        }
        let ty = self.alias(format!("__typeof_unqual__({}{x})", if is_bit_field { "+" } else { "" }));
        if !is_bit_field {
            x = format!("(*{})", self.define_pointer(&ty, "x", self.address(&x)));
        }
        let (old, new) = (self.fresh("old"), self.fresh("new"));
        emit!(self, "{ty} {old}, {new};");
        let binary = |op: &str, operand: &str, reversed| match reversed {
            true => format!("{operand} {op} {old}"),
            false => format!("{old} {op} {operand}"),
        };
        let (operand, value, condition) = match form.action {
            Action::Read => (String::new(), old.clone(), None),
            Action::Write(value) => (String::new(), self.operand(value), None),
            Action::Update { op, operand, reversed } => {
                let operand = operand.map_or("1".into(), |operand| self.operand(operand));
                (operand.clone(), binary(op, &operand, reversed), None)
            }
            Action::Sum(ref terms) => {
                // The terms are converted as they would be beside `x`.
                let terms: String =
                    terms.iter().map(|&(sign, term)| format!(" {sign} {}", self.operand(term))).collect();
                let operand = self.define("__auto_type", "operand", format!("({ty})0{terms}"));
                (operand.clone(), binary("+", &operand, false), None)
            }
            Action::Compare { op, operand, reversed, value } => {
                let is_same = self.program.source.same_expression(operand, value);
                let operand = self.operand(operand);
                let value = if is_same { operand.clone() } else { self.operand(value) };
                (operand.clone(), value, Some((self.define("int", "holds", 0), binary(op, &operand, reversed))))
            }
        };
        let value = format!("({ty})({value})");
        let access = Access { ty, x, old, new, operand, value, condition, action: &form.action };
        self.atomic_access(form, &access, orders, is_bit_field)?;
        let Access { old, new, condition, .. } = access;
        let holds = condition.map_or("1".into(), |(holds, _)| holds);
        if let Some(outcome) = form.outcome.map(|outcome| self.code(outcome)) {
            emit!(self, "{outcome} = {holds};");
        }
        match form.capture.map(|(v, when)| (self.code(v), when)) {
            Some((v, Captured::Before)) => emit!(self, "{v} = {old};"),
            Some((v, Captured::After)) => emit!(self, "{v} = {holds} ? {new} : {old};"),
            Some((v, Captured::IfUnequal)) => emit!(self, "if (!{holds}) {v} = {old};"),
            None => {}
        }
        Ok(())
    }

    fn operand(&mut self, expression: Cursor) -> String {
        // The comma makes a bit-field an ordinary value.
        let value = format!("((void)0, {})", self.code(expression));
        self.define("__auto_type", "operand", value)
    }

    fn atomic_access(&mut self, form: &Form<'u>, access: &Access, orders: Orders, is_bit_field: bool) -> Outcome {
        let Access { ty, x, old, new, operand, value, .. } = access;
        if let Some((instruction, condition)) = self.instruction(form, access).filter(|_| !is_bit_field) {
            self.under(condition, |p| {
                emit!(
                    p,
                    "{old} = __atomic_fetch_{instruction}(&{x}, ({ty}){operand}, {}); {new} = {value};",
                    orders.change
                );
                Ok(())
            })?;
            self.push("else");
        }
        let fits =
            format!("if ({} && sizeof({ty}) <= 8 && sizeof({ty}) == __alignof__({ty}))", u8::from(!is_bit_field));
        if !is_bit_field {
            self.under(fits, |p| p.lock_free(access, form.capture.is_some(), orders))?;
            self.push("else");
        }
        self.block(|p| {
            p.call(Entry::AtomicEnter, &[]);
            emit!(p, "{old} = {x};");
            if let Some((holds, condition)) = &access.condition {
                emit!(p, "if (({holds} = {condition}))");
            }
            if !matches!(access.action, Action::Read) {
                emit!(p, "{new} = ({x} = {value});");
            }
            p.call(Entry::AtomicExit, &[]);
            Ok(())
        })
    }

    /// The `__atomic_fetch_*` that does the update exactly, and an `if` that holds where the types allow it.
    fn instruction(&self, form: &Form<'u>, Access { ty, operand, .. }: &Access) -> Option<(&'static str, String)> {
        let (op, has_operand, reversed) = match form.action {
            Action::Update { op, operand, reversed } => (op, operand.is_some(), reversed),
            Action::Sum(_) => ("+", true, false),
            _ => return None,
        };
        let names = [("+", "add"), ("-", "sub"), ("&", "and"), ("|", "or"), ("^", "xor")];
        let &(_, name) = names.iter().find(|(own, _)| *own == op && !(reversed && op == "-"))?;
        let (own, is_sum) = (form.x.bare().ty(), matches!(op, "+" | "-"));
        let result = format!("__typeof__(({ty})0 {op} {operand})");
        let exact = match own.shape() {
            Shape::Integer if !own.is_enumeration() && own.bytes() <= Some(8) => {
                format!("if (__builtin_classify_type(({result})0) == __builtin_classify_type(0))")
            }
            Shape::Floating if is_sum && matches!(own.bytes(), Some(4 | 8)) => {
                format!("if (sizeof({result}) == sizeof({ty}))")
            }
            Shape::Unknown if self.request.is_modern_cxx() => {
                let other = if has_operand { format!("__typeof__({operand})") } else { "int".into() };
                let integers = format!("__is_integral({ty}) && !__is_same({ty}, bool) && __is_integral({other})");
                let reals = format!("{is_sum} && __is_floating_point({ty}) && __is_same({ty}, {result})");
                format!("if constexpr (sizeof({ty}) <= 8 && (({integers}) || ({reals})))")
            }
            _ => return None,
        };
        Some((name, exact))
    }

    fn lock_free(&mut self, access: &Access, is_captured: bool, orders: Orders) -> Outcome {
        let Access { x, old, new, value, .. } = access;
        let Orders { load, store, change, failure } = orders;
        match access.action {
            Action::Read => emit!(self, "__atomic_load(&{x}, &{old}, {load});"),
            Action::Write(_) if is_captured => {
                emit!(self, "{new} = {value}; __atomic_exchange(&{x}, &{new}, &{old}, {change});")
            }
            Action::Write(_) => emit!(self, "{new} = {value}; __atomic_store(&{x}, &{new}, {store});"),
            Action::Update { .. } | Action::Sum(_) | Action::Compare { .. } => {
                emit!(self, "__atomic_load(&{x}, &{old}, {failure});");
                let guard = access.condition.as_ref().map_or("1".into(), |(holds, test)| format!("({holds} = {test})"));
                self.under(format!("while ({guard})"), |p| {
                    emit!(p, "{new} = {value};");
                    emit!(p, "if (__atomic_compare_exchange(&{x}, &{old}, &{new}, 1, {change}, {failure})) break;");
                    Ok(())
                })?;
            }
        }
        Ok(())
    }
}
