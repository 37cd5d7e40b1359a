//! `declare mapper`: an object's map is that of the mapper's items, with the object in place of its variable. An object
//! with no mapper, whose components have one, is mapped as if by a mapper that lists each component.

use ferry_abi::data::MapFlags;
use ferry_directive::{Argument, Leaf};
use ferry_sema::leaves::Motion;
use ferry_sema::plan::Entry;

use super::map::{BOTH_WAYS, Mapping};
use super::shadow::{Shadow, Shape};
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

    fn members_of(&self, object: &Variable) -> Vec<Variable> {
        let members = self.symbols.components(object.id).into_iter().flat_map(|scope| self.symbols.members(scope));
        members.filter_map(|id| self.symbols.object(id, &self.symbols.all[id].name)).collect()
    }

    /// The object's components at any depth, as far as `follows` lets them be reached.
    fn parts_of(&self, object: &Variable, follows: impl Fn(&Variable) -> bool) -> Vec<Variable> {
        let (mut found, mut pending) = (Vec::<Variable>::new(), self.members_of(object));
        while let Some(member) = pending.pop() {
            if follows(&member) && found.iter().all(|known| known.id != member.id) {
                pending.extend(self.members_of(&member));
                found.push(member);
            }
        }
        found
    }

    /// A deep mapping goes through the mapper of that name, or else through any default one.
    pub(super) fn map_through(&mut self, path: &Path, name: Option<&str>, mapping: Mapping) -> Outcome {
        if mapping.is_deep { self.map_objects(path, name, mapping, None) } else { self.map_path(path, mapping) }
    }

    fn map_objects(&mut self, path: &Path, name: Option<&str>, mapping: Mapping, outer: Option<&Expansion>) -> Outcome {
        let object = &path.last().object;
        let (mapper, ty) = (self.mapper(object, name), self.symbols.components(object.id));
        if let (None, Some(name)) = (mapper, name) {
            return Err(self.error(format!("there is no mapper `{name}` for the type of `{}`", path.code)));
        }
        let is_owned = |member: &Variable| member.storage != Storage::Pointer;
        if mapper.is_none() && self.parts_of(object, is_owned).iter().all(|it| self.mapper(it, None).is_none()) {
            return self.map_path(path, mapping);
        }
        if !mapping.is_update {
            // The elements need one block, and the descriptors in them a place to be attached.
            let flags = (mapping.flags - MapFlags::FROM - MapFlags::ALWAYS) | MapFlags::IMPLICIT;
            self.map_path(path, Mapping { flags, is_deep: false, ..mapping })?;
        }
        let is_recursive = self.parts_of(object, |_| true).iter().any(|it| self.symbols.components(it.id) == ty);
        let expansion = Expansion { mapper, ty, mapping, pending: None, outer };
        self.for_each_element(path, |p, element| match expansion.repeats() {
            Some(pending) => {
                p.defer_object(pending, element);
                Ok(())
            }
            None if is_recursive => p.expand_all(expansion, object, element),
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

    /// Declares a link of a list of objects: an object's address, and that of the next link.
    fn link(&mut self) -> String {
        let link = self.fresh("link");
        self.declare(format!("integer(8) :: {link}(2)"));
        link
    }

    fn defer_object(&mut self, pending: &str, element: &str) {
        let (link, memory) = (self.link(), self.allocate_bytes(16));
        emit!(self, "{link}(1) = {}", self.ask(Primitive::Address, &[Arg::base(element)]));
        emit!(self, "{link}(2) = {pending}; {pending} = {memory}");
        self.copy_bytes(Arg::int(memory), Arg::reference(link), Arg::number(16));
    }

    /// Expands `element`, which is like `object`, and then each such object that it leads to.
    fn expand_all(&mut self, expansion: Expansion, object: &Variable, element: &str) -> Outcome {
        let (pending, link) = (self.define("integer(8)", "pending", 0), self.link());
        self.defer_object(&pending, element);
        emit!(self, "do while ({pending} /= 0)");
        self.copy_bytes(Arg::reference(&link), Arg::int(&pending), Arg::number(16));
        self.call(Entry::PrivateFree, &[Arg::int(&pending)]);
        emit!(self, "{pending} = {link}(2)");
        let name = match expansion.mapper.map(|it| &it.directive.argument) {
            Some(Argument::Mapper { variable, .. }) => variable.text.clone(),
            _ => self.fresh("object"),
        };
        let current = object.element(&name);
        let shadow = Shadow::placed(current.clone(), Shape::default(), Arg::int(format!("{link}(1)")));
        let outcome = self
            .shadowed(&[shadow], |p| p.expand(&Expansion { pending: Some(&pending), ..expansion }, &current, &name));
        emit!(self, "end do");
        outcome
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
        let members = self.symbols.path(root.clone(), element).map(|path| self.members_of(&path.last().object));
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
