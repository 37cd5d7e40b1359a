//! List items and kernel arguments that are given as descriptors: the `__ferry_fortran_*` entry points of `abi.h`.

use std::collections::HashSet;
use std::ffi::c_int;

use ferry_abi::data::{Components, MapFlags};

use super::descriptor::{Descriptor, MOST_WORDS};
use crate::mapping::{Item, Name, Span};
use crate::operation::Operation;

/// One clause's item, on its way into an operation.
struct Clause<'a> {
    operation: &'a mut Operation,
    name: Name,
    flags: MapFlags,
    is_update: bool,
}

impl Clause<'_> {
    fn push(&mut self, flags: MapFlags, span: Span, base: usize, holder: Option<Descriptor>) -> &mut Item {
        let mut item = Item::new(self.name, flags, span, base, holder.map(Descriptor::address));
        item.bounds = holder.map(Descriptor::bounds).unwrap_or_default();
        self.operation.batch.items.push(item);
        self.operation.batch.items.last_mut().expect("one has been added")
    }

    fn add(&mut self, part: Descriptor, base: usize, holder: Option<Descriptor>) {
        let (flags, whole) = (self.flags, part.covering_span());
        if part.base() == 0 {
            // The device's copy of the holder must say so too.
            if holder.is_some() {
                self.push(flags, Span::at(0, 0), 0, holder);
            }
            return;
        }
        if part.is_dense() {
            self.push(flags, whole, base, holder).is_plain_array = holder.is_none() && !part.dimensions().is_empty();
            return;
        }
        // What lies between the elements belongs to others. It may be read into new memory, but never overwritten.
        let overwrites = self.is_update || flags.always_copies(MapFlags::TO);
        let by_run = flags & if overwrites { MapFlags::TO | MapFlags::FROM } else { MapFlags::FROM };
        if !self.is_update {
            self.push(flags - by_run, whole, base, holder);
        }
        if !by_run.is_empty() {
            part.for_each_run(|run| _ = self.push(flags - (MapFlags::TO - by_run), run, base, None));
        }
    }

    /// Adds what those components of the elements of `part` lead to.
    fn add_components(&mut self, part: Descriptor, which: Components) {
        let (mut pending, mut seen) = (vec![part], HashSet::new());
        while let Some(array) = pending.pop() {
            let Some(ty) = array.derived_type().filter(|ty| ty.may_have(which)) else { continue };
            let mut add = |address| {
                // Pointers may lead in a circle.
                if which == Components::All && !seen.insert(address) {
                    return;
                }
                // SAFETY: the type's table puts one there, and Flang starts it as unallocated or disassociated.
                let Some(component) = (unsafe { Descriptor::at(address) }) else { return };
                self.add(component, component.base(), Some(component));
                pending.push(component);
            };
            array.for_each_run(|run| {
                (run.begin..run.end).step_by(array.element_bytes()).for_each(|at| ty.holders(which, at, &mut add));
            });
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_fortran_map(
    operation: &mut Operation,
    name: Name,
    flags: u32,
    part: Option<Descriptor>,
    base: usize,
    holder: Option<Descriptor>,
    components: Components,
    is_update: c_int,
) {
    let Some(part) = part.or(holder.filter(|holder| holder.base() == 0)).filter(|_| operation.moves_data()) else {
        return;
    };
    let mut clause = Clause { operation, name, flags: MapFlags::from_bits_truncate(flags), is_update: is_update != 0 };
    clause.add(part, if base == 0 { part.base() } else { base }, holder);
    if components != Components::None {
        clause.add_components(part, components);
    }
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_fortran_attach(operation: &mut Operation, name: Name, flags: u32, holder: Option<Descriptor>) {
    if let Some(holder) = holder.filter(|_| operation.moves_data()) {
        let (flags, base) = (MapFlags::from_bits_truncate(flags), holder.base());
        let mut clause = Clause { operation, name, flags: flags - MapFlags::OFFERED, is_update: false };
        let motion = flags & (MapFlags::TO | MapFlags::FROM);
        if flags.contains(MapFlags::OFFERED) && !motion.is_empty() {
            clause.add(holder, base, None);
            clause.push(flags - motion, Span::at(base, 0), base, Some(holder));
        } else {
            clause.push(flags, Span::at(base, 0), base, Some(holder));
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_fortran_arg_descriptor(operation: &mut Operation, value: Option<Descriptor>, translate: c_int) {
    let mut words = [0; MOST_WORDS];
    let length = value.map_or(MOST_WORDS, |value| value.copy_as_pointer(&mut words));
    // SAFETY: any words can be read as bytes, and there are that many.
    operation.arguments.push_copy(unsafe { std::slice::from_raw_parts(words.as_ptr().cast(), 8 * length) });
    if translate != 0 {
        operation.arguments.push_pointer(0);
    }
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_fortran_arg_copy(operation: &mut Operation, value: Option<Descriptor>) {
    // The C heap aligns this for any Fortran type, and the argument keeps that alignment.
    operation.arguments.push_copy(&value.map(Descriptor::packed).unwrap_or_default());
}
