//! What well-known functions of the C and C++ libraries, of MPI and of Flang's runtime read, write and allocate.

use ferry_abi::check::AccessFlags;
use ferry_llvm::{Builder, Type, Value};

use super::{Emitter, after_return, call, formats};

pub const READS: AccessFlags = AccessFlags::empty();
const MOVES: AccessFlags = AccessFlags::MOVES;
pub const WRITES: AccessFlags = AccessFlags::WRITES;
const MAY_WRITE: AccessFlags = WRITES.union(AccessFlags::PERHAPS);

/// How much memory an argument leads to. The numbers are positions of arguments.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Size {
    Fixed(i64),
    Argument(usize),
    Product(usize, usize),
    /// The call's result, perhaps times an argument. A negative one is an error.
    Result(Option<usize>),
    /// A count, followed by an MPI datatype.
    Message(usize),
    Descriptor,
    /// A C string; or as much of one as an argument or a number allows.
    Text,
    TextUpTo(usize),
    TextOfAtMost(i64),
    /// Some bytes, if the call's result is more than the first number.
    Scanned(usize, i64),
}

/// An argument's position, what is done to the memory there, and its size.
pub type Effect = (usize, AccessFlags, Size);

fn of_c_library(name: &str) -> &'static [Effect] {
    use Size::*;
    match name {
        "fread" | "fread_unlocked" => &[(0, WRITES, Result(Some(1)))],
        "fwrite" | "fwrite_unlocked" => &[(0, MOVES, Product(1, 2))],
        "read" | "pread" | "pread64" => &[(1, WRITES, Result(None))],
        "write" | "pwrite" | "pwrite64" => &[(1, MOVES, Argument(2))],
        "memcmp" | "bcmp" => &[(0, MOVES, Argument(2)), (1, MOVES, Argument(2))],
        "qsort" => &[(0, MOVES, Product(1, 2)), (0, WRITES, Product(1, 2))],
        "strlen" | "puts" | "fputs" | "strdup" | "strrchr" | "atoi" | "atol" | "atof" => &[(0, READS, Text)],
        "strnlen" | "strndup" => &[(0, READS, TextUpTo(1))],
        "strcmp" | "strcasecmp" => &[(0, READS, Text), (1, READS, Text)],
        "strncmp" | "strncasecmp" => &[(0, READS, TextUpTo(2)), (1, READS, TextUpTo(2))],
        "strcpy" | "stpcpy" | "__strcpy_chk" => &[(1, READS, Text), (0, WRITES, Text)],
        "strncpy" | "__strncpy_chk" => &[(1, READS, TextUpTo(2)), (0, WRITES, Argument(2))],
        "strcat" | "__strcat_chk" => &[(0, READS, Text), (1, READS, Text), (0, WRITES, Text)],
        "sprintf" | "__sprintf_chk" => &[(0, WRITES, Text)],
        "snprintf" | "__snprintf_chk" => &[(0, WRITES, TextUpTo(1))],
        // `std::ostream`'s `<<` of a `const char *`.
        "_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_PKc" => &[(1, READS, Text)],
        // `std::istream::read` and `std::ostream::write`.
        "_ZNSi4readEPcl" => &[(1, MAY_WRITE, Argument(2))],
        "_ZNSo5writeEPKcl" => &[(1, MOVES, Argument(2))],
        _ => &[],
    }
}

/// What a call of `printf`, `scanf` or their kin does through the arguments after its format, if that is a constant.
fn of_format(name: &str, site: Value) -> Vec<Effect> {
    let first = site.called_type().parameters().len();
    let format =
        first.checked_sub(1).filter(|_| site.called_type().is_variadic()).and_then(|it| site.operand(it).as_text());
    let name = name.trim_start_matches('_').trim_start_matches("isoc99_").trim_start_matches("isoc23_");
    match (name.trim_end_matches("_chk"), format) {
        ("printf" | "fprintf" | "dprintf" | "sprintf" | "snprintf", Some(format)) => {
            formats::of_printing(&format, first)
        }
        ("scanf" | "fscanf" | "sscanf", Some(format)) => formats::of_scanning(&format, first),
        _ => Vec::new(),
    }
}

