//! Reads a constant out of an executable or a shared library.

use std::fs::File;
use std::ops::Range;
use std::path::PathBuf;

use ferry_middle::{Address, Constant, Target};
use object::elf::{R_X86_64_64, R_X86_64_COPY, R_X86_64_RELATIVE};
use object::read::elf::{ElfFile64, ElfSymbol64};
use object::{
    Endianness, Object, ObjectKind, ObjectSection, ObjectSegment, ObjectSymbol, ObjectSymbolTable, ReadCache,
    Relocation, RelocationFlags, RelocationTarget, SectionKind, SymbolKind,
};

const WORD: u64 = 8;
/// A copy is aligned as its original happens to be, up to this.
const MOST_ALIGNMENT: u64 = 64;

type Data<'a> = &'a ReadCache<File>;
type Elf<'a> = ElfFile64<'a, Endianness, Data<'a>>;
type Symbol<'a, 'b> = ElfSymbol64<'a, 'b, Endianness, Data<'a>>;

/// The definition in the first of `files` that has one, unless it can change.
pub fn find(files: &[PathBuf], name: &str) -> Option<Constant> {
    for (number, file) in files.iter().enumerate() {
        let cache = ReadCache::new(File::open(file).ok()?);
        let elf = Elf::parse(&cache).ok()?;
        let named = |symbol: &Symbol| symbol.name() == Ok(name) && !symbol.is_undefined();
        let exported = elf.dynamic_symbols().find(named);
        // A link makes hidden symbols local, like the `static` variables that may have the same name.
        let own: Vec<_> = if number == 0 { elf.symbols().filter(named).collect() } else { Vec::new() };
        let global = exported.or(own.iter().copied().find(ObjectSymbol::is_global));
        let symbol = match (global, &own[..]) {
            (Some(symbol), _) => symbol,
            (None, []) => continue,
            (None, [only]) if !elf.dynamic_symbols().any(|symbol| symbol.name() == Ok(name)) => *only,
            (None, _) => return None,
        };
        let range = symbol.address()..symbol.address() + symbol.size();
        let relocations: Vec<_> = elf.dynamic_relocations().into_iter().flatten().collect();
        let relocations: Vec<_> = relocations.into_iter().filter(|(at, _)| range.contains(at)).collect();
        // The loader fills this one from a library's.
        if relocations.iter().any(|(_, it)| it.flags() == RelocationFlags::Elf { r_type: R_X86_64_COPY }) {
            continue;
        }
        return read(&elf, symbol, range, &relocations);
    }
    None
}

fn read(elf: &Elf, symbol: Symbol, range: Range<u64>, relocations: &[(u64, Relocation)]) -> Option<Constant> {
    let section = elf.section_by_index(symbol.section_index()?).ok()?;
    let is_relocated = section.name() == Ok(".data.rel.ro");
    let is_read_only =
        is_relocated || matches!(section.kind(), SectionKind::ReadOnlyData | SectionKind::ReadOnlyString);
    if !is_read_only || symbol.kind() != SymbolKind::Data {
        return None;
    }
    let bytes = section.data_range(range.start, symbol.size()).ok()??.to_vec();
    let mut addresses: Vec<_> = relocations
        .iter()
        .map(|(at, it)| Address { offset: at - range.start, target: relocated(elf, it), is_doubtful: false })
        .collect();
    // Without position-independent code, or with packed relocations, an address stands in its place like any number.
    if elf.kind() == ObjectKind::Executable || is_relocated && elf.section_by_name(".relr.dyn").is_some() {
        for (offset, word) in (0..).step_by(WORD as usize).zip(bytes.as_chunks().0) {
            let value = u64::from_le_bytes(*word);
            let is_loaded = elf.segments().any(|it| (it.address()..=it.address() + it.size()).contains(&value));
            if value != 0 && is_loaded && addresses.iter().all(|address| address.offset != offset) {
                addresses.push(Address { offset, target: target_at(elf, value), is_doubtful: true });
            }
        }
    }
    addresses.sort_by_key(|address| address.offset);
    let is_whole = |address: &Address| address.offset.is_multiple_of(WORD) && address.offset + WORD <= symbol.size();
    if !addresses.iter().all(is_whole) {
        return None;
    }
    Some(Constant { bytes, alignment: 1 << (range.start | MOST_ALIGNMENT).trailing_zeros(), addresses })
}

fn relocated(elf: &Elf, relocation: &Relocation) -> Option<Target> {
    match (relocation.flags(), relocation.target()) {
        (RelocationFlags::Elf { r_type: R_X86_64_RELATIVE }, _) => target_at(elf, relocation.addend() as u64),
        (RelocationFlags::Elf { r_type: R_X86_64_64 }, RelocationTarget::Symbol(index)) => {
            target(elf.dynamic_symbol_table()?.symbol_by_index(index).ok()?, relocation.addend())
        }
        _ => None,
    }
}

/// The global symbol that holds an address.
fn target_at(elf: &Elf, address: u64) -> Option<Target> {
    let holds = |symbol: &Symbol| (symbol.address()..symbol.address() + symbol.size()).contains(&address);
    let symbol = elf.symbols().filter(|it| it.is_global() && it.kind() != SymbolKind::Tls).find(holds)?;
    target(symbol, (address - symbol.address()) as i64)
}

fn target(symbol: Symbol, distance: i64) -> Option<Target> {
    Some(Target { symbol: symbol.name().ok()?.to_owned(), distance, is_function: symbol.kind() == SymbolKind::Text })
}
