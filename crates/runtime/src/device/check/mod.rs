//! The checker, `-fsanitize=offload`: it follows every byte that is mapped on a CPU device, and every access to it.
//!
//! | Module | Job |
//! |---|---|
//! | `shadow`, `region` | One mapping's bytes: which copy is newer, which are undefined, and who wrote them |
//! | `world`, `spans` | What is at each address: regions, and device blocks with their guard zones |
//! | `objects` | The host's heap blocks and variables |
//! | `gaps` | Windows on the memory between all those |
//! | `access`, `sweeps` | One access, and all those of a loop at once |
//! | `strings`, `mpi`, `fortran` | What those libraries read, write and allocate |
//! | `races` | Accesses by different iterations, tasks, threads or teams |
//! | `pending` | `nowait` and `async` work that the program has not waited for |
//! | `order` | What dependences order, for those two |
//! | `naming`, `fault`, `report` | The reports |
//!
//! The rest of the runtime tells it of operations, allocations and plans through the functions here.

mod access;
mod fault;
mod fortran;
mod gaps;
mod mpi;
mod naming;
mod objects;
mod order;
mod pending;
mod races;
mod region;
mod report;
mod shadow;
mod spans;
mod strings;
mod sweeps;
mod world;

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ferry_abi::check::Side;
use ferry_abi::image::{GlobalFlags, Requires};
use ferry_abi::plugin::DeviceAddress;

pub use self::pending::{Order, join_queues, runs_at_once, settle, unfinished, unfinished_task};
pub use self::races::FibreChecks;
use self::region::{Origin, Region};
pub use self::report::OPTIONS;
use super::mapping::{Action, Allocation, Name, Plan, Rules, Span, Transfer};
use super::open::Device;
use super::plugin::Kind;
use super::programs::{self, Program};
use crate::report::Site;

static STARTED: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// The most bytes of a host object that a section of this thread's latest directive leaves out.
    static UNMAPPED: Cell<usize> = const { Cell::new(0) };
}

#[inline]
pub fn is_on() -> bool {
    STARTED.load(Ordering::Relaxed)
}

/// Whether this device's kernels are checked.
#[inline]
pub fn covers(device: &Device) -> bool {
    is_on() && device.listing.kind == Kind::Cpu
}

/// Whether the checker follows this device's memory too.
#[inline]
pub fn watches(device: &Device) -> bool {
    covers(device) && !device.unified
}

fn is_unified() -> bool {
    programs::requires().contains(Requires::UNIFIED_SHARED_MEMORY)
}

/// The fewest teams and threads that a device starts by default. A race outside a loop needs two to show.
pub fn fewest_workers() -> u32 {
    if is_on() && report::OPTIONS.races { 2 } else { 1 }
}

fn start() {
    if !STARTED.swap(true, Ordering::Relaxed) {
        report::start();
        programs::all().into_iter().for_each(add_program);
    }
}

/// Follows the host's side of the program's globals from now on, since it may write them before any device is open.
pub fn add_program(program: Program) {
    let plain = program.globals().filter(|global| global.flags == GlobalFlags::empty() && !global.span.is_empty());
    for global in plain.filter(|_| is_on()) {
        world::change().follow_host(Arc::new(Region::new(Origin::Global, global.name, Site::NONE, global.span, 0)));
    }
}

pub fn remove_program(program: Program) {
    for global in program.globals().filter(|global| is_on() && !global.flags.contains(GlobalFlags::IMPORTED)) {
        world::change().forget_host(global.span);
    }
}

/// Gives a global its instance on the first device that is opened. `constructed` says that both sides may have run
/// initialisers, so that what they have written so far is meant to differ.
pub fn place_global(span: Span, address: DeviceAddress, constructed: bool) {
    let mut world = world::change();
    let unplaced = world.regions(Side::Host, span).next().filter(|region| region.address(Side::Device) == 0).cloned();
    if let Some(region) = unplaced {
        region.place(address as usize, constructed);
        world.follow_device(region);
    }
}

/// Device memory with a guard zone on each side, from `allocate`.
pub fn allocate(
    bytes: usize,
    alignment: usize,
    allocate: impl FnOnce(usize) -> Option<Allocation>,
) -> Option<Allocation> {
    let guard = world::read().guard_zone(bytes, UNMAPPED.get());
    let bytes = bytes.checked_add(alignment)?;
    let outer = allocate(bytes.checked_add(2 * guard)?)?;
    world::change().add_block(outer);
    Some(Allocation { address: outer.address + guard as u64, bytes })
}

/// Holds the memory back for a while, so that a late use is caught. Gives what may now be freed instead.
pub fn release(device: &Device, allocation: Allocation) -> Vec<Allocation> {
    world::change().retire_block(device.listing.number, allocation.address as usize)
}

