//! OpenACC's data clauses, and the directives that only move data or wait (sections 2.6 to 2.8, 2.13, 2.14.4 and 2.16).

use ferry_abi::data::MapFlags;

use crate::model::{Argument, Clause, ClauseKind, DataAction, Directive, Expr, Leaf, Problem};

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

    /// Whether it is a clause of `update`, which copies and changes no count.
    pub fn is_update(self) -> bool {
        matches!(self, Self::ToDevice | Self::ToHost)
    }
}

/// Where and when a directive's operations happen.
#[derive(Default)]
pub struct Placement {
    /// They happen on the host unless this holds.
    pub condition: Option<Expr>,
    /// `self`, with its condition: they happen on the host if that holds.
    pub on_self: Option<Option<Expr>>,
    /// `async`, with its queue.
    pub queue: Option<Option<Expr>>,
}

impl Placement {
    pub fn of(clauses: &[Clause]) -> Self {
        let mut placement = Self::default();
        for clause in clauses {
            match clause.kind {
                ClauseKind::If { condition, .. } => placement.condition = Some(condition),
                ClauseKind::OnSelf(condition) => placement.on_self = Some(condition),
                ClauseKind::Async(queue) => placement.queue = Some(queue),
                _ => {}
            }
        }
        placement
    }
}

/// `enter data`, `exit data`, `update` or `wait`, as one operation.
pub struct DataStep {
    /// Nothing is evaluated or done unless this holds.
    pub condition: Option<Expr>,
    /// The other clauses. What a `wait` directive waits for is among them.
    pub clauses: Vec<Clause>,
    /// The entry point of `abi.h` that finishes the operation.
    pub entry: &'static str,
}

impl DataStep {
    /// For a device that answers to `device_names`.
    pub fn of(directive: &Directive, device_names: &[&str]) -> Self {
        let mut clauses = directive.for_device_type(device_names).clauses;
        let condition = Placement::of(&clauses).condition;
        clauses.retain(|clause| !matches!(clause.kind, ClauseKind::If { .. }));
        if let Argument::Wait(wait) = &directive.argument {
            clauses.push(Clause::new("wait", directive.name_span, ClauseKind::Wait(wait.clone())));
        }
        let entry = match directive.leaves[0] {
            Leaf::AccEnterData => "op_enter",
            Leaf::AccExitData => "op_exit",
            Leaf::AccUpdate => "op_update",
            _ => "op_sync",
        };
        Self { condition, clauses, entry }
    }
}

/// Checks a clause of `declare` whose variables have a place in the device's image.
pub fn check_lasting(clause: &Clause) -> Result<(), Problem> {
    match clause.kind {
        ClauseKind::Data { action: DataAction::Copy | DataAction::Copyout | DataAction::Present, .. } => {
            let message = format!("`{}` cannot declare a variable that lasts as long as the program", clause.name);
            Err(Problem::new(clause.span, message).hint("use `copyin` or `create`"))
        }
        _ => Ok(()),
    }
}
