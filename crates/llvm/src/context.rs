//! The thread's LLVM context, and the messages that LLVM reports through it.

use std::cell::RefCell;
use std::ffi::c_void;

use llvm_sys::LLVMDiagnosticSeverity as Severity;
use llvm_sys::core::*;
use llvm_sys::prelude::*;

use crate::owned_text;

/// Something that LLVM reported. Without a handler it would print it, and exit on an error.
#[derive(Clone, Debug)]
pub struct Message {
    pub is_error: bool,
    pub text: String,
}

struct Context(LLVMContextRef);

impl Drop for Context {
    fn drop(&mut self) {
        ffi!(LLVMContextDispose(self.0));
    }
}

thread_local! {
    static MESSAGES: RefCell<Vec<Message>> = const { RefCell::new(Vec::new()) };
    static CONTEXT: Context = {
        let context = ffi!(LLVMContextCreate());
        ffi!(LLVMContextSetDiagnosticHandler(context, Some(record), std::ptr::null_mut()));
        Context(context)
    };
}

extern "C" fn record(info: LLVMDiagnosticInfoRef, _: *mut c_void) {
    let severity = ffi!(LLVMGetDiagInfoSeverity(info));
    if matches!(severity, Severity::LLVMDSError | Severity::LLVMDSWarning) {
        let text = owned_text(ffi!(LLVMGetDiagInfoDescription(info)));
        MESSAGES.with_borrow_mut(|all| all.push(Message { is_error: severity == Severity::LLVMDSError, text }));
    }
}

pub(crate) fn context() -> LLVMContextRef {
    CONTEXT.with(|context| context.0)
}

/// The errors and warnings since the last call.
pub fn take_messages() -> Vec<Message> {
    MESSAGES.take()
}

/// The errors since the last call, one a line. Warnings are left for [`take_messages`].
pub(crate) fn take_errors() -> Result<(), String> {
    let errors: Vec<_> = MESSAGES.with_borrow_mut(|all| all.extract_if(.., |m| m.is_error).map(|m| m.text).collect());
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
