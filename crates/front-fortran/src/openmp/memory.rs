//! Private copies that come from an allocator, and those that pass between threads: `copyin` and `copyprivate`.

use ferry_directive::{ClauseKind, Expr};

use super::handover::descriptor_bytes;
use crate::Outcome;
use crate::lower::shadow::{Shadow, storage_of};
use crate::rewriter::{Arg, Rewriter, emit, literal, unsupported};
use crate::symbols::{Storage, Use, Variable};
use crate::syntax::Construct;

/// Enough for any Fortran type.
const ALIGNMENT: i64 = 16;

impl Rewriter<'_> {
    /// The size of all of a variable's elements; 0 if it has no storage.
    fn bytes_of(&mut self, variable: &Variable) -> String {
        let (bytes, exists) = (self.define("integer(8)", "bytes", 0), self.existence(variable));
        let count = if variable.rank == 0 { literal(1) } else { format!("size({}, kind=8)", variable.name) };
        let measure = format!("{bytes} = storage_size({}, 8) / 8 * {count}", variable.name);
        self.provided(exists.as_deref(), |w| w.with_intrinsics("size, storage_size", measure));
        bytes
    }

    /// Every predefined allocator gives ordinary memory, which is where a copy is anyway.
    fn is_predefined(&self, construct: &Construct, allocator: Expr) -> bool {
        self.symbols.constant(construct, allocator).is_some_and(|handle| handle > 0)
    }

    /// Writes `contents` with each copy that an `allocate` clause names moved to memory from its allocator.
    pub(super) fn with_allocations(
        &mut self,
        construct: &Construct,
        contents: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let (mut shadows, mut moves) = (Vec::new(), Vec::new());
        for kind in construct.directive.kinds() {
            let &ClauseKind::Allocate { allocator, align, .. } = kind else { continue };
            if align.is_none() && allocator.is_some_and(|allocator| self.is_predefined(construct, allocator)) {
                continue;
            }
            let alignment = align.map_or(Ok(1), |align| self.positive_constant(construct, align))? as i64;
            let allocator = self.integer_or(construct, allocator, 0);
            for path in self.listed(construct, |own| std::ptr::eq(own, kind))? {
                let variable = self.whole_variable(construct, &path)?;
                let is_reallocated = |it: &Use| it.variable.id == variable.id && it.needs_descriptor;
                if variable.is_dynamic() && self.uses(&construct.body).iter().any(is_reallocated) {
                    let what =
                        format!("`allocate` with this allocator for `{}`, whose allocation may change,", variable.name);
                    return Err(unsupported(construct, what));
                }
                if variable.storage == Storage::Pointer || variable.ty.is_class() {
                    let message = format!(
                        "`{}` is a pointer or polymorphic, so its copy cannot come from an allocator",
                        variable.name
                    );
                    return Err(construct.error(message));
                }
                let (bytes, own) =
                    (Arg::int(self.bytes_of(&variable)), Arg::int(self.get("address", &[Arg::base(&variable.name)])));
                let arguments =
                    [self.site(construct), bytes.clone(), Arg::number(alignment.max(ALIGNMENT)), Arg::int(&allocator)];
                let memory = Arg::int(self.get("private_alloc", &arguments));
                self.call("copy", &[memory.clone(), own.clone(), bytes.clone()]);
                shadows.push(Shadow {
                    is_private: true,
                    ..Shadow::placed(variable.plain(), self.measure(&variable), memory.clone())
                });
                moves.push([own, memory, bytes]);
            }
        }
        if shadows.is_empty() {
            return contents(self);
        }
        self.shadowed(&shadows, contents)?;
        for back in moves {
            self.call("copy", &back);
            self.call("private_free", &back[1..2]);
        }
        Ok(())
    }

    /// Writes a `target` with the allocators that its `uses_allocators` clauses define.
    pub(super) fn with_allocators(
        &mut self,
        construct: &Construct,
        contents: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let (mut shadows, mut definitions) = (Vec::new(), Vec::new());
        for kind in construct.directive.kinds() {
            let ClauseKind::UsesAllocators(all) = kind else { continue };
            for used in all {
                // A predefined allocator is a named constant, which has no path.
                for path in self.paths(construct, &used.allocator)? {
                    let space = self.integer_or(construct, used.memspace, 0);
                    let traits = used.traits.map(|traits| self.expr(construct, traits));
                    let traits = traits.unwrap_or_else(|| format!("[{} ::]", self.routine("omp_alloctrait")));
                    let call =
                        format!("{}({space}, size({traits}, kind=4), {traits})", self.routine("omp_init_allocator"));
                    definitions.push((path.code.clone(), call));
                    shadows.push(Shadow::private(self.whole_variable(construct, &path)?, Default::default()));
                }
            }
        }
        if shadows.is_empty() {
            return contents(self);
        }
        let destroy = self.routine("omp_destroy_allocator");
        self.shadowed(&shadows, |w| {
            definitions.iter().for_each(|(handle, call)| w.with_intrinsics("size", format!("{handle} = {call}")));
            contents(w)?;
            definitions.iter().for_each(|(handle, _)| emit!(w, "call {destroy}({handle})"));
            Ok(())
        })
    }

    /// Puts a variable, or its descriptor if it is an allocatable or a pointer, where other threads can read it.
    fn publish(&mut self, construct: &Construct, variable: &Variable) -> String {
        let bytes = if variable.is_dynamic() { literal(descriptor_bytes(variable)) } else { self.bytes_of(variable) };
        let arguments = [self.site(construct), Arg::int(&bytes), Arg::number(ALIGNMENT), Arg::number(1)];
        let memory = self.get("private_alloc", &arguments);
        self.call("copy", &[Arg::int(&memory), storage_of(variable), Arg::int(bytes)]);
        memory
    }

    /// Assigns what another thread has published to this thread's variable.
    fn adopt(&mut self, variable: &Variable, memory: &str) -> Outcome {
        let (source, shape) = (variable.renamed(&self.fresh("source")), self.measure(variable));
        let source = if source.is_dynamic() { source } else { source.plain() };
        self.shadowed(&[Shadow::placed(source.clone(), shape, Arg::int(memory))], |w| {
            let (own, other) = (&variable.name, &source.name);
            match variable.storage {
                Storage::Allocatable => w.with_intrinsics(
                    "allocated",
                    format!("if (allocated({own})) deallocate({own}); if (allocated({other})) allocate({own}, source={other})"),
                ),
                _ => w.assign(variable, &source),
            }
            Ok(())
        })
    }

    /// Gives every thread's copies of the listed variables the values that they have where `is_source` holds.
    fn broadcast(&mut self, construct: &Construct, wanted: fn(&ClauseKind) -> bool, is_source: &str) -> Outcome {
        for path in self.listed(construct, wanted)? {
            let variable = self.whole_variable(construct, &path)?;
            self.require_contiguous(
                construct,
                &Variable { is_contiguous: variable.is_contiguous || variable.is_dynamic(), ..variable.clone() },
            )?;
            let memory = self.define("integer(8)", "memory", 0);
            self.provided(Some(is_source), |w| emit!(w, "{memory} = {}", w.publish(construct, &variable)));
            let shared = self.get("broadcast", &[Arg::int(&memory)]);
            self.under(format!("{memory} == 0"), |w| w.adopt(&variable, &shared))?;
            self.call("barrier", &[]);
            self.provided(Some(is_source), |w| w.call("private_free", &[Arg::int(&memory)]));
        }
        Ok(())
    }

    pub(super) fn copy_private(&mut self, construct: &Construct, is_chosen: &str) -> Outcome {
        self.broadcast(construct, |kind| matches!(kind, ClauseKind::Copyprivate(_)), is_chosen)
    }

    /// The primary thread is the one that met the directive, so its copies are the originals.
    pub(super) fn copy_in(&mut self, construct: &Construct) -> Outcome {
        let is_copyin = |kind: &ClauseKind| matches!(kind, ClauseKind::Copyin(_));
        let paths = self.listed(construct, is_copyin)?;
        if let Some(path) = paths.iter().find(|path| !self.declared.is_threadprivate(self.symbols, path.root().id)) {
            return Err(construct.error(format!("`{}` is not threadprivate", path.code)));
        }
        if paths.is_empty() {
            return Ok(());
        }
        let is_primary = format!("{} == 0", self.get("thread_num", &[]));
        self.broadcast(construct, is_copyin, &is_primary)
    }
}
