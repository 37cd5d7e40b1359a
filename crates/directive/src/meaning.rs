//! What clauses come to in the runtime's terms, whatever the base language is.

mod openmp;

use ferry_abi::data::{AccDevice, MapFlags};
use ferry_abi::parallel::CodeCopy;
pub use openmp::{LoopClauses, LoopPlan, through_mapper};

use crate::model::{Clause, ClauseKind, DataAction, Expr, Leaf, Map, MapType, Size};

/// The names that select each copy of the code in a `device_type` section.
pub const ACC_COPIES: [(CodeCopy, &[&str]); 4] = [
    (CodeCopy::Nvptx, &["nvidia", "acc_device_nvidia"]),
    (CodeCopy::Simt, &["simt", "nvidia", "acc_device_nvidia"]),
    (CodeCopy::Cpu, &["multicore", "cpu"]),
    (CodeCopy::Host, &["host", "acc_device_host"]),
];

/// The types that `init`, `shutdown` and `set` can name.
pub const ACC_TYPES: [(&str, AccDevice); 8] = [
    ("default", AccDevice::Default),
    ("host", AccDevice::Host),
    ("not_host", AccDevice::NotHost),
    ("nvidia", AccDevice::Nvidia),
    ("radeon", AccDevice::Radeon),
    ("multicore", AccDevice::Cpu),
    ("cpu", AccDevice::Cpu),
    ("simt", AccDevice::Simt),
];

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

impl DataAction {
    /// `clauses` are all those of the directive.
    pub fn map_flags(self, zero: bool, clauses: &[Clause]) -> MapFlags {
        let has = |wanted: ClauseKind| clauses.iter().any(|clause| clause.kind == wanted);
        let presence = if has(ClauseKind::IfPresent) { MapFlags::IF_PRESENT } else { MapFlags::PRESENT };
        let mut flags = match self {
            Self::Copy => MapFlags::TO | MapFlags::FROM,
            Self::Copyin => MapFlags::TO,
            Self::Copyout => MapFlags::FROM,
            Self::Present | Self::UseDevice => presence,
            Self::NoCreate => MapFlags::IF_PRESENT,
            Self::ToDevice => MapFlags::TO | presence,
            Self::ToHost => MapFlags::FROM | presence,
            Self::Create | Self::Delete | Self::DeviceResident | Self::Link => MapFlags::empty(),
            Self::Attach | Self::Detach | Self::Deviceptr => MapFlags::empty(),
        };
        flags.set(MapFlags::ZERO, zero);
        flags.set(MapFlags::DELETE, has(ClauseKind::Finalize));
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

/// The key of a `critical` section, by FNV-1a. Objects that were compiled apart must agree on it,
/// so it cannot be a library's to change.
pub fn critical_key(name: &str) -> u64 {
    name.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

/// What the clauses of OpenACC's `loop` or `routine` ask for.
#[derive(Default)]
pub struct LoopRequest {
    pub gang: bool,
    /// `worker` or `vector`.
    pub thread: bool,
    pub seq: bool,
    auto: bool,
    independent: bool,
    pub collapse: Option<Expr>,
    pub tile: Vec<Size>,
    pub chunk: Option<Size>,
}

impl LoopRequest {
    pub fn of(clauses: &[Clause]) -> Self {
        let mut asked = Self::default();
        for clause in clauses {
            match &clause.kind {
                ClauseKind::Gang { chunk, .. } => (asked.gang, asked.chunk) = (true, *chunk),
                ClauseKind::Worker(_) | ClauseKind::Vector(_) => asked.thread = true,
                ClauseKind::Seq => asked.seq = true,
                ClauseKind::Auto => asked.auto = true,
                ClauseKind::Independent => asked.independent = true,
                ClauseKind::Collapse { count, .. } => asked.collapse = Some(*count),
                ClauseKind::Tile(sizes) => asked.tile = sizes.clone(),
                _ => {}
            }
        }
        asked
    }

    /// Whether the program calls the loop independent, in a region of this kind.
    pub fn is_promised(&self, kind: Leaf) -> bool {
        self.independent || !self.seq && !self.auto && kind != Leaf::AccKernels
    }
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
