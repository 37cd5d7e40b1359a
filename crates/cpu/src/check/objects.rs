//! Telling the checker where the host's objects are: heap blocks, local variables and those in static storage.

use ferry_abi::check::{AccessFlags, BOUNDS, Side};
use ferry_llvm::{Builder, Function, Linkage, Metadata, Module, Opcode, Type, Value};
use ferry_middle::flow::Dominators;

use super::accesses::is_hidden;
use super::{Emitter, after_return, call, line_of, races, returns, unobtrusive_call};
use crate::registration::table;

/// The checker starts before any constructor of the program's own, and stops after any destructor.
const PRIORITY: i32 = 100;

/// Which arguments of an allocating function multiply to the size.
fn size_arguments(name: &str) -> Option<&'static [usize]> {
    match name {
        "malloc" | "__ferry_omp_alloc" => Some(&[0]),
        "calloc" | "__ferry_omp_calloc" => Some(&[0, 1]),
        "__ferry_private_alloc" => Some(&[1]),
        "realloc" | "aligned_alloc" | "memalign" | "__ferry_omp_realloc" | "__ferry_omp_aligned_alloc" => Some(&[1]),
        // `operator new`, but not its placement forms.
        "_Znwm" | "_Znam" | "_ZnwmSt11align_val_t" | "_ZnamSt11align_val_t" => Some(&[0]),
        "_ZnwmRKSt9nothrow_t" | "_ZnamRKSt9nothrow_t" => Some(&[0]),
        _ => None,
    }
}

fn frees(name: &str) -> bool {
    let delete = name.strip_prefix("_ZdlPv").or(name.strip_prefix("_ZdaPv"));
    matches!(name, "free" | "realloc" | "__ferry_omp_free" | "__ferry_omp_realloc" | "__ferry_private_free")
        || delete.is_some_and(|it| it != "S_")
}

/// Whether it is the type of one of Flang's descriptors.
fn is_descriptor(ty: Type) -> bool {
    ty.length().is_none() && ty.parts().starts_with(&[Type::ptr(), Type::i64(), Type::i32(), Type::i8()])
}

/// The file's own variables that can change.
pub fn static_variables(module: &Module) -> Vec<Value> {
    let is_own = |it: &Value| {
        // Another file may give these another size.
        let is_open = matches!(it.linkage(), Linkage::LLVMCommonLinkage | Linkage::LLVMAppendingLinkage);
        let is_special = it.linkage() == Linkage::LLVMAvailableExternallyLinkage || !it.section().is_empty();
        !(it.is_declaration() || it.is_read_only() || it.is_thread_local() || is_open || is_special)
    };
    module.variables().into_iter().filter(is_own).filter(|it| it.ty() == Type::ptr()).collect()
}

/// Adds the file's constructor and destructor.
pub fn register(module: &Module, variables: &[Value]) {
    let row = |&variable: &Value| {
        let numbers = variable.metadata(BOUNDS).map(Metadata::operands).unwrap_or_default();
        let numbers: Vec<_> = numbers.into_iter().filter_map(|number| number?.as_value()).collect();
        let [bounds, rank] = table(module, numbers.chunks(2).map(Value::structure));
        Value::structure(&[variable, Value::i64(module.size_of(variable.value_type()) as i64), bounds, rank])
    };
    let rows = table(module, variables.iter().map(row));
    for (name, list) in [("start", "llvm.global_ctors"), ("stop", "llvm.global_dtors")] {
        let function = module.add_function(&format!("ferry.check.{name}"), Type::void().function(&[]));
        function.internalize();
        let builder = Builder::at_end(function.append_block());
        call(module, &builder, name, &rows);
        builder.ret(None);
        module.extend_list(list, &[Value::structure(&[Value::i32(PRIORITY), *function, Value::null()])]);
    }
}

/// A Fortran item's base address is read from the descriptor of the whole variable, or of its holder. That has the bounds.
pub fn describe_fortran_items(module: &Module) {
    for map in module.calls_of("__ferry_fortran_map") {
        let &[operation, name, _, part, base, holder, ..] = &map.arguments()[..] else { continue };
        let whole = match base.is_load().then(|| base.operand(0)) {
            _ if !holder.is_zero() => holder,
            // That of an optional argument may be missing.
            Some(from) if from.is(Opcode::LLVMSelect) => from.operand(1),
            Some(from) if from.is_alloca() && is_descriptor(from.allocated_type()) => from,
            _ => part,
        };
        let is_holder = Value::i32((!holder.is_zero() || whole == part).into());
        call(module, &Builder::before(map), "item", &[operation, name, part, whole, is_holder]);
    }
}

