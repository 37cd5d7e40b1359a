//! The checker, `-fsanitize=offload`: it follows every byte that is mapped on a CPU device, and every access to it.
//!
//! | Module | Job |
//! |---|---|
//! | `region` | One mapping's bytes: which copy is newer, which are undefined, and who wrote them |
//! | `world` | What is at each address: regions, device blocks with their guard zones, and host objects |
//! | `access` | The entry points for loads and stores, with each thread's cache of `world` |
//! | `races` | Accesses by different iterations of one loop |
//! | `pending` | Host storage that an OpenACC queue has yet to copy |
//! | `fault` | The reports |
//!
//! The rest of the runtime tells it of allocations and plans through the functions here.

mod access;
mod fault;
mod pending;
mod races;
mod region;
mod world;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ferry_abi::image::GlobalFlags;
use ferry_abi::plugin::DeviceAddress;

pub use self::pending::{expect_copies, join_queues, settle_queue};
use self::region::{Origin, Region, Side};
use super::mapping::{Action, Allocation, Name, Plan, Span, Transfer};
use super::open::Device;
use super::plugin::Kind;
use super::programs::{self, Program};
use crate::report::Site;

static STARTED: AtomicBool = AtomicBool::new(false);

#[inline]
pub fn is_on() -> bool {
    STARTED.load(Ordering::Relaxed)
}

/// Whether the checker follows this device's memory.
#[inline]
pub fn watches(device: &Device) -> bool {
    is_on() && device.listing.kind == Kind::Cpu && !device.unified
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_check_start() {
    if !STARTED.swap(true, Ordering::Relaxed) {
        fault::start();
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
    let unplaced = world.on_host(span).next().filter(|region| region.address(Side::Device) == 0).cloned();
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
    const BEFORE: usize = 1 << 10;
    let after = bytes.saturating_mul(4).clamp(4 << 10, 1 << 20);
    let bytes = bytes.checked_add(alignment)?;
    let outer = allocate(bytes.checked_add(BEFORE + after)?)?;
    world::change().add_block(outer);
    Some(Allocation { address: outer.address + BEFORE as u64, bytes })
}

/// Holds the memory back for a while, so that a late use is caught. Gives what may now be freed instead.
pub fn release(device: &Device, allocation: Allocation) -> Vec<Allocation> {
    world::change().retire_block(device.listing.number, allocation.address as usize)
}

/// Memory that the program has allocated by routine.
pub fn add_owned(site: Site, address: DeviceAddress, bytes: usize) {
    let region = Region::new(Origin::Routine, Name::NONE, site, Span::at(0, bytes), address as usize);
    region.undefine(0..bytes);
    world::change().follow_device(Arc::new(region));
}

pub fn end_owned(site: Site, address: DeviceAddress) {
    world::change().end(site, address as usize);
}

/// A routine has copied into this host or device memory.
pub fn copied_into(on_device: bool, span: Span) {
    let (world, side) = (world::read(), if on_device { Side::Device } else { Side::Host });
    world.regions(side, span).for_each(|region| region.define(side, region.offsets(side, span)));
}

/// Memory that a kernel is given, which is therefore no host object.
pub fn lend(span: Span) {
    world::objects().evict(span);
}

/// A clause names this host storage.
pub fn inspect_section(site: Site, name: Name, span: Span, base: usize) {
    let objects = world::objects();
    let object = objects.holding(base).or_else(|| objects.holding(span.begin));
    drop(objects);
    if let Some(object) = object.filter(|object| !span.is_empty() && !object.span.holds(span)) {
        fault::section_too_large(site, name, span, object);
    }
}

/// The plan has just been carried out on a device that is watched.
pub fn follow(site: Site, plan: &Plan) {
    if plan.is_empty() {
        return;
    }
    let mut world = world::change();
    for new in &plan.created {
        let region = Arc::new(Region::new(Origin::Clause(plan.rules), new.name, site, new.span, new.device as usize));
        world.follow_host(region.clone());
        world.follow_device(region);
    }
    let (fills, copies): (Vec<&Transfer>, Vec<&Transfer>) =
        plan.transfers.iter().partition(|t| t.action == Action::Undefine);
    for transfer in fills.into_iter().chain(copies) {
        let span = Span::at(transfer.device as usize, transfer.span.bytes());
        for region in world.regions(Side::Device, span) {
            let offsets = region.offsets(Side::Device, span);
            match transfer.action {
                Action::Undefine => region.undefine(offsets),
                Action::ToDevice => region.copied(Side::Host, offsets),
                Action::ToHost => region.copied(Side::Device, offsets),
                _ => region.define(Side::Device, offsets),
            }
        }
    }
    plan.removed.iter().for_each(|old| world.end(site, old.device as usize));
}
