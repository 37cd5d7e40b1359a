//! One module's translation: which names it declares, and which it takes from the modules that declared them first.
//!
//! gfortran copies all that a module uses into its file. Flang refers to the other file, and relies on that to tell
//! that two modules offer the same thing.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::adapt::Adapter;
use crate::file::{File, Id, Symbol};
use crate::tree::DAMAGED;
use crate::{Library, Reason, Result};

const RENAMED: Reason = "is renamed from, or clashes with a name in, a module that is not on the search path";
/// Declarations may depend on each other this deeply.
const DEEPEST: usize = 100;

/// The module that declared something, and its name there.
type Identity = (String, String);

#[derive(Default)]
pub struct Translation {
    /// In the Fortran of Flang's module files.
    pub text: String,
    /// What each public name stands for: one thing, or a generic's procedures.
    exports: HashMap<String, BTreeSet<Identity>>,
    /// The public names that cannot be used, or not in all of their forms.
    pub omitted: BTreeMap<String, Reason>,
    pub adapters: Vec<Adapter>,
}

pub struct Translator<'a, 'b> {
    pub name: &'b str,
    pub file: &'a File<'a>,
    library: &'b mut Library,
    /// By name, which thing has it here and whether that could be declared.
    entities: BTreeMap<String, (Identity, Result<()>)>,
    depth: usize,
    uses: BTreeSet<String>,
    declarations: String,
    commons: BTreeSet<String>,
    pub contained: String,
    pub adapters: Vec<Adapter>,
}

impl Translation {
    pub fn is_generic(&self, name: &str) -> bool {
        self.exports.get(name).is_some_and(|meanings| meanings.len() > 1)
    }
}

pub fn module<'a>(name: &str, file: &'a File<'a>, library: &mut Library) -> Result<Translation> {
    let (entities, uses, declarations, commons, contained, adapters) = Default::default();
    let mut translator =
        Translator { name, file, library, entities, depth: 0, uses, declarations, commons, contained, adapters };
    let mut translation = Translation::default();
    let plain = file.names.iter().map(|(name, id)| (name, std::slice::from_ref(id), false));
    for (name, ids, is_generic) in plain.chain(file.generics.iter().map(|(name, ids)| (name, &ids[..], true))) {
        let symbols = ids.iter().map(|id| file.symbol(id)).collect::<Result<Vec<_>>>()?;
        let meaning: BTreeSet<_> = symbols.iter().map(Symbol::identity).collect();
        let original = if is_generic { name.clone() } else { symbols[0].identity().1 };
        if translator.import(name, &original, &meaning).is_none()
            && let Err(reason) = if is_generic { translator.generic(name, ids) } else { translator.plain(name, ids[0]) }
        {
            translation.omitted.insert(name.clone(), reason);
        }
        translation.exports.insert(name.clone(), meaning);
    }
    let Translator { entities, uses, declarations, commons, contained, adapters, .. } = translator;
    let declared = entities.iter().filter(|(_, entity)| entity.1.is_ok()).map(|(name, _)| name);
    let private = declared.filter(|name| !translation.exports.contains_key(*name));
    let private: String = private.map(|name| format!("private::{name}\n")).collect();
    let (uses, commons) = (String::from_iter(uses), String::from_iter(commons));
    translation.text = format!("module {name}\n{uses}{declarations}{commons}{private}contains\n{contained}end\n");
    Ok(Translation { adapters, ..translation })
}

impl<'a> Translator<'a, '_> {
    /// Takes `original` from the module that declared it, if it means the same there. The result says whether it works.
    fn import(&mut self, name: &str, original: &str, meaning: &BTreeSet<Identity>) -> Option<Result<()>> {
        let module = meaning.first()?.0.trim_start_matches('_');
        let (nature, outcome) = if matches!(module, "iso_c_binding" | "iso_fortran_env") {
            (",intrinsic::", Ok(()))
        } else {
            let other = self.library.module(module).filter(|other| other.exports.get(original) == Some(meaning))?;
            (" ", other.omitted.get(original).map_or(Ok(()), |&reason| Err(reason)))
        };
        let rename = if name == original { String::new() } else { format!("{name}=>") };
        self.uses.insert(format!("use{nature}{module},only:{rename}{original}\n"));
        Some(outcome)
    }

    /// Makes a symbol known under its own name, after all that its declaration needs.
    pub fn entity(&mut self, id: Id<'a>) -> Result<String> {
        let symbol = self.file.symbol(id)?;
        let identity = symbol.identity();
        let name = identity.1.clone();
        if let Some((owner, outcome)) = self.entities.get(&name) {
            return if *owner == identity { outcome.map(|()| name) } else { Err(RENAMED) };
        }
        let is_another = |other: &Id| self.file.symbol(other).is_ok_and(|other| other.identity() != identity);
        if self.file.names.get(&name).is_some_and(is_another) {
            return Err(RENAMED);
        }
        self.entities.insert(name.clone(), (identity.clone(), Ok(())));
        let outcome = self.import(&name, &name, &[identity.clone()].into()).unwrap_or_else(|| {
            let text = self.deeper(|this| this.declaration(id, symbol))?;
            if symbol.object.has("IN_COMMON") {
                let statement = self.common_block(id)?;
                self.commons.insert(statement);
            }
            self.declarations += &text;
            Ok(())
        });
        self.entities.insert(name.clone(), (identity, outcome));
        outcome.map(|()| name)
    }

    /// Keeps a damaged file from making the translation recurse without end.
    pub fn deeper<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth += 1;
        let outcome = if self.depth > DEEPEST { Err(DAMAGED) } else { work(self) };
        self.depth -= 1;
        outcome
    }

    fn plain(&mut self, name: &str, id: Id<'a>) -> Result<()> {
        let is_renamed = self.file.symbol(id)?.identity().1 != name;
        let outcome = if is_renamed { Err(RENAMED) } else { self.entity(id).map(drop) };
        outcome.inspect_err(|_| self.declarations += &format!("interface {name}\nend interface\n"))
    }

    /// Declares a generic with those of its procedures that can be had. The error is why some other cannot.
    fn generic(&mut self, name: &str, ids: &[Id<'a>]) -> Result<()> {
        let outcomes: Vec<_> = ids.iter().map(|id| self.entity(id)).collect();
        let failure = outcomes.iter().find_map(|outcome| outcome.clone().err());
        // A call that a missing procedure should get must not go to an elemental one instead.
        let is_elemental = |id: Id| self.file.symbol(id).is_ok_and(|symbol| symbol.object.has("ELEMENTAL"));
        let kept = ids.iter().zip(outcomes).filter(|(id, _)| failure.is_none() || !is_elemental(id));
        let specifics: BTreeSet<String> = kept.filter_map(|(_, outcome)| outcome.ok()).collect();
        let lines: String = specifics.iter().map(|specific| format!("procedure::{specific}\n")).collect();
        self.declarations += &format!("interface {name}\n{lines}end interface\n");
        failure.map_or(Ok(()), Err)
    }
}