impl Emitter<'_> {
    pub(super) fn heap(&mut self, instruction: Value) {
        let (Some(name), module) = (instruction.callee_name(), self.module) else { return };
        let arguments = instruction.arguments();
        let size = |&position: &usize| arguments.get(position).copied().filter(|size| size.ty() == Type::i64());
        let aligned = (name == "posix_memalign" && arguments.len() == 3).then_some(&[2][..]);
        let sizes = size_arguments(&name).filter(|_| instruction.ty().is_pointer()).or(aligned);
        if let Some(sizes) = sizes.and_then(|positions| positions.iter().map(size).collect::<Option<Vec<_>>>())
            && let Some(builder) = after_return(instruction)
        {
            let bytes = sizes[1..].iter().fold(sizes[0], |product, &factor| builder.mul(product, factor));
            let block = aligned.map_or(instruction, |_| {
                builder.select(builder.is_not_zero(instruction), Value::null(), builder.load(Type::ptr(), arguments[0]))
            });
            match self.side {
                Side::Host => _ = call(module, &builder, "heap", &[self.plain_place(instruction), block, bytes]),
                Side::Device => {
                    let maker = if name.starts_with("_Z") { "new" } else { name.trim_start_matches("__ferry_") };
                    let site = self.text(format!("{}:0: {maker}", line_of(instruction)));
                    call(module, &builder, "allocate", &[site, block, bytes]);
                }
            }
        }
        if let Some(&block) = arguments.first().filter(|it| frees(&name) && it.ty().is_pointer()) {
            let before = Builder::before(instruction);
            match self.side {
                Side::Host => _ = call(module, &before, "free", &[self.plain_place(instruction), block]),
                Side::Device => races::call(module, &before, "release", &[block]),
            }
        }
    }

    /// For an allocation or its end, which counts as a write.
    pub(super) fn plain_place(&mut self, instruction: Value) -> Value {
        self.place(instruction, AccessFlags::WRITES, String::new())
    }

    /// Brackets the life of each local variable that something might map.
    pub(super) fn locals(&mut self, function: Function) {
        let may_be_mapped = |local: Value| !is_descriptor(local.allocated_type()) && !is_hidden(local);
        let module = self.module;
        let begin = |builder: &Builder, start, local, bytes| {
            unobtrusive_call(module, builder, "local", &[self.plain_place(start), local, bytes]);
        };
        bracket_lives(module, function, may_be_mapped, begin, "local_end");
    }
}

/// Where each local variable that `matters` begins, calls `begin` with the instruction there, the variable and its size.
/// Where it ends, calls the hook `end` with it.
pub fn bracket_lives(
    module: &Module,
    function: Function,
    matters: impl Fn(Value) -> bool,
    mut begin: impl FnMut(&Builder, Value, Value, Value),
    end: &str,
) {
    let instructions = function.instructions();
    let is_named = |it: &Value, start: &str| it.callee_name().is_some_and(|name| name.starts_with(start));
    let dominators = std::cell::LazyCell::new(|| Dominators::of(function));
    for local in instructions.iter().copied().filter(|&it| it.is_alloca() && matters(it)) {
        let markers = |start| Vec::from_iter(local.users().into_iter().filter(|user| is_named(user, start)));
        let (mut starts, mut ends) = (markers("llvm.lifetime.start"), markers("llvm.lifetime.end"));
        if starts.is_empty() {
            let position = |value: &Value| instructions.iter().position(|it| it == value);
            let precedes = |first: Value, second: Value| match first.block() == second.block() {
                true => position(&first) < position(&second),
                false => dominators.dominates(first.block(), second.block()),
            };
            let is_dynamic = local.block() != function.entry() || !local.operand(0).is_constant();
            let restores = instructions.iter().copied().filter(|it| is_dynamic && is_named(it, "llvm.stackrestore"));
            let restores = restores.filter(|it| it.operand(0).is_instruction() && precedes(it.operand(0), local));
            (starts, ends) =
                (vec![local], restores.chain(returns(function)).filter(|&it| precedes(local, it)).collect());
        }
        for start in starts {
            let next = std::iter::successors(start.next(), |it| it.next()).find(|it| !it.is_alloca());
            let Some(builder) = next.map(Builder::before) else { continue };
            let element = Value::i64(module.size_of(local.allocated_type()) as i64);
            let bytes = builder.mul(element, builder.resize(local.operand(0), Type::i64(), false));
            begin(&builder, start, local, bytes);
        }
        ends.into_iter().for_each(|last| unobtrusive_call(module, &Builder::before(last), end, &[local]));
    }
}
