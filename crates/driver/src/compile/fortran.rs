//! The steps for a Fortran source. Flang reads it and makes IR; from there on it is as for C.
//!
//! With a model on, every file is rewritten, even one with no directive: it may allocate a module's variable that has
//! one. With none, Flang compiles the user's own source.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use ferry_diag::{Diagnostic, Severity};
use ferry_front_c::Models;
use ferry_front_fortran::Request;

use super::modules::StandIns;
use super::{Job, model_macros, module_files};
use crate::args::{Item, Role, Source, Stage, for_flang};
use crate::failure::{Failure, Result};
use crate::session::{Session, read, write};
use crate::toolchain;

/// The flags of every pass over a Fortran text, but for those about its form and about outputs.
fn common_flags(session: &Session, source: &Source) -> Vec<OsString> {
    let mut flags = vec!["-Qunused-arguments".into()];
    for item in &session.args.items {
        if let Item::Flag { role: Role::Everywhere, words } = item {
            flags.extend(for_flang(words));
        }
    }
    flags.extend(session.args.fortran.language_flags.iter().cloned());
    flags.extend(search_path(session, source).into_iter().flat_map(|folder| ["-I".into(), folder.into()]));
    flags
}

/// Where modules are looked for besides the current folder and those of `-I`, as with gfortran. Ferry's own come last.
fn search_path(session: &Session, source: &Source) -> Vec<PathBuf> {
    let beside = source.path.parent().filter(|folder| !folder.as_os_str().is_empty()).map(Path::to_owned);
    [session.args.fortran.modules.clone(), beside, Some(session.home.join("include"))].into_iter().flatten().collect()
}

fn is_fixed_form(session: &Session, source: &Source) -> bool {
    session.args.fortran.fixed_form.unwrap_or(source.kind.starts_with("f77"))
}

/// Flang, reading the user's own text at `path`.
fn on_source(session: &Session, source: &Source, path: &Path, macros_by_default: bool) -> Result<Command> {
    let options = &session.args.fortran;
    let mut command = Command::new(toolchain::flang()?);
    command.args(common_flags(session, source)).args(&options.source_flags);
    command.arg(if is_fixed_form(session, source) { "-ffixed-form" } else { "-ffree-form" });
    if options.macros.unwrap_or(macros_by_default || source.kind.ends_with("cpp-input")) {
        command.arg("-cpp").args(model_macros(session)).args(session.args.offload.cuda.then_some("-D_CUDA"));
    } else {
        command.arg("-nocpp");
    }
    command.args(["-x", "f95-cpp-input"]).arg(path);
    Ok(command)
}

/// Flang takes a file whose lines end in a carriage return alone for one line, which may be all comment.
fn check_line_ends(path: &Path) -> Result<()> {
    // Flang reports a file that cannot be read, and must be the only one to read a pipe.
    let text = path.is_file().then(|| std::fs::read(path).ok()).flatten().unwrap_or_default();
    let text = text.trim_ascii_end();
    if text.contains(&b'\r') && !text.contains(&b'\n') {
        let message =
            format!("the lines of `{}` end in a carriage return alone, which Flang cannot read", path.display());
        return Err(Diagnostic::error(message).hint("convert it with `tr '\\r' '\\n'`").into());
    }
    Ok(())
}

/// `-E`.
pub fn preprocess_only(session: &Session, source: &Source) -> Result<()> {
    if session.args.has_flag("-M") || session.args.has_flag("-MM") {
        return Err(Diagnostic::error("`-M` and `-MM` are not supported for Fortran")
            .hint("use `-MD` with `-c`")
            .into());
    }
    let mut command = on_source(session, source, &source.path, true)?;
    let expanded = session.scratch("expanded.i");
    session.run(command.arg("-E").arg("-o").arg(&expanded))?;
    if session.args.dry_run {
        return Ok(());
    }
    let mut text = read(&expanded)?;
    if !session.args.fortran.language_flags.contains(&"-fbackslash".into()) {
        // Flang has doubled each backslash, though the text will be read without escapes.
        let mut is_first = false;
        text.retain(|&byte| {
            is_first ^= byte == b'\\';
            byte != b'\\' || is_first
        });
    }
    session.deliver_text(&text)
}

