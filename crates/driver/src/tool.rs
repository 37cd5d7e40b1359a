//! The `ferry` command.

use std::ffi::OsString;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{self, ExitCode};

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use ferry_diag::Diagnostic;
use ferry_front_c::Language;

use crate::args::{Invocation, Stage};
use crate::failure::{Failure, Result};
use crate::session::scratch_folder;
use crate::{Driver, compiler, devices, interrupt, toolchain};

fn interface() -> Command {
    let switch = |name, help| Arg::new(name).long(name).action(ArgAction::SetTrue).help(help);
    let words = Arg::new("words")
        .value_name("FILE|FLAG")
        .help("Sources, objects and compiler flags; then, after `--`, the program's arguments")
        .required(true)
        .num_args(1..)
        .allow_hyphen_values(true)
        .trailing_var_arg(true)
        .value_parser(value_parser!(OsString));
    let run = Command::new("run")
        .about("Build a program with -O2, OpenMP and OpenACC, then run it")
        .override_usage("ferry run [FLAG]... FILE... [-- ARGS...]")
        .arg(switch("check", "Find mapping bugs and races, on the CPU device"))
        .arg(switch("profile", "Print what each directive cost; FERRY_PROFILE may name a .json or .html file"))
        .arg(words);
    Command::new("ferry")
        .about("Compiles and runs OpenMP and OpenACC programs on CPUs and GPUs")
        .version(env!("CARGO_PKG_VERSION"))
        .no_binary_name(true)
        .bin_name("ferry")
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommand(run)
        .subcommand(Command::new("devices").about("List each device, and why a kind of device is unavailable"))
        .subcommand(
            Command::new("home").about("Print the folder of the runtime, the headers and CMake's toolchain file"),
        )
}

pub fn run(arguments: Vec<OsString>) -> Result<ExitCode> {
    match interface().get_matches_from(arguments).subcommand() {
        Some(("run", matches)) => return build_and_run(matches),
        Some(("home", _)) => compiler::print([toolchain::home()?.as_os_str().as_encoded_bytes(), b"\n"].concat()),
        _ => compiler::print(devices::listing(&toolchain::home()?)),
    }
    Ok(ExitCode::SUCCESS)
}

fn build_and_run(matches: &ArgMatches) -> Result<ExitCode> {
    let mut words = matches.get_many::<OsString>("words").into_iter().flatten().cloned();
    let mut given: Vec<_> = words.by_ref().take_while(|word| word != "--").collect();
    let mut is_on =
        |tool: &str| given.extract_if(.., |word| *word == *format!("--{tool}")).count() > 0 || matches.get_flag(tool);
    let (check, profile) = (is_on("check"), is_on("profile"));
    given.extend(check.then(|| "-fsanitize=offload".into()));
    let invocation = Invocation::parse(Driver::C, given.clone())?;

    if invocation.stage != Stage::Link || invocation.output.is_some() || invocation.dry_run {
        let refusal = Diagnostic::error("`ferry run` takes no flag that names the output or stops before the link");
        return Err(refusal.hint("use `ferrycc`, `ferrycxx` or `ferryfc` for that").into());
    }
    // Each source is compiled as its own language, and any C++ among them brings in the C++ library.
    let has_cxx = invocation.sources().any(|source| source.language() == Some(Language::Cxx));
    let name = invocation.sources().next().map_or("program".into(), |source| source.output_name(""));

    let folder = scratch_folder()?;
    let program = folder.path().join("program");
    let mut build: Vec<OsString> = ["-O2", "-fopenmp", "-fopenacc"].map(Into::into).into();
    build.extend(["-J".into(), folder.path().into()]);
    build.extend(given);
    build.extend(["-o".into(), program.clone().into(), "-lm".into()]);
    build.extend(has_cxx.then(|| "-lstdc++".into()));
    compiler::run(Driver::C, build)?;

    let profile = (profile && std::env::var_os("FERRY_PROFILE").is_none()).then_some(("FERRY_PROFILE", "1"));
    let child = process::Command::new(&program).arg0(&name).args(words).envs(profile).spawn();
    // The program is loaded by now, so an interrupt leaves nothing behind.
    drop(folder);
    interrupt::release();
    let status = child.and_then(|mut child| child.wait()).map_err(Failure::cannot("run", Path::new(&name)))?;
    let Some(signal) = status.signal() else { return Ok(ExitCode::from(status.code().unwrap_or(1) as u8)) };
    crate::session::print_diagnostic(&Diagnostic::error(format!("the program ended with {status}")), None);
    Ok(ExitCode::from(128 + signal as u8))
}
