//! Reads device code back out of what the linker made.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::path::Path;

use ferry_middle::DEVICE_SECTION;
use object::{Object, ObjectKind, ObjectSection, ObjectSymbol, ReadCache};

use crate::failure::{Failure, Result};

/// An executable or shared library that has device code.
pub struct Linked {
    pub section: Vec<u8>,
    /// The symbols that its host code defines.
    pub symbols: HashSet<String>,
}

impl Linked {
    /// `None` if there is no device code, or no ELF file, as after `-Wl,--version`.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        Self::read_if(path, |_| true)
    }

    /// `None` too for any input of the link but a shared library.
    pub fn read_library(path: &Path) -> Result<Option<Self>> {
        Self::read_if(path, |kind| kind == ObjectKind::Dynamic)
    }

    fn read_if(path: &Path, wanted: impl Fn(ObjectKind) -> bool) -> Result<Option<Self>> {
        let Ok(file) = File::open(path) else { return Ok(None) };
        let cache = ReadCache::new(file);
        let Some(elf) = object::File::parse(&cache).ok().filter(|elf| wanted(elf.kind())) else { return Ok(None) };
        let Some(section) = elf.section_by_name(DEVICE_SECTION) else { return Ok(None) };
        let section =
            section.data().map_err(io::Error::other).map_err(Failure::cannot("read device code from", path))?;
        let defined = elf.symbols().chain(elf.dynamic_symbols()).filter(|symbol| symbol.is_definition());
        let symbols = defined.filter_map(|symbol| symbol.name().ok().map(String::from)).collect();
        Ok(Some(Self { section: section.to_vec(), symbols }))
    }
}
