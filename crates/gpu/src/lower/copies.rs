//! Copies and fills large, aligned objects a word at a time. The back end would move single bytes.

use ferry_llvm::{Builder, Function, Module, Place, Type, Value};

use crate::analysis::{as_transfer, calls_any};

/// Up to this size the back end uses wide instructions itself.
const SMALL_BYTES: i64 = 64;
const WIDEST_BYTES: u64 = 8;

pub fn widen(module: &Module) {
    for call in module.definitions().into_iter().flat_map(Function::instructions) {
        let Some((to, from)) = as_transfer(call).filter(|_| !calls_any(call, &["llvm.memmove"])) else { continue };
        let Some(bytes) = call.operand(2).as_int().filter(|&bytes| bytes > SMALL_BYTES) else { continue };
        let alignment = |index| call.attribute(Place::Parameter(index), "align").map_or(1, |align| align.as_number());
        let aligned = alignment(0).min(from.map_or(WIDEST_BYTES, |_| alignment(1)));
        let width = aligned.min(WIDEST_BYTES).min(1 << bytes.trailing_zeros());
        let is_volatile = !call.operand(3).is_zero();
        if width == 1 || is_volatile {
            continue;
        }
        let word = Type::int(8 * width as u32);
        Builder::replace(call, |builder| {
            builder.counted_loop(Value::i64(0), Value::i64(bytes / width as i64), Value::i64(1), |index| {
                let value = match from {
                    Some(from) => builder.load(word, builder.address(word, from, &[index])),
                    None => {
                        builder.mul(builder.resize(call.operand(1), word, false), word.constant(0x0101_0101_0101_0101))
                    }
                };
                builder.store(value, builder.address(word, to, &[index]));
            });
        });
    }
}
