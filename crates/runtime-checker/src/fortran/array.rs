//! A Fortran variable's shape, kept after its descriptor is gone, so that a report can name the element at an address.

use ferry_abi::data::Components;
use std::fmt::Write;

use ferry_devices::fortran::{DerivedType, Descriptor, Dimension};
use ferry_devices::mapping::Span;

#[derive(Clone)]
pub struct Array {
    /// The host's address of the first element.
    base: usize,
    element_bytes: usize,
    dimensions: Vec<Dimension>,
    derived: Option<&'static DerivedType>,
}

impl Array {
    pub fn of(descriptor: Descriptor) -> Array {
        let (base, element_bytes, derived) = (descriptor.base(), descriptor.element_bytes(), descriptor.derived_type());
        Array { base, element_bytes, dimensions: descriptor.dimensions().to_vec(), derived }
    }

    /// `bounds` gives each dimension's lower bound and extent.
    pub fn contiguous(
        base: usize,
        element_bytes: usize,
        bounds: impl Iterator<Item = (isize, isize)>,
        derived: Option<&'static DerivedType>,
    ) -> Array {
        let mut stride = element_bytes as isize;
        let dimension = |(lower, extent)| {
            let next = stride * extent;
            Dimension { lower, extent, byte_stride: std::mem::replace(&mut stride, next) }
        };
        Array { base, element_bytes, dimensions: bounds.map(dimension).collect(), derived }
    }

    fn count(&self) -> usize {
        self.dimensions.iter().map(|dimension| dimension.extent.max(0) as usize).product()
    }

    /// Its storage, if it is contiguous.
    pub fn span(&self) -> Span {
        Span::at(self.base, self.count() * self.element_bytes)
    }

    /// Its bounds as in a declaration: "(0:9, 1:4)".
    pub fn bounds(&self) -> String {
        let each = self.dimensions.iter().map(|it| format!("{}:{}", it.lower, it.lower + it.extent - 1));
        format!("({})", each.collect::<Vec<_>>().join(","))
    }

    /// What follows the variable's name to designate the byte at `address`, such as "(3,2)%x(1)".
    pub fn designate(&self, address: usize) -> String {
        let (mut rest, mut subscripts) = (address.wrapping_sub(self.base) as isize, Vec::new());
        // Measure from the lowest element, since a dimension may run backwards.
        rest -= self.dimensions.iter().map(|it| ((it.extent - 1) * it.byte_stride).min(0)).sum::<isize>();
        for dimension in self.dimensions.iter().rev() {
            let stride = dimension.byte_stride.abs().max(1);
            let steps = rest.div_euclid(stride);
            rest -= steps * stride;
            let steps = if dimension.byte_stride < 0 { dimension.extent - 1 - steps } else { steps };
            subscripts.insert(0, (dimension.lower + steps).to_string());
        }
        let mut text = if subscripts.is_empty() { String::new() } else { format!("({})", subscripts.join(",")) };
        let components =
            self.derived.filter(|_| (0..self.element_bytes as isize).contains(&rest)).map(DerivedType::components);
        let before = components.into_iter().flatten().filter(|component| component.offset as isize <= rest);
        if let Some(component) = before.max_by_key(|component| component.offset) {
            let inner = component.is_in_place().then(|| {
                Array::contiguous(component.offset, component.element_bytes(), component.bounds(), component.derived())
                    .designate(rest as usize)
            });
            let _ = write!(text, "%{}{}", component.name(), inner.unwrap_or_default());
        }
        text
    }

    /// The address of each element.
    fn elements(&self) -> impl Iterator<Item = usize> {
        (0..self.count() as isize).map(|number| {
            let step = |(address, number): (usize, isize), it: &Dimension| {
                (address.wrapping_add_signed(number % it.extent * it.byte_stride), number / it.extent)
            };
            self.dimensions.iter().fold((self.base, number), step).0
        })
    }

    /// The allocated components of its elements, each with the address of its descriptor.
    ///
    /// # Safety
    /// Its storage exists and has been initialised.
    pub unsafe fn allocations(&self) -> Vec<(usize, Array)> {
        let mut found = Vec::new();
        if let Some(derived) = self.derived.filter(|derived| derived.may_have(Components::Allocatable)) {
            self.elements().for_each(|element| {
                derived.holders(Components::Allocatable, element, &mut |holder| found.push(holder))
            });
        }
        // SAFETY: the caller's contract; Fortran keeps an allocatable's descriptor defined.
        let holders = found.into_iter().filter_map(|holder| unsafe { Descriptor::at(holder) });
        holders.filter(|holder| holder.base() != 0).map(|holder| (holder.address(), Array::of(holder))).collect()
    }
}
