//! Telling the checker where the host's objects are: heap blocks, local arrays, and variables that clauses name.

use std::collections::HashSet;

use ferry_abi::check::AccessFlags;
use ferry_llvm::{Builder, Type, Value};

use super::{Emitter, Side, after_return, call};

const MAP: &str = "__ferry_op_map";
/// The position of `base` among its arguments.
const MAP_BASE: usize = 5;

/// Which arguments of an allocating function multiply to the size.
fn size_arguments(name: &str) -> Option<&'static [usize]> {
    match name {
        "malloc" => Some(&[0]),
        "calloc" => Some(&[0, 1]),
        "realloc" | "aligned_alloc" | "memalign" => Some(&[1]),
        // `operator new`, but not its placement forms.
        "_Znwm" | "_Znam" | "_ZnwmSt11align_val_t" | "_ZnamSt11align_val_t" => Some(&[0]),
        "_ZnwmRKSt9nothrow_t" | "_ZnamRKSt9nothrow_t" => Some(&[0]),
        _ => None,
    }
}

fn frees(name: &str) -> bool {
    let delete = name.strip_prefix("_ZdlPv").or(name.strip_prefix("_ZdaPv"));
    matches!(name, "free" | "realloc") || delete.is_some_and(|rest| rest != "S_")
}

/// The variable that a call of [`MAP`] names directly.
fn mapped_variable(call: Value) -> Option<Value> {
    (call.callee_name()? == MAP).then(|| call.operand(MAP_BASE).base_pointer())
}

/// The local variables that are mapped here, or are arrays and so may be mapped by a function that they are passed to.
pub fn mappable_locals(instructions: &[Value]) -> HashSet<Value> {
    let is_array = |local: &Value| local.is_alloca() && local.allocated_type().length().is_some();
    let arrays = instructions.iter().copied().filter(is_array).filter(|&local| !super::accesses::is_hidden(local));
    let mapped = instructions.iter().filter_map(|&call| mapped_variable(call)).filter(|base| base.is_alloca());
    arrays.chain(mapped).filter(|local| local.operand(0).as_int() == Some(1)).collect()
}

impl Emitter<'_> {
    pub(super) fn objects(&mut self, instruction: Value, locals: &HashSet<Value>) {
        let (Some(name), module) = (instruction.callee_name(), self.module) else { return };
        let arguments = instruction.arguments();
        let before = || Builder::before(instruction);
        let size_of = |ty| Value::i64(module.size_of(ty) as i64);

        let size = |&position: &usize| arguments.get(position).copied().filter(|size| size.ty() == Type::i64());
        let sizes = size_arguments(&name).and_then(|positions| positions.iter().map(size).collect::<Option<Vec<_>>>());
        if let Some(sizes) = sizes.filter(|_| instruction.ty().is_pointer())
            && let Some(builder) = after_return(instruction)
        {
            let bytes = sizes[1..].iter().fold(sizes[0], |product, &factor| builder.mul(product, factor));
            match self.side {
                Side::Host => self.object(&builder, instruction, instruction, bytes),
                Side::Device => call(module, &builder, "foreign", &[instruction, bytes]),
            }
        }
        if self.side == Side::Device {
            return;
        }
        let local = arguments.last().copied().filter(|local| locals.contains(local));
        if let Some(&block) = arguments.first().filter(|block| frees(&name) && block.ty().is_pointer()) {
            call(module, &before(), "free", &[self.place(instruction, 0, AccessFlags::empty()), block]);
        } else if let Some(local) = local.filter(|_| name.starts_with("llvm.lifetime.start")) {
            self.object(&Builder::after(instruction), instruction, local, size_of(local.allocated_type()));
        } else if let Some(local) = local.filter(|_| name.starts_with("llvm.lifetime.end")) {
            call(module, &before(), "scope_end", &[local]);
        } else if let Some(global) =
            mapped_variable(instruction).filter(|base| base.is_variable() && !base.is_declaration())
        {
            self.object(&before(), instruction, global, size_of(global.value_type()));
        }
    }

    fn object(&mut self, builder: &Builder, origin: Value, address: Value, bytes: Value) {
        call(self.module, builder, "object", &[self.place(origin, 0, AccessFlags::empty()), address, bytes]);
    }
}
