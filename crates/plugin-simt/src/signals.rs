//! Turns a hardware exception in a kernel, such as a stack overflow, into that thread's fault.
//!
//! The handler runs on a stack of its own and leaves by switching to the scheduler, as `siglongjmp` would. An exception
//! outside a kernel goes to whatever handled it before.

use std::cell::OnceCell;
use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::{io, mem, ptr};

use corosensei::stack::{DefaultStack, Stack};
use ferry_plugin_kit::Outcome;

use crate::fault::Fault;
use crate::fibre;

const SIGNALS: [c_int; 5] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGTRAP];
const HANDLER_STACK_BYTES: usize = 128 << 10;

/// The actions that [`handle`] replaced, parallel to [`SIGNALS`].
static REPLACED: OnceLock<[libc::sigaction; SIGNALS.len()]> = OnceLock::new();

pub fn catch_on_this_thread() -> Outcome<()> {
    thread_local! {
        static STACK: OnceCell<io::Result<Option<HandlerStack>>> = const { OnceCell::new() };
    }
    REPLACED.get_or_init(|| SIGNALS.map(install));
    let prepared = STACK.try_with(|stack| match stack.get_or_init(HandlerStack::unless_present) {
        Ok(_) => Ok(()),
        Err(error) => Err(format!("cannot map a stack for signal handlers: {error}")),
    });
    // A thread that launches from an exit handler has lost its stack, so only an overflow goes uncaught there.
    prepared.unwrap_or(Ok(()))
}

fn install(signal: c_int) -> libc::sigaction {
    // SAFETY: zeroes are a valid `sigaction`, and the handler has the signature that `SA_SIGINFO` calls for.
    unsafe {
        let (mut action, mut replaced): (libc::sigaction, libc::sigaction) = mem::zeroed();
        action.sa_sigaction = handle as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_NODEFER;
        libc::sigaction(signal, &action, &mut replaced);
        replaced
    }
}

unsafe extern "C" fn handle(number: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a valid `siginfo_t`.
    let (address, from_hardware) = unsafe { ((*info).si_addr() as usize, (*info).si_code > 0) };
    fibre::current(|thread| match thread.filter(|_| from_hardware) {
        Some(thread) if thread.stack.contains(&address) => thread.fail(Fault::StackOverflow),
        Some(thread) => thread.fail(Fault::Signal { number, address }),
        None => (),
    });
    let position = SIGNALS.iter().position(|&signal| signal == number);
    let Some(replaced) = REPLACED.get().zip(position).map(|(actions, position)| &actions[position]) else { return };
    // SAFETY: an action's flags tell the type of its handler.
    unsafe {
        if matches!(replaced.sa_sigaction, libc::SIG_DFL | libc::SIG_IGN) {
            libc::sigaction(number, replaced, ptr::null_mut());
            libc::raise(number);
        } else if replaced.sa_flags & libc::SA_SIGINFO != 0 {
            type Detailed = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
            mem::transmute::<usize, Detailed>(replaced.sa_sigaction)(number, info, context);
        } else {
            mem::transmute::<usize, unsafe extern "C" fn(c_int)>(replaced.sa_sigaction)(number);
        }
    }
}

/// A thread's stack for signal handlers, while it is installed.
struct HandlerStack {
    _memory: DefaultStack,
}

const NO_STACK: libc::stack_t = libc::stack_t { ss_sp: ptr::null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 };

impl HandlerStack {
    fn unless_present() -> io::Result<Option<Self>> {
        let mut present = NO_STACK;
        // SAFETY: this only reads the setting.
        unsafe { libc::sigaltstack(ptr::null(), &mut present) };
        if present.ss_flags & libc::SS_DISABLE == 0 {
            return Ok(None);
        }
        let memory = DefaultStack::new(HANDLER_STACK_BYTES)?;
        let lowest = (memory.base().get() - HANDLER_STACK_BYTES) as *mut c_void;
        let stack = libc::stack_t { ss_sp: lowest, ss_flags: 0, ss_size: HANDLER_STACK_BYTES };
        // SAFETY: the memory stays mapped until `drop` has withdrawn it.
        unsafe { libc::sigaltstack(&stack, ptr::null_mut()) };
        Ok(Some(Self { _memory: memory }))
    }
}

impl Drop for HandlerStack {
    fn drop(&mut self) {
        // SAFETY: having no such stack is always valid.
        unsafe { libc::sigaltstack(&NO_STACK, ptr::null_mut()) };
    }
}
