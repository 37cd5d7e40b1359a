//! Flag words of device operations: data movement and kernel launches.

use bitflags::bitflags;

/// The device number that stands for a directive with no `device` clause.
pub const DEFAULT_DEVICE: i64 = i64::MIN;
/// The device number that stands for `device(ancestor: 1)`. A CPU device's kernel builds such an operation from its own
/// addresses, and launches the nested kernel's host copy.
pub const ANCESTOR_DEVICE: i64 = i64::MIN + 1;
/// OpenMP's `omp_initial_device`.
pub const INITIAL_DEVICE: i64 = -1;
/// OpenMP's `omp_invalid_device`.
pub const INVALID_DEVICE: i64 = -4;

/// OpenACC's `acc_async_noval`: an `async` clause with no argument.
pub const ASYNC_NOVAL: i64 = -1;
/// OpenACC's `acc_async_sync`.
pub const ASYNC_SYNC: i64 = -2;
/// OpenACC's `acc_async_default`.
pub const ASYNC_DEFAULT: i64 = -3;
/// A `wait` with no queue list.
pub const ALL_QUEUES: i64 = i64::MIN;

bitflags! {
    /// How one directive uses its device; given to `__ferry_op_new`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct OpFlags: u32 {
        /// OpenACC's rules apply: its current device, its two reference counts and its attach counts.
        const OPENACC = 1;
        /// Run on the host and move nothing: a false `if`, or a true `self`.
        const HOST = 1 << 1;
        /// OpenMP's `nowait`: a deferred task.
        const NOWAIT = 1 << 2;
/// A data region that is a taskgroup too.
const TASKGROUP = 1 << 3;
    }

    /// What happens to one list item; given to `__ferry_op_map`. With neither `TO` nor `FROM`, the item is only
    /// allocated or released.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct MapFlags: u32 {
        const TO = 1;
        const FROM = 1 << 1;
        /// Copy whatever the reference count is.
        const ALWAYS = 1 << 2;
        /// Drop the dynamic count to zero: OpenMP's `delete`, OpenACC's `finalize`.
        const DELETE = 1 << 3;
        /// An absent item is an error.
        const PRESENT = 1 << 4;
        /// No clause names the item. If parts of it are present, those parts serve and nothing is added.
        const IMPLICIT = 1 << 5;
        /// An absent item is skipped: OpenACC's `no_create` and `if_present`.
        const IF_PRESENT = 1 << 6;
        /// New device memory is filled with zeroes.
        const ZERO = 1 << 7;
        /// On leaving or updating, an item with no bytes stands for all of the mapping that holds its address.
        const WHOLE = 1 << 8;
        /// The item's pointer is attached with no count, and not where the device's copy has a value that it may use.
        const OFFERED = 1 << 9;
        /// With `WHOLE`: if the item's pointer has a mapping of its own, the item stands for that instead.
        const OR_POINTER = 1 << 10;
        /// OpenMP's `self`: the device uses the item where it is, or else it is an error.
        const ITSELF = 1 << 11;
        /// OpenACC's `capture`: the device gets a copy even of memory that it shares with the host.
        const CAPTURE = 1 << 12;
        /// `ALWAYS` for entering alone, and for leaving alone.
        const ALWAYS_IN = 1 << 13;
        const ALWAYS_OUT = 1 << 14;
        /// The item is a pointer member that leads to another item. It is not mapped until a kernel uses its structure.
        const LINK = 1 << 15;
    }

    /// One action clause of `interop`; given to `__ferry_op_interop`. An `init` has either or both of its flags.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct InteropFlags: u32 {
        const INIT_TARGET = 1;
        const INIT_TARGETSYNC = 1 << 1;
        const USE = 1 << 2;
        const DESTROY = 1 << 3;
    }
}

/// A `depend` clause's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum DependKind {
    In,
    /// `out` and `inout`, which mean the same.
    Out,
    MutexInOutSet,
    InOutSet,
    /// `omp_all_memory`; the address is ignored.
    AllMemory,
    /// The address is that of an `omp_depend_t`.
    Object,
}

/// What happens to a Fortran variable whose allocation a device mirrors; given to `__ferry_fortran_mirror`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum MirrorChange {
    /// An allocatable may have other storage than it had, or none.
    Reallocated,
    /// The same for one that is not mirrored itself, but keeps on the device what is moved to it from one that is.
    Borrowed,
    /// A pointer has been allocated or deallocated. Any earlier target lives on.
    Pointed,
    /// The storage is about to be freed.
    Freed,
}

/// OpenACC's `acc_device_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum AccDevice {
    /// The current device's type; also stands for a directive with no `device_type` clause.
    Current = -1,
    None = 0,
    Default = 1,
    Host = 2,
    NotHost = 4,
    Nvidia = 5,
    Radeon = 8,
    /// Ferry's CPU device, also named `multicore`.
    Cpu = 16,
    Simt = 17,
}

impl MapFlags {
    /// Whether the item is copied `TO` or `FROM` the device even where it is present already, or stays so.
    #[inline]
    pub fn always_copies(self, direction: Self) -> bool {
        let own = if direction == Self::TO { Self::ALWAYS_IN } else { Self::ALWAYS_OUT };
        self.contains(direction) && self.intersects(Self::ALWAYS | own)
    }
}

/// Which components go with a Fortran structure, to any depth.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(i32)]
pub enum Components {
    #[default]
    None = 0,
    /// As in OpenMP.
    Allocatable = 1,
    /// The targets of pointers too.
    All = 2,
}
