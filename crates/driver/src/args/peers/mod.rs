//! The options of other offloading compilers, as tables. Each is translated, accepted because it only tunes, accepted
//! with a warning, or refused with what to use in its place. What no table has goes on as it is.

mod cray;
mod intel;
mod llvm;
mod nvhpc;

use std::ffi::OsString;
use std::path::Path;

use ferry_diag::Diagnostic;

use super::listed;
use crate::Driver;

#[derive(Clone, Copy)]
enum Meaning {
    /// The same as these flags, in which `*` stands for what the pattern's `*` did.
    Means(&'static str),
    /// It only tunes or permits, or asks for what Ferry does anyway.
    Nothing,
    /// A correct program runs the same without it, but the user should know. With what Ferry lacks.
    Unheeded(&'static str),
    /// With what to do instead.
    Refused(&'static str),
}

/// Patterns, as [`listed`] takes them, with what they mean. The first that matches counts.
type Rule = (&'static str, Meaning);

struct Peer {
    /// Its options would be misread on a command line for C.
    only_for_fortran: bool,
    /// The options whose value may be the next word. Rules spell them `-name=value`.
    separate: &'static str,
    /// Those whose value may follow with nothing between. Likewise.
    joined: &'static str,
    /// Those whose value is a list. Rules have each item as `-name=item`.
    lists: &'static str,
    rules: &'static [Rule],
}

const PEERS: [Peer; 5] = [nvhpc::OPTIONS, llvm::OPTIONS, intel::OPTIONS, cray::OPTIONS, cray::FORTRAN_OPTIONS];

/// The flags that turn a model on in compilers that optimise unless `-O0` or `-g` is given.
pub const OPTIMISING: &str = "-acc -acc=* -mp -mp=* -stdpar -stdpar=* -ta=* -qopenmp -fiopenmp";

const NO_CHECKS: Meaning = Meaning::Unheeded("Clang and Flang have no such checks");
const NO_SUCH_GPU: Meaning =
    Meaning::Refused("Ferry has no target for Intel's GPUs; drop the flag to build for other GPUs and the CPU device");

/// What stands in the place of one option.
#[derive(Default)]
pub struct Translation {
    pub flags: Vec<OsString>,
    /// The option's value was the next argument.
    pub takes_next: bool,
    pub warnings: Vec<Diagnostic>,
}

/// `None` if `flag` is no peer's own.
pub fn translate(flag: &str, next: Option<&str>, driver: Driver) -> Result<Option<Translation>, Diagnostic> {
    let mut translation = Translation::default();
    if let Some(newer) = nvhpc::respell_ta(flag) {
        for option in &newer {
            if !translation.add(&nvhpc::OPTIONS, option, flag)? {
                translation.flags.push(option.into());
            }
        }
        return Ok(Some(translation));
    }
    for peer in PEERS.iter().filter(|peer| driver == Driver::Fortran || !peer.only_for_fortran) {
        if let Some(value) = next.filter(|value| listed(peer.separate, flag) && !Path::new(value).is_file())
            && translation.add(peer, &format!("{flag}={value}"), &format!("{flag} {value}"))?
        {
            return Ok(Some(Translation { takes_next: true, ..translation }));
        }
        let joined =
            peer.joined.split_whitespace().find_map(|name| Some(format!("{name}={}", flag.strip_prefix(name)?)));
        for option in [Some(flag), joined.as_deref()].into_iter().flatten() {
            if translation.add(peer, option, flag)? {
                return Ok(Some(translation));
            }
        }
    }
    Ok(None)
}

impl Translation {
    /// False if the peer has no rule for any of it. The items of a list that have none stay a list. `given` is as the
    /// user wrote it.
    fn add(&mut self, peer: &Peer, option: &str, given: &str) -> Result<bool, Diagnostic> {
        let Some((name, list)) = option.split_once('=').filter(|(name, _)| listed(peer.lists, name)) else {
            return self.add_one(peer, option, &format!("`{given}`"));
        };
        let (mut is_known, mut rest) = (false, Vec::new());
        for item in list.split_terminator(',') {
            if self.add_one(peer, &format!("{name}={item}"), &format!("`{item}` in `{given}`"))? {
                is_known = true;
            } else {
                rest.push(item);
            }
        }
        if is_known && !rest.is_empty() {
            self.flags.push(format!("{name}={}", rest.join(",")).into());
        }
        Ok(is_known)
    }

    fn add_one(&mut self, peer: &Peer, option: &str, shown: &str) -> Result<bool, Diagnostic> {
        let Some((ending, meaning)) = peer.find(option) else { return Ok(false) };
        match meaning {
            Meaning::Means(flags) => self.flags.extend(flags.split(' ').map(|flag| flag.replace('*', ending).into())),
            Meaning::Nothing => {}
            Meaning::Unheeded(lack) => {
                self.warnings
                    .push(Diagnostic::warning("offload-unheeded-flag", format!("{shown} has no effect: {lack}")));
            }
            Meaning::Refused(hint) => return Err(Diagnostic::error(format!("{shown} is not supported")).hint(hint)),
        }
        Ok(true)
    }
}

impl Peer {
    /// The meaning, and what the pattern's `*` stands for.
    fn find<'a>(&self, option: &'a str) -> Option<(&'a str, Meaning)> {
        self.rules.iter().find_map(|&(patterns, meaning)| {
            let pattern = patterns.split(' ').find(|pattern| listed(pattern, option))?;
            Some((&option[pattern.trim_end_matches('*').len()..], meaning))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_rule_is_hidden_by_an_earlier_one() {
        for (number, peer) in PEERS.iter().enumerate() {
            for (place, (patterns, _)) in peer.rules.iter().enumerate() {
                let earlier = PEERS[..number].iter().flat_map(|peer| peer.rules).chain(&peer.rules[..place]);
                for pattern in patterns.split(' ') {
                    assert!(pattern.starts_with('-'), "`{pattern}` in `{patterns}`");
                    assert!(!earlier.clone().any(|(patterns, _)| listed(patterns, pattern)), "`{pattern}`");
                }
            }
        }
    }

    #[test]
    fn the_usual_flags_of_cc_are_left_alone() {
        let usual = "-M a.c, -MM a.c, -MD -c, -MF deps, -MT goal, -MP -c, -O a.c, -Os -g, -Ofast -g, -s a.c, \
                     -e main, -x c, -xc -, -xc++ -, -o out, -u symbol, -fopenmp -c, -m64 -c, -march=native -c, -r a.o, \
                     -rdynamic -s, -p a.c, -pthread -c, -pipe -c, -help -c, -shared -s, -static -s, -std=c11 -c, \
                     -ffree-form -c, -emit-llvm -c, -lm -c, -acc=gpu -c, -gpu=cc80,cc90 -c, -Rpass=offload -c";
        for pair in usual.split(", ") {
            let (flag, next) = pair.split_once(' ').unwrap();
            assert!(matches!(translate(flag, Some(next), Driver::Fortran), Ok(None)), "{pair}");
        }
    }
}
