//! `declare mapper`: an object's map is that of the mapper's items, with the object in place of its variable. An object
//! with no mapper, whose components have one, is mapped as if by a mapper that lists each component.

use ferry_abi::data::{Components, MapFlags};
use ferry_directive::{Argument, Leaf};
use ferry_sema::leaves::Motion;

use super::map::{BOTH_WAYS, Mapping};
use super::shadow::Shadow;
use super::shape::Shape;
use super::{Arg, Primitive, Printer, emit};
use crate::Outcome;
use crate::declared::{Declaration, names_type};
use crate::source::text::split;
use crate::symbols::{Path, ScopeId, Storage, Variable};

/// One type's objects, being mapped in one way.
#[derive(Clone, Copy)]
struct Expansion<'a> {
    mapper: Option<&'a Declaration>,
    ty: Option<ScopeId>,
    mapping: Mapping<'a>,
    /// If the type leads back to itself: the variable that heads the list of the objects still to be mapped.
    pending: Option<&'a str>,
    outer: Option<&'a Expansion<'a>>,
}

impl Expansion<'_> {
    /// The list of an expansion around this one that does the same.
    fn repeats(&self) -> Option<&str> {
        let key = |it: &Expansion| (it.ty, it.mapper.map(std::ptr::from_ref), it.mapping.flags);
        std::iter::successors(self.outer, |it| it.outer).find(|it| key(it) == key(self))?.pending
    }
}

