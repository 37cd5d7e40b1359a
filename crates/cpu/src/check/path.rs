//! How an address is computed from arrays and members, which lets a report name the element as the source would.

use ferry_llvm::{Module, Opcode, Type, Value};

/// One index of a `getelementptr`.
pub enum Step {
    /// An element of this type.
    Index(Value, Type),
    /// The member of this type at this offset.
    Member(u64, Type),
}

/// `None` if an index is a vector.
pub fn steps(module: &Module, address: Value) -> Option<Vec<Step>> {
    let mut ty = address.stepped_type().array(0);
    let step = |index: Value| {
        index.ty().int_bits()?;
        let (whole, field) = (ty, if ty.length().is_some() { 0 } else { index.as_int()? as usize });
        ty = *whole.parts().get(field)?;
        Some(if whole.length().is_some() {
            Step::Index(index, ty)
        } else {
            Step::Member(module.offset_of(whole, field), ty)
        })
    };
    address.operands().into_iter().skip(1).map(step).collect()
}

/// Whether the `getelementptr` leads to a structure of this size.
pub fn is_structure(module: &Module, address: Value, bytes: u64) -> bool {
    let Some(Step::Index(_, ty) | Step::Member(_, ty)) = steps(module, address).and_then(|mut steps| steps.pop())
    else {
        return false;
    };
    ty.is_aggregate() && ty.length().is_none() && module.size_of(ty) == bytes
}

/// Inlining adds to a name after a dot.
fn name_of(address: Value) -> String {
    address.name().split('.').next().unwrap_or_default().to_owned()
}

/// The text of [`ferry_abi::check::Place::path`], for an access to a value of `own_size`.
pub fn of(module: &Module, pointer: Value, own_size: Option<i64>) -> String {
    let chain = std::iter::successors(Some(pointer), |it| it.is(Opcode::LLVMGetElementPtr).then(|| it.operand(0)));
    let mut words = Vec::new();
    for address in chain.filter(|it| it.is(Opcode::LLVMGetElementPtr)) {
        let name = name_of(address);
        let word = |(position, step)| match step {
            // This only makes an array of a pointer to it.
            Step::Index(index, ty)
                if position == 0 && index.is_zero() && ty.length().is_some() && address.operand_count() > 2 =>
            {
                Some(String::new())
            }
            Step::Index(index, ty) => {
                Some(format!("{}{}", if position == 0 && index.is_zero() { '?' } else { '*' }, module.size_of(ty)))
            }
            // Clang names the address after the member.
            Step::Member(offset, ty) => (!name.is_empty() && !name.contains([' ', '@']))
                .then(|| format!("{name}@{offset}+{}", module.size_of(ty))),
        };
        let own = steps(module, address).and_then(|steps| steps.into_iter().enumerate().map(word).collect());
        let is_in_bytes = address.stepped_type() == Type::i8() && own_size != Some(1);
        let Some(own): Option<Vec<_>> = own.filter(|_| !is_in_bytes) else { return String::new() };
        words.splice(0..0, own);
    }
    words.retain(|word| !word.is_empty());
    words.extend(own_size.filter(|_| words.is_empty()).map(|bytes| format!("?{bytes}")));
    let holder = Some(pointer.base_pointer()).filter(|base| base.is_load()).map(|base| base.operand(0));
    let is_member = |it: &Value| {
        it.is(Opcode::LLVMGetElementPtr) && it.operand_count() == 3 && it.stepped_type().length().is_none()
    };
    let member = holder.filter(is_member).map(name_of).filter(|name| !name.is_empty() && !name.contains(' '));
    member.map(|name| name + ">").into_iter().chain(words).collect::<Vec<_>>().join(" ")
}
