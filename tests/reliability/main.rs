//! The runtime under heavy use and misuse. Each case works or ends in a message, and none in a signal, hang or panic.

mod settings;

use ferry_tests::{Outcome, Sandbox, ferry_home, repository};

/// The settings that send both models to each device of a program that has the two.
const SIMT: &str = "OMP_DEFAULT_DEVICE=0 ACC_DEVICE_TYPE=simt";
const CPU: &str = "OMP_DEFAULT_DEVICE=1 ACC_DEVICE_TYPE=cpu";

/// Builds `NAME.c` from this folder.
fn build(sandbox: &Sandbox, name: &str, flags: &str) {
    let source = repository().join(format!("tests/reliability/{name}.c"));
    let command = format!("ferrycc -O1 -fopenmp -fopenacc '{}' {flags}", source.display());
    sandbox.shell(&command).ended(false).unwrap();
}

fn program(name: &str) -> Sandbox {
    let sandbox = Sandbox::default();
    build(&sandbox, name, &format!("--offload-arch=simt,cpu -o {name}"));
    sandbox
}

/// Runs a command, which must end with this status and have `said` each text on standard error, or else nothing.
#[track_caller]
fn run(sandbox: &Sandbox, command: &str, status: i32, said: &[&str]) -> Outcome {
    let outcome = sandbox.shell(&format!("exec env {command}"));
    let says_it = said.iter().all(|text| outcome.stderr.contains(text)) && said.is_empty() == outcome.stderr.is_empty();
    assert!(outcome.status.code() == Some(status) && says_it, "{command}: {outcome:?}");
    outcome
}

#[test]
fn crowds_of_threads_and_launches() {
    let sandbox = program("crowd");
    for device in [CPU, SIMT] {
        let printed = run(&sandbox, &format!("{device} ./crowd threads 60"), 0, &[]).stdout;
        assert_eq!(printed, "right 1, table present 0\n");
    }
    assert_eq!(run(&sandbox, "./crowd team 10", 0, &[]).stdout, "tasks 255, late 0\n");

    // The least that the C heap hands out, lost in each of a million launches, would be 32 MB.
    let million = if cfg!(debug_assertions) { 20_000 } else { 1_000_000 };
    for (device, way, launches, most_megabytes) in [
        (CPU, "synchronous", million, 4),
        (CPU, "nowait", million, 24),
        (CPU, "async", million, 24),
        (CPU, "queues", 20_000, 64),
        (CPU, "large", 1000, 160),
        (SIMT, "synchronous", 5000, 24),
        (SIMT, "nowait", 5000, 64),
        (SIMT, "async", 5000, 24),
    ] {
        let printed = run(&sandbox, &format!("{device} ./crowd {way} {launches}"), 0, &[]).stdout;
        let [count, growth] = [0, 1].map(|word| printed.split_whitespace().nth(word).unwrap().parse::<u32>().unwrap());
        assert!(count == launches && growth <= most_megabytes, "{device} {way}: {printed}");
    }
}

#[test]
fn a_full_device_gives_null_to_routines_and_an_error_to_clauses() {
    let sandbox = Sandbox::default();
    for (target, arguments) in [("cpu", "4096 limited"), ("simt", "1000000000")] {
        build(&sandbox, "full", &format!("--offload-arch={target} -o full"));
        // Such a stack leaves the long copies no room for more threads.
        let outcome =
            run(&sandbox, &format!("OMP_STACKSIZE=64M ./full {arguments}"), 1, &["full.c:5", "no room for `large`"]);
        assert_eq!(outcome.stdout, "absurd 1 1\nfilled 1, then null 1\nroom for another size 1\nqueued\n");
    }
}

#[test]
fn exit_fork_dlclose_and_bad_surroundings() {
    let sandbox = program("endings");
    exits(&sandbox);
    forks(&sandbox);
    closes_a_library(&sandbox);
    settings::check(&sandbox);
    lacks_a_plugin(&sandbox);
}

fn exits(sandbox: &Sandbox) {
    for device in [CPU, SIMT] {
        for way in ["main", "thread", "event"] {
            assert_eq!(run(sandbox, &format!("{device} ./endings {way}"), 7, &[]).stdout, "finished 100 100\n");
        }
        run(sandbox, &format!("{device} ./endings worker"), 7, &[]);
    }
}

fn forks(sandbox: &Sandbox) {
    assert_eq!(run(sandbox, &format!("{CPU} ./endings fork-busy"), 0, &[]).stdout, "children right 8, parent 19800\n");
    let refusal = ["endings.c:", "device 0 (simt) cannot be used in the child of a `fork`"];
    assert_eq!(run(sandbox, "./endings fork", 0, &refusal).stdout, "threads 3\nchild 1, parent 19800\n");
    assert_eq!(run(sandbox, "./endings fork-region", 0, &["forked inside a parallel region"]).stdout, "child 1\n");
}

fn closes_a_library(sandbox: &Sandbox) {
    build(sandbox, "endings", "--offload-arch=simt,cpu -DLIBRARY -shared -fPIC -o libendings.so");
    for device in [CPU, SIMT] {
        // The last message describes a mapping that outlived the library that made it.
        let said = ["`from_library[:1]` (4 bytes) was mapped by `target enter data` at"];
        let printed = run(sandbox, &format!("{device} ./endings dlclose"), 1, &said).stdout;
        assert_eq!(printed, "unloaded 1, finished 300 300\n");
    }
}

/// A copy of the runtime beside the program looks for its plugins there.
fn lacks_a_plugin(sandbox: &Sandbox) {
    build(sandbox, "endings", "--offload-arch=simt -o gpu-only");
    std::fs::copy(ferry_home().join("libferry.so"), sandbox.path("libferry.so")).unwrap();
    let library = |code| format!("echo '{code}' | cc -shared -fPIC -xc - -o libferry_simt.so");
    for (making, cause) in [
        ("true".to_owned(), "libferry_simt.so is missing"),
        ("echo text > libferry_simt.so".to_owned(), "cannot be loaded"),
        (library("int other;"), "ferry_plugin"),
        (library("void *ferry_plugin(void) { return 0; }"), "has no table"),
        (library("int version = 999; void *ferry_plugin(void) { return &version; }"), "has version 999"),
    ] {
        sandbox.shell(&making).ended(false).unwrap();
        assert_eq!(run(sandbox, "./gpu-only work", 0, &["running on the host", cause]).stdout, "19800\n");
        run(sandbox, "OMP_TARGET_OFFLOAD=mandatory ./gpu-only work", 1, &["endings.c:", cause]);
    }
}
