//! `declare mapper`: an object's map is that of the mapper's items, with the object in place of its variable.

use ferry_abi::data::MapFlags;
use ferry_directive::{Argument, ClauseKind, Leaf};

use super::map::{BOTH_WAYS, Mapping};
use crate::Outcome;
use crate::declared::{Declaration, names_type};
use crate::rewriter::{Rewriter, emit, unsupported};
use crate::source::text::{references, split};
use crate::symbols::{Path, Storage, Variable};
use crate::syntax::Construct;

/// How many mappers may apply one inside the other. More means that one applies to itself.
const MAX_DEPTH: usize = 8;

impl<'p> Rewriter<'p> {
    fn mapper(&self, object: &Variable, name: Option<&str>) -> Option<&'p Declaration> {
        self.declared.in_sight(self.symbols, self.anchor, Leaf::DeclareMapper).find(|it| match &it.directive.argument {
            Argument::Mapper { id, type_name, .. } => {
                id.as_ref().map(|id| id.text.as_str()) == name
                    && names_type(self.symbols, it.scope, &it.code(*type_name), object)
            }
            _ => false,
        })
    }

    /// Whether a default mapper applies to a component, at a depth of up to `levels`.
    fn has_mapped_component(&self, object: &Variable, levels: usize) -> bool {
        let members =
            self.symbols.components(object.id).filter(|_| levels > 0).map(|scope| self.symbols.members(scope));
        let mut members = members.into_iter().flatten().filter_map(|id| self.symbols.object(id, ""));
        members.any(|it| {
            it.storage != Storage::Pointer
                && (self.mapper(&it, None).is_some() || self.has_mapped_component(&it, levels - 1))
        })
    }

    /// Maps `path` as OpenMP does: through the mapper of that name, or else through any default one.
    pub fn map_through(&mut self, construct: &Construct, path: &Path, name: Option<&str>, mapping: Mapping) -> Outcome {
        let last = path.last();
        let has_mappers = self.declared.in_sight(self.symbols, self.anchor, Leaf::DeclareMapper).next().is_some();
        let Some(mapper) = self.mapper(&last.object, name) else {
            return match name {
                Some(name) => {
                    Err(construct.error(format!("there is no mapper `{name}` for the type of `{}`", path.code)))
                }
                None if has_mappers && self.has_mapped_component(&last.object, MAX_DEPTH) => Err(unsupported(
                    construct,
                    format!("a mapper for a component of `{}`, which has none itself,", path.code),
                )),
                None => self.map_path(construct, path, mapping),
            };
        };
        if path.parts.len() > MAX_DEPTH {
            return Err(unsupported(construct, "a recursive mapper"));
        }
        if !mapping.is_update {
            // The elements need one block, and the descriptors in them a place to be attached.
            let flags = (mapping.flags - MapFlags::FROM - MapFlags::ALWAYS) | MapFlags::IMPLICIT;
            self.map_path(construct, path, Mapping { flags, is_deep: false, ..mapping })?;
        }
        let (mut indices, shape) = (Vec::new(), self.measure(&last.object));
        let exists = self.existence(&last.object);
        self.provided(exists.as_deref(), |w| {
            for (dimension, (lower, upper)) in shape.bounds.iter().enumerate() {
                let given = last.subscripts.get(dimension).map_or(vec!["", ""], |subscript| split(subscript, b':'));
                let or = |text: &str, default: &str| if text.is_empty() { default.to_owned() } else { text.to_owned() };
                indices.push(w.temporary("integer(8)", "index"));
                let (first, bound) = (or(given[0], lower), or(given.get(1).unwrap_or(&given[0]), upper));
                emit!(w, "do {} = {first}, {bound}, {}", indices[dimension], given.get(2).unwrap_or(&"1"));
            }
            let name = &last.object.name;
            let element = if indices.is_empty() { name.clone() } else { format!("{name}({})", indices.join(",")) };
            w.apply_mapper(construct, mapper, &element, mapping)?;
            indices.iter().for_each(|_| emit!(w, "end do"));
            Ok(())
        })
    }

    fn apply_mapper(
        &mut self,
        construct: &Construct,
        mapper: &Declaration,
        element: &str,
        mapping: Mapping,
    ) -> Outcome {
        let Argument::Mapper { variable, .. } = &mapper.directive.argument else { return Ok(()) };
        for clause in &mapper.directive.clauses {
            let ClauseKind::Map(map) = &clause.kind else { continue };
            if !clause.iterators.is_empty() {
                return Err(unsupported(construct, "a mapper with an iterator"));
            }
            // A direction survives only if both the mapper and the construct have it.
            let flags =
                (mapping.flags - (BOTH_WAYS - map.flags())) | (map.flags() & (MapFlags::ALWAYS | MapFlags::PRESENT));
            for item in map.items.iter().filter(|_| !mapping.is_update || flags.intersects(BOTH_WAYS)) {
                let mut code = mapper.code(item.span);
                let starts: Vec<_> =
                    references(&code).iter().filter(|it| it.name() == variable.text).map(|it| it.range.start).collect();
                starts.into_iter().rev().for_each(|at| code.replace_range(at..at + variable.text.len(), element));
                let path = self
                    .path(&code)
                    .ok_or_else(|| construct.error(format!("the mapper's item `{code}` is not a variable")))?;
                match code == element {
                    true => self.map_path(construct, &path, Mapping { flags, ..mapping })?,
                    false => self.map_through(
                        construct,
                        &path,
                        map.mapper.as_ref().map(|it| it.text.as_str()),
                        Mapping { flags, ..mapping },
                    )?,
                }
            }
        }
        Ok(())
    }
}
