//! `-ffile-prefix-map` and its kin: how a built program names its source files.

/// The prefixes to replace, the last given first.
pub struct Prefixes<'a>(Vec<(&'a str, &'a str)>);

impl<'a> Prefixes<'a> {
    /// Those for the messages that the program prints.
    pub fn for_messages(flags: impl DoubleEndedIterator<Item = &'a str>) -> Self {
        Self::read(flags, "-fmacro-prefix-map")
    }

    pub fn for_debug_information(flags: impl DoubleEndedIterator<Item = &'a str>) -> Self {
        Self::read(flags, "-fdebug-prefix-map")
    }

    fn read(flags: impl DoubleEndedIterator<Item = &'a str>, own: &str) -> Self {
        let pairs = flags.rev().filter_map(|flag| {
            let (name, pair) = flag.split_once('=')?;
            pair.split_once('=').filter(|_| name == own || name == "-ffile-prefix-map")
        });
        Self(pairs.collect())
    }

    pub fn apply(&self, path: &str) -> String {
        let renamed = self.0.iter().find_map(|(old, new)| Some(format!("{new}{}", path.strip_prefix(old)?)));
        renamed.unwrap_or_else(|| path.to_owned())
    }
}
