//! Finds the GPUs, or the real cause of there being none.

use std::sync::LazyLock;

use ferry_plugin_kit::Outcome;
use rustix::fs::Access;
use rustix::io::Errno;

use crate::driver::sys::*;
use crate::driver::{Api, Card, Error, LIBRARY, Missing};

const OLDEST_CUDA: (u32, u32) = (11, 0);
/// The device file that every use of the driver starts by opening.
const CONTROL_FILE: &str = "/dev/nvidiactl";

/// A working driver with at least one card.
pub struct System {
    pub api: Api,
    /// The newest CUDA that the driver supports.
    pub version: (u32, u32),
    pub cards: Vec<Card>,
}

impl System {
    pub fn get() -> Outcome<&'static Self> {
        static SYSTEM: LazyLock<Outcome<System>> = LazyLock::new(System::find);
        SYSTEM.as_ref().map_err(String::clone)
    }

    pub fn card(&self, index: u32) -> Outcome<&Card> {
        self.cards.get(index as usize).ok_or_else(|| format!("there is no GPU number {index}"))
    }

    fn find() -> Outcome<Self> {
        let api = Api::open().map_err(|missing| match missing {
            Missing::Library(cause) => format!("no NVIDIA driver was found ({cause})"),
            Missing::Symbol(symbol) => format!("the NVIDIA driver is too old: {LIBRARY} lacks {symbol}"),
        })?;
        let explain = |error| cause(&api, error, rustix::fs::access(CONTROL_FILE, Access::READ_OK | Access::WRITE_OK));
        api.initialise().map_err(explain)?;
        let version = api.version().map_err(explain)?;
        if version < OLDEST_CUDA {
            return Err(too_old(version, "Ferry", OLDEST_CUDA));
        }
        let count = api.device_count().map_err(explain)?;
        if count == 0 {
            return Err(explain(Error { call: "cuDeviceGetCount", code: CUDA_ERROR_NO_DEVICE }));
        }
        let cards = (0..count).map(|ordinal| Card::query(&api, ordinal)).collect::<Result<_, _>>().map_err(explain)?;
        Ok(Self { api, version, cards })
    }
}

pub fn too_old(has: (u32, u32), who: &str, needs: (u32, u32)) -> String {
    let [has, needs] = [has, needs].map(|(major, minor)| format!("CUDA {major}.{minor}"));
    format!("the NVIDIA driver is too old: it supports {has}, and {who} needs {needs}")
}

fn cause(api: &Api, error: Error, control_file: Result<(), Errno>) -> String {
    let visible = std::env::var_os("CUDA_VISIBLE_DEVICES").map(|list| list.to_string_lossy().into_owned());
    known_cause(error.code, control_file, visible)
        .unwrap_or_else(|| format!("the NVIDIA driver failed to start: {}", api.describe(error)))
}

/// The driver reports a device file that it may not open as no device, or as an unknown error, so that comes first.
fn known_cause(code: CUresult, control_file: Result<(), Errno>, visible: Option<String>) -> Option<String> {
    Some(match (code, visible) {
        (CUDA_ERROR_STUB_LIBRARY, _) => {
            format!("no NVIDIA driver was found: the {LIBRARY} on the library path is the CUDA toolkit's stub")
        }
        _ if matches!(control_file, Err(Errno::ACCESS | Errno::PERM)) => {
            format!("no permission to use the GPU: this user may not open {CONTROL_FILE}")
        }
        (CUDA_ERROR_NOT_PERMITTED, _) => "no permission to use the GPU: the NVIDIA driver refuses this process".into(),
        (CUDA_ERROR_NO_DEVICE, Some(list)) => format!("no GPU is visible with CUDA_VISIBLE_DEVICES={list}"),
        (CUDA_ERROR_NO_DEVICE, None) => "the NVIDIA driver sees no GPU".into(),
        (CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, _) => {
            format!(
                "{LIBRARY} and NVIDIA's kernel module differ in version, as they do between an upgrade and a reboot"
            )
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_closed_device_file_explains_a_missing_device() {
        let cause = |control_file| known_cause(CUDA_ERROR_NO_DEVICE, control_file, None).unwrap();
        assert!(cause(Err(Errno::ACCESS)).starts_with("no permission"));
        assert!(cause(Err(Errno::NOENT)).ends_with("sees no GPU"));
    }
}
