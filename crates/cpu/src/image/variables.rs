//! Device variables. Each CPU device has an instance of each, which code finds through a table of pointers; see
//! [`ferry_abi::image::CpuVariable`].

use std::collections::HashMap;

use ferry_abi::image::MAX_CPU_DEVICES;
use ferry_diag::Diagnostic;
use ferry_llvm::{Attribute, Builder, Declare, Metadata, Module, Opcode, Place, Type, Value};
use ferry_middle::constants::compute_on_entry;
use ferry_middle::{DeviceCode, Program, Result, display_name, location};

use crate::registration::table;

/// Rewrites the code, and returns the table's rows.
pub fn give_each_device_its_own(code: &DeviceCode, program: &Program) -> Result<Vec<Value>> {
    let (module, globals) = (&code.module, &program.globals);
    let mut variables = code.variables.clone();
    let mut numbers: HashMap<_, _> = variables.iter().copied().zip(0..).collect();
    let mut instances = HashMap::new();
    for variable in varying(code) {
        instances.insert(variable, instance_table(module));
        numbers.entry(variable).or_insert_with(|| {
            variables.push(variable);
            variables.len() - 1
        });
    }
    numbers.retain(|variable, _| instances.contains_key(variable));

    let mut rows = Vec::new();
    for (number, &variable) in variables.iter().enumerate() {
        let first_value = variable.initializer().filter(|value| !value.is_zero());
        let mut fixups = Vec::new();
        if first_value.is_some_and(|value| find_fixups(module, value, 0, &numbers, &mut fixups).is_none()) {
            let message = format!("the first value of `{}` cannot be made on a device", display_name(&variable.name()));
            return Err(vec![Diagnostic::error(message).at(location(variable))]);
        }
        let bytes = globals.get(number).map_or_else(|| module.size_of(variable.value_type()), |global| global.bytes);
        let [fixups, fixup_count] = table(module, fixups);
        rows.push(Value::structure(&[
            instances.get(&variable).copied().unwrap_or_else(|| instance_table(module)),
            first_value.map_or(Value::null(), |value| module.add_constant("ferry.template", value)),
            Value::i64(bytes as i64),
            Value::i64(alignment(module, variable).into()),
            fixups,
            fixup_count,
        ]));
    }
    for function in module.definitions().into_iter().filter(|_| !instances.is_empty()) {
        let find = |builder: &Builder, variable| {
            let instance = find_instance(module, builder, variable, instances[&variable]);
            // A debugger would otherwise show the host's variable of that name.
            let shown = Declare::of_global(variable, instance).filter(|_| program.debug);
            shown.inspect(|declare| declare.emit(module, function, program.level == 0));
            instance
        };
        compute_on_entry(function, |global| instances.contains_key(&global), find);
    }
    // What still points to these is in templates, where fixups overwrite it.
    for variable in variables.into_iter().filter(|variable| instances.contains_key(variable)) {
        variable.replace_with(Value::null());
    }
    Ok(rows)
}

/// The variables that differ between devices: those that change, and constants that point to such.
fn varying(code: &DeviceCode) -> Vec<Value> {
    let is_ours = |variable: &Value| !variable.is_declaration() || code.variables.contains(variable);
    let changes = |variable: &Value| !variable.is_read_only() && !variable.is_thread_local();
    let mut found: Vec<_> = code.module.variables().into_iter().filter(is_ours).filter(changes).collect();
    let mut pending = found.clone();
    while let Some(constant) = pending.pop() {
        for user in constant.users().into_iter().filter(|user| user.is_constant()) {
            if !user.is_global() {
                pending.push(user);
            } else if user.is_read_only() && !found.contains(&user) {
                found.push(user);
                pending.push(user);
            }
        }
    }
    found
}

fn alignment(module: &Module, variable: Value) -> u32 {
    let ty = variable.value_type();
    variable.alignment().max(if ty.is_sized() { module.align_of(ty) } else { 1 })
}

fn instance_table(module: &Module) -> Value {
    let ty = Type::ptr().array(MAX_CPU_DEVICES as u64);
    let instances = module.add_variable("ferry.instances", ty);
    instances.set_initializer(ty.zero());
    instances.set_externally_initialized();
    instances.internalize();
    instances
}

fn find_instance(module: &Module, builder: &Builder, variable: Value, instances: Value) -> Value {
    let ordinal = module.declare("__ferry_cpu_ordinal", Type::i32().function(&[]));
    ordinal.add_attribute(Place::Function, Attribute::no_memory());
    ["willreturn", "speculatable"].into_iter().for_each(|flag| ordinal.add_flag(flag));
    let device = builder.resize(builder.call(ordinal, &[]), Type::i64(), false);
    let instance = builder.load(Type::ptr(), builder.address(Type::ptr(), instances, &[device]));
    let number = |number: u64| Some(Metadata::node(&[Metadata::value(Value::i64(number as i64))]));
    instance.set_metadata("invariant.load", Some(Metadata::node(&[])));
    instance.set_metadata("align", number(alignment(module, variable).into()));
    if !variable.is_declaration() {
        instance.set_metadata("dereferenceable", number(module.size_of(variable.value_type())));
    }
    instance
}

/// Adds a [`ferry_abi::image::CpuFixup`] for each pointer in `value`, which lies at `offset`, to one of `numbers`.
/// `None` if such an address is used in some other way.
fn find_fixups(
    module: &Module,
    value: Value,
    offset: u64,
    numbers: &HashMap<Value, usize>,
    fixups: &mut Vec<Value>,
) -> Option<()> {
    let ty = value.ty();
    if !value.globals_within().iter().any(|global| numbers.contains_key(global)) {
        return Some(());
    }
    if !ty.is_aggregate() {
        let (variable, addend) = split_address(module, value)?;
        fixups.push(Value::structure(&[offset as i64, *numbers.get(&variable)? as i64, addend].map(Value::i64)));
        return Some(());
    }
    value.operands().into_iter().enumerate().try_for_each(|(index, part)| {
        let start =
            ty.length().map_or_else(|| module.offset_of(ty, index), |_| index as u64 * module.size_of(part.ty()));
        find_fixups(module, part, offset + start, numbers, fixups)
    })
}

/// A constant address as a global and a distance from it.
fn split_address(module: &Module, address: Value) -> Option<(Value, i64)> {
    let Some(opcode) = address.opcode() else { return Some((address, 0)) };
    let (global, mut distance) = split_address(module, address.operand(0))?;
    match opcode {
        Opcode::LLVMPtrToInt if address.ty() == Type::i64() => {}
        Opcode::LLVMGetElementPtr => {
            let mut ty = address.stepped_type().array(0);
            for index in &address.operands()[1..] {
                let index = index.as_int()?;
                let part = ty.parts()[if ty.length().is_some() { 0 } else { index as usize }];
                distance += match ty.length() {
                    Some(_) => index * module.size_of(part) as i64,
                    None => module.offset_of(ty, index as usize) as i64,
                };
                ty = part;
            }
        }
        _ => return None,
    }
    Some((global, distance))
}
