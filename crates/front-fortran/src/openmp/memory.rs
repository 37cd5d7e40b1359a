//! Private copies that pass between threads: `copyin` and `copyprivate`.

use ferry_directive::ClauseKind;

use super::handover::descriptor_bytes;
use crate::Outcome;
use crate::lower::shadow::{Shadow, storage_of};
use crate::rewriter::{Arg, Rewriter, emit, literal};
use crate::symbols::{Storage, Variable};
use crate::syntax::Construct;

impl Rewriter<'_> {
    /// The size of all of a variable's elements; 0 if it has no storage.
    pub(super) fn bytes_of(&mut self, variable: &Variable) -> String {
        if variable.is_procedure_pointer() {
            return literal(8);
        }
        let (bytes, exists) = (self.define("integer(8)", "bytes", 0), self.existence(variable));
        let count = if variable.rank == 0 { literal(1) } else { format!("size({}, kind=8)", variable.name) };
        let measure = format!("{bytes} = storage_size({}, 8) / 8 * {count}", variable.name);
        self.provided(exists.as_deref(), |w| w.with_intrinsics("size, storage_size", measure));
        bytes
    }

    /// Memory for all of the team, which one thread allocates and `prepare`s. Returns the address that this thread is
    /// to release, if not 0, and the memory's.
    pub(super) fn team_memory(
        &mut self,
        construct: &Construct,
        bytes: &str,
        prepare: impl FnOnce(&mut Self, &str),
    ) -> (String, String) {
        let (own, is_chosen) = (self.define("integer(8)", "own", 0), self.get("single", &[]));
        self.provided(Some(&format!("{is_chosen} /= 0")), |w| {
            emit!(w, "{own} = {}", w.allocate_bytes(construct, bytes));
            prepare(w, &own);
        });
        let memory = self.get("broadcast", &[Arg::int(&own)]);
        // The next broadcast must not overtake this one.
        self.call("barrier", &[]);
        (own, memory)
    }

    pub(super) fn release_team_memory(&mut self, own: &str) {
        self.call("barrier", &[]);
        self.provided(Some(&format!("{own} /= 0")), |w| w.call("private_free", &[Arg::int(own)]));
    }

    /// Puts a variable, or its descriptor if it is an allocatable or a pointer, where other threads can read it.
    fn publish(&mut self, construct: &Construct, variable: &Variable) -> String {
        let bytes = if variable.is_dynamic() { literal(descriptor_bytes(variable)) } else { self.bytes_of(variable) };
        let memory = self.allocate_bytes(construct, &bytes);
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
