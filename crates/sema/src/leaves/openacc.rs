//! OpenACC's leaves. Section numbers are those of version 3.3.

use ferry_abi::data::{AccDevice, MapFlags};
use ferry_abi::parallel::CodeCopy;
use ferry_directive::*;

use super::part;
use crate::variants::Traits;

/// The names that select each copy of the code in a `device_type` section (2.4). An emulator has the names of what
/// it imitates too, so it comes first.
pub(crate) const DEVICE_NAMES: [(CodeCopy, &[&str]); 6] = [
    (CodeCopy::Simt64, &["simt", "radeon", "acc_device_radeon"]),
    (CodeCopy::Simt, &["simt", "nvidia", "acc_device_nvidia"]),
    (CodeCopy::Nvptx, &["nvidia", "acc_device_nvidia"]),
    (CodeCopy::Amdgcn, &["radeon", "acc_device_radeon"]),
    (CodeCopy::Cpu, &["multicore", "cpu"]),
    (CodeCopy::Host, &["host", "acc_device_host"]),
];

/// The types that `init`, `shutdown` and `set` can name.
const DEVICE_TYPES: [(&str, AccDevice); 8] = [
    ("default", AccDevice::Default),
    ("host", AccDevice::Host),
    ("not_host", AccDevice::NotHost),
    ("nvidia", AccDevice::Nvidia),
    ("radeon", AccDevice::Radeon),
    ("multicore", AccDevice::Cpu),
    ("cpu", AccDevice::Cpu),
    ("simt", AccDevice::Simt),
];

/// A directive as one type of device reads it. Each part is there if the directive has a leaf of that kind.
#[derive(Default)]
pub(crate) struct AccLeaves {
    pub operation: Option<Operation>,
    pub compute: Option<Compute>,
    /// Also a routine's level.
    pub loops: Option<LoopRequest>,
    pub management: Option<Management>,
    pub atomic: Option<crate::plan::Atomic>,
    pub atomic_condition: Option<Expr>,
    /// The `default` of a compute or data construct.
    pub default: Option<DefaultKind>,
    routine: Option<RoutineClauses>,
}

/// What a directive asks of a device, besides a launch.
#[derive(Default)]
pub(crate) struct Operation {
    pub condition: Option<Expr>,
    /// `self`, with its condition.
    pub on_self: Option<Option<Expr>>,
    /// `async`, with its queue.
    pub queue: Option<Option<Expr>>,
    pub waits: Vec<WaitArgument>,
    pub data: Vec<DataItem>,
}

pub(crate) struct DataItem {
    pub action: DataAction,
    /// As the clause is spelled.
    pub clause: &'static str,
    pub flags: MapFlags,
    pub item: Item,
}

/// The clauses that make private copies. A combined construct gives `private` and `reduction` to its loop.
#[derive(Default)]
pub(crate) struct Privates {
    pub private: Vec<Item>,
    pub reductions: Vec<(ReductionOp, Item)>,
}

