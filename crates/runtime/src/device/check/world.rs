//! What the checker knows to be at each address.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::{Mutex, MutexGuard, RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::fault::Line;
use super::region::{Origin, Region, Side};
use crate::device::mapping::{Allocation, Span};
use crate::report::Site;

/// Freed device memory is held back until there is more than this, beyond the last few blocks.
const MOST_RETIRED_BYTES: usize = 64 << 20;
const FEWEST_RETIRED: usize = 4;

static WORLD: RwLock<World> =
    RwLock::new(World { regions: [Spans::EMPTY; 2], blocks: Spans::EMPTY, retired: BTreeMap::new() });
static OBJECTS: Mutex<Objects> = Mutex::new(Objects(Spans::EMPTY));
static GENERATION: AtomicU64 = AtomicU64::new(1);

pub fn read() -> RwLockReadGuard<'static, World> {
    WORLD.read()
}

/// Also puts every thread's cache out of date.
pub fn change() -> RwLockWriteGuard<'static, World> {
    let world = WORLD.write();
    GENERATION.fetch_add(1, Ordering::Relaxed);
    world
}

/// A thread that has synchronised with a change sees a new value, and no other has a right to what was changed.
#[inline(always)]
pub fn generation() -> u64 {
    GENERATION.load(Ordering::Relaxed)
}

/// Taken after the world, if with it.
pub fn objects() -> MutexGuard<'static, Objects> {
    OBJECTS.lock()
}

/// Values for spans that do not overlap.
struct Spans<T>(BTreeMap<usize, (Span, T)>);

impl<T> Spans<T> {
    const EMPTY: Spans<T> = Spans(BTreeMap::new());

    fn overlapping(&self, span: Span) -> impl Iterator<Item = &(Span, T)> {
        let below = self.0.range(..span.or_first_byte().end).rev();
        below.map(|(_, found)| found).take_while(move |(found, _)| found.end > span.begin)
    }

    fn at(&self, address: usize) -> Option<&(Span, T)> {
        self.overlapping(Span::at(address, 0)).next()
    }

    /// The widest span around `address`, which is in none, that overlaps none.
    fn gap(&self, address: usize) -> Span {
        let begin = self.0.range(..=address).next_back().map_or(0, |(_, (span, _))| span.end);
        Span { begin, end: self.0.range(address..).next().map_or(usize::MAX, |(&begin, _)| begin) }
    }

    fn evict(&mut self, span: Span) -> Vec<T> {
        let doomed: Vec<usize> = self.overlapping(span).map(|(span, _)| span.begin).collect();
        doomed.iter().filter_map(|begin| self.0.remove(begin)).map(|(_, value)| value).collect()
    }

    /// Gives what was there before.
    fn replace(&mut self, span: Span, value: T) -> Vec<T> {
        let evicted = self.evict(span);
        self.0.insert(span.begin, (span, value));
        evicted
    }
}

pub struct World {
    /// By side. A region stays on the device until its memory is reused, and after its end stays on the host as long
    /// as a read there could be wrong.
    regions: [Spans<Arc<Region>>; 2],
    /// With their guard zones.
    blocks: Spans<Allocation>,
    /// Each device's freed blocks, oldest first, and their total size.
    retired: BTreeMap<i32, (VecDeque<Allocation>, usize)>,
}

/// What an address is to the side that accesses it.
pub enum Found {
    Region(Arc<Region>),
    /// Memory that the checker has no opinion on, throughout this span.
    Unknown(Span),
    /// Device memory that is in no region, with the nearest one in its block.
    Outside(Option<Arc<Region>>),
    /// The other side's memory.
    Foreign(Option<Arc<Region>>, Option<Object>),
}

impl World {
    pub fn regions(&self, side: Side, span: Span) -> impl Iterator<Item = &Arc<Region>> {
        self.regions[side as usize].overlapping(span).map(|(_, region)| region)
    }

    pub fn on_host(&self, span: Span) -> impl Iterator<Item = &Arc<Region>> {
        self.regions(Side::Host, span)
    }

