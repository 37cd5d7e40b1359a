//! A map from spans of addresses that do not overlap.

use std::collections::BTreeMap;

use crate::device::mapping::Span;

pub struct Spans<T>(BTreeMap<usize, (Span, T)>);

impl<T> Spans<T> {
    pub const EMPTY: Spans<T> = Spans(BTreeMap::new());

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// From the highest down.
    pub fn overlapping(&self, span: Span) -> impl Iterator<Item = &(Span, T)> {
        let below = self.0.range(..span.or_first_byte().end).rev();
        below.map(|(_, found)| found).take_while(move |(found, _)| found.end > span.begin)
    }

    pub fn at(&self, address: usize) -> Option<&(Span, T)> {
        self.overlapping(Span::at(address, 0)).next()
    }

    pub fn at_mut(&mut self, address: usize) -> Option<&mut T> {
        self.0
            .range_mut(..=address)
            .next_back()
            .filter(|(_, (span, _))| address < span.end)
            .map(|(_, (_, value))| value)
    }

    /// The widest span around `address`, which is in none, that overlaps none.
    pub fn gap(&self, address: usize) -> Span {
        let begin = self.0.range(..=address).next_back().map_or(0, |(_, (span, _))| span.end);
        Span { begin, end: self.0.range(address..).next().map_or(usize::MAX, |(&begin, _)| begin) }
    }

    /// Removes the one that begins at `address`.
    pub fn remove(&mut self, address: usize) -> Option<(Span, T)> {
        self.0.remove(&address)
    }

    pub fn evict(&mut self, span: Span) -> Vec<T> {
        let doomed: Vec<usize> = self.overlapping(span).map(|(span, _)| span.begin).collect();
        doomed.into_iter().filter_map(|begin| self.remove(begin)).map(|(_, value)| value).collect()
    }

    /// Gives what was there before.
    pub fn replace(&mut self, span: Span, value: T) -> Vec<T> {
        let evicted = self.evict(span);
        self.0.insert(span.begin, (span, value));
        evicted
    }
}
