//! The file names in a Fortran object. Flang has no `-ffile-prefix-map`, and may have read a scratch file.

use std::path::Path;

use ferry_diag::Prefixes;

use super::Job;
use crate::failure::Result;

impl Job<'_> {
    /// Whether Flang's own object would depend on the folder or the run, against the user's wish.
    pub(super) fn needs_renaming(&self) -> bool {
        self.session.args.debug_information || self.session.args.flag_names().any(|flag| flag.contains("-prefix-map="))
    }

    /// Flang made `bitcode` from the file `read`.
    pub(super) fn rename_files(&self, bitcode: &[u8], read: &Path) -> Result<Vec<u8>> {
        let whole = |path| std::path::absolute(path).unwrap_or_default().to_string_lossy().into_owned();
        let (read, source) = ([whole(read), whole(&self.path)], whole(&self.source.path));
        let rename = |prefixes: &Prefixes, path: &str| {
            prefixes.apply(if read.iter().any(|it| it == path) { &source } else { path })
        };
        let flags = || self.session.args.flag_names();
        let (messages, debug) = (Prefixes::for_messages(flags()), Prefixes::for_debug_information(flags()));
        Ok(ferry_middle::rename_files(bitcode, &|path| rename(&messages, path), &|path| rename(&debug, path))?)
    }
}