/// `name` is in lower case, with no prefix or suffix. Calls in which only some ranks use a buffer leave it out.
fn of_mpi(name: &str) -> &'static [Effect] {
    use Size::Message;
    match name {
        "send" | "ssend" | "bsend" | "rsend" | "isend" | "issend" | "ibsend" | "irsend" => &[(0, MOVES, Message(1))],
        "gather" | "gatherv" | "allgather" | "allgatherv" => &[(0, MOVES, Message(1))],
        "recv" | "irecv" | "bcast" | "ibcast" => &[(0, MAY_WRITE, Message(1))],
        "sendrecv" => &[(0, MOVES, Message(1)), (5, MAY_WRITE, Message(6))],
        "sendrecv_replace" => &[(0, MOVES, Message(1)), (0, MAY_WRITE, Message(1))],
        "reduce" | "ireduce" => &[(0, READS, Message(2))],
        "allreduce" | "iallreduce" | "scan" => &[(0, READS, Message(2)), (1, WRITES, Message(2))],
        "scatter" => &[(3, MAY_WRITE, Message(4))],
        _ => &[],
    }
}

/// `name` has no prefix.
fn of_flang(name: &str, arguments: &[Value]) -> &'static [Effect] {
    use Size::*;
    let starts = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    let is_reduction = starts(&["Sum", "Product", "Maxval", "Minval", "Maxloc", "Minloc", "Norm2"]);
    // With a mask, which is a descriptor after the source file's name, only some elements are read.
    let has_mask = || arguments.iter().skip(3).any(|it| it.ty().is_pointer() && !it.is_constant());
    match name {
        "Assign" | "AssignExplicitLengthCharacter" => &[(1, MOVES, Descriptor), (0, WRITES, Descriptor)],
        "ioOutputDescriptor" => &[(1, READS, Descriptor)],
        "ioOutputAscii" => &[(1, READS, Argument(2))],
        "ioInputDescriptor" => &[(1, WRITES, Descriptor)],
        "ioInputAscii" | "ioInputInteger" => &[(1, WRITES, Argument(2))],
        "ioInputLogical" => &[(1, WRITES, Fixed(1))],
        "ioInputReal32" => &[(1, WRITES, Fixed(4))],
        "ioInputReal64" | "ioInputComplex32" => &[(1, WRITES, Fixed(8))],
        "ioInputComplex64" => &[(1, WRITES, Fixed(16))],
        "RandomNumber" => &[(0, WRITES, Descriptor)],
        "All" | "Any" | "Count" => &[(0, READS, Descriptor)],
        "Transpose" | "Reshape" | "Spread" | "Cshift" | "CshiftVector" | "Transfer" => &[(1, MOVES, Descriptor)],
        _ if starts(&["Matmul"]) => &[(1, READS, Descriptor), (2, READS, Descriptor)],
        _ if starts(&["DotProduct"]) => &[(0, READS, Descriptor), (1, READS, Descriptor)],
        _ if !is_reduction || has_mask() => &[],
        _ if name.ends_with("Dim") || name.contains("loc") => &[(1, READS, Descriptor)],
        _ if name.ends_with("Character") => &[],
        _ => &[(0, READS, Descriptor)],
    }
}

/// Whether the routine of Flang's may allocate or free its first argument, and whether that is defined before.
fn reallocates(name: &str) -> Option<bool> {
    match name {
        "PointerAllocate" | "PointerAllocateSource" => Some(false),
        "Assign" | "AssignPolymorphic" | "AssignExplicitLengthCharacter" => Some(true),
        "AllocatableAllocate" | "AllocatableAllocateSource" => Some(true),
        _ => ["AllocatableDeallocate", "PointerDeallocate", "Destroy"]
            .iter()
            .any(|it| name.starts_with(it))
            .then_some(true),
    }
}