impl Job<'_> {
    pub(super) fn run_fortran(&self) -> Result<()> {
        let (session, args) = (self.session, &self.session.args);
        check_line_ends(&self.path)?;
        let expanded = self.scratch("i");
        let mut expand = on_source(session, self.source, &self.path, false)?;
        session.run(expand.args(["-E", "-w", "-Xflang", "-fpreprocess-include-lines", "-o"]).arg(&expanded))?;
        let preprocessed = if args.dry_run { Vec::new() } else { read(&expanded)? };
        let text = String::from_utf8_lossy(&preprocessed);
        let stand_ins = StandIns::write(&text, &foreign_modules(&text), &self.module_folders())?;
        let is_plain = args.offload.models == Models::default();
        self.warn_of_ignored_directives(models_used(&text))?;
        let modules = crate::session::scratch_folder()?;
        let outcome = match ferry_gfortran::mend_mpi_header(&preprocessed) {
            // The routines of `omp_lib` and `openacc` get their symbols when the IR is lowered.
            None if is_plain
                && !args.fortran.do_concurrent
                && !args.fortran.zeroes_locals
                && !args.fortran.checks_bounds
                && !args.offload.cuda
                && !self.has_tools()
                && !text.to_lowercase().contains("compiler_options")
                && !ferry_middle::declares_own_routines(&text.to_lowercase()) =>
            {
                self.compile_plainly(&stand_ins, modules.path())
            }
            mended => self.compile_rewritten(mended.as_ref().unwrap_or(&preprocessed), &stand_ins, modules.path()),
        };
        outcome.map_err(|failure| stand_ins.explain(failure))?;
        let wanted = args.fortran.modules.as_deref().unwrap_or(Path::new("."));
        module_files::deliver(modules.path(), wanted, &[&session.home.join("include"), stand_ins.folder()])?;
        self.write_dependencies(&text)
    }

    fn compile_plainly(&self, stand_ins: &StandIns, modules: &Path) -> Result<()> {
        let plain = on_source(self.session, self.source, &self.path, false)?;
        let mut command = Command::new(plain.get_program());
        command.args(stand_ins.flags()).args(plain.get_args()).arg("-module-dir").arg(modules);
        let (session, args) = (self.session, &self.session.args);
        if !stand_ins.needs_adapting() && !self.needs_renaming() || args.stage == Stage::Check || args.dry_run {
            return session.run(self.finish_at_stage(&mut command));
        }
        let bitcode = self.scratch("host.bc");
        session.run(command.args(["-emit-llvm", "-c", "-o"]).arg(&bitcode))?;
        write(
            &bitcode,
            self.rename_files(&stand_ins.adapt(&bitcode, &common_flags(session, self.source))?, &self.path)?,
        )?;
        session.run(self.generate("ir", &bitcode).args(["-w", "-Xclang", "-disable-llvm-passes"]))
    }

    fn compile_rewritten(&self, preprocessed: &[u8], stand_ins: &StandIns, modules: &Path) -> Result<()> {
        let (session, args) = (self.session, &self.session.args);
        let [rewritten, raw, lowered] = ["ferry.f90", "marked.bc", "host.bc"].map(|extension| self.scratch(extension));
        let (flang, flags) = (toolchain::flang()?, [stand_ins.flags(), common_flags(session, self.source)].concat());
        let (mut notes, mut has_warned) = (ferry_front_fortran::Notes::default(), false);
        let scratch = crate::session::scratch_folder()?;
        if !args.dry_run {
            let outcome = ferry_front_fortran::rewrite(&Request {
                openmp: args.offload.models.openmp,
                openacc: args.offload.models.openacc,
                simd_only: args.offload.simd_only,
                preprocessed,
                fixed_form: is_fixed_form(session, self.source),
                source: &self.path,
                flang: &flang,
                flang_flags: &flags,
                source_flags: &args.fortran.source_flags,
                scratch: scratch.path(),
                do_concurrent: args.fortran.do_concurrent,
                zeroes_locals: args.fortran.zeroes_locals,
                checks_bounds: args.fortran.checks_bounds,
                options: &args.as_given,
                optimises: args.optimisation_level() > 0,
                remarks: args.offload.remarks,
                check: args.offload.check,
                unified_memory: args.offload.unified,
                implies_reductions: args.offload.implies_reductions(),
                copies_deeply: args.offload.copies_deeply,
                is_before_openmp_6: args.offload.is_before_openmp_6(),
                has_cuda_flag: args.offload.cuda,
                shows_plan: args.save_temps,
            });
            self.report(outcome.diagnostics)?;
            if let Some(plan) = outcome.plan {
                write(&self.scratch("plan"), plan)?;
            }
            (notes, has_warned) = (outcome.notes, outcome.has_warned);
            write(&rewritten, ferry_front_fortran::encode(&outcome.text.ok_or_else(Failure::default)?))?;
        }
        let mut command = Command::new(flang);
        command.args(flags).arg("-module-dir").arg(modules).args(has_warned.then_some("-w"));
        command.args(["-fbackslash", "-fno-color-diagnostics", "-nocpp", "-I"]).arg(scratch.path()).arg(&rewritten);
        if args.stage == Stage::Check {
            // It still writes the modules.
            return self.run_on_rewritten(command.arg("-fsyntax-only"));
        }
        command.args((!args.debug_information).then_some("-gline-tables-only"));
        command.args(ferry_front_fortran::flang_flags(&notes, args.optimisation_level() > 0 || args.offload.check));
        self.run_on_rewritten(command.args(["-emit-llvm", "-c", "-o"]).arg(&raw))?;
        if !args.dry_run {
            let marked =
                ferry_front_fortran::prepare(&stand_ins.adapt(&raw, &common_flags(session, self.source))?, &notes)?;
            write(&lowered, self.lower(&self.mark_for_tools(self.rename_files(&marked, &rewritten)?, &rewritten)?)?)?;
        }
        session.run(self.generate("ir", &lowered).arg("-w"))
    }

    /// Runs Flang, and quotes the user's own lines in its messages.
    fn run_on_rewritten(&self, command: &mut Command) -> Result<()> {
        let (messages, outcome) = self.session.attempt(command);
        self.report(ferry_front_fortran::read_messages(&self.path, &messages.stderr, outcome.is_ok()))
    }

    /// Flang's warnings heed `-w` and `-Wno-NAME`, but are never errors: `-Werror` was written with gfortran's in mind.
    fn report(&self, mut diagnostics: Vec<Diagnostic>) -> Result<()> {
        let args = &self.session.args;
        let is_off = |it: &Diagnostic| {
            args.has_flag("-w") || it.option.as_ref().is_some_and(|name| args.has_flag(&format!("-Wno-{name}")))
        };
        diagnostics.retain(|it| it.severity != Severity::Warning || !is_off(it));
        self.session.report(diagnostics)
    }

    /// Where modules are looked for, in order.
    fn module_folders(&self) -> Vec<PathBuf> {
        let named = values_of(&common_flags(self.session, self.source), "-I");
        [".".into()].into_iter().chain(named.into_iter().map(PathBuf::from)).collect()
    }

    /// `-MD`, which Flang lacks. The output depends on the source, what that includes, and the modules that it uses
    /// but does not define.
    fn write_dependencies(&self, preprocessed: &str) -> Result<()> {
        let args = &self.session.args;
        if args.dry_run || !args.has_flag("-MD") && !args.has_flag("-MMD") {
            return Ok(());
        }
        let lines = || preprocessed.lines().map(str::trim);
        let mut files: BTreeSet<PathBuf> = lines().filter_map(marked_file).map(PathBuf::from).collect();
        let folders = self.module_folders();
        for module in foreign_modules(preprocessed) {
            files.extend(folders.iter().map(|folder| folder.join(format!("{module}.mod"))).find(|file| file.exists()));
        }
        let files: Vec<_> = files.iter().map(|file| for_make(file.strip_prefix(".").unwrap_or(file))).collect();

        let flags = self.dependency_flags();
        let mut targets = values_of(&flags, "-MT");
        targets.extend(values_of(&flags, "-MQ").iter().map(|target| for_make(Path::new(target))));
        let mut rules = format!("{}: {}\n", targets.join(" "), files.join(" "));
        if args.has_flag("-MP") {
            rules.extend(files.iter().map(|file| format!("{file}:\n")));
        }
        values_of(&flags, "-MF").last().map_or(Ok(()), |file| write(Path::new(file), rules))
    }
}

