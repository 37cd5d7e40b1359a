//! Reads device code back out of what the linker made.

use std::fs::File;
use std::io;
use std::path::Path;

use ferry_middle::DEVICE_SECTION;
use object::elf::{DT_NEEDED, DT_RPATH, DT_RUNPATH};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectKind, ObjectSection, ObjectSymbol, ReadCache};

use crate::failure::{Failure, Result};

/// An executable or shared library that has device code.
pub struct Linked {
    pub section: Vec<u8>,
    /// The libraries that it needs, and the folders that it looks for them in.
    pub needed: Vec<String>,
    pub run_path: Vec<String>,
}

/// Whether an executable or shared library takes the symbol from some shared library.
pub fn imports(path: &Path, name: &str) -> bool {
    let Ok(cache) = File::open(path).map(ReadCache::new) else { return false };
    let elf = ElfFile64::<Endianness, _>::parse(&cache);
    elf.is_ok_and(|elf| elf.dynamic_symbols().any(|symbol| symbol.is_undefined() && symbol.name() == Ok(name)))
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
        let Some(elf) = ElfFile64::<Endianness, _>::parse(&cache).ok().filter(|elf| wanted(elf.kind())) else {
            return Ok(None);
        };
        let Some(section) = elf.section_by_name(DEVICE_SECTION) else { return Ok(None) };
        let section =
            section.data().map_err(io::Error::other).map_err(Failure::cannot("read device code from", path))?;
        let dynamic = elf.elf_dynamic_table().unwrap_or_default();
        let words = |tags: &[_]| {
            let texts = dynamic.iter().filter(|it| tags.contains(&it.tag)).filter_map(|it| dynamic.string(it).ok());
            texts
                .flat_map(|text| text.split(|&byte| byte == b':'))
                .map(|it| String::from_utf8_lossy(it).into())
                .collect()
        };
        let (needed, run_path) = (words(&[DT_NEEDED]), words(&[DT_RUNPATH, DT_RPATH]));
        Ok(Some(Self { section: section.to_vec(), needed, run_path }))
    }
}
