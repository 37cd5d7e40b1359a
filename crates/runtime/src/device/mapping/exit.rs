//! Leaving a data environment. All counts fall before anything is copied, so clause order does not matter.

use ferry_abi::data::MapFlags;

use super::{Action, Batch, Entry, Item, MapError, Plan, Rules, Table, Transfer, UNHELD};

impl Table {
    /// Unmaps the batch, and adds the work to `plan`, which is empty. A batch that has entered gives up what it took.
    pub fn exit(&mut self, batch: &Batch, plan: &mut Plan) -> Result<(), MapError> {
        self.clock += 1;
        let (rules, clock) = (batch.rules, self.clock);
        // An item that took only what it found has no claim on what has come since.
        let claims = |item: &Item, entry: &Entry| {
            let took_all = !item.span.is_empty() && !item.flags.intersects(MapFlags::IMPLICIT | MapFlags::IF_PRESENT);
            took_all || batch.entered.is_none_or(|entered| entry.born <= entered)
        };
        let items = || batch.items.iter().filter(|item| item.counts(rules));

        let mut more_to_do = false;
        for item in items() {
            if batch.entered.is_none() {
                self.check_presence(item, rules, item.flags.contains(MapFlags::PRESENT))?;
            }
            for entry in self.parts_mut(item.span).filter(|entry| claims(item, entry)) {
                if let Some(count) = entry.count_once(rules, clock) {
                    *count = count.saturating_sub(1);
                }
                if let Some(count) = entry.count(rules).filter(|_| item.flags.contains(MapFlags::DELETE)) {
                    *count = 0;
                }
                more_to_do |= entry.tenure == UNHELD || item.flags.contains(MapFlags::ALWAYS);
            }
        }
        if more_to_do {
            for item in items().filter(|item| item.flags.contains(MapFlags::FROM) && !item.span.is_empty()) {
                let always = item.flags.contains(MapFlags::ALWAYS);
                let due = self.parts(item.span).filter(|entry| entry.tenure == UNHELD || always && claims(item, entry));
                let copy =
                    |part: &Entry| Transfer::new(Action::ToHost, item.name, item.span.within(part.span), part.shift);
                plan.transfers.extend(due.map(copy));
            }
            self.spare_pointers(plan);
            items().for_each(|item| self.remove_all(item.span, plan, |entry| entry.tenure == UNHELD));
        }
        if rules != Rules::OpenMp {
            for item in batch.items.iter().filter(|item| item.attached || batch.entered.is_none()) {
                self.detach(item, plan);
            }
        }
        Ok(())
    }
}