/// The values of the flag `name`, joined to it or separate.
fn values_of(flags: &[OsString], name: &str) -> Vec<String> {
    let mut words = flags.iter().map(|flag| flag.to_string_lossy().into_owned());
    std::iter::from_fn(|| {
        let joined = words.find_map(|word| word.strip_prefix(name).map(str::to_owned))?;
        if joined.is_empty() { words.next() } else { Some(joined) }
    })
    .collect()
}

fn for_make(path: &Path) -> String {
    path.to_string_lossy().replace('$', "$$").replace(' ', "\\ ").replace('#', "\\#")
}

/// The file in `#line "FILE" NUMBER`.
fn marked_file(line: &str) -> Option<&str> {
    Some(line.strip_prefix("#line \"")?.rsplit_once('"')?.0)
}

/// The modules that the text uses but does not define.
fn foreign_modules(preprocessed: &str) -> Vec<String> {
    let names = |keyword| preprocessed.lines().filter_map(move |line| name_after(keyword, line.trim()));
    let defined: BTreeSet<_> = names("module").collect();
    names("use").filter(|name| !defined.contains(name)).collect()
}

/// The module's name in `module m`, `use m, only: x` or `use, non_intrinsic :: m`.
fn name_after(keyword: &str, line: &str) -> Option<String> {
    let line = line.to_lowercase();
    let rest = line
        .trim_start_matches("!@acc")
        .trim_start_matches("!@cuf")
        .trim_start_matches(['!', '$', ' '])
        .strip_prefix(keyword)?;
    let rest = rest.split_once("::").map_or(rest, |(_, after)| after);
    Some(rest.split(',').next()?.trim().to_owned())
}

fn models_used(preprocessed: &str) -> Models {
    let has = |sentinel: &str| {
        let starts = |line: &str| line.trim_start().get(1..5).is_some_and(|start| start.eq_ignore_ascii_case(sentinel));
        preprocessed.lines().any(starts)
    };
    Models { openmp: has("$omp"), openacc: has("$acc") }
}
