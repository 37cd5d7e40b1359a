//! Precompiled headers. A file with directives is rewritten as text, so it reads the header's text too.

use std::ffi::OsString;

/// The flags, with each precompiled header left out, and each header that CMake forces in through `-Xclang` given to
/// the driver instead, which knows not to include it again in preprocessed text.
pub fn as_text(mut flags: &[OsString]) -> Vec<OsString> {
    let mut kept = Vec::new();
    loop {
        flags = match flags {
            [] => return kept,
            [x, name, _, _, rest @ ..] if x == "-Xclang" && name == "-include-pch" => rest,
            [x, name, _, header, rest @ ..] if x == "-Xclang" && name == "-include" => {
                kept.extend([name.clone(), header.clone()]);
                rest
            }
            [flag, rest @ ..] => {
                kept.push(flag.clone());
                rest
            }
        };
    }
}