/// What clauses say of a launch's size: the factors of each number, and the clause that gives them.
#[derive(Default)]
pub(crate) struct SizeRequest {
    pub gangs: Option<(&'static str, Vec<Expr>)>,
    pub workers: Option<(&'static str, Vec<Expr>)>,
    pub lanes: Option<(&'static str, Vec<Expr>)>,
}

#[derive(Default)]
pub(crate) struct Compute {
    pub sizes: SizeRequest,
    pub firstprivate: Vec<Item>,
    pub privates: Privates,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum LoopMode {
    Seq,
    Auto,
    Independent,
}

#[derive(Default)]
pub(crate) struct LoopRequest {
    pub gang: bool,
    /// `worker` or `vector`.
    pub thread: bool,
    pub vector: bool,
    pub mode: Option<LoopMode>,
    pub sizes: SizeRequest,
    pub collapse: Option<Expr>,
    /// From the innermost loop.
    pub tile: Vec<Size>,
    pub chunk: Option<Size>,
    pub privates: Privates,
}

/// `init`, `shutdown` or `set` (2.14).
#[derive(Default)]
pub(crate) struct Management {
    pub condition: Option<Expr>,
    pub types: Vec<Name>,
    pub number: Option<Expr>,
    /// The new default queue.
    pub queue: Option<Expr>,
}

#[derive(Default)]
struct RoutineClauses {
    bound: Option<(Name, bool)>,
    is_device_only: bool,
}

impl AccLeaves {
    /// For a device that answers to `names`.
    pub fn of(directive: &Directive, names: &[&str]) -> Result<Self, Problem> {
        use Leaf::*;
        let has = |leaves: &[Leaf]| leaves.iter().any(|&leaf| directive.has(leaf));
        let is_compute = directive.leaves[0].is_acc_compute();
        let moves_data = has(&[AccData, AccEnterData, AccExitData, AccHostData, AccUpdate, AccWait, AccDeclare]);
        let mut leaves = Self {
            operation: part(is_compute || moves_data),
            compute: part(is_compute),
            loops: part(has(&[AccLoop, AccRoutine])),
            management: part(has(&[AccInit, AccShutdown, AccSet])),
            atomic: part(has(&[AccAtomic])),
            atomic_condition: None,
            default: None,
            routine: part(has(&[AccRoutine])),
        };
        if let (Argument::Wait(wait), Some(operation)) = (&directive.argument, &mut leaves.operation) {
            operation.waits.push(wait.clone());
        }
        for clause in directive.for_device_type(names).clauses {
            if leaves.take(directive, clause.name, clause.kind).is_none() {
                let message = format!("`{}` is not supported on `{}`", clause.name, directive.name());
                return Err(Problem::new(clause.span, message));
            }
        }
        Ok(leaves)
    }

    fn privates(&mut self) -> Option<&mut Privates> {
        match &mut self.loops {
            Some(loops) => Some(&mut loops.privates),
            None => Some(&mut self.compute.as_mut()?.privates),
        }
    }

    /// `None` if no leaf has a field for the clause.
    fn take(&mut self, directive: &Directive, name: &'static str, kind: ClauseKind) -> Option<()> {
        use ClauseKind::*;
        let size = |count: Option<Expr>| count.map(|count| (name, vec![count]));
        match kind {
            If(condition) if self.management.is_some() => self.management.as_mut()?.condition = Some(condition),
            If(condition) if self.atomic.is_some() => self.atomic_condition = Some(condition),
            If(condition) => self.operation.as_mut()?.condition = Some(condition),
            OnSelf(condition) => self.operation.as_mut()?.on_self = Some(condition),
            Async(queue) => self.operation.as_mut()?.queue = Some(queue),
            Wait(wait) => self.operation.as_mut()?.waits.push(wait),
            Data { action, modifiers, items } => {
                let flags = map_flags(directive, action, &modifiers);
                let items = items.into_iter().map(|item| DataItem { action, clause: name, flags, item });
                self.operation.as_mut()?.data.extend(items);
            }
            // These are in the items' flags.
            Finalize | IfPresent => {}

            Default(kind, _) => self.default = Some(kind),
            Private(items) => self.privates()?.private.extend(items),
            Firstprivate { items, is_saved: _ } => self.compute.as_mut()?.firstprivate.extend(items),
            Reduction(ferry_directive::Reduction { op, items, modifier: _, original: _ }) => {
                self.privates()?.reductions.extend(items.into_iter().map(|item| (op.clone(), item)));
            }
            NumGangs(counts) => self.compute.as_mut()?.sizes.gangs = Some((name, counts)),
            NumWorkers(count) => self.compute.as_mut()?.sizes.workers = size(Some(count)),
            VectorLength(count) => self.compute.as_mut()?.sizes.lanes = size(Some(count)),

            // The outermost `gang` loop is shared among the gangs of all dimensions.
            Gang { count, chunk, dim: _ } => {
                let loops = self.loops.as_mut()?;
                (loops.gang, loops.chunk, loops.sizes.gangs) = (true, chunk, size(count));
            }
            Worker(count) => (self.loops.as_mut()?.thread, self.loops.as_mut()?.sizes.workers) = (true, size(count)),
            Vector(count) => {
                let loops = self.loops.as_mut()?;
                (loops.thread, loops.vector, loops.sizes.lanes) = (true, true, size(count));
            }
            Seq => self.loops.as_mut()?.mode = Some(LoopMode::Seq),
            Auto => self.loops.as_mut()?.mode = Some(LoopMode::Auto),
            // Programs write `seq independent`, which is sequential.
            Independent => _ = self.loops.as_mut()?.mode.get_or_insert(LoopMode::Independent),
            // A nest is collapsed as far as it is perfect, and the loops below run inside each iteration.
            Collapse { count, force: _ } => self.loops.as_mut()?.collapse = Some(count),
            Tile(sizes) => self.loops.as_mut()?.tile = sizes,

            BindName { name, quoted } => self.routine.as_mut()?.bound = Some((name, quoted)),
            Nohost => self.routine.as_mut()?.is_device_only = true,
            Atomic(kind) => self.atomic.as_mut()?.kind = Some(kind),
            Capture => self.atomic.as_mut()?.captures = true,
            DeviceTypes(types) => self.management.as_mut()?.types = types,
            DeviceNum(number) => self.management.as_mut()?.number = Some(number),
            DefaultAsync(queue) => self.management.as_mut()?.queue = Some(queue),
            _ => return None,
        }
        Some(())
    }
}

fn map_flags(directive: &Directive, action: DataAction, modifiers: &[DataModifier]) -> MapFlags {
    use DataAction::*;
    let has = |wanted: ClauseKind| directive.kinds().any(|kind| *kind == wanted);
    let presence = if has(ClauseKind::IfPresent) { MapFlags::IF_PRESENT } else { MapFlags::PRESENT };
    let mut flags = match action {
        Copy => MapFlags::TO | MapFlags::FROM,
        Copyin => MapFlags::TO,
        Copyout => MapFlags::FROM,
        Present | UseDevice => presence,
        NoCreate => MapFlags::IF_PRESENT,
        ToDevice => MapFlags::TO | presence,
        ToHost => MapFlags::FROM | presence,
        Create | Delete | DeviceResident | Link | Attach | Detach | Deviceptr => MapFlags::empty(),
    };
    for modifier in modifiers {
        flags |= match modifier {
            // It is a hint.
            DataModifier::Readonly => MapFlags::empty(),
            DataModifier::Zero => MapFlags::ZERO,
            DataModifier::Always => MapFlags::ALWAYS,
            DataModifier::AlwaysIn => MapFlags::ALWAYS_IN,
            DataModifier::AlwaysOut => MapFlags::ALWAYS_OUT,
            DataModifier::Capture => MapFlags::CAPTURE,
        };
    }
    flags.set(MapFlags::DELETE, has(ClauseKind::Finalize));
    flags
}

pub(crate) fn device_type(name: &Name) -> Result<AccDevice, Problem> {
    let word = name.text.to_lowercase();
    let known = DEVICE_TYPES.iter().find(|(known, _)| *known == word.trim_start_matches("acc_device_"));
    known.map(|&(_, device)| device).ok_or_else(|| {
        Problem::new(name.span, format!("unknown device type `{}`", name.text))
            .hint(format!("the types are {}", DEVICE_TYPES.map(|(name, _)| name).join(", ")))
    })
}

/// What `routine` asks of a front end (2.15.1). Its level goes into the facts, with the directive.
#[derive(Default)]
pub struct Routine {
    pub bindings: Vec<RoutineBinding>,
    /// A copy of the code follows the first case whose traits it has. It calls the binding with that index, if there
    /// is one, and otherwise the procedure itself.
    pub cases: Vec<(Traits, Option<usize>)>,
    /// Whether some device is left to run the procedure itself. The host always does.
    pub runs_itself: bool,
    /// `nohost`
    pub is_device_only: bool,
}

/// The procedure that some copies of the code call in place of a `routine`.
pub struct RoutineBinding {
    pub name: Name,
    pub quoted: bool,
}

impl Routine {
    pub fn of(directive: &Directive) -> Result<Self, Problem> {
        let mut routine = Self::default();
        // Any other device has no section of its own.
        let devices = DEVICE_NAMES.into_iter().filter(|&(copy, _)| copy != CodeCopy::Host);
        for (copy, names) in devices.map(|(copy, names)| (Some(copy), names)).chain([(None, &[][..])]) {
            let RoutineClauses { bound, is_device_only } = AccLeaves::of(directive, names)?.routine.unwrap_or_default();
            routine.is_device_only |= is_device_only;
            routine.runs_itself |= bound.is_none() && !names.is_empty();
            let binding = bound.map(|(name, quoted)| {
                routine.bindings.iter().position(|known| known.name == name).unwrap_or_else(|| {
                    routine.bindings.push(RoutineBinding { name, quoted });
                    routine.bindings.len() - 1
                })
            });
            let types = copy.map_or(&[][..], CodeCopy::traits).iter().filter(|it| it.starts_with("device_type"));
            routine.cases.push((Traits::all(types.copied().chain(["kind(nohost)"])), binding));
        }
        Ok(routine)
    }
}

/// An item of a `declare` whose variables have a place in the device's image (2.13).
pub struct Resident<'d> {
    pub item: &'d Item,
    pub action: DataAction,
}

impl<'d> Resident<'d> {
    pub fn all(directive: &'d Directive) -> Result<Vec<Self>, Problem> {
        let each: Result<Vec<_>, _> = directive.clauses.iter().map(Self::of).collect();
        Ok(each?.into_iter().flatten().collect())
    }

    /// Those of one clause.
    pub fn of(clause: &'d Clause) -> Result<Vec<Self>, Problem> {
        use DataAction::*;
        match &clause.kind {
            ClauseKind::Data {
                action: action @ (Copyin | Create | DeviceResident | Link | Deviceptr), items, ..
            } => Ok(items.iter().map(|item| Self { item, action: *action }).collect()),
            _ => {
                let message = format!("`{}` cannot declare a variable that lasts as long as the program", clause.name);
                Err(Problem::new(clause.span, message).hint("use `copyin` or `create`"))
            }
        }
    }
}
