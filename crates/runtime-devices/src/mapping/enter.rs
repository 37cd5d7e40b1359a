//! Entering a data environment (OpenMP 5.2, 5.8.3; OpenACC 3.3, 2.7).
//!
//! Clause order must not matter, so the work goes in passes over the whole batch: hold what is present, make entries
//! for what is absent, attach pointers, and last keep the copies off those pointers.

use ferry_abi::data::MapFlags;

use super::{Action, Allocator, Batch, Entry, Item, MapError, Plan, Rules, Shift, Span, Table, Tenure};

impl Table {
    /// Maps the batch, and adds the work to `plan`, which is empty.
    pub fn enter(&mut self, batch: &mut Batch, memory: &impl Allocator, plan: &mut Plan) -> Result<(), MapError> {
        self.clock += 1;
        batch.entered = Some(self.clock);
        batch.chosen.clear();
        let holder = Holder { rules: batch.rules, queues: batch.queues, clock: self.clock };

        for (number, item) in batch.items.iter_mut().enumerate().filter(|(_, item)| !item.span.is_empty()) {
            item.shift = self.hold(item, holder, plan)?;
            if item.shift.is_none() && !item.flags.contains(MapFlags::IF_PRESENT) {
                if item.flags.contains(MapFlags::PRESENT) {
                    return Err(MapError::absent(item));
                }
                batch.chosen.push(number);
            }
        }
        batch.made_entries = !batch.chosen.is_empty();
        if batch.made_entries {
            self.create(batch, holder, memory, plan)?;
        }
        for item in &mut batch.items {
            if item.span.is_empty() {
                item.shift = self.hold_empty(item, holder)?;
            } else if item.shift.is_none() {
                // Another item may just have brought it.
                item.shift = self.locate(item.span);
            }
            if item.pointer.is_some_and(|pointer| self.last_part(Span::of_pointer(pointer)).is_some()) {
                self.attach(item, plan);
            }
        }
        self.remember_links(batch);
        self.spare_pointers(plan);
        batch.index_bases();
        Ok(())
    }

    /// Counts the batch in the entries that serve `item`, if there are any.
    #[inline(always)]
    fn hold(&mut self, item: &mut Item, holder: Holder, plan: &mut Plan) -> Result<Option<Shift>, MapError> {
        let Some(last) = self.last_part(item.span) else {
            let managed = self.locate_managed(item.span.begin).filter(|_| !item.flags.contains(MapFlags::CAPTURE));
            if managed.is_none() && item.flags.contains(MapFlags::ITSELF) {
                return Err(MapError::NotItself { name: item.name, span: item.span });
            }
            // What no clause names may be used only in part, and what must be present has had its hint.
            if managed.is_some() && !item.flags.intersects(MapFlags::IMPLICIT | MapFlags::PRESENT) {
                self.prefetch(item, Action::ToDevice, plan);
            }
            return Ok(managed);
        };
        if item.flags.contains(MapFlags::ITSELF) {
            return Err(MapError::AlreadyPresent { name: item.name, span: item.span, other: Box::new(*last) });
        }
        let mut shift = last.shift;
        if last.span.holds(item.span) {
            holder.count(last);
        } else {
            let last = *last;
            if !item.flags.contains(MapFlags::IMPLICIT) && self.locate(item.span).is_none() {
                return Err(MapError::partly_present(item, &last));
            }
            if self.parts(item.span).any(|part| part.shift != shift) {
                let actual = self.actual_argument(item).ok_or_else(|| MapError::apart(self.parts(item.span), item))?;
                (item.span, shift) = (actual.span, actual.shift);
            }
            self.change_parts(item.span, |part| holder.count(part));
        }
        if item.flags.always_copies(MapFlags::TO) {
            self.copy_parts(item, Action::ToDevice, plan);
        }
        Ok(Some(shift))
    }

    /// Fortran programs declare a dummy array somewhat larger than the actual one, so that it overlaps whatever follows.
    /// Gives the entry of the actual one, if the item starts with that and the rest is in other variables.
    #[cold]
    fn actual_argument(&self, item: &Item) -> Option<&Entry> {
        let first = self.parts(item.span).last().filter(|first| first.span.begin == item.span.begin)?;
        let name = |entry: &Entry| entry.name.or_address(0).to_string();
        let is_another = |part: &Entry| part.base >= first.span.end && name(part) != name(first);
        let is_slight = item.span.end - first.span.end < first.span.end - first.span.begin;
        let mut rest = self.parts(item.span).filter(|part| part.span != first.span);
        Some(first).filter(|_| item.is_plain_array && is_slight && rest.all(is_another))
    }

    /// An item with no bytes makes no entry, but finds the one that it points into.
    fn hold_empty(&mut self, item: &Item, holder: Holder) -> Result<Option<Shift>, MapError> {
        if item.counts(holder.rules) {
            self.change_parts(item.span, |entry| holder.count(entry));
        }
        // A kernel gets an absent pointer as it is, so for most it makes no difference.
        let matters = item.pointer.is_some() || item.flags.contains(MapFlags::PRESENT);
        let managed = || if matters { self.locate_managed(item.span.begin) } else { None };
        let shift = self.locate_pointer(item.span.begin).or_else(managed);
        // Programs write `present(a[0:n])` whatever `n` is, and OpenACC lets them.
        let excused = item.span.begin == 0 || holder.rules != Rules::OpenMp && !item.flags.contains(MapFlags::IMPLICIT);
        if shift.is_none() && item.flags.contains(MapFlags::PRESENT) && !excused {
            return Err(MapError::absent(item));
        }
        Ok(shift)
    }

    /// Copies what is present of `item`.
    pub(super) fn copy_parts(&self, item: &Item, action: Action, plan: &mut Plan) {
        self.parts(item.span).for_each(|part| part.copy(item, action, plan));
    }
}

impl Item {
    /// Whether it takes part in reference counting. With no bytes, only OpenMP's explicit items do, which is what
    /// makes `map(delete: p[:0])` work.
    pub(super) fn counts(&self, rules: Rules) -> bool {
        !self.span.is_empty() || rules == Rules::OpenMp && !self.flags.contains(MapFlags::IMPLICIT)
    }
}

/// The batch that is entering, as its entries record it.
#[derive(Clone, Copy)]
pub(super) struct Holder {
    rules: Rules,
    queues: u64,
    clock: u64,
}

impl Holder {
    /// Raises the entry's count, at most once per batch.
    pub(super) fn count(self, entry: &mut Entry) {
        entry.queues |= self.queues;
        if let Some(count) = entry.count_once(self.rules, self.clock) {
            *count = count.saturating_add(1);
        }
    }
}

impl Entry {
    /// The count that `rules` use, unless the batch at `clock` has had it already.
    pub(super) fn count_once(&mut self, rules: Rules, clock: u64) -> Option<&mut u32> {
        let first = std::mem::replace(&mut self.counted, clock) != clock;
        self.count(rules).filter(|_| first)
    }

    pub(super) fn count(&mut self, rules: Rules) -> Option<&mut u32> {
        let Tenure::Counted { structured, dynamic } = &mut self.tenure else { return None };
        Some(if rules == Rules::AccStructured { structured } else { dynamic })
    }
}
