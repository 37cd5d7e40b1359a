//! Lets Flang use a library that was built with gfortran, as a system's MPI usually is, by translating its module files.
//!
//! The two compilers agree on what Fortran 77 or C could pass: addresses, values and the lengths of strings. They name
//! module procedures and describe assumed-shape arrays differently, which [`Library::adapt`] mends in Flang's IR. A name
//! that needs more, such as an allocatable or a type with bound procedures, becomes a generic with no procedure. Any use
//! of it is then an error, which [`Library::obstacles`] explains.

mod adapt;
mod constant;
mod declare;
mod file;
mod header;
mod parameters;
mod procedure;
mod translate;
mod tree;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::hash::Hasher;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub use self::header::mend_mpi_header;
use self::translate::Translation;

/// gfortran compresses its module files, and Flang does not.
const GZIP: [u8; 2] = [0x1f, 0x8b];
/// The text of a module may be this long. Open MPI's largest has 2 MB.
const LONGEST: u64 = 256 << 20;

/// Why something cannot be translated. It follows the thing's name in a sentence.
type Reason = &'static str;
type Result<T> = std::result::Result<T, Reason>;

/// The modules on one search path.
pub struct Library {
    /// The first file of each name.
    files: BTreeMap<String, PathBuf>,
    /// Those that have been looked at: `None` for Flang's own, and for one that is being translated.
    seen: BTreeMap<String, Option<Result<Rc<Translation>>>>,
    /// The words of the source, in lower case.
    words: BTreeSet<String>,
    /// The subroutines that it declares itself, as `mpif.h` does.
    own: BTreeSet<String>,
}

/// Something that the source mentions and cannot have.
pub struct Obstacle<'a> {
    pub file: &'a Path,
    /// `None` for the whole module.
    pub name: Option<&'a str>,
    /// Whether the name is a generic one, whose other procedures may be all that the source calls.
    pub is_generic: bool,
    pub reason: Reason,
}

impl Library {
    /// Translates gfortran's modules in `folders` that `source` may need, directly or through other modules.
    pub fn for_source(source: &str, folders: &[PathBuf]) -> Library {
        let entries = folders.iter().rev().filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten();
        let files =
            entries.filter_map(|entry| Some((entry.file_name().to_str()?.strip_suffix(".mod")?.into(), entry.path())));
        let words = source.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').map(str::to_ascii_lowercase);
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        let own = words.windows(2).filter(|pair| pair[0] == "subroutine").map(|pair| pair[1].clone()).collect();
        let mut library =
            Library { files: files.collect(), seen: BTreeMap::new(), words: words.into_iter().collect(), own };
        // A submodule's file is `MODULE-SUBMODULE.mod`. Fixed form needs no blank after `use`.
        let is_mentioned = |word: &str| library.words.contains(word) || library.words.contains(&format!("use{word}"));
        let wanted: Vec<String> =
            library.files.keys().filter(|name| name.split('-').all(is_mentioned)).cloned().collect();
        for name in wanted {
            library.module(&name);
        }
        library
    }

    /// The name and text of each of Flang's module files that stands in for one of gfortran's.
    pub fn translations(&self) -> impl Iterator<Item = (String, String)> {
        self.seen.iter().filter_map(|(name, outcome)| {
            // Flang refuses an empty file in one line, where it would list each byte of gfortran's.
            let Ok(Translation { text, .. }) = outcome.as_ref()?.as_deref() else {
                return Some((format!("{name}.mod"), String::new()));
            };
            let mut sum = fnv::FnvHasher::default();
            sum.write(text.as_bytes());
            Some((format!("{name}.mod"), format!("\u{feff}!mod$ v1 sum:{:016x}\n{text}", sum.finish())))
        })
    }

    fn translated(&self) -> impl Iterator<Item = (&String, &Translation)> {
        self.seen.iter().filter_map(|(name, outcome)| Some((name, outcome.as_ref()?.as_deref().ok()?)))
    }

    /// Whether Flang's IR has to go through [`Library::adapt`].
    pub fn needs_adapting(&self) -> bool {
        self.translated().next().is_some()
    }

    /// Makes the calls in Flang's bitcode fit the library, and adds the constants that it lacks. For those, `compile`
    /// turns a module's text into bitcode. The error is its own or LLVM's.
    pub fn adapt(
        &self,
        bitcode: Vec<u8>,
        compile: impl Fn(&str) -> std::result::Result<Vec<u8>, String> + Sync,
    ) -> std::result::Result<Vec<u8>, String> {
        if !self.needs_adapting() {
            return Ok(bitcode);
        }
        let translations: Vec<_> = self.translated().collect();
        ferry_llvm::in_new_context(|| {
            let module = ferry_llvm::Module::parse(&bitcode)?;
            for (name, translation) in translations {
                translation.adapters.iter().for_each(|adapter| adapter.apply(&module));
                let constants = parameters::used(&module, name);
                if !constants.is_empty() {
                    parameters::copy(&module, &constants, ferry_llvm::Module::parse(compile(&translation.text)?)?)?;
                }
            }
            module.verify().map(|()| module.to_bitcode())
        })
    }

    /// gfortran's file for a module that the source may need.
    pub fn file_of(&self, module: &str) -> Option<&Path> {
        self.seen.get(module)?.as_ref().map(|_| &*self.files[module])
    }

    /// What may be to blame if the source does not compile.
    pub fn obstacles(&self) -> Vec<Obstacle<'_>> {
        let mut obstacles = Vec::new();
        for (module, outcome) in &self.seen {
            let file = &*self.files[module];
            match outcome {
                Some(Ok(translation)) => obstacles.extend(
                    (translation
                        .omitted
                        .iter()
                        .filter(|(name, _)| self.words.contains(*name) && !self.own.contains(*name)))
                    .map(|(name, &reason)| Obstacle {
                        file,
                        name: Some(name),
                        is_generic: translation.is_generic(name),
                        reason,
                    }),
                ),
                Some(Err(reason)) => obstacles.push(Obstacle { file, name: None, is_generic: false, reason }),
                None => {}
            }
        }
        obstacles
    }

    /// The translation of a module, if it is on the path and is gfortran's.
    fn module(&mut self, name: &str) -> Option<Rc<Translation>> {
        if !self.seen.contains_key(name) {
            let mut reader = BufReader::new(fs::File::open(self.files.get(name)?).ok()?);
            self.seen.insert(name.to_owned(), None);
            if reader.fill_buf().ok()?.starts_with(&GZIP) {
                let outcome = self.translate(name, reader);
                self.seen.insert(name.to_owned(), Some(outcome.map(Rc::new)));
            } else {
                // Flang's files begin with a line `!need$ SUM n NAME` for each module that they use.
                let lines =
                    reader.lines().skip(1).map_while(|line| line.ok().filter(|line| line.starts_with("!need$")));
                for line in lines {
                    self.module(line.rsplit(' ').next()?);
                }
            }
        }
        self.seen[name].clone()?.ok()
    }

    fn translate(&mut self, name: &str, compressed: impl BufRead) -> Result<Translation> {
        let mut text = String::new();
        flate2::bufread::GzDecoder::new(compressed).take(LONGEST).read_to_string(&mut text).or(Err(tree::DAMAGED))?;
        let (heading, body) = text.split_once('\n').ok_or(tree::DAMAGED)?;
        if !["15", "16"].iter().any(|version| heading.starts_with(&format!("GFORTRAN module version '{version}'"))) {
            return Err("is in a format other than those of gfortran 8 to 16");
        }
        let tree = tree::parse(body)?;
        translate::module(name, &file::File::read(&tree)?, self)
    }
}
