//! A kernel's arguments. Its function takes an array of 8-byte slots, and it may use no host address.

use ferry_diag::Diagnostic;
use ferry_llvm::{Attribute, Builder, Function, Module, Place, Type, Value};

use super::capture::Capture;
use super::marker::Begin;
use crate::source;

const SLOT_BYTES: u64 = 8;
/// The position of `op` among the begin marker's arguments.
const OPERATION: usize = 2;

pub struct Arguments<'a> {
    module: &'a Module,
    begin: &'a Begin,
    kernel: Function,
    /// In the kernel's entry block, and at its launch.
    inside: &'a Builder,
    outside: &'a Builder,
    slot_count: usize,
}

impl<'a> Arguments<'a> {
    pub fn new(
        module: &'a Module,
        begin: &'a Begin,
        kernel: Function,
        inside: &'a Builder,
        outside: &'a Builder,
    ) -> Self {
        Self { module, begin, kernel, inside, outside, slot_count: 0 }
    }

    /// Replaces the kernel's markers and passes its other live-ins. Returns what stands for each outside value.
    pub fn bind(&mut self, live_ins: &[Capture], errors: &mut Vec<Diagnostic>) -> Vec<(Value, Value)> {
        let mut copies = self.replace_markers();
        let rebound: Vec<_> = copies.iter().map(|&(address, _)| address).collect();
        for capture in live_ins.iter().filter(|capture| !rebound.contains(&capture.value)) {
            let ty = capture.passed_type();
            if ty.is_pointer() && !self.is_only_called(capture.value) {
                errors.push(self.host_address_error(capture.value));
                continue;
            }
            let (temporary, bytes) = (self.outside.function().add_local(ty), self.module.size_of(ty));
            self.outside.store(capture.argument(self.outside), temporary);
            self.call("__ferry_op_arg_value", &[temporary, Value::i64(bytes as i64)]);
            let value = self.inside.load(ty, self.value_in(self.slot_count, bytes));
            value.set_alignment(self.module.align_of(ty).min(SLOT_BYTES as u32));
            copies.push((capture.value, capture.receive(self.inside, value)));
            self.slot_count += 1;
        }
        copies
    }

    pub fn launch(self) {
        self.kernel.set_text_attribute(source::SLOTS, &self.slot_count.to_string());
        self.call("__ferry_op_launch", &[*self.kernel]);
    }

    /// Whether the kernel does nothing with a pointer, or with the variable that holds one, but call it. That is so of
    /// a Fortran dummy procedure, and a call translates the address by itself.
    fn is_only_called(&self, pointer: Value) -> bool {
        let mut users = pointer.users().into_iter().filter(|user| user.function() == self.kernel);
        users.all(|user| match user.is_load() {
            true => pointer.is_alloca() && self.is_only_called(user),
            false => user.called_value() == Some(pointer) && !user.arguments().contains(&pointer),
        })
    }

    fn call(&self, name: &str, arguments: &[Value]) {
        let operation = self.begin.call.operand(OPERATION);
        self.module.call(self.outside, name, Type::void(), &[&[operation], arguments].concat());
    }

    /// Returns the addresses that `rebind` names, each with its argument.
    fn replace_markers(&mut self) -> Vec<(Value, Value)> {
        let mut rebound = Vec::new();
        for call in self.kernel.instructions() {
            let Some(marker) = self.begin.owns(call).filter(|marker| marker != "end") else { continue };
            let Some(slot) = call.operand(1).as_int().map(|slot| slot as usize) else { continue };
            self.slot_count = self.slot_count.max(slot + 1);
            match (marker.as_str(), call.arguments().get(2).copied()) {
                ("arg", _) => call.replace_with(self.pointer_in(slot)),
                ("rebind", Some(address)) => {
                    rebound.push((address, self.pointer_in(slot)));
                    call.erase();
                }
                (_, bytes) => {
                    if let Some(bytes) = bytes.and_then(Value::as_int) {
                        call.replace_with(self.value_in(slot, bytes as u64));
                    }
                }
            }
        }
        rebound
    }

    fn slot(&self, slot: usize) -> Value {
        self.inside.address(Type::i64(), self.kernel.parameters()[0], &[Value::i64(slot as i64)])
    }

    fn pointer_in(&self, slot: usize) -> Value {
        self.inside.load(Type::ptr(), self.slot(slot))
    }

    /// The address of a private copy of the value that `__ferry_op_arg_value` passed.
    fn value_in(&self, slot: usize, bytes: u64) -> Value {
        if bytes > SLOT_BYTES {
            return self.pointer_in(slot);
        }
        let copy = self.inside.alloca(Type::i8().array(bytes));
        copy.set_alignment(SLOT_BYTES as u32);
        let call = self.inside.copy_bytes(copy, self.slot(slot), Value::i64(bytes as i64));
        (0..2).for_each(|index| call.add_attribute(Place::Parameter(index), Attribute::number("align", SLOT_BYTES)));
        copy
    }

    fn host_address_error(&self, address: Value) -> Diagnostic {
        let (location, directive) = self.begin.directive();
        let name = address.name();
        let what = match name.split('.').next().filter(|name| !name.is_empty()) {
            Some(name) => format!("`{name}`"),
            None => "an address from the host".to_owned(),
        };
        let first_use = self.kernel.instructions().into_iter().find(|user| user.operands().contains(&address));
        Diagnostic::error(format!("the kernel uses {what}, but no clause or rule puts that on the device"))
            .at(first_use.and_then(source::location).or(location.clone()))
            .note(location, format!("in the kernel of this `{directive}`"))
            .hint("name the variable in a data clause or in `firstprivate`")
    }
}
