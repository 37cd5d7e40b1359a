//! A safe view of libclang, and the only `unsafe` in this crate.
//!
//! Cursors and types are plain values that point into a translation unit. They borrow the [`Unit`], so each libclang
//! call gets a live one; that is the whole safety argument of this module.

mod cursor;
mod ty;

use std::ffi::{CStr, CString, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::null_mut;

use clang_sys::*;

pub use cursor::{Cursor, Kind};
pub use ty::{Shape, Type};

pub struct Unit {
    index: CXIndex,
    raw: CXTranslationUnit,
}

/// One of Clang's diagnostics.
pub struct Message {
    pub is_error: bool,
    pub text: String,
    /// The warning's name, without `-W`.
    pub option: Option<String>,
    /// In the text that was parsed.
    pub offset: usize,
    /// As line markers have it.
    pub location: ferry_diag::Location,
    pub notes: Vec<Message>,
}

impl Unit {
    /// Parses the file at `path`, or `contents` under that name. `None` if Clang cannot even start.
    pub fn parse(path: &Path, contents: Option<&str>, flags: &[OsString]) -> Option<Self> {
        let path = CString::new(path.as_os_str().as_bytes()).ok()?;
        let flags: Vec<_> = flags.iter().filter_map(|flag| CString::new(flag.as_bytes()).ok()).collect();
        let pointers: Vec<_> = flags.iter().map(|flag| flag.as_ptr()).collect();
        let unsaved = |text: &str| CXUnsavedFile {
            Filename: path.as_ptr(),
            Contents: text.as_ptr().cast(),
            Length: text.len() as _,
        };
        let mut files: Vec<_> = contents.map(unsaved).into_iter().collect();
        // SAFETY: every pointer outlives the call, each count is its array's length, and libclang copies the text.
        let unit = unsafe {
            let index = clang_createIndex(0, 0);
            let (flags, count) = (pointers.as_ptr(), pointers.len() as _);
            let raw =
                clang_parseTranslationUnit(index, path.as_ptr(), flags, count, files.as_mut_ptr(), files.len() as _, 0);
            Self { index, raw }
        };
        (!unit.raw.is_null()).then_some(unit)
    }

    pub fn root(&self) -> Cursor<'_> {
        // SAFETY: the unit is live.
        Cursor::new(unsafe { clang_getTranslationUnitCursor(self.raw) })
    }

    /// The warnings and errors.
    pub fn messages(&self) -> Vec<Message> {
        // SAFETY: the unit is live and owns the set.
        unsafe { read_messages(clang_getDiagnosticSetFromTU(self.raw), CXDiagnostic_Warning) }
    }
}

impl Drop for Unit {
    fn drop(&mut self) {
        // SAFETY: nothing borrows the unit any longer, and libclang ignores a null one.
        unsafe {
            clang_disposeTranslationUnit(self.raw);
            clang_disposeIndex(self.index);
        }
    }
}

/// # Safety
/// `set` belongs to a live unit.
unsafe fn read_messages(set: CXDiagnosticSet, least: CXDiagnosticSeverity) -> Vec<Message> {
    // SAFETY: the indices are within the set, which owns the diagnostics and their children.
    unsafe {
        let diagnostics = (0..clang_getNumDiagnosticsInSet(set)).map(|index| clang_getDiagnosticInSet(set, index));
        let read = |raw| {
            let place = clang_getDiagnosticLocation(raw);
            let (mut file, mut line, mut column) = (CXString::default(), 0, 0);
            clang_getPresumedLocation(place, &mut file, &mut line, &mut column);
            Message {
                is_error: clang_getDiagnosticSeverity(raw) >= CXDiagnostic_Error,
                text: string(clang_getDiagnosticSpelling(raw)),
                option: string(clang_getDiagnosticOption(raw, null_mut())).strip_prefix("-W").map(str::to_owned),
                offset: offset(place),
                location: ferry_diag::Location { file: string(file), line, column, width: 1 },
                notes: read_messages(clang_getChildDiagnostics(raw), CXDiagnostic_Note),
            }
        };
        diagnostics.filter(|&raw| clang_getDiagnosticSeverity(raw) >= least).map(read).collect()
    }
}

/// # Safety
/// `raw` was just returned by libclang; it is freed here.
unsafe fn string(raw: CXString) -> String {
    // SAFETY: the text is copied before it is freed.
    unsafe {
        let pointer = clang_getCString(raw);
        let text = if pointer.is_null() { String::new() } else { CStr::from_ptr(pointer).to_string_lossy().into() };
        clang_disposeString(raw);
        text
    }
}

/// # Safety
/// `place` belongs to a live unit.
unsafe fn offset(place: CXSourceLocation) -> usize {
    let mut offset = 0;
    // SAFETY: libclang skips null outputs.
    unsafe { clang_getFileLocation(place, null_mut(), null_mut(), null_mut(), &mut offset) };
    offset as usize
}
