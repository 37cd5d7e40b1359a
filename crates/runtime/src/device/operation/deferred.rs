//! OpenMP's `nowait`: an operation as a task.
//!
//! On a device with streams, a chain of dependent kernels becomes one stream. A kernel that leaves the host nothing to
//! do lets its successors start once it is *issued*. The first of them takes over its stream, and the others follow
//! its event, so the device never waits for the host between them.

use std::sync::Arc;

use ferry_abi::data::MapFlags;
use ferry_abi::image::KernelFn;
use parking_lot::Mutex;

use super::{Operation, Verb};
use crate::device::check;
use crate::device::lane::{Event, Lane};
use crate::device::open::Device;
use crate::host::{self, Issue};

/// An update of this many bytes that need not wait is done at once. That is no slower than waking a helper, and MPI
/// programs often post the next receive into a halo buffer without having waited for its update.
const SMALL_UPDATE: usize = 256 << 10;

/// A kernel that is in a stream but may not have run.
struct Issued {
    event: Event,
    /// Its stream, until a successor takes it or the kernel is done.
    lane: Mutex<Option<Lane>>,
}

impl Operation {
    pub(super) fn defer(mut self: Box<Self>, verb: Verb) {
        let dependences = std::mem::take(&mut self.dependences);
        if check::runs_at_once(&dependences) {
            return check::unfinished_task(self.site(), &dependences, || self.run(verb));
        }
        let bytes = || self.batch.items.iter().map(|item| item.span.bytes()).sum::<usize>();
        if matches!(verb, Verb::Update) && bytes() <= SMALL_UPDATE && host::has_no_children() {
            return self.run(verb);
        }
        match (verb, self.device().filter(|device| device.link.streams().is_some())) {
            (Verb::Launch(kernel), Some(device)) => {
                // The lookup may take the dynamic loader's lock, which a `dlclose` holds while it waits for helpers.
                device.state().kernels.find(device, self.site(), kernel);
                let chain = Some(device.listing.number as u32);
                host::defer_target(&dependences, chain, move |issue| self.launch_in_chain(device, kernel, issue));
            }
            _ => host::defer_target(&dependences, None, move |_| self.run(verb)),
        }
    }

    fn launch_in_chain(&mut self, device: &'static Device, kernel: KernelFn, issue: &Issue) {
        let site = self.site();
        let mut predecessors: Vec<Arc<Issued>> =
            issue.predecessors().into_iter().filter_map(|token| token.downcast().ok()).collect();
        let mut inherited = None;
        predecessors.retain(|predecessor| {
            inherited.is_some() || {
                inherited = predecessor.lane.lock().take();
                inherited.is_none()
            }
        });
        let mut lane = inherited.unwrap_or_else(|| device.lane(site));
        lane.site = site;
        predecessors.drain(..).for_each(|predecessor| lane.follow(&predecessor.event));

        let flight = self.issue(&lane, kernel);
        let copies_back = self.batch.items.iter().any(|item| item.flags.contains(MapFlags::ALWAYS | MapFlags::FROM));
        match (!copies_back && !self.batch.made_entries()).then(|| lane.record()).flatten() {
            Some(event) => {
                let issued = Arc::new(Issued { event, lane: Mutex::new(Some(lane)) });
                issue.issued(issued.clone());
                issued.event.finish(site);
                issued.lane.lock().take();
            }
            None => self.await_kernel(&lane),
        }
        self.land(&device.lane(site), flight);
    }
}
