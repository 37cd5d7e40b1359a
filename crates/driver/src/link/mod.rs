//! Links twice. The first link lets the system's linker choose the archive members and join their device sections.
//! The images are built from what it joined, and the second link adds them.

mod elf;
mod images;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use ferry_diag::Diagnostic;
use ferry_front_c::Models;
use ferry_middle::{DEVICE_SECTION, LINK_SYMBOL};

use self::elf::Linked;
use crate::Driver;
use crate::args::{Item, Role, Source};
use crate::failure::Result;
use crate::session::{Session, discard, write};

/// `objects` stand for the command line's sources, in order.
pub fn link(session: &Session, objects: &[PathBuf]) -> Result<()> {
    let args = &session.args;
    let output = args.output.as_deref().unwrap_or(Path::new("a.out"));
    if args.has_flag("-r") {
        // The result is an object like any other, with its device section intact.
        return session.run(&mut command(session, objects, output, |_| true));
    }
    let is_static = args.has_flag("-static") || args.has_flag("-static-pie");
    if is_static && args.offload.models != Models::default() {
        return Err(Diagnostic::error("`-static` is not supported: Ferry's runtime is a shared library").into());
    }
    let mut runtime = if is_static { Vec::new() } else { runtime_flags(&session.home) };
    if session.driver == Driver::Fortran || args.sources().any(Source::is_fortran) {
        // It is in Clang's own library folder.
        runtime.extend(["-lflang_rt.runtime", "-lm"].map(Into::into));
    }

    // The first link must leave a file that can be read, with its symbols.
    let is_special = output.exists() && !output.is_file();
    let strips = args.flag_names().any(strips_symbols);
    let first_output = if is_special { &session.scratch("first-link") } else { output };
    let mut first = command(session, objects, first_output, |flag| flag != "-s");
    first.args(&runtime).arg(format!("-Wl,--trace,--defsym={LINK_SYMBOL}=0")).args(strips.then_some("-Wl,-S"));
    let mut messages = session.run_quietly(&mut first)?;
    let inputs = take_trace(&mut messages.stdout);
    let linked = if args.dry_run { None } else { Linked::read(first_output)? };
    if linked.is_none() && !strips && !is_special {
        messages.print();
        return Ok(());
    }

    let mut second = command(session, objects, output, |_| true);
    if let Some(linked) = linked {
        discard(first_output);
        let libraries = inputs.iter().filter_map(|path| Linked::read_library(path).transpose());
        second.args(images::build(session, linked, libraries.collect::<Result<_>>()?, output)?);
        // A shared library keeps its device code for the programs that are linked against it.
        if !args.has_flag("-shared") && reads_inserted_scripts(session) {
            let script = session.scratch("discard.ld");
            write(&script, format!("SECTIONS {{ /DISCARD/ : {{ *({DEVICE_SECTION}) }} }} INSERT AFTER .text;\n"))?;
            second.arg("-T").arg(script);
        }
    }
    session.run(second.args(&runtime))
}

/// The user's own link, in the user's order.
fn command(session: &Session, objects: &[PathBuf], output: &Path, keep: impl Fn(&OsStr) -> bool) -> Command {
    let mut command = session.clang();
    let mut objects = objects.iter();
    for item in &session.args.items {
        match item {
            Item::Source(_) => command.args(objects.next()),
            Item::LinkerInput(path) => command.arg(path),
            Item::Flag { role, words } if *role != Role::Dependencies && keep(&words[0]) => command.args(words),
            Item::Flag { .. } => continue,
        };
    }
    command.args(session.args.verbose.then_some("-v")).args(["-Qunused-arguments", "-o"]).arg(output);
    command
}

/// Adds the runtime and the math library if they are used. A program looks in its own folder first, then in Ferry's.
fn runtime_flags(home: &Path) -> Vec<OsString> {
    let mut flags: Vec<OsString> = vec!["-L".into(), home.into()];
    flags.extend(["-Wl,--push-state,--as-needed,-Bdynamic", "-lferry", "-lm", "-Wl,--pop-state"].map(Into::into));
    flags.extend(["-Wl,-rpath,$ORIGIN,-rpath", "-Xlinker"].map(Into::into));
    flags.push(home.into());
    flags
}

fn strips_symbols(flag: &str) -> bool {
    flag == "-s" || flag.starts_with("-Wl,") && flag.split(',').any(|word| word == "-s" || word == "--strip-all")
}

/// Takes the lines of `--trace` out of the linker's output, and returns each file that they name, once.
fn take_trace(stdout: &mut Vec<u8>) -> Vec<PathBuf> {
    let (mut files, mut rest) = (Vec::new(), Vec::new());
    for line in stdout.split_inclusive(|&byte| byte == b'\n') {
        let path = Path::new(OsStr::from_bytes(line.trim_ascii_end()));
        let archive = line.rsplitn(2, |&byte| byte == b'(').nth(1).map(OsStr::from_bytes).map(Path::new);
        if path.is_file() {
            files.extend(path.canonicalize().ok().filter(|path| !files.contains(path)));
        } else if !archive.is_some_and(Path::is_file) {
            rest.extend_from_slice(line);
        }
    }
    *stdout = rest;
    files
}

/// GNU ld and lld can add a rule to their built-in script. With another linker, or a script of the user's, the device
/// section stays in the file, where it only takes up room.
fn reads_inserted_scripts(session: &Session) -> bool {
    !session.args.flag_names().any(|flag| {
        let other_linker = flag.strip_prefix("-fuse-ld=").is_some_and(|name| name != "bfd" && !name.starts_with("lld"));
        other_linker || ["--ld-path=", "-T", "-Wl,-T", "-Wl,--script"].iter().any(|start| flag.starts_with(start))
    })
}