impl Emitter<'_> {
    pub(super) fn library_call(&mut self, site: Value) {
        let Some(name) = site.callee().filter(|callee| callee.is_declaration()).map(|callee| callee.name()) else {
            return;
        };
        let (arguments, flang) = (site.arguments(), name.strip_prefix("_FortranA"));
        let in_fortran = name.strip_prefix("mpi_").and_then(|it| it.strip_suffix("_f08_").or(it.strip_suffix('_')));
        let effects = match (flang, name.strip_prefix("MPI_").or(in_fortran)) {
            (Some(name), _) => of_flang(name, &arguments),
            (None, Some(name)) => of_mpi(&name.to_lowercase()),
            (None, None) => of_c_library(&name),
        };
        let (effects, reallocation) = ([&of_format(&name, site), effects].concat(), flang.and_then(reallocates));
        if effects.is_empty() && reallocation.is_none() {
            return;
        }
        let (before, Some(after)) = (Builder::before(site), after_return(site)) else { return };
        if let Some((was_defined, &array)) = reallocation.zip(arguments.first()) {
            call(self.module, &before, "reallocating", &[if was_defined { array } else { Value::null() }]);
            call(self.module, &after, "reallocated", &[self.plain_place(site), array]);
        }
        for effect in effects {
            self.effect(if effect.1.contains(WRITES) { &after } else { &before }, site, effect);
        }
    }

    /// `None` if the call's arguments are not those of the function that has its name.
    fn effect(&mut self, builder: &Builder, site: Value, (position, flags, size): Effect) -> Option<()> {
        let (module, arguments) = (self.module, site.arguments());
        let pointer = arguments.get(position).copied().filter(|it| it.ty().is_pointer())?;
        let long = |value: Value| value.ty().int_bits().map(|_| builder.resize(value, Type::i64(), true));
        let argument = |position: usize| long(*arguments.get(position)?);
        let bytes = match size {
            Size::Fixed(bytes) => Value::i64(bytes),
            Size::Argument(position) => argument(position)?,
            Size::Product(size, count) => builder.mul(argument(size)?, argument(count)?),
            Size::Result(factor) => {
                let (result, zero) = (long(site)?, Value::i64(0));
                let failed = builder.compare(ferry_llvm::IntPredicate::LLVMIntSLT, result, zero);
                builder.mul(builder.select(failed, zero, result), factor.map_or(Some(Value::i64(1)), argument)?)
            }
            Size::Message(position) => {
                let (&count, &datatype) = arguments.get(position).zip(arguments.get(position + 1))?;
                let place = self.place(site, flags, String::new());
                if count.ty().is_pointer() {
                    call(module, builder, "fortran_message", &[place, pointer, count, datatype]);
                } else {
                    let as_integer = || builder.cast(ferry_llvm::Opcode::LLVMPtrToInt, datatype, Type::i64());
                    call(
                        module,
                        builder,
                        "message",
                        &[place, pointer, count, long(datatype).unwrap_or_else(as_integer)],
                    );
                }
                return Some(());
            }
            Size::Scanned(index, bytes) => {
                let is_stored =
                    builder.compare(ferry_llvm::IntPredicate::LLVMIntSGT, long(site)?, Value::i64(index as i64));
                builder.select(is_stored, Value::i64(bytes), Value::i64(0))
            }
            Size::Text | Size::TextUpTo(_) | Size::TextOfAtMost(_) => {
                let most = match size {
                    Size::TextUpTo(position) => argument(position)?,
                    Size::TextOfAtMost(bytes) => Value::i64(bytes),
                    _ => Value::i64(-1),
                };
                pointer.as_text().is_none().then_some(())?;
                call(module, builder, "string", &[self.place(site, flags, "*1".to_owned()), pointer, most]);
                return Some(());
            }
            Size::Descriptor => {
                call(module, builder, "array", &[self.place(site, flags, String::new()), pointer]);
                return Some(());
            }
        };
        self.access(builder, site, pointer, bytes, flags);
        Some(())
    }
}
