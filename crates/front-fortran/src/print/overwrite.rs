//! Assigns a structure whose allocatable components are mapped. Fortran's assignment would free them.

use super::shadow::{Shadow, Shape};
use super::{Arg, Primitive, Printer, emit, literal};
use crate::Outcome;
use crate::symbols::{ScopeId, Storage, Variable};

impl Printer<'_> {
    /// Whether the variable has allocatable components, and its type is all known and has no procedures that assign it.
    pub(super) fn can_overwrite(&self, variable: &Variable) -> bool {
        self.owns_memory(variable) && !self.symbols.has_special_bindings(variable.id)
    }

    /// Both have storage, and the same size. `outer` are the types of the structures that they lie in.
    pub(super) fn overwrite(&mut self, to: &Variable, from: &Variable, outer: &[ScopeId]) -> Outcome {
        let bytes = self.bytes_of(from);
        let addresses = [to, from].map(|it| self.get(Primitive::Address, &[Arg::base(&it.name)]));
        self.overwrite_at(addresses, from, &bytes, outer)
    }

    /// The same for `bytes` of objects of the type of `like`.
    fn overwrite_at(&mut self, [to, from]: [String; 2], like: &Variable, bytes: &str, outer: &[ScopeId]) -> Outcome {
        let symbols = self.symbols;
        let Some(ty) = symbols.components(like.id).filter(|_| symbols.has_allocatables(like.id)) else {
            self.copy_bytes(Arg::int(to), Arg::int(from), Arg::int(bytes));
            return Ok(());
        };
        let (start, outer) = (self.temporary("integer(8)", "start"), [outer, &[ty]].concat());
        emit!(self, "do {start} = 0, {bytes} - 1, {}", symbols.scopes[ty].bytes);
        for (id, symbol) in symbols.members(ty).into_iter().map(|id| (id, &symbols.all[id])) {
            let addresses = [&to, &from].map(|object| format!("({object} + {start} + {})", symbol.offset));
            let bytes = literal(symbol.bytes as i64);
            match symbols.object(id, &symbol.name) {
                Some(member) if member.storage == Storage::Allocatable => {
                    self.overwrite_held(addresses, &member, &outer)?
                }
                Some(member) if member.storage == Storage::Plain => {
                    self.overwrite_at(addresses, &member, &bytes, &outer)?
                }
                _ => self.copy_bytes(Arg::int(&addresses[0]), Arg::int(&addresses[1]), Arg::int(bytes)),
            }
        }
        emit!(self, "end do");
        Ok(())
    }

    /// The same for an allocatable component. It is assigned as usual if its size changes or its type leads back to itself.
    fn overwrite_held(&mut self, addresses: [String; 2], member: &Variable, outer: &[ScopeId]) -> Outcome {
        let shadows =
            addresses.map(|it| Shadow::placed(member.renamed(&self.fresh("member")), Shape::default(), Arg::int(it)));
        let [to, from] = [&shadows[0].variable, &shadows[1].variable];
        self.shadowed(&shadows, |p| {
            let (allocated, sizes) = (p.intrinsic("allocated"), [to, from].map(|it| p.bytes_of(it)));
            emit!(p, "if (.not. {allocated}({})) then", from.name);
            emit!(p, "if ({allocated}({0})) deallocate({0})", to.name);
            if p.symbols.components(member.id).is_none_or(|ty| !outer.contains(&ty)) {
                emit!(p, "else if ({allocated}({}) .and. {} == {}) then", to.name, sizes[0], sizes[1]);
                p.overwrite(to, from, outer)?;
            }
            emit!(p, "else; {} = {}; end if", to.name, from.name);
            Ok(())
        })
    }
}
