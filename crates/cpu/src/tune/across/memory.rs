//! Loads and stores whose address differs from lane to lane.

use ferry_llvm::{Attribute, Builder, Place, Type, Value};

use super::Widener;
use super::control::Mask;
use super::values::Lanes;
use crate::tune::shape::Shape;

impl Widener<'_> {
    /// The first lane's address, if the others follow it with no gap.
    fn consecutive(&mut self, address: Lanes, element: Type) -> Option<Value> {
        let bytes = self.module.size_of(element);
        let is_packed = element.int_bits().is_none_or(|bits| u64::from(bits) == 8 * bytes);
        let first = match address {
            Lanes::Linear { first, stride, .. } if is_packed && stride.as_int() == Some(bytes as i64) => Some(first),
            _ => None,
        };
        if !self.open.is_empty() {
            self.columns = Some(first.is_some() && self.columns != Some(false));
        }
        first
    }

    /// Calls `llvm.masked.NAME`, whose argument number `at` is the address.
    fn masked(&self, name: &str, original: Value, ty: Type, arguments: &[Value], at: usize) -> Value {
        let intrinsic = self.module.intrinsic(&format!("llvm.masked.{name}"), &[ty, arguments[at].ty()]);
        let call = self.builder.call(intrinsic, arguments);
        call.add_attribute(Place::Parameter(at), Attribute::number("align", original.alignment().into()));
        call
    }

    pub(super) fn load(&mut self, original: Value, address: Lanes, mask: Mask) -> Option<Value> {
        let ty = self.vector_type(original.ty())?;
        if let Some(first) = self.consecutive(address, original.ty()) {
            self.count(true);
            return Some(self.masked("load", original, ty, &[first, self.bits(mask), ty.zero()], 0));
        }
        self.is_irregular |= !self.open.is_empty();
        // Separate loads beat a gather instruction, and cost no more than they did, unless that loop had vectors.
        if mask == Mask::all() && matches!(address, Lanes::Linear { .. }) {
            self.slow += usize::from(self.open.last().is_some_and(|(shape, _)| shape.ordered_recurrences().is_empty()));
            return Some(self.lane_by_lane(ty, |lane| self.builder.copy_with(original, &[self.lane(address, lane)])));
        }
        let gather =
            |this: &Self, bits, others| this.masked("gather", original, ty, &[this.vector(address), bits, others], 0);
        let unchanging = |(shape, _): &(&Shape, _)| !shape.defines(original.operand(0)) && !shape.stores();
        let Some((_, before_loop)) = self.open.iter().copied().find(unchanging) else {
            self.count(false);
            return Some(gather(self, self.bits(mask), ty.zero()));
        };
        // The load gives the same throughout an inner loop, but a lane may make it only once its iteration would have.
        let flags = Type::i1().vector(self.width);
        let [loaded, values] = [flags, ty].map(|ty| self.builder.function().add_local(ty));
        Builder::before(before_loop).store(flags.zero(), loaded);
        let had = self.builder.load(flags, loaded);
        let wanted = self.builder.and(self.bits(mask), self.builder.not(had));
        self.guarded(Mask::of(wanted), |this| {
            this.builder.store(gather(this, wanted, this.builder.load(ty, values)), values);
            this.builder.store(this.builder.or(had, wanted), loaded);
            Some(Vec::new())
        })?;
        Some(self.builder.load(ty, values))
    }

    pub(super) fn store(&mut self, original: Value, value: Lanes, address: Lanes, mask: Mask) -> Option<()> {
        let (element, pointer) = (original.operand(0).ty(), original.operand(1));
        let ty = self.vector_type(element)?;
        // Under a mask, one lane at most stores to a common address, or all store the same.
        let is_common = matches!(address, Lanes::Same(_)) && mask.is_common();
        if is_common || self.private.as_ref()?.may_hold(pointer) {
            return None;
        }
        let first = self.consecutive(address, element);
        self.count(first.is_some());
        let (name, address) = first.map_or_else(|| ("scatter", self.vector(address)), |first| ("store", first));
        self.masked(name, original, ty, &[self.vector(value), address, self.bits(mask)], 1);
        Some(())
    }
}
