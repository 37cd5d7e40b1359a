//! Flang's tables of derived types, which are Fortran's vtables.
//!
//! A descriptor that was made on the host leads to the host's table, so device code translates that address before it
//! dispatches or compares. A type's table names all its bound procedures, and most are not meant for a device.

use std::collections::HashSet;

use ferry_abi::parallel::CodeCopy;
use ferry_llvm::{Builder, Function, Module, Opcode, Type, Value};

use crate::Reach;

/// The routines that compare dynamic types, each with the number of descriptors that it takes first.
const COMPARISONS: [(&str, usize); 3] =
    [("_FortranAClassIs", 1), ("_FortranASameTypeAs", 2), ("_FortranAExtendsTypeOf", 2)];

/// Whether the symbol is a table of the kind that Flang marks with `letters`.
fn is_table(name: &str, letters: &str) -> bool {
    name.starts_with("_Q") && name.contains(&format!("EX{letters}X"))
}

pub fn is_type_table(name: &str) -> bool {
    is_table(name, "dt")
}

/// Whether `instruction` reads a descriptor's type in order to look into the table or to compare it.
fn reads_type(instruction: Value) -> bool {
    let field = instruction.is_load().then(|| instruction.operand(0)).filter(|it| it.is(Opcode::LLVMGetElementPtr));
    let is_addendum = |field: Value| {
        let parts = field.stepped_type().parts();
        let index = (field.operand_count() == 3).then(|| field.operand(2).as_int()).flatten();
        parts.starts_with(&[Type::ptr(), Type::i64(), Type::i32(), Type::i8()]) && index.is_some_and(|at| at >= 7)
    };
    let looks = |user: Value| user.is(Opcode::LLVMGetElementPtr) || user.is(Opcode::LLVMPtrToInt) || user.is_call();
    instruction.ty().is_pointer() && field.is_some_and(is_addendum) && instruction.users().into_iter().any(looks)
}

/// Whether what `instruction` does depends on a type that only the running program knows.
pub fn needs_dynamic_type(instruction: Value) -> bool {
    let is_dynamic = |name: String| {
        let copies = name.starts_with("_FortranA") && (name.ends_with("Polymorphic") || name.ends_with("ApplyMold"));
        copies || COMPARISONS.iter().any(|(known, _)| name == *known)
    };
    reads_type(instruction) || instruction.callee_name().is_some_and(is_dynamic)
}

/// The position in a table of bindings that `call` takes its procedure from.
pub fn dispatched_slot(call: Value) -> Option<i64> {
    let number = call.called_value().filter(|callee| callee.is(Opcode::LLVMIntToPtr))?.operand(0);
    let first = number.is_load().then(|| number.operand(0));
    let steps = std::iter::successors(first, |step| step.is(Opcode::LLVMGetElementPtr).then(|| step.operand(0)));
    steps.filter(|step| step.is(Opcode::LLVMGetElementPtr)).find(|step| step.operand_count() == 2)?.operand(1).as_int()
}

pub fn translate_types(module: &Module, instructions: &[Value], translate: Function) {
    for &load in instructions.iter().filter(|&&instruction| reads_type(instruction)) {
        let users = load.users();
        let table = Builder::after(load).call(translate, &[load]);
        users.into_iter().for_each(|user| user.map_operands(|operand| (operand == load).then_some(table)));
    }
    for (name, count) in COMPARISONS {
        for call in module.calls_of(name) {
            (0..count).for_each(|at| call.set_operand(at, with_own_type(call, call.operand(at), translate)));
        }
    }
}

/// A scalar's descriptor with the type of `descriptor`, as the device knows it.
fn with_own_type(before: Value, descriptor: Value, translate: Function) -> Value {
    const RANK: i64 = 20;
    const FLAGS: i64 = 23;
    /// The size of the header, and of each dimension.
    const PART: i64 = 24;
    let (builder, copy) = (Builder::before(before), before.function().add_local(Type::i64().array(5)));
    let at = |base, offset| builder.offset(base, Value::i64(offset));
    let byte = |offset| builder.resize(builder.load(Type::i8(), at(descriptor, offset)), Type::i64(), false);
    let addendum = builder.offset(at(descriptor, PART), builder.mul(byte(RANK), Value::i64(PART)));
    let has_addendum = builder.is_not_zero(builder.and(byte(FLAGS), Value::i64(1)));
    let table = builder.load(Type::ptr(), builder.select(has_addendum, addendum, descriptor));
    builder.copy_bytes(copy, descriptor, Value::i64(PART));
    builder.store(Type::i8().zero(), at(copy, RANK));
    builder.store(builder.call(translate, &[table]), at(copy, PART));
    copy
}

/// Takes out of the tables the procedures that no device code could dispatch to, and what a GPU cannot have.
pub fn prune_tables(module: &Module, roots: &[Value], copy: CodeCopy) {
    let tables = |letters| module.variables().into_iter().filter(move |it| is_table(&it.name(), letters));
    if copy != CodeCopy::Cpu {
        // Its library calls no `final` procedure or defined assignment.
        tables("s").for_each(|table| forget(table, |_, used| used.as_function().is_some()));
        // PTX cannot have a table lead back to itself. That takes a pointer or allocatable, which has a descriptor.
        const IN_PLACE: Option<i64> = Some(1);
        for table in tables("c") {
            let leads_back = |used| Reach::through([used], Value::is_variable).contains(table);
            let components = table.initializer().map_or(Vec::new(), Value::elements);
            forget(table, |at, used| components[at].elements()[1].as_int() != IN_PLACE && leads_back(used));
        }
    }
    let slots = |table: Value| {
        let bindings = table.initializer().map_or(Vec::new(), Value::elements).into_iter().zip(0..);
        bindings.filter_map(|(it, slot)| Some((slot, it.globals_within().into_iter().find_map(Value::as_function)?)))
    };
    let bound: Vec<_> = tables("v").flat_map(slots).collect();
    let mut called = HashSet::new();
    while !bound.is_empty() {
        let reach = Reach::through(roots.iter().chain(&called).copied(), |it| !is_table(&it.name(), "v"));
        let calls = reach.globals.into_iter().filter_map(Value::as_function).flat_map(Function::instructions);
        let dispatches: HashSet<_> = calls.filter_map(|it| Some((dispatched_slot(it)?, it.called_type()))).collect();
        let known = called.len();
        called.extend(bound.iter().filter(|(slot, it)| dispatches.contains(&(*slot, it.value_type()))).map(|it| *it.1));
        if called.len() == known {
            break;
        }
    }
    tables("v").for_each(|table| forget(table, |_, used| used.as_function().is_some() && !called.contains(&used)));
}

/// Puts null in the place of each global that `is_dropped` accepts, given the number of the entry that holds it.
fn forget(table: Value, is_dropped: impl Fn(usize, Value) -> bool) {
    fn without(value: Value, is_dropped: &dyn Fn(Value) -> bool) -> Value {
        match value.ty() {
            _ if !value.globals_within().into_iter().any(is_dropped) => value,
            ty if ty.is_aggregate() => {
                ty.aggregate(&value.elements().into_iter().map(|part| without(part, is_dropped)).collect::<Vec<_>>())
            }
            ty => ty.zero(),
        }
    }
    if let Some(entries) = table.initializer() {
        let kept = entries.elements().into_iter().enumerate().map(|(at, it)| without(it, &|used| is_dropped(at, used)));
        table.set_initializer(entries.ty().aggregate(&kept.collect::<Vec<_>>()));
    }
}
