//! The targets that `--offload-arch` names.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use ferry_diag::Diagnostic;

use crate::devices;

const CPU_LEVELS: [&str; 4] = ["x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"];

/// The target for a GPU that is not there to ask. The driver compiles its PTX for any later card.
const PORTABLE_GPU: &str = "sm_75";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Arch {
    /// `sm_NN` or `simt`.
    Gpu(String),
    /// A level of the instruction set, or else this machine's processor.
    Cpu(Option<&'static str>),
    /// The GPUs visible at the link, or else the CPU.
    Native,
    /// The GPUs visible at the link, or else [`PORTABLE_GPU`]. The peers' flags mean this when they name no card.
    AnyGpu,
    None,
}

impl Arch {
    pub fn parse(name: &str) -> Result<Self, Diagnostic> {
        Ok(match name {
            "cpu" => Self::Cpu(None),
            "native" => Self::Native,
            "gpu" => Self::AnyGpu,
            "none" => Self::None,
            _ if let Some(level) = CPU_LEVELS.into_iter().find(|level| *level == name) => Self::Cpu(Some(level)),
            _ if name == "simt" || name.starts_with("sm_") => {
                Self::Gpu(name.parse::<ferry_gpu::Target>().map_err(Diagnostic::error)?.to_string())
            }
            _ => {
                let known = format!("sm_NN, gpu, cpu, {}, simt, native and none", CPU_LEVELS.join(", "));
                return Err(Diagnostic::error(format!("unknown offload target `{name}`"))
                    .hint(format!("the targets are {known}")));
            }
        })
    }

    pub fn parse_list(list: &str) -> Result<Vec<Self>, Diagnostic> {
        let archs = list.split(',').map(Self::parse).collect::<Result<Vec<_>, _>>()?;
        if archs.len() > 1 && archs.contains(&Self::None) {
            return Err(Diagnostic::error(format!("`none` contradicts the other offload targets in `{list}`")));
        }
        Ok(archs)
    }

    /// The images to build for all these wishes: each a [`Self::Gpu`] or a [`Self::Cpu`], once, GPUs first.
    pub fn resolve(wishes: &[Self], home: &Path) -> BTreeSet<Self> {
        let visible = std::cell::LazyCell::new(|| devices::visible_gpus(home));
        let mut images = BTreeSet::new();
        for wish in wishes {
            match wish {
                Self::Native | Self::AnyGpu if !visible.is_empty() => {
                    images.extend(visible.iter().cloned().map(Self::Gpu));
                }
                Self::Native => images.extend([Self::Cpu(None)]),
                Self::AnyGpu => images.extend([Self::Gpu(PORTABLE_GPU.to_owned())]),
                Self::Gpu(_) | Self::Cpu(_) => images.extend([wish.clone()]),
                Self::None => {}
            }
        }
        images
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Gpu(name) => name,
            Self::Cpu(level) => level.unwrap_or("cpu"),
            Self::Native => "native",
            Self::AnyGpu => "gpu",
            Self::None => "none",
        })
    }
}
