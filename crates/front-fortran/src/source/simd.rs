//! What `-fopenmp-simd` leaves of a file.

use ferry_directive::{Dialect, Standard, simd_part};

use super::{Line, text};

/// Cuts each OpenMP directive down to its `simd` part. The end of a loop's construct may be left out, and so it is.
pub fn only_simd(mut lines: Vec<Line>) -> Vec<Line> {
    let mut is_ordered = false;
    lines.retain_mut(|line| {
        let Line::Directive { standard: Standard::OpenMp, text, .. } = line else { return true };
        if let Some(ended) = text::squeeze(text).strip_prefix("end") {
            return ended == "atomic" || ended == "ordered" && std::mem::take(&mut is_ordered);
        }
        let Some(part) = simd_part(text, Dialect::Fortran) else { return false };
        is_ordered |= part.starts_with("ordered");
        *text = part;
        true
    });
    lines
}
