//! Ferry's flags for models and targets, and those by which GCC, Clang and NVHPC name targets.

use std::collections::BTreeMap;

use ferry_abi::image::Requires;
use ferry_abi::{OPENACC_VERSION, OPENMP_VERSION};
use ferry_diag::Diagnostic;
use ferry_front_c::Models;

use super::listed;
use crate::arch::Arch;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Offload {
    pub models: Models,
    /// `-Rpass=offload`.
    pub remarks: bool,
    /// `-fopenmp-simd` without `-fopenmp`. OpenMP then counts as on, but `_OPENMP` is not defined.
    pub simd_only: bool,
    /// `-fopenacc-lengths`.
    pub subscripts_are_lengths: bool,
    /// `-fopenacc-deep-copy`.
    pub copies_deeply: bool,
    /// `-fno-vector-math`.
    pub scalar_math: bool,
    /// `-fno-cpu-pass=`.
    pub disabled_passes: Vec<ferry_cpu::Pass>,
    /// `-fno-cubin`.
    pub only_ptx: bool,
    /// `-fsanitize=offload`.
    pub check: bool,
    /// NVHPC's `-stdpar`.
    pub stdpar: bool,
    /// `-gpu=mem:unified`.
    pub unified: bool,
    /// `-gpu=mem:managed`, or its opposite, if either was given.
    managed: Option<bool>,
    /// `-cuda`.
    pub cuda: bool,
    /// `-cudalib=`.
    cudalibs: Vec<String>,
    /// `_OPENMP` and `_OPENACC`, if flags give them.
    openmp_version: Option<u32>,
    openacc_version: Option<u32>,
    /// The last list of exact targets.
    named: Option<Vec<Arch>>,
    /// The last choice of a kind of target, which yields to an exact list wherever that stands: `-gpu=cc80 -mp=gpu`.
    implied: Option<Vec<Arch>>,
    /// NVHPC chooses a kind for each of `-acc`, `-mp` and `-stdpar`.
    by_model: BTreeMap<String, Vec<Arch>>,
}

/// Each version of a standard as flags name it, and as its macro does.
const OPENMP_VERSIONS: [(&str, u32); 7] = [
    ("31", 201107),
    ("40", 201307),
    ("45", 201511),
    ("50", 201811),
    ("51", 202011),
    ("52", 202111),
    ("60", OPENMP_VERSION),
];
const OPENACC_VERSIONS: [(&str, u32); 9] = [
    ("20", 201306),
    ("25", 201510),
    ("26", 201711),
    ("27", 201811),
    ("30", 201911),
    ("31", 202011),
    ("32", 202111),
    ("33", 202211),
    ("34", OPENACC_VERSION),
];

fn version(flag: &str, name: &str, known: &[(&str, u32)]) -> Result<u32, Diagnostic> {
    known.iter().find(|(own, _)| *own == name).map(|&(_, date)| date).ok_or_else(|| {
        let names: Vec<_> = known.iter().map(|&(name, _)| name).collect();
        Diagnostic::error(format!("`{flag}` names no version that Ferry has"))
            .hint(format!("choose one of {}", names.join(", ")))
    })
}

impl Offload {
    /// `None` if no flag chose.
    pub fn archs(&self) -> Option<&[Arch]> {
        // The checker follows the CPU device only.
        self.check.then_some(&[Arch::Cpu(None)][..]).or(self.named.as_deref()).or(self.implied.as_deref())
    }

    /// What the flags about memory require of devices.
    pub fn requires(&self) -> Requires {
        let is_offloaded = |kinds: &Vec<Arch>| kinds.is_empty() || kinds.contains(&Arch::AnyGpu);
        let is_default = self.stdpar && self.by_model.get("-stdpar").is_some_and(is_offloaded);
        if self.unified {
            Requires::UNIFIED_SHARED_MEMORY
        } else if self.managed.unwrap_or(is_default) {
            Requires::MANAGED_MEMORY
        } else {
            Requires::empty()
        }
    }

    pub fn openmp_version(&self) -> u32 {
        self.openmp_version.unwrap_or(OPENMP_VERSION)
    }

    pub fn openacc_version(&self) -> u32 {
        self.openacc_version.unwrap_or(OPENACC_VERSION)
    }

    pub fn is_before_openmp_6(&self) -> bool {
        self.openmp_version() < OPENMP_VERSION
    }

    /// Whether the command line was written for NVHPC.
    pub fn is_nvhpcs(&self) -> bool {
        !self.by_model.is_empty() || !self.cuda_libraries().is_empty()
    }

    /// Whether OpenACC was turned on in NVHPC's words. Its compilers find reductions that the standard does not imply.
    pub fn implies_reductions(&self) -> bool {
        self.by_model.contains_key("-acc")
    }

