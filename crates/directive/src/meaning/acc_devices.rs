//! OpenACC's types of device: `device_type` sections (section 2.4), and `init`, `shutdown` and `set` (section 2.14).

use ferry_abi::data::AccDevice;
use ferry_abi::parallel::CodeCopy;

use crate::model::{ClauseKind, Directive, Expr, Leaf, Name, Problem};

/// The names that select each copy of the code in a `device_type` section.
const ACC_COPIES: [(CodeCopy, &[&str]); 4] = [
    (CodeCopy::Nvptx, &["nvidia", "acc_device_nvidia"]),
    (CodeCopy::Simt, &["simt", "nvidia", "acc_device_nvidia"]),
    (CodeCopy::Cpu, &["multicore", "cpu"]),
    (CodeCopy::Host, &["host", "acc_device_host"]),
];

/// The types that `init`, `shutdown` and `set` can name.
const ACC_TYPES: [(&str, AccDevice); 8] = [
    ("default", AccDevice::Default),
    ("host", AccDevice::Host),
    ("not_host", AccDevice::NotHost),
    ("nvidia", AccDevice::Nvidia),
    ("radeon", AccDevice::Radeon),
    ("multicore", AccDevice::Cpu),
    ("cpu", AccDevice::Cpu),
    ("simt", AccDevice::Simt),
];

/// The copies of the code for which some directives say the same.
pub struct Reading {
    pub copies: Vec<CodeCopy>,
    /// Names under which [`Directive::for_device_type`] reads the directives so.
    pub names: &'static [&'static str],
}

/// Each way in which devices read `directives`, or `None` if none of those has a `device_type` section.
pub fn readings(directives: &[&Directive]) -> Option<Vec<Reading>> {
    directives.iter().flat_map(|directive| &directive.clauses).find(|clause| !clause.device_types.is_empty())?;
    let mut found: Vec<Reading> = Vec::new();
    for (copy, names) in ACC_COPIES {
        let agrees = |known: &&mut Reading| {
            directives.iter().all(|it| it.for_device_type(known.names) == it.for_device_type(names))
        };
        match found.iter_mut().find(agrees) {
            Some(known) => known.copies.push(copy),
            None => found.push(Reading { copies: vec![copy], names }),
        }
    }
    Some(found)
}

/// The procedure that some copies of the code call in place of a `routine`.
pub struct Binding {
    pub name: Name,
    pub quoted: bool,
    /// A bit for each [`CodeCopy`].
    pub copies: u32,
}

/// What the `bind` clauses of `routine` say, and whether some device is left to run the routine itself. The host always
/// does.
pub fn bindings(routine: &Directive) -> (Vec<Binding>, bool) {
    let (mut found, mut runs_itself) = (Vec::<Binding>::new(), false);
    for (copy, names) in ACC_COPIES.into_iter().filter(|&(copy, _)| copy != CodeCopy::Host) {
        let bound = routine.for_device_type(names).clauses.into_iter().find_map(|clause| match clause.kind {
            ClauseKind::BindName { name, quoted } => Some(Binding { name, quoted, copies: 1 << copy as u32 }),
            _ => None,
        });
        runs_itself |= bound.is_none();
        let Some(bound) = bound else { continue };
        match found.iter_mut().find(|known| known.name == bound.name) {
            Some(known) => known.copies |= bound.copies,
            None => found.push(bound),
        }
    }
    (found, runs_itself)
}

/// `init`, `shutdown` or `set`.
#[derive(Default)]
pub struct DeviceRequest {
    pub condition: Option<Expr>,
    /// The entry point of `abi.h` that is called for each of `types`, with `number`.
    pub entry: &'static str,
    pub types: Vec<AccDevice>,
    pub number: Option<Expr>,
    /// The new default queue.
    pub queue: Option<Expr>,
}

impl DeviceRequest {
    pub fn of(directive: &Directive) -> Result<Self, Problem> {
        let entry = match directive.leaves[0] {
            Leaf::AccInit => "acc_init_directive",
            Leaf::AccShutdown => "acc_shutdown_directive",
            _ => "acc_set_device_directive",
        };
        let mut request = Self { entry, ..Self::default() };
        for kind in directive.kinds() {
            match kind {
                ClauseKind::DeviceTypes(names) => request.types = names.iter().map(named).collect::<Result<_, _>>()?,
                ClauseKind::DeviceNum(number) => request.number = Some(*number),
                ClauseKind::DefaultAsync(queue) => request.queue = Some(*queue),
                ClauseKind::If { condition, .. } => request.condition = Some(*condition),
                _ => {}
            }
        }
        if request.types.is_empty() && (request.number.is_some() || request.queue.is_none()) {
            request.types.push(AccDevice::Current);
        }
        Ok(request)
    }
}

fn named(name: &Name) -> Result<AccDevice, Problem> {
    let word = name.text.to_lowercase();
    let known = ACC_TYPES.iter().find(|(known, _)| *known == word.trim_start_matches("acc_device_"));
    known.map(|&(_, device)| device).ok_or_else(|| {
        Problem::new(name.span, format!("unknown device type `{}`", name.text))
            .hint(format!("the types are {}", ACC_TYPES.map(|(name, _)| name).join(", ")))
    })
}