impl<'p> Printer<'p> {
    fn mapper(&self, object: &Variable, name: Option<&str>) -> Option<&'p Declaration> {
        self.declared.in_sight(self.symbols, self.here.anchor, Leaf::DeclareMapper).find(|it| {
            match &it.directive.argument {
                Argument::Mapper { id, type_name, .. } => {
                    id.as_ref().map(|id| id.text.as_str()) == name
                        && names_type(self.symbols, it.scope, &it.code(*type_name), object)
                }
                _ => false,
            }
        })
    }

    /// An OpenMP mapping goes through the mapper of that name, or else through any default one.
    pub(super) fn map_through(&mut self, path: &Path, name: Option<&str>, mapping: Mapping) -> Outcome {
        if mapping.components == Components::Allocatable {
            self.map_objects(path, name, mapping, None)
        } else {
            self.map_path(path, mapping)
        }
    }

    fn map_objects(&mut self, path: &Path, name: Option<&str>, mapping: Mapping, outer: Option<&Expansion>) -> Outcome {
        let object = &path.last().object;
        let (mapper, ty) = (self.mapper(object, name), self.symbols.components(object.id));
        if let (None, Some(name)) = (mapper, name) {
            return Err(self.error(format!("there is no mapper `{name}` for the type of `{}`", path.code)));
        }
        if mapper.is_none() && self.symbols.owned_parts(object.id).iter().all(|it| self.mapper(it, None).is_none()) {
            return self.map_path(path, mapping);
        }
        if !mapping.is_update {
            // The elements need one block, and the descriptors in them a place to be attached.
            let flags = (mapping.flags - MapFlags::FROM - MapFlags::ALWAYS) | MapFlags::IMPLICIT;
            self.map_path(path, Mapping { flags, components: Components::None, ..mapping })?;
        }
        let expansion = Expansion { mapper, ty, mapping, pending: None, outer };
        self.for_each_element(path, |p, element| match expansion.repeats() {
            Some(pending) => {
                let address = p.ask(Primitive::Address, &[Arg::base(element)]);
                p.defer(pending, &[address]);
                Ok(())
            }
            None if p.symbols.is_recursive(object.id) => p.expand_all(expansion, object, element),
            None => p.expand(&expansion, path.root(), element),
        })
    }

    /// Writes `contents` for each element of what `path` designates, if that has storage.
    fn for_each_element(&mut self, path: &Path, contents: impl FnOnce(&mut Self, &str) -> Outcome) -> Outcome {
        let last = path.last();
        let (mut indices, shape) = (Vec::new(), self.measure(&last.object));
        let exists = self.existence(&last.object);
        self.provided(exists.as_deref(), |p| {
            for (dimension, (lower, upper)) in shape.bounds.iter().enumerate() {
                let given = last.subscripts.get(dimension).map_or(vec!["", ""], |subscript| split(subscript, b':'));
                let or = |text: &str, default: &str| if text.is_empty() { default.to_owned() } else { text.to_owned() };
                indices.push(p.temporary("integer(8)", "index"));
                let (first, bound) = (or(given[0], lower), or(given.get(1).unwrap_or(&given[0]), upper));
                emit!(p, "do {} = {first}, {bound}, {}", indices[dimension], given.get(2).unwrap_or(&"1"));
            }
            let name = &last.object.name;
            let outcome =
                contents(p, &if indices.is_empty() { name.clone() } else { format!("{name}({})", indices.join(",")) });
            for _ in &indices {
                emit!(p, "end do");
            }
            outcome
        })
    }

    /// Expands `element`, which is like `object`, and then each such object that it leads to.
    fn expand_all(&mut self, expansion: Expansion, object: &Variable, element: &str) -> Outcome {
        let name = match expansion.mapper.map(|it| &it.directive.argument) {
            Some(Argument::Mapper { variable, .. }) => variable.text.clone(),
            _ => self.fresh("object"),
        };
        let (current, first) = (object.element(&name), self.ask(Primitive::Address, &[Arg::base(element)]));
        self.work_through([first], |p, pending, [address]| {
            let shadow = Shadow::placed(current.clone(), Shape::default(), Arg::int(address));
            p.shadowed(&[shadow], |p| p.expand(&Expansion { pending: Some(pending), ..expansion }, &current, &name))
        })
    }

    /// Maps the items of one object, whose designator `element` starts with `root`.
    fn expand(&mut self, expansion: &Expansion, root: &Variable, element: &str) -> Outcome {
        let mapping = expansion.mapping;
        let Some((mapper, Argument::Mapper { variable, .. })) = expansion.mapper.map(|it| (it, &it.directive.argument))
        else {
            return self.map_members(expansion, root, element);
        };
        for motion in mapper.directive.clauses.iter().filter_map(Motion::of) {
            let mapping = Mapping { flags: motion.flags_under(mapping.flags), ..mapping };
            let iterators: Vec<_> =
                motion.iterators.iter().map(|it| (&*it.name.text, self.fresh("iterator"))).collect();
            let own: Vec<_> =
                iterators.iter().map(|(name, new)| (*name, &**new)).chain([(&*variable.text, element)]).collect();
            let code = |p: &mut Self, span| p.code_from(mapper.scope, &mapper.code(span), &own);
            for item in motion.items.iter().filter(|_| !mapping.is_update || mapping.flags.intersects(BOTH_WAYS)) {
                self.for_iterators(motion.iterators, &code, &mut |p| {
                    let code = code(p, item.span)?;
                    let is_inside = item.root_name() == Some(&variable.text);
                    let path = if is_inside { p.symbols.path(root.clone(), &code) } else { p.path(&code) };
                    let error = || p.error(format!("the mapper's item `{}` is not a variable", mapper.code(item.span)));
                    match (path.ok_or_else(error)?, motion.mapper) {
                        (path, None) if code == element => p.map_path(&path, mapping),
                        (path, name) => p.map_objects(&path, name.map(|it| &*it.text), mapping, Some(expansion)),
                    }
                })?;
            }
        }
        Ok(())
    }

    fn map_members(&mut self, expansion: &Expansion, root: &Variable, element: &str) -> Outcome {
        let map = |p: &mut Self, root: &Variable, code: &str| {
            let path = p.symbols.path(root.clone(), code);
            path.map_or(Ok(()), |path| p.map_objects(&path, None, expansion.mapping, Some(expansion)))
        };
        let members =
            self.symbols.path(root.clone(), element).map(|path| self.symbols.members_of(path.last().object.id));
        for member in members.into_iter().flatten().filter(|member| member.storage != Storage::Pointer) {
            let symbol = &self.symbols.all[member.id];
            if !symbol.has("PRIVATE") && !symbol.has("ParentComp") {
                map(self, root, &format!("{element}%{}", member.name))?;
                continue;
            }
            // The program may not be able to name it here.
            let address = format!("{} + {}", self.get(Primitive::Address, &[Arg::base(element)]), symbol.offset);
            let member = member.renamed(&self.fresh("member"));
            let shape = if member.is_dynamic() { Shape::default() } else { self.measure(&member) };
            self.shadowed(&[Shadow::placed(member.clone(), shape, Arg::int(address))], |p| {
                map(p, &member, &member.name)
            })?;
        }
        Ok(())
    }
}
