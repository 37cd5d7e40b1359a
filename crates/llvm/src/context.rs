//! The thread's LLVM context, and the errors that LLVM reports through it.

use std::cell::RefCell;
use std::ffi::c_void;

use llvm_sys::LLVMDiagnosticSeverity as Severity;
use llvm_sys::core::*;
use llvm_sys::prelude::*;

use crate::owned_text;

struct Context(LLVMContextRef);

impl Drop for Context {
    fn drop(&mut self) {
        ffi!(LLVMContextDispose(self.0));
    }
}

thread_local! {
    static ERRORS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
    static CONTEXT: Context = {
        let context = ffi!(LLVMContextCreate());
        ffi!(LLVMContextSetDiagnosticHandler(context, Some(record), std::ptr::null_mut()));
        Context(context)
    };
}

/// With no handler, LLVM would print an error and exit. Its warnings concern optimisations that it did not make.
extern "C" fn record(info: LLVMDiagnosticInfoRef, _: *mut c_void) {
    if ffi!(LLVMGetDiagInfoSeverity(info)) == Severity::LLVMDSError {
        ERRORS.with_borrow_mut(|errors| errors.push(owned_text(ffi!(LLVMGetDiagInfoDescription(info)))));
    }
}

pub(crate) fn context() -> LLVMContextRef {
    CONTEXT.with(|context| context.0)
}

/// The errors since the last call, one a line.
pub(crate) fn take_errors() -> Result<(), String> {
    let errors = ERRORS.take();
    if errors.is_empty() { Ok(()) } else { Err(errors.join("\n")) }
}

/// Runs `work` on a thread of its own, so that its output does not depend on what earlier work left in the context
/// (LLVM renames types to keep them unique), and with a stack deep enough for LLVM's recursive passes.
pub fn in_new_context<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    const STACK_BYTES: usize = 256 << 20;
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        thread.expect("a thread can be started").join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
