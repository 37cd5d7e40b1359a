//! Arithmetic across lanes.

use ferry_llvm::{Opcode, Type, Value};

use super::Widener;
use super::control::Mask;
use crate::tune::{is_pure, is_speculatable, masked};

/// One value of the original loop, in all the lanes.
#[derive(Clone, Copy)]
pub enum Lanes {
    Same(Value),
    /// Lane `k` has `first + k * stride`; a pointer's stride is in bytes. If `exact`, that sum does not overflow.
    Linear {
        first: Value,
        stride: Value,
        exact: bool,
    },
    Each(Value),
}

impl Lanes {
    /// The one value that changes as an inner loop repeats.
    pub fn representative(self) -> Value {
        let (Self::Same(value) | Self::Linear { first: value, .. } | Self::Each(value)) = self;
        value
    }

    pub fn represented_by(self, value: Value) -> Self {
        match self {
            Self::Same(_) => Self::Same(value),
            Self::Linear { stride, exact, .. } => Self::Linear { first: value, stride, exact },
            Self::Each(_) => Self::Each(value),
        }
    }
}

/// Intrinsics whose operands all have the result's type, and which every vector unit does quickly.
const ELEMENTWISE: &[&str] = &[
    "ceil", "copysign", "fabs", "floor", "fma", "fmuladd", "fshl", "fshr", "maxnum", "minnum", "rint", "round", "smax",
    "smin", "sqrt", "trunc", "umax", "umin",
];

/// Calls that only inform the optimiser.
const HINTS: &[&str] = &["llvm.assume", "llvm.experimental.noalias.scope.decl"];

/// The largest stride that is trusted not to overflow in the lanes that are not running.
const SMALL_STRIDE: u64 = 64;

