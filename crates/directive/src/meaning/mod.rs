//! What directives come to in the runtime's terms, whatever the base language is. The front ends decide nothing that
//! is decided here: they evaluate the expressions and write the code.

mod acc_data;
mod acc_devices;
mod acc_levels;
mod acc_sizes;
mod openmp;

pub use acc_data::{DataStep, Placement, check_lasting};
pub use acc_devices::{Binding, DeviceRequest, Reading, bindings, readings};
pub use acc_levels::{Contents, DEFAULT_TILE, Folding, Free, Levels, LoopRequest, MAX_AUTOMATIC_DEPTH, Promise};
pub use acc_sizes::{Sizes, check_sizes};
use ferry_abi::data::MapFlags;
pub use openmp::{LoopClauses, LoopPlan, through_mapper, unroll_factor};

use crate::model::{Map, MapType};

impl Map {
    pub fn flags(&self) -> MapFlags {
        let mut flags = match self.map_type {
            MapType::To => MapFlags::TO,
            MapType::From => MapFlags::FROM,
            MapType::ToFrom => MapFlags::TO | MapFlags::FROM,
            MapType::Alloc | MapType::Release => MapFlags::empty(),
            MapType::Delete => MapFlags::DELETE,
        };
        flags.set(MapFlags::ALWAYS, self.always);
        flags.set(MapFlags::PRESENT, self.present);
        flags
    }
}

/// The name of a mapping's direction, as a `map` clause has it.
pub fn direction(flags: MapFlags) -> &'static str {
    match (flags.contains(MapFlags::TO), flags.contains(MapFlags::FROM)) {
        (true, true) => "tofrom",
        (true, false) => "to",
        (false, true) => "from",
        (false, false) => "alloc",
    }
}

/// Under the race check, code that runs in order, such as an `ordered simd` block, is a critical section of this name.
pub const IN_TURN: &str = "in turn";

/// The key of a `critical` section, by FNV-1a. Objects that were compiled apart must agree on it,
/// so it cannot be a library's to change.
pub fn critical_key(name: &str) -> u64 {
    name.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

impl crate::DependKind {
    pub fn for_runtime(self) -> ferry_abi::data::DependKind {
        use ferry_abi::data::DependKind as Runtime;
        match self {
            Self::In => Runtime::In,
            Self::Out | Self::InOut => Runtime::Out,
            Self::MutexInOutSet => Runtime::MutexInOutSet,
            Self::InOutSet => Runtime::InOutSet,
            Self::Depobj => Runtime::Object,
        }
    }
}