/// Memory that the program has allocated by routine.
pub fn add_owned(device: &Device, site: Site, address: DeviceAddress, bytes: usize) {
    if !watches(device) {
        return races::follow_block(naming::called_at(site), Span::at(address as usize, bytes), None);
    }
    let region = Region::new(
        Origin::Routine,
        naming::called(Name::NONE),
        naming::called_at(site),
        Span::at(0, bytes),
        address as usize,
    );
    region.undefine(0..bytes);
    world::change().follow_device(Arc::new(region));
}

pub fn end_owned(device: &Device, site: Site, address: DeviceAddress) {
    match watches(device) {
        true => world::change().end(naming::called_at(site), address as usize),
        false => races::forget_block(address as usize),
    }
}

/// A routine copies between host or device memories; each comes with whether it is a device's.
pub fn copy(to: (bool, Span), from: (bool, Span)) {
    let side = |on_device| if on_device { Side::Device } else { Side::Host };
    for (to_host, (_, span)) in [(true, to), (false, from)].into_iter().filter(|it| !it.1.0) {
        pending::expect_copy(to_host, to_host, Name::NONE, span);
    }
    let world = world::read();
    for region in world.regions(side(to.0), to.1) {
        region.define(side(to.0), region.offsets(side(to.0), to.1));
    }
}

/// Memory that a kernel is given, which is therefore no host object.
pub fn lend(span: Span) {
    objects::all().evict(span);
}

/// This thread begins a device directive of that standard.
pub fn begin_operation(rules: Rules) {
    naming::begin_operation(rules);
    objects::publish_locals();
    UNMAPPED.set(0);
}

/// A kernel might use the rest of the object, which the guard zones should then cover.
fn note_object(section: Span, object: Span) {
    UNMAPPED.set(UNMAPPED.get().max(object.bytes().saturating_sub(section.bytes())));
}

/// A C clause names this host storage. `pointer` says that `base` is the value of a pointer.
pub fn inspect_section(site: Site, name: Name, span: Span, base: usize, pointer: bool) {
    naming::note_section(span, base, pointer);
    let mut objects = objects::all();
    let object = objects.named(base, name).or_else(|| objects.holding(span.begin));
    drop(objects);
    object.into_iter().for_each(|object| note_object(span, object.span));
    if let Some(object) = object.filter(|object| !span.is_empty() && !object.span.holds(span)) {
        fault::section_too_large(site, name, span, object);
    }
}

/// A kernel is to get a private copy of this host storage.
pub fn inspect_private(site: Site, span: Span) {
    let object = objects::all().holding(span.begin);
    if let Some(object) = object.filter(|object| !span.is_empty() && !object.span.holds(span)) {
        fault::section_too_large(site, Name::new(c"firstprivate"), span, object);
    }
}

/// The plan has just been carried out on a device that is watched.
pub fn follow(site: Site, plan: &Plan) {
    if plan.is_empty() {
        return;
    }
    let site = naming::called_at(site);
    for (new, shape) in plan.created.iter().zip(naming::shapes_of(&plan.created)) {
        let region = Arc::new(Region::new(
            Origin::Clause(plan.rules),
            naming::called(new.name),
            site,
            new.span,
            new.device as usize,
        ));
        shape.into_iter().for_each(|shape| _ = region.shape.set(shape));
        let mut world = world::change();
        world.follow_host(region.clone());
        world.follow_device(region);
    }
    let fills = |transfer: &&Transfer| transfer.action == Action::Undefine;
    for transfer in plan.transfers.iter().filter(fills).chain(plan.transfers.iter().filter(|it| !fills(it))) {
        follow_transfer(site, transfer);
    }
    if !plan.removed.is_empty() {
        let mut world = world::change();
        plan.removed.iter().for_each(|old| world.end(site, old.device as usize));
        drop(world);
        access::with_thread(access::Thread::forget);
    }
}

fn follow_transfer(site: Site, transfer: &Transfer) {
    let span = Span::at(transfer.device as usize, transfer.span.bytes());
    // Copying back what no kernel has changed cannot disturb a read on the host.
    let mut brings_news = false;
    for region in world::read().regions(Side::Device, span) {
        let offsets = region.offsets(Side::Device, span);
        match transfer.action {
            Action::Undefine => region.undefine(offsets),
            Action::ToDevice => region.copied(Side::Host, offsets),
            Action::ToHost => {
                pending::check_result(site, region, offsets.clone());
                brings_news |= [Side::Host, Side::Device].iter().any(|&side| region.may_doubt(side, offsets.clone()));
                region.copied(Side::Device, offsets);
            }
            Action::Attach(_) | Action::Offer { .. } => region.attach(offsets),
            _ => region.define(Side::Device, offsets),
        }
    }
    if matches!(transfer.action, Action::ToDevice | Action::ToHost) {
        pending::expect_copy(transfer.action == Action::ToHost, brings_news, transfer.name, transfer.span);
    }
}
