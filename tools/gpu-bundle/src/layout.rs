//! Where things are in a bundle.
//!
//! Every program is in `bin`, beside the runtime and the plugin, which is where a Ferry program looks for them.

use std::path::{Path, PathBuf};

pub struct Bundle(pub PathBuf);

impl Bundle {
    pub fn bin(&self, name: &str) -> PathBuf {
        self.0.join("bin").join(name)
    }

    /// The file that holds the value of `--offload-arch`.
    pub fn targets(&self) -> PathBuf {
        self.0.join("targets")
    }

    /// The tests' sources, whose comments are their expectations. `name` is `AREA/FILE`.
    pub fn test_source(&self, name: &Path) -> PathBuf {
        self.0.join("tests").join(name)
    }

    /// What the compiler said about a test, which its expectations also cover.
    pub fn build_messages(&self, name: &Path) -> PathBuf {
        self.test_source(name).with_added_extension("stderr")
    }

    pub fn test_program(&self, name: &Path) -> PathBuf {
        self.bin(&name.to_string_lossy().replace('/', "-")).with_added_extension("test")
    }

    pub fn benchmark(&self, name: &str, spelling: &str) -> PathBuf {
        self.bin(&format!("{name}-{spelling}"))
    }

    /// The folder of the CUDA baselines' source.
    pub fn cuda(&self) -> PathBuf {
        self.0.join("cuda")
    }
}
