//! Attached pointers: those whose device copy points at device memory, while the host's points at the host's.
//!
//! No copy touches an attached pointer in either direction. Under OpenMP it stays attached as long as it is present;
//! OpenACC counts attachments and undoes the last (OpenACC 3.3, 2.7.2). A Fortran descriptor counts as one
//! pointer, bounds and all.

use ferry_abi::data::MapFlags;
use ferry_abi::plugin::DeviceAddress;

use super::{Action, Bounds, Entry, Item, Plan, Span, Table, Transfer};

#[derive(Clone)]
pub(super) struct Attachment {
    value: DeviceAddress,
    bounds: Bounds,
    count: u32,
}

impl Attachment {
    fn storage(&self, pointer: usize) -> Span {
        Span::at(pointer, size_of::<DeviceAddress>() + usize::from(self.bounds.bytes))
    }
}

impl Table {
    /// Attaches the item's pointer if both are present.
    pub(super) fn attach(&mut self, item: &mut Item, plan: &mut Plan) {
        let unmoved = item.bounds.is_vacant.then_some(item.base as DeviceAddress);
        let value = item.shift.map(|target| target.apply(item.base)).or(unmoved);
        let (Some(pointer), Some(value)) = (item.pointer, value) else { return };
        let (storage, bounds) = (Span::of_pointer(pointer), item.bounds);
        let clock = self.clock;
        let Some(holder) = self.last_part(storage).filter(|entry| entry.span.holds(storage)) else { return };
        holder.has_pointers = true;
        // This batch may have planned to copy the holder already.
        plan.covers_pointers |= holder.counted == clock;
        let (shift, held) = (holder.shift, holder.span);
        item.attached = true;
        let attachment = self.attachments.get_or_insert(pointer, Attachment { value, bounds, count: 0 });
        if attachment.count == 0 || attachment.value != value || attachment.bounds != bounds {
            *attachment = Attachment { value, bounds, count: 0 };
            plan.transfers.push(Transfer::new(Action::Attach(value), item.name, storage, shift));
            let rest = Span { begin: storage.end, ..attachment.storage(pointer).within(held) };
            plan.transfers.extend((!rest.is_empty()).then(|| Transfer::new(Action::Describe, item.name, rest, shift)));
        }
        attachment.count = attachment.count.saturating_add(1);
    }

    /// Undoes one attachment of the item's pointer, or under `finalize` all of them.
    pub(super) fn detach(&mut self, item: &Item, plan: &mut Plan) {
        let Some(pointer) = item.pointer else { return };
        let Some(attachment) = self.attachments.get_mut(pointer) else { return };
        attachment.count -= 1;
        if attachment.count == 0 || item.flags.contains(MapFlags::DELETE) {
            let storage = attachment.storage(pointer);
            self.attachments.remove(pointer);
            let restore =
                |holder: &Entry| Transfer::new(Action::Detach, item.name, storage.within(holder.span), holder.shift);
            plan.transfers.extend(self.parts(Span::of_pointer(pointer)).next().map(restore));
        }
    }

    /// Cuts the attached pointers out of the plan's copies.
    pub(super) fn spare_pointers(&self, plan: &mut Plan) {
        if !plan.covers_pointers {
            return;
        }
        let pointers_in = |transfer: &Transfer| {
            let Span { begin, end } = transfer.span;
            let copies = matches!(transfer.action, Action::ToDevice | Action::ToHost);
            let straddling = || self.attachments.before(begin).next().map_or(begin, |(pointer, _)| pointer);
            let from = if copies { straddling() } else { end };
            let inside = self.attachments.from(from).take_while(move |&(pointer, _)| pointer < end);
            inside.map(|(pointer, attachment)| attachment.storage(pointer))
        };

        for whole in std::mem::take(&mut plan.transfers) {
            let mut begin = whole.span.begin;
            for gap in pointers_in(&whole).chain([Span::at(whole.span.end, 0)]) {
                if begin < gap.begin {
                    plan.transfers.push(whole.part(Span { begin, end: gap.begin }));
                }
                begin = begin.max(gap.end);
            }
        }
    }
}