impl Widener<'_> {
    /// What stands for a value that has been emitted or that comes from outside the loop.
    pub(super) fn get(&self, value: Value) -> Option<Lanes> {
        let is_inside = value.is_instruction() && self.inside.contains(&value.block());
        if is_inside { self.lanes.get(&value).copied() } else { Some(Lanes::Same(value)) }
    }

    pub(super) fn vector_type(&self, ty: Type) -> Option<Type> {
        let is_element = ty.is_pointer() || ty == Type::f32() || ty == Type::f64() || ty.int_bits()? <= 64;
        is_element.then(|| ty.vector(self.width))
    }

    pub(super) fn vector(&self, lanes: Lanes) -> Value {
        let builder = &self.builder;
        match lanes {
            Lanes::Same(value) => builder.splat(value, self.width),
            Lanes::Each(vector) => vector,
            Lanes::Linear { first, stride, .. } => {
                let numbers: Vec<_> = (0..self.width).map(|lane| stride.ty().constant(lane.into())).collect();
                let numbers = stride.ty().vector(self.width).aggregate(&numbers);
                self.advance(builder.splat(first, self.width), builder.mul(numbers, builder.splat(stride, self.width)))
            }
        }
    }

    /// For a linear value, `lane` may lie past the last.
    pub(super) fn lane(&self, lanes: Lanes, lane: u32) -> Value {
        match lanes {
            Lanes::Same(value) => value,
            Lanes::Each(vector) => self.builder.extract_lane(vector, lane),
            Lanes::Linear { first, stride, .. } => {
                self.advance(first, self.builder.mul(stride, stride.ty().constant(lane.into())))
            }
        }
    }

    fn advance(&self, from: Value, by: Value) -> Value {
        if from.ty() == by.ty() {
            self.builder.add(from, by)
        } else {
            self.builder.any_address(Type::i8(), from, &[by])
        }
    }

    /// A vector of what `make` gives for each lane.
    pub(super) fn lane_by_lane(&self, ty: Type, make: impl Fn(u32) -> Value) -> Value {
        (0..self.width).fold(ty.poison(), |vector, lane| self.builder.insert_lane(vector, make(lane), lane))
    }

    pub(super) fn count(&mut self, is_fast: bool) {
        *(if is_fast { &mut self.fast } else { &mut self.slow }) += usize::from(!self.open.is_empty());
    }

    pub(super) fn run_instruction(&mut self, original: Value, mask: Mask) -> Option<()> {
        if original.callee_name().is_some_and(|name| HINTS.contains(&name.as_str())) {
            return Some(());
        }
        let operands: Vec<_> = original.operands().into_iter().map(|value| self.get(value)).collect::<Option<_>>()?;
        if original.is_plain_access() && original.is_store() {
            return self.store(original, operands[0], operands[1], mask);
        }
        (is_pure(original) || original.is_plain_access()).then_some(())?;
        let lanes = if operands.iter().all(|operand| matches!(operand, Lanes::Same(_))) {
            let operands: Vec<_> = operands.iter().map(|operand| operand.representative()).collect();
            let copy = |this: &mut Self| Some(vec![this.builder.copy_with(original, &operands)]);
            Lanes::Same(self.guarded(if is_speculatable(original) { Mask::all() } else { mask }, copy)?[0])
        } else if original.is_load() {
            Lanes::Each(self.load(original, operands[0], mask)?)
        } else {
            original.operands().iter().try_for_each(|operand| self.vector_type(operand.ty()).map(drop))?;
            match self.linear(original, &operands) {
                // The first lane may be one that does not run, for which the program promises nothing.
                Some(Lanes::Linear { first, stride, exact }) if !mask.is_common() => {
                    let is_small = stride.as_int().is_some_and(|stride| stride.unsigned_abs() <= SMALL_STRIDE);
                    Lanes::Linear { first, stride, exact: exact && is_small }
                }
                Some(linear) => linear,
                None => Lanes::Each(self.widen(original, &operands, mask)?),
            }
        };
        self.lanes.insert(original, lanes);
        Some(())
    }

    /// The result, if it rises evenly from lane to lane.
    fn linear(&self, original: Value, operands: &[Lanes]) -> Option<Lanes> {
        use Lanes::{Linear, Same};
        use Opcode::*;
        let (builder, ty, opcode) = (&self.builder, original.ty(), original.opcode()?);
        let parts = |lanes| match lanes {
            Same(value) => Some((value, if value.ty().is_pointer() { Type::i64() } else { value.ty() }.zero(), true)),
            Linear { first, stride, exact } => Some((first, stride, exact)),
            Lanes::Each(_) => None,
        };
        let (first, stride, exact) = match (opcode, operands) {
            (LLVMAdd | LLVMSub | LLVMOr, &[left, right]) if opcode != LLVMOr || original.is_disjoint() => {
                let (left, right, opcode) =
                    (parts(left)?, parts(right)?, if opcode == LLVMOr { LLVMAdd } else { opcode });
                (builder.binary(opcode, left.0, right.0), builder.binary(opcode, left.1, right.1), left.2 && right.2)
            }
            (LLVMMul | LLVMShl, &[Linear { first, stride, exact }, Same(factor)])
            | (LLVMMul, &[Same(factor), Linear { first, stride, exact }]) => {
                (builder.binary(opcode, first, factor), builder.binary(opcode, stride, factor), exact)
            }
            (LLVMTrunc | LLVMSExt, &[Linear { first, stride, exact }]) if exact || opcode == LLVMTrunc => {
                (builder.resize(first, ty, true), builder.resize(stride, ty, true), exact)
            }
            (LLVMZExt, &[Linear { first, stride, exact: true }]) if original.is_not_negative() => {
                // A lane that is not running may be negative, and the first lane may be one of those.
                return Some(Linear {
                    first: builder.resize(first, ty, true),
                    stride: builder.resize(stride, ty, true),
                    exact: true,
                });
            }
            (LLVMGetElementPtr, [base, indices @ ..]) => {
                let indices: Vec<_> = indices.iter().map(|&index| parts(index)).collect::<Option<_>>()?;
                let (base, mut stride, _) = parts(*base)?;
                let mut stepped = original.stepped_type().array(0);
                for &(index, index_stride, _) in &indices {
                    let is_field = stepped.length().is_none();
                    stepped = stepped.parts()[if is_field { index.as_int()? as usize } else { 0 }];
                    if !index_stride.is_zero() {
                        (index.ty() == Type::i64()).then_some(())?;
                        let bytes = Value::i64(self.module.size_of(stepped) as i64);
                        stride = builder.add(stride, builder.mul(index_stride, bytes));
                    }
                }
                let firsts: Vec<_> = indices.iter().map(|index| index.0).collect();
                (builder.any_address(original.stepped_type(), base, &firsts), stride, false)
            }
            _ => return None,
        };
        Some(Linear { first, stride, exact: exact && (opcode == LLVMSExt || original.has_no_signed_wrap()) })
    }

    fn widen(&mut self, original: Value, operands: &[Lanes], mask: Mask) -> Option<Value> {
        use Opcode::*;
        let (ty, opcode) = (self.vector_type(original.ty())?, original.opcode()?);
        if opcode == LLVMCall {
            return self.widen_call(original, &operands[..operands.len() - 1], ty, mask);
        }
        self.count(is_speculatable(original));
        let builder = &self.builder;
        let vectors: Vec<_> = operands.iter().map(|&operand| self.vector(operand)).collect();
        let result = match (opcode, &vectors[..]) {
            (LLVMGetElementPtr, _) => {
                let narrow = |(&lanes, &vector)| if let Lanes::Same(value) = lanes { value } else { vector };
                let operands: Vec<_> = operands.iter().zip(&vectors).map(narrow).collect();
                builder.any_address(original.stepped_type(), operands[0], &operands[1..])
            }
            (LLVMSelect, &[test, left, right]) => builder.select(test, left, right),
            (LLVMICmp, &[left, right]) => builder.compare(original.int_predicate()?, left, right),
            (LLVMFCmp, &[left, right]) => builder.compare_reals(original.real_predicate()?, left, right),
            (LLVMFNeg, &[value]) => builder.negate_real(value),
            (LLVMFreeze, &[value]) => builder.freeze(value),
            (_, &[value]) => builder.cast(opcode, value, ty),
            (_, &[left, right]) if !is_speculatable(original) => {
                let one = builder.splat(original.ty().constant(1), self.width);
                builder.binary(opcode, left, builder.select(self.bits(mask), right, one))
            }
            (_, &[left, right]) => builder.binary(opcode, left, right),
            _ => return None,
        };
        result.allow(&[original.fast_math()]);
        Some(result)
    }

    fn widen_call(&mut self, original: Value, arguments: &[Lanes], ty: Type, mask: Mask) -> Option<Value> {
        // Every lane makes the call, running or not.
        if !is_speculatable(original) {
            return None;
        }
        let (callee, name) = (original.callee()?, original.callee_name()?);
        let operation = match name.strip_prefix("llvm.") {
            Some(overloaded) => overloaded.split('.').next()?,
            None if original.ty() == Type::f32() => name.strip_suffix('f').unwrap_or_default(),
            None => &name,
        };
        let wide = match ELEMENTWISE.contains(&operation) {
            true => Some(self.module.intrinsic(&format!("llvm.{operation}"), &[ty])),
            false => self.unit.library_function(self.module, operation, ty),
        };
        self.count(wide.is_some());
        let Some(wide) = wide else {
            let arguments_in = |lane| arguments.iter().map(|&argument| self.lane(argument, lane)).collect::<Vec<_>>();
            // A lane that is not running may hold poison, which a call may not be given.
            let settled = |value: Value| if value.is_constant() { value } else { self.builder.freeze(value) };
            let call =
                |lane| self.builder.call(callee, &arguments_in(lane).into_iter().map(settled).collect::<Vec<_>>());
            return Some(self.lane_by_lane(ty, call));
        };
        let mut vectors: Vec<_> = arguments.iter().map(|&argument| self.vector(argument)).collect();
        let is_masked = !wide.is_intrinsic() && mask != Mask::all();
        vectors.extend(is_masked.then(|| self.bits(mask)));
        let call = self.builder.call(if is_masked { masked::stand_in(self.module, wide) } else { wide }, &vectors);
        call.allow(&[original.fast_math()]);
        Some(call)
    }
}
