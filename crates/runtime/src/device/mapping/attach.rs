//! Attached pointers: those whose device copy points at device memory, while the host's points at the host's.
//!
//! No copy touches an attached pointer in either direction. Under OpenMP it stays attached as long as it is present;
//! OpenACC counts attachments and undoes the last (OpenACC 3.3, 2.7.2).

use ferry_abi::data::MapFlags;
use ferry_abi::plugin::DeviceAddress;

use super::{Action, Item, Plan, Span, Table, Transfer};

#[derive(Clone)]
pub(super) struct Attachment {
    value: DeviceAddress,
    count: u32,
}

impl Table {
    /// Attaches the item's pointer if both are present.
    pub(super) fn attach(&mut self, item: &mut Item, plan: &mut Plan) {
        let (Some(pointer), Some(target)) = (item.pointer, item.shift) else { return };
        let storage = Span::of_pointer(pointer);
        let clock = self.clock;
        let Some(holder) = self.parts_mut(storage).next().filter(|entry| entry.span.holds(storage)) else { return };
        holder.has_pointers = true;
        // This batch may have planned to copy the holder already.
        plan.covers_pointers |= holder.counted == clock;
        let shift = holder.shift;
        let value = target.apply(item.base);
        item.attached = true;
        let attachment = self.attachments.entry(pointer).or_insert(Attachment { value, count: 0 });
        if attachment.count == 0 || attachment.value != value {
            *attachment = Attachment { value, count: 0 };
            plan.transfers.push(Transfer::new(Action::Attach(value), item.name, storage, shift));
        }
        attachment.count = attachment.count.saturating_add(1);
    }

    /// Undoes one attachment of the item's pointer, or under `finalize` all of them.
    pub(super) fn detach(&mut self, item: &Item, plan: &mut Plan) {
        let Some(pointer) = item.pointer else { return };
        let Some(attachment) = self.attachments.get_mut(&pointer) else { return };
        attachment.count -= 1;
        if attachment.count == 0 || item.flags.contains(MapFlags::DELETE) {
            self.attachments.remove(&pointer);
            let storage = Span::of_pointer(pointer);
            plan.transfers.extend(self.locate(storage).map(|s| Transfer::new(Action::Detach, item.name, storage, s)));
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
            let from = if copies { begin.saturating_sub(size_of::<DeviceAddress>() - 1) } else { end };
            self.attachments.range(from..end).map(|(&pointer, _)| Span::of_pointer(pointer))
        };

        for whole in std::mem::take(&mut plan.transfers) {
            let mut begin = whole.span.begin;
            for gap in pointers_in(&whole).chain([Span::at(whole.span.end, 0)]) {
                if begin < gap.begin {
                    plan.transfers.push(whole.part(Span { begin, end: gap.begin }));
                }
                begin = gap.end;
            }
        }
    }
}
