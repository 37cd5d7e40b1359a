//! Private copies that pass between threads: `copyin` and `copyprivate`.

use ferry_sema::facts::VarId;
use ferry_sema::plan::Entry;

use super::shadow::Shadow;
use super::task::descriptor_bytes;
use super::{Arg, Printer, emit, literal};
use crate::Outcome;
use crate::symbols::{Storage, Variable};

impl Printer<'_> {
    /// Puts a variable, or its descriptor if it is an allocatable or a pointer, where other threads can read it.
    fn publish(&mut self, variable: &Variable) -> String {
        let bytes = if variable.is_dynamic() { literal(descriptor_bytes(variable)) } else { self.bytes_of(variable) };
        let memory = self.allocate_bytes(&bytes);
        self.copy_bytes(Arg::int(&memory), Arg::storage(variable), Arg::int(bytes));
        memory
    }

    /// Assigns what another thread has published to this thread's variable.
    fn adopt(&mut self, variable: &Variable, memory: &str) -> Outcome {
        let (source, shape) = (variable.renamed(&self.fresh("source")), self.measure(variable));
        let source = if source.is_dynamic() { source } else { source.plain() };
        self.shadowed(&[Shadow::placed(source.clone(), shape, Arg::int(memory))], |p| {
            let (own, other) = (&variable.name, &source.name);
            if variable.storage == Storage::Allocatable {
                let allocated = p.intrinsic("allocated");
                emit!(p, "if ({allocated}({own})) deallocate({own})");
                emit!(p, "if ({allocated}({other})) allocate({own}, source={other})");
            } else {
                p.assign(variable, other);
            }
            Ok(())
        })
    }

    /// Gives every thread's variables the values that they have where `is_source` holds.
    pub(super) fn broadcast(&mut self, is_source: &str, variables: &[VarId]) -> Outcome {
        for &id in variables {
            let variable = &self.variable(id);
            if !variable.is_dynamic() {
                self.require_contiguous(variable);
            }
            let memory = self.define("integer(8)", "memory", 0);
            self.provided(Some(is_source), |p| emit!(p, "{memory} = {}", p.publish(variable)));
            let shared = self.get(Entry::Broadcast, &[Arg::int(&memory)]);
            self.provided(Some(&format!("{memory} == 0")), |p| p.adopt(variable, &shared))?;
            self.call(Entry::Barrier, &[]);
            self.provided(Some(is_source), |p| p.call(Entry::PrivateFree, &[Arg::int(&memory)]));
        }
        Ok(())
    }

    /// The primary thread is the one that met the directive, so its copies are the originals.
    pub(super) fn copy_in(&mut self, variables: &[VarId]) -> Outcome {
        if variables.is_empty() {
            return Ok(());
        }
        let is_primary = format!("{} == 0", self.get(Entry::ThreadNum, &[]));
        self.broadcast(&is_primary, variables)
    }
}
