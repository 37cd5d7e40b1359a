//! Builds a program's device images, and the object that registers them with the runtime.

use std::path::{Path, PathBuf};

use ferry_cpu::Image;
use ferry_diag::{Diagnostic, Severity};
use ferry_middle::Program;

use super::elf::Linked;
use super::host::HostProgram;
use crate::arch::Arch;
use crate::failure::Result;
use crate::session::{Session, write};

/// Returns the objects to add to the link of `output`.
pub fn build(
    session: &Session,
    linked: Linked,
    libraries: Vec<Linked>,
    host: &HostProgram,
    output: &Path,
) -> Result<Vec<PathBuf>> {
    let sections: Vec<_> = libraries.into_iter().map(|library| library.section).collect();
    ferry_llvm::in_new_context(|| {
        let program = Program::link(&linked.section, &sections, host)?;
        let mut builder = Builder { session, program, output, images: Vec::new(), objects: Vec::new() };
        builder.build()?;
        Ok(builder.objects)
    })
}

struct Builder<'a> {
    session: &'a Session,
    program: Program,
    output: &'a Path,
    images: Vec<Image>,
    objects: Vec<PathBuf>,
}

impl Builder<'_> {
    fn build(&mut self) -> Result<()> {
        let wishes = match self.session.args.offload.archs() {
            Some(given) => given.to_vec(),
            None => self.program.archs.iter().map(|name| Arch::parse(name)).collect::<Result<_, _>>()?,
        };
        let (gpus, cpus): (Vec<_>, Vec<_>) =
            Arch::resolve(&wishes, &self.session.home).into_iter().partition(|arch| matches!(arch, Arch::Gpu(_)));
        if let Some(gpu) = gpus.first() {
            if self.session.args.is_static() {
                let refusal =
                    format!("a `-static` program cannot load a plugin or a driver, so it cannot run on `{gpu}`");
                return Err(Diagnostic::error(refusal)
                    .hint("drop `-static`, or link with `--offload-arch=cpu`")
                    .into());
            }
            self.gpu_images(&gpus)?;
        }
        for arch in cpus.iter().map(Arch::to_string) {
            let built = ferry_cpu::image(&self.program, &arch)?;
            self.report(built.remarks)?;
            self.images.push(built.image);
            self.add_object(&arch, &built.object)?;
        }
        self.add_object("registration", &ferry_cpu::registration(&self.program, &self.images)?)
    }

    fn gpu_images(&mut self, archs: &[Arch]) -> Result<()> {
        let targets = archs.iter().map(|arch| arch.to_string().parse()).collect::<Result<Vec<_>, String>>();
        let built = ferry_gpu::build(&self.program, &targets.map_err(Diagnostic::error)?)?;
        for image in built.images {
            if let Some(ptx) = &image.ptx {
                self.save(&format!("{}.ptx", image.target), ptx.as_bytes())?;
            }
            self.images.push(Image::bytes(image.target.kind(), &image.target.to_string(), image.bytes));
        }
        self.report(built.diagnostics)
    }

    fn report(&self, mut diagnostics: Vec<Diagnostic>) -> Result<()> {
        diagnostics.retain(|diagnostic| diagnostic.severity != Severity::Remark || self.session.args.offload.remarks);
        self.session.report(diagnostics)
    }

    fn add_object(&mut self, part: &str, object: &[u8]) -> Result<()> {
        self.objects.push(self.save(&format!("{part}.o"), object)?);
        Ok(())
    }

    /// Writes the scratch file `PROGRAM.suffix`.
    fn save(&self, suffix: &str, bytes: &[u8]) -> Result<PathBuf> {
        let path =
            self.session.scratch(Path::new(self.output.file_name().unwrap_or_default()).with_added_extension(suffix));
        write(&path, bytes).map(|()| path)
    }
}
