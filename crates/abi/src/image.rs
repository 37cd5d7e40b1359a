//! The tables that the link step puts in each executable or shared library, and that its constructor hands to
//! `__ferry_register`.

use std::ffi::{c_char, c_void};

use bitflags::bitflags;

/// One executable's or shared library's kernels, device globals and images.
#[repr(C)]
pub struct Program {
    /// [`crate::VERSION`] at link time.
    pub version: u32,
    /// [`Requires`] of all its files together.
    pub requires: u32,
    pub kernels: *const Kernel,
    pub kernel_count: usize,
    pub globals: *const Global,
    pub global_count: usize,
    /// Empty under `--offload-arch=none`.
    pub images: *const Image,
    pub image_count: usize,
}

/// A kernel's host copy. It takes one 8-byte slot per argument, and its address names the kernel.
pub type KernelFn = unsafe extern "C" fn(slots: *const u64);

#[repr(C)]
pub struct Kernel {
    pub host: KernelFn,
    /// The kernel's symbol in an image that is looked up by name.
    pub name: *const c_char,
}

/// A variable that has storage in every image.
#[repr(C)]
pub struct Global {
    pub host: *mut c_void,
    pub bytes: usize,
    /// The variable's symbol in an image that is looked up by name.
    pub symbol: *const c_char,
    /// The variable's name in the source.
    pub name: *const c_char,
    /// [`GlobalFlags`].
    pub flags: u32,
}

/// The device code for one target.
#[repr(C)]
pub struct Image {
    /// The kind of plugin that runs it: `cpu`, `cuda` or `simt`.
    pub kind: *const c_char,
    /// The target within that kind, such as `sm_90` or `x86-64-v3`.
    pub arch: *const c_char,
    /// The code, in a form that only that plugin knows.
    pub data: *const c_void,
    pub bytes: usize,
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct GlobalFlags: u32 {
        /// `declare target link`: present only while a clause maps it, and then at the image's address.
        const LINK = 1;
    }

    /// The clauses of OpenMP's `requires`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Requires: u32 {
        const UNIFIED_ADDRESS = 1;
        const UNIFIED_SHARED_MEMORY = 1 << 1;
        const REVERSE_OFFLOAD = 1 << 2;
        const DYNAMIC_ALLOCATORS = 1 << 3;
    }
}