    pub fn find(&self, side: Side, address: usize) -> Found {
        let [own, other] = [side, side.other()].map(|side| &self.regions[side as usize]);
        if let Some((_, region)) = own.at(address) {
            return Found::Region(region.clone());
        }
        let foreign = other.at(address).map(|(_, region)| region.clone());
        match (side, self.blocks.at(address)) {
            (Side::Device, Some(&(block, _))) => {
                let distance = |(span, _): &&(Span, _)| span.begin.abs_diff(address).min(span.end.abs_diff(address));
                Found::Outside(own.overlapping(block).min_by_key(distance).map(|(_, region)| region.clone()))
            }
            (Side::Host, Some(_)) => Found::Foreign(foreign, None),
            (Side::Host, None) => Found::Unknown(own.gap(address).within(self.blocks.gap(address))),
            (Side::Device, None) => {
                let objects = objects();
                match objects.holding(address) {
                    None if foreign.is_none() => {
                        let gaps = [other.gap(address), self.blocks.gap(address), objects.0.gap(address)];
                        Found::Unknown(gaps.into_iter().fold(own.gap(address), Span::within))
                    }
                    object => Found::Foreign(foreign, object),
                }
            }
        }
    }

    /// Storage that is on several devices at once is followed for the first only.
    pub fn follow_host(&mut self, region: Arc<Region>) {
        let span = region.span(Side::Host);
        if self.on_host(span).any(|other| other.ended.get().is_none()) {
            return region.leave_host();
        }
        self.regions[Side::Host as usize].replace(span, region).iter().for_each(|old| old.leave_host());
    }

    pub fn follow_device(&mut self, region: Arc<Region>) {
        let old = self.regions[Side::Device as usize].replace(region.span(Side::Device), region);
        old.iter().for_each(|old| self.leave_host(old));
    }

    pub fn forget_host(&mut self, span: Span) {
        for region in self.regions[Side::Host as usize].evict(span) {
            region.leave_host();
            if region.origin == Origin::Global && region.address(Side::Device) != 0 {
                self.forget_device(region.span(Side::Device));
            }
        }
    }

    pub fn forget_device(&mut self, span: Span) {
        self.regions[Side::Device as usize].evict(span).iter().for_each(|region| self.leave_host(region));
    }

    fn leave_host(&mut self, region: &Region) {
        if region.address(Side::Host) != 0 {
            self.regions[Side::Host as usize].evict(region.span(Side::Host));
            region.leave_host();
        }
    }

    /// The region at this device address is unmapped or freed.
    pub fn end(&mut self, site: Site, address: usize) {
        let Some(region) = self.regions(Side::Device, Span::at(address, 0)).next().cloned() else { return };
        region.ended.get_or_init(|| site);
        // Without knowing the object, the checker could not tell when its storage is put to another use.
        let is_known = objects().holding(region.address(Side::Host)).is_some();
        if !(is_known && region.leaves_doubts()) {
            self.leave_host(&region);
        }
        // A `link` variable's storage stays, and nothing will come to reuse it.
        if self.blocks.at(address).is_none() {
            self.forget_device(region.span(Side::Device));
        }
    }

    pub fn add_block(&mut self, block: Allocation) {
        let span = Span::at(block.address as usize, block.bytes);
        objects().evict(span);
        self.blocks.replace(span, block);
    }

    /// Gives the blocks of the device that have now been held back long enough.
    pub fn retire_block(&mut self, device: i32, address: usize) -> Vec<Allocation> {
        let Some(&(_, block)) = self.blocks.at(address) else { return Vec::new() };
        let (blocks, bytes) = self.retired.entry(device).or_default();
        blocks.push_back(block);
        *bytes += block.bytes;
        let mut due = Vec::new();
        while *bytes > MOST_RETIRED_BYTES && blocks.len() > FEWEST_RETIRED {
            due.extend(blocks.pop_front().inspect(|oldest| *bytes -= oldest.bytes));
        }
        for span in due.iter().map(|block| Span::at(block.address as usize, block.bytes)) {
            self.blocks.evict(span);
            self.forget_device(span);
        }
        due
    }
}

/// A heap block or variable of the host.
#[derive(Clone, Copy)]
pub struct Object {
    pub span: Span,
    pub made: Line,
}

pub struct Objects(Spans<Line>);

impl Objects {
    pub fn holding(&self, address: usize) -> Option<Object> {
        self.0.at(address).map(|&(span, made)| Object { span, made })
    }

    pub fn add(&mut self, object: Object) {
        self.0.replace(object.span, object.made);
    }

    /// Forgets the object that begins at `address`, and gives its span.
    pub fn remove(&mut self, address: usize) -> Option<Span> {
        self.0.0.remove(&address).map(|(span, _)| span)
    }

    pub fn evict(&mut self, span: Span) {
        self.0.evict(span);
    }
}
