//! PTX text for one generation of NVIDIA's GPUs.

use ferry_abi::image::Requires;
use ferry_llvm::{Builder, Module, Opcode, Ordering, Output, Type, Value};
use ferry_middle::internal_error;

use super::{libdevice, working_copy};
use crate::library::{ALLOCATE, BARRIER, IS_LOCAL, PAUSE, PRINT, SHARED, THREAD};
use crate::lower::memory::SHARED_ALIGNMENT;
use crate::lower::{Lowered, atomics, define};
use crate::target::Card;

/// LLVM's `ptx_kernel` calling convention.
const KERNEL_CONVENTION: u32 = 71;
const SHARED_ADDRESS_SPACE: u32 = 3;
/// How long a spinning thread steps aside for.
const PAUSE_NANOSECONDS: i32 = 32;
/// The last operand of a shuffle that spans a whole warp.
const WHOLE_WARP: i32 = 31;

const REGISTERS: [(&str, &str); 5] = [
    (THREAD, "tid.x"),
    ("__ferry_gpu_threads", "ntid.x"),
    ("__ferry_gpu_block", "ctaid.x"),
    ("__ferry_gpu_blocks", "nctaid.x"),
    ("__ferry_gpu_nanoseconds", "globaltimer"),
];

/// The functions that the driver supplies.
const SYSTEM_CALLS: [(&str, &str); 3] = [(PRINT, "vprintf"), (ALLOCATE, "malloc"), ("__ferry_gpu_release", "free")];

pub fn ptx(lowered: &Lowered, card: Card, requires: Requires) -> ferry_middle::Result<String> {
    let module = working_copy(lowered);
    libdevice::link(&module)?;
    atomics::order_for_ptx(&module, requires);
    generate(&module, &lowered.kernels, card).map_err(internal_error)
}

fn generate(module: &Module, kernels: &[String], card: Card) -> Result<String, String> {
    // PTX with debug information is assembled without optimisation.
    module.strip_debug_info();
    for kernel in kernels.iter().filter_map(|name| module.function(name)) {
        kernel.set_calling_convention(KERNEL_CONVENTION);
    }
    bind(module);
    module.verify()?;
    let machine = card.machine()?;
    module.run_passes("default<O3>", Some(&machine))?;
    Ok(String::from_utf8_lossy(&machine.emit(module, Output::Assembly)?).into_owned())
}

fn bind(module: &Module) {
    let bind = |name: &str, body: &dyn Fn(&Builder, &[Value]) -> Value| {
        if let Some(function) = module.function(name) {
            define(function, |builder, parameters| Some(body(builder, parameters)));
        }
    };
    let nvvm = |builder: &Builder, name: &str, arguments: &[Value]| {
        builder.call(module.intrinsic(&format!("llvm.nvvm.{name}"), &[]), arguments)
    };
    for (name, register) in REGISTERS {
        bind(name, &|builder, _| nvvm(builder, &format!("read.ptx.sreg.{register}"), &[]));
    }
    bind(SHARED, &|builder, _| {
        let memory = module.add_variable_in("__ferry_shared", Type::i8().array(0), SHARED_ADDRESS_SPACE);
        memory.set_alignment(SHARED_ALIGNMENT);
        builder.cast(Opcode::LLVMAddrSpaceCast, memory, Type::ptr())
    });
    // Not `.aligned`: the threads of one warp may wait at different instructions.
    bind(BARRIER, &|builder, given| {
        nvvm(builder, "barrier.cta.red.popc.all", &[Value::i32(0), builder.is_not_zero(given[0])])
    });
    bind("__ferry_gpu_shuffle", &|builder, given| {
        nvvm(builder, "shfl.sync.idx.i32", &[given, &[Value::i32(WHOLE_WARP)]].concat())
    });
    bind(PAUSE, &|builder, _| nvvm(builder, "nanosleep", &[Value::i32(PAUSE_NANOSECONDS)]));
    bind(IS_LOCAL, &|builder, given| builder.resize(nvvm(builder, "isspacep.local", given), Type::i32(), false));
    bind("__ferry_gpu_trap", &|builder, _| {
        // The fence has the system's scope, so that the host sees the reason.
        builder.fence(Ordering::LLVMAtomicOrderingSequentiallyConsistent);
        builder.call(module.intrinsic("llvm.trap", &[]), &[])
    });
    for (name, supplied) in SYSTEM_CALLS {
        if let Some(function) = module.function(name) {
            function.set_name(supplied);
            function.add_flag("nobuiltin");
        }
    }
}
