//! This machine's devices.

pub fn visible_gpus() -> Vec<String> {
    Vec::new()
}

pub fn listing() -> String {
    "listing devices is not supported yet\n".to_owned()
}