    /// The names of NVIDIA's libraries to link.
    pub fn cuda_libraries(&self) -> Vec<&str> {
        let runtime = (self.cuda || !self.cudalibs.is_empty()).then_some("cudart");
        self.cudalibs.iter().map(String::as_str).chain(runtime).collect()
    }

    /// Acts on `flag` and says so, if it is one of these. `value` takes the next argument.
    pub fn accept(
        &mut self,
        flag: &str,
        value: impl FnOnce() -> Result<String, Diagnostic>,
    ) -> Result<bool, Diagnostic> {
        let (name, joined) = flag.split_once('=').map_or((flag, None), |(name, joined)| (name, Some(joined)));
        let unknown = |word: &str| {
            Diagnostic::error(format!("`{word}` in `{flag}` is not supported"))
                .hint("choose Ferry's targets with `--offload-arch=LIST`")
        };
        let kinds = |list: &str| -> Result<_, _> {
            list.split(',').map(|word| kind(word).ok_or_else(|| unknown(word))).collect()
        };
        match (name, joined) {
            ("-fopenmp", None | Some("libomp" | "libgomp" | "libiomp5")) | ("-mp", None) => self.models.openmp = true,
            ("-fopenmp", Some(library)) => {
                return Err(Diagnostic::error(format!("unknown library in `-fopenmp={library}`")));
            }
            ("-fno-openmp" | "-nomp", None) => self.models.openmp = false,
            ("-fopenacc", None) => self.models.openacc = true,
            ("-acc", None) => self.turn_on(name, None),
            ("-fno-openacc" | "-noacc", None) => self.models.openacc = false,
            ("-Rpass", Some("offload"))
            | ("-Minfo", _)
            | ("-fopt-info-omp" | "-fopt-info-optimized-omp" | "-fopt-info-all-omp", None) => {
                self.remarks = true;
            }
            ("-fsanitize", Some("offload")) => self.check = true,
            ("-fno-sanitize", Some("offload")) => self.check = false,
            ("-fsanitize", Some(list)) if list.split(',').any(|tool| tool == "offload") => {
                return Err(Diagnostic::error("give `-fsanitize=offload` as a flag of its own"));
            }
            ("-fcubin" | "-fno-cubin", None) => self.only_ptx = name == "-fno-cubin",
            ("-fno-cpu-pass", Some(list)) => {
                for name in list.split(',') {
                    self.disabled_passes.push(ferry_cpu::Pass::named(name).map_err(Diagnostic::error)?);
                }
            }
            ("-fopenacc-lengths", None) => self.subscripts_are_lengths = true,
            ("-fopenacc-deep-copy", None) => self.copies_deeply = true,
            ("-fvector-math", None) => self.scalar_math = false,
            ("-fno-vector-math", None) => self.scalar_math = true,
            ("--offload-arch", Some(list)) => self.named = Some(Arch::parse_list(list)?),
            ("--offload-arch", None) => self.named = Some(Arch::parse_list(&value()?)?),
            ("-mp" | "-acc" | "-stdpar", Some(list)) => self.turn_on(name, Some(kinds(list)?)),
            ("-stdpar", None) => self.turn_on(name, None),
            ("-nostdpar", None) => self.stdpar = false,
            ("-fopenmp-targets" | "-target", Some(list)) => self.implied = Some(kinds(list)?),
            ("-foffload", Some(options)) if options.starts_with('-') => self.device_options(options, unknown)?,
            ("-foffload", Some(text)) => {
                let (list, options) = text.split_once('=').unwrap_or((text, ""));
                self.implied = Some(kinds(list)?);
                self.device_options(options, unknown)?;
            }
            ("-foffload-options", Some(options)) if options.starts_with('-') => {
                self.device_options(options, unknown)?
            }
            ("-foffload-options", Some(text)) => {
                self.device_options(text.split_once('=').unwrap_or_default().1, unknown)?
            }
            ("-Xopenmp-target", _) => self.device_options(&value()?, unknown)?,
            ("-gpu", Some(list)) => self.gpu_options(list, unknown)?,
            ("-fopenmp-force-usm", None) | ("-foffload-memory", Some("unified")) => self.unified = true,
            ("-cuda" | "-nocuda", None) => self.cuda = name == "-cuda",
            ("-cudalib", Some(list)) => self.cudalibs.extend(list.split_terminator(',').map(str::to_owned)),
            ("-fopenmp-simd" | "-fno-openmp-simd", None) => self.simd_only = name == "-fopenmp-simd",
            ("-fopenmp-version", Some(name)) => self.openmp_version = Some(version(flag, name, &OPENMP_VERSIONS)?),
            ("-fopenacc-version", Some(name)) => self.openacc_version = Some(version(flag, name, &OPENACC_VERSIONS)?),
            ("-fopenacc-macro-override", Some(date)) => {
                let refusal = |_| Diagnostic::error(format!("`{flag}` needs a year and a month, such as 201811"));
                self.openacc_version = Some(date.parse().map_err(refusal)?);
            }
            // Clang would accept these and, with its own OpenMP off, do nothing.
            _ if ["-fopenmp-", "-fopenacc-", "-foffload-", "--offload-"]
                .iter()
                .any(|start| name.starts_with(start)) =>
            {
                return Err(Diagnostic::error(format!("`{flag}` is not supported")));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// One of NVHPC's models. A model on the host does not keep another from the GPU, as in `-acc -mp=multicore`.
    fn turn_on(&mut self, model: &str, kinds: Option<Vec<Arch>>) {
        match model {
            "-acc" => self.models.openacc = true,
            "-mp" => self.models.openmp = true,
            _ => self.stdpar = true,
        }
        let own = self.by_model.entry(model.to_owned()).or_default();
        if let Some(kinds) = kinds {
            *own = kinds;
        }
        let named: Vec<Arch> = self.by_model.values().flatten().cloned().collect();
        let wants_default = self.by_model.values().any(Vec::is_empty);
        if named.iter().any(|kind| *kind != Arch::None) || !named.is_empty() && !wants_default {
            self.implied = Some(named);
        } else if !named.is_empty() {
            self.implied = Some(vec![Arch::Native]);
        }
    }

    /// NVHPC's list of cards and kinds of memory.
    fn gpu_options(&mut self, list: &str, unknown: impl Fn(&str) -> Diagnostic) -> Result<(), Diagnostic> {
        let card = |word: &str| match word.strip_prefix("cc") {
            Some("native" | "all" | "all-major") => Ok(Arch::AnyGpu),
            Some(number) => Arch::parse(&format!("sm_{number}")),
            None if word.starts_with("sm_") => Arch::parse(word),
            None => Err(unknown(word)),
        };
        let mut cards = Vec::new();
        for word in list.split_terminator(',') {
            // What follows a second colon only tunes.
            match word.split(':').collect::<Vec<_>>()[..] {
                ["managed", ..] => self.managed = Some(true),
                ["nomanaged"] => self.managed = Some(false),
                [name @ ("unified" | "nounified")] => self.unified = name == "unified",
                ["mem", kind @ ("separate" | "managed" | "unified"), ..] => {
                    (self.managed, self.unified) = (Some(kind == "managed"), kind == "unified");
                }
                _ => cards.push(card(word)?),
            }
        }
        if !cards.is_empty() {
            self.named = Some(cards);
        }
        Ok(())
    }

    /// The options that a peer hands to its device compiler.
    fn device_options(&mut self, options: &str, unknown: impl Fn(&str) -> Diagnostic) -> Result<(), Diagnostic> {
        // Build files often leave quotes in for GCC, which drops them.
        for option in options.split_whitespace().map(|option| option.trim_matches(['\'', '"'])) {
            match option.split_once('=') {
                Some(("-march" | "-march-map" | "-misa" | "--offload-arch", list)) => {
                    // Each vendor's compiler has options of its own.
                    let is_amds = |arch: &Arch| arch.to_string().starts_with("gfx");
                    let mut cards = Arch::parse_list(list)?;
                    let others = self
                        .named
                        .iter()
                        .flatten()
                        .filter(|it| matches!(it, Arch::Gpu(_)) && is_amds(it) != is_amds(&cards[0]));
                    cards.extend(others.cloned().collect::<Vec<_>>());
                    self.named = Some(cards);
                }
                // Device code always has these libraries and none of these guards, and is optimised with the host's.
                _ if listed(
                    "-lm -latomic -lgfortran -O2 -O3 -ffast-math -fno-stack-protector -fcf-protection=none -mptx=* \
                     -mxnack=* -msram-ecc=*",
                    option,
                ) => {}
                _ => return Err(unknown(option)),
            }
        }
        Ok(())
    }
}

/// A peer's word for a kind of target.
fn kind(word: &str) -> Option<Arch> {
    match word.split('-').next()? {
        "gpu" | "nvptx" | "nvptx64" | "tesla" | "nvidia" => Some(Arch::AnyGpu),
        "amdgcn" | "radeon" => Some(Arch::Amdgcn),
        "x86_64" => Some(Arch::Cpu(None)),
        "disable" | "host" | "multicore" => Some(Arch::None),
        "default" => Some(Arch::Native),
        _ => None,
    }
}
