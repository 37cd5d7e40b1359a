//! The command line of `ferrycc`, `ferrycxx` and `ferryfc`, read as `cc` reads it: in order and as raw bytes.
//!
//! Ferry takes its own flags out and forwards all others, so Clang is the one that refuses an unknown flag.

mod clang;
mod fortran;
mod gcc;
mod input;
mod offload;
mod peers;
mod response;
mod warnings;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use ferry_diag::Diagnostic;

pub use self::clang::Role;
use self::fortran::Fortran;
pub use self::fortran::for_flang;
pub use self::input::Source;
use self::offload::Offload;
pub use self::response::condense;
pub use self::warnings::Warnings;
use crate::Driver;

/// Whether `flag` is among the words of `list`, where a final `*` stands for any ending.
pub fn listed(list: &str, flag: &str) -> bool {
    list.split(' ').any(|known| known.strip_suffix('*').map_or(known == flag, |start| flag.starts_with(start)))
}

/// Where the build stops. Of several, the earliest wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Help,
    Version,
    /// A question such as `-dumpmachine`.
    Query,
    Preprocess,
    Check,
    Assembly,
    Object,
    #[default]
    Link,
}

/// An argument whose place among the others matters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Item {
    Source(Source),
    /// An object, archive or shared library.
    LinkerInput(PathBuf),
    /// A flag for Clang, with its value if that was a separate argument.
    Flag {
        role: Role,
        words: Vec<OsString>,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Invocation {
    pub stage: Stage,
    pub items: Vec<Item>,
    pub output: Option<PathBuf>,
    pub offload: Offload,
    pub fortran: Fortran,
    pub warnings: Warnings,
    /// Of other compilers' flags that have no effect here.
    pub unheeded: Vec<Diagnostic>,
    pub debug_information: bool,
    /// `-v`: show each command, then run it.
    pub verbose: bool,
    /// `-###`: only show each command.
    pub dry_run: bool,
    pub save_temps: bool,
    /// The arguments as the user wrote them.
    pub as_given: String,
    /// `None` to follow the terminal.
    pub colour: Option<bool>,
}

impl Invocation {
    pub fn parse(driver: Driver, arguments: Vec<OsString>) -> Result<Self, Diagnostic> {
        let mut invocation = Self::default();
        let mut forced_kind = None;
        let arguments = response::expand(arguments)?;
        invocation.as_given = arguments.join(" ".as_ref()).to_string_lossy().into_owned();
        let optimises_by_default = arguments.iter().any(|it| listed(peers::OPTIMISING, &it.to_string_lossy()));
        let mut arguments = invocation.translate(arguments, driver)?.into_iter();
        while let Some(argument) = arguments.next() {
            let flag = argument.to_string_lossy();
            let mut value = || arguments.next().ok_or_else(|| Diagnostic::error(format!("`{flag}` needs a value")));
            let mut joined_or_separate = || match &argument.as_bytes()[2..] {
                [] => value(),
                joined => Ok(OsStr::from_bytes(joined).to_owned()),
            };
            if flag == "-" || !flag.starts_with('-') {
                invocation.add_input(Path::new(&argument), forced_kind.as_deref(), driver);
            } else if flag.starts_with("-o") {
                invocation.output = Some(joined_or_separate()?.into());
            } else if flag.starts_with("-x") {
                forced_kind = Some(joined_or_separate()?.to_string_lossy().into_owned()).filter(|kind| kind != "none");
            } else if !invocation.offload.accept(&flag, || Ok(value()?.to_string_lossy().into_owned()))?
                && !invocation.fortran.accept(&argument, &mut value)?
                && !invocation.warnings.accept(&flag)
                && !invocation.accept(&flag)?
            {
                let separate = clang::takes_separate_value(&flag).then(value).transpose()?;
                let words = match gcc::for_clang(&flag) {
                    Some(None) => continue,
                    Some(Some(clangs)) => vec![clangs.into()],
                    None => [argument.clone()].into_iter().chain(separate).collect(),
                };
                invocation.items.push(Item::Flag { role: clang::role(&flag), words });
            }
        }
        let has_level = invocation.flag_names().any(|flag| flag.starts_with("-O"));
        if optimises_by_default && !has_level && !invocation.debug_information {
            invocation.items.insert(0, Item::Flag { role: clang::role("-O2"), words: vec!["-O2".into()] });
        }
        invocation.settle()?;
        Ok(invocation)
    }

    /// Puts Ferry's flags in the place of other compilers'.
    fn translate(&mut self, arguments: Vec<OsString>, driver: Driver) -> Result<Vec<OsString>, Diagnostic> {
        let (mut arguments, mut translated) = (arguments.into_iter().peekable(), Vec::new());
        while let Some(argument) = arguments.next() {
            let (flag, next) = (argument.to_string_lossy(), arguments.peek().and_then(|next| next.to_str()));
            let Some(translation) = peers::translate(&flag, next, driver)? else {
                let passes_on = clang::takes_separate_value(&flag) || listed("-o -X* -mmlir", &flag);
                translated.push(argument);
                translated.extend(arguments.next_if(|_| passes_on));
                continue;
            };
            if translation.takes_next {
                arguments.next();
            }
            translated.extend(translation.flags);
            self.unheeded.extend(translation.warnings);
        }
        Ok(translated)
    }

    fn add_input(&mut self, path: &Path, forced_kind: Option<&str>, driver: Driver) {
        self.items.push(match Source::recognise(path, forced_kind, driver) {
            Some(source) => Item::Source(source),
            None => Item::LinkerInput(path.to_owned()),
        });
    }

    /// Takes note of a flag that steers the driver. True if Clang must not see it as well.
    fn accept(&mut self, flag: &str) -> Result<bool, Diagnostic> {
        let mut stop_at = |stage: Stage| self.stage = self.stage.min(stage);
        match flag {
            "--help" | "-help" => stop_at(Stage::Help),
            "--version" => stop_at(Stage::Version),
            "-E" => stop_at(Stage::Preprocess),
            "-fsyntax-only" => stop_at(Stage::Check),
            "-S" => stop_at(Stage::Assembly),
            "-c" => stop_at(Stage::Object),
            "-v" | "--verbose" => self.verbose = true,
            "-###" => self.dry_run = true,
            "-save-temps" | "--save-temps" | "-save-temps=cwd" | "-save-temps=obj" => self.save_temps = true,
            _ => {
                match flag {
                    "-M" | "-MM" => stop_at(Stage::Preprocess),
                    "--precompile" => stop_at(Stage::Object),
                    _ if clang::is_query(flag) => stop_at(Stage::Query),
                    "-fcolor-diagnostics" | "-fdiagnostics-color" | "-fdiagnostics-color=always" => {
                        self.colour = Some(true)
                    }
                    "-fno-color-diagnostics" | "-fno-diagnostics-color" | "-fdiagnostics-color=never" => {
                        self.colour = Some(false)
                    }
                    _ => self.debug_information = clang::debug_information(flag).unwrap_or(self.debug_information),
                }
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Checks the command line as a whole.
    fn settle(&mut self) -> Result<(), Diagnostic> {
        let linker_inputs =
            || self.items.iter().filter_map(|item| if let Item::LinkerInput(path) = item { Some(path) } else { None });
        let sources = self.sources().count();
        let nothing_to_link = linker_inputs().next().is_none() && self.flags(Role::Link).next().is_none();
        if self.stage < Stage::Preprocess {
            return Ok(());
        }
        self.fortran.do_concurrent |= self.offload.stdpar;
        self.offload.simd_only &= !self.offload.models.openmp;
        self.offload.models.openmp |= self.offload.simd_only;
        if self.stage > Stage::Preprocess && linker_inputs().any(|path| path == Path::new("-")) {
            return Err(
                Diagnostic::error("the language of standard input is unknown").hint("add `-x c`, `-x c++` or `-x f95`")
            );
        }
        let is_missing = |path: &&PathBuf| *path != Path::new("-") && !path.exists();
        let inputs = || self.sources().map(|source| &source.path).chain(linker_inputs());
        if let Some(path) = inputs().find(is_missing) {
            return Err(Diagnostic::error(format!("no such file: `{}`", path.display())));
        }
        if let Some(output) = self.output.as_ref().and_then(|output| output.canonicalize().ok())
            && output.is_file()
            && inputs().any(|input| input.canonicalize().is_ok_and(|path| path == output))
        {
            return Err(Diagnostic::error(format!("the output would overwrite the input `{}`", output.display())));
        }
        if let Some(path) = linker_inputs().next().filter(|_| sources == 0 && self.stage > Stage::Preprocess)
            && self.stage < Stage::Link
        {
            return Err(Diagnostic::error(format!(
                "nothing to compile: the language of `{}` is unknown",
                path.display()
            ))
            .hint("if it is C, C++ or Fortran, put `-x c`, `-x c++` or `-x f95` before it"));
        }
        if sources == 0 && nothing_to_link {
            if !self.verbose {
                return Err(Diagnostic::error("no input files"));
            }
            self.stage = Stage::Query;
        } else if sources > 0 && nothing_to_link && self.sources().all(Source::is_header) {
            self.stage = self.stage.min(Stage::Object);
        }
        if sources > 1 && self.output.is_some() && matches!(self.stage, Stage::Assembly | Stage::Object) {
            return Err(Diagnostic::error("`-o` names one file, but `-c` or `-S` makes one for each source"));
        }
        Ok(())
    }

    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.items.iter().filter_map(|item| if let Item::Source(source) = item { Some(source) } else { None })
    }

    /// The words of the forwarded flags that have this role, in order.
    pub fn flags(&self, wanted: Role) -> impl Iterator<Item = &OsString> {
        self.items.iter().flat_map(move |item| match item {
            Item::Flag { role, words } if *role == wanted => &words[..],
            _ => &[],
        })
    }

    /// The name of each forwarded flag, with a joined value.
    pub fn flag_names(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.items.iter().filter_map(|item| if let Item::Flag { words, .. } = item { words[0].to_str() } else { None })
    }

    /// The number after the last `-O`, or the nearest to its letter.
    pub fn optimisation_level(&self) -> u8 {
        match self.flag_names().rev().find_map(|flag| flag.strip_prefix("-O")) {
            None => 0,
            Some("" | "g") => 1,
            Some("s" | "z") => 2,
            Some(level) => level.parse().unwrap_or(3).min(3),
        }
    }

    pub fn is_static(&self) -> bool {
        ["-static", "--static", "-static-pie"].into_iter().any(|flag| self.has_flag(flag))
    }

    pub fn is_shared(&self) -> bool {
        self.has_flag("-shared") || self.has_flag("--shared")
    }

    pub fn has_flag(&self, name: &str) -> bool {
        self.flag_names().any(|flag| flag == name)
    }
}
