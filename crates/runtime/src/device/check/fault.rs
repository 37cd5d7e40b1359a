//! The checker's reports. Each names the data, gives the lines involved, and proposes a fix.

use std::collections::BTreeSet;
use std::ffi::{CStr, c_char};
use std::fmt::{self, Display};
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;

use ferry_abi::check::{AccessFlags, Place};
use ferry_abi::image::Requires;
use parking_lot::Mutex;

use super::region::{Doubt, MOST_PLACES, Origin, Region, Side};
use super::world::{self, Object};
use crate::device::mapping::{Action, Name, Rules, Span, Transfer};
use crate::device::{programs, queue};
use crate::report::{self, Site};
use crate::{env, host};

/// `FERRY_CHECK`.
pub struct Options {
    keep_going: bool,
    pub races: bool,
}

pub static OPTIONS: LazyLock<Options> = LazyLock::new(|| {
    const WORDS: [&str; 2] = ["continue", "no-races"];
    let read = |list: &str| {
        let words: Vec<&str> = list.split(',').map(str::trim).collect();
        words.iter().all(|word| WORDS.contains(word)).then(|| WORDS.map(|word| words.contains(&word)))
    };
    let [keep_going, no_races] =
        env::parse("FERRY_CHECK", "a list of `continue` and `no-races`", read).unwrap_or_default();
    Options { keep_going, races: !no_races }
});

/// The lines of the places that have been numbered, from 1.
static LINES: Mutex<Vec<String>> = Mutex::new(Vec::new());
/// Where faults have been reported.
static REPORTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// The text "FILE:LINE" in static storage.
#[derive(Clone, Copy)]
pub struct Line(*const c_char);

// SAFETY: the text is immutable.
unsafe impl Send for Line {}

impl Line {
    pub fn of(place: &'static Place) -> Line {
        Line(place.text)
    }
}

impl Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        // SAFETY: the compiler made the text.
        f.write_str(&unsafe { CStr::from_ptr(self.0) }.to_string_lossy())
    }
}

pub struct Access {
    pub side: Side,
    pub writes: bool,
    pub place: &'static Place,
    pub span: Span,
}

impl Access {
    pub fn has(&self, flags: AccessFlags) -> bool {
        AccessFlags::from_bits_retain(self.place.flags).contains(flags)
    }

    fn line(&self) -> String {
        Line::of(self.place).to_string()
    }

    /// LLVM adds digits to the name of a variable that shadows another; the source line shows which are its own.
    fn variable_name<'a>(&self, name: &'a str) -> &'a str {
        let line = source_line(&self.line()).unwrap_or_default();
        let is_word = |word: &&str| line.split(|c: char| !c.is_alphanumeric() && c != '_').any(|other| other == *word);
        let shortest = name.trim_end_matches(|c: char| c.is_ascii_digit()).len();
        (shortest..=name.len()).rev().map(|length| &name[..length]).find(is_word).unwrap_or(name)
    }

    /// "element 7 of `heat`", for the byte at `offset` from the region's start.
    fn target(&self, region: &Region, offset: isize) -> String {
        let name = match (region.origin, region.name) {
            (Origin::Routine, _) => format!("the memory from {}", region.site),
            (Origin::Local, Name::NONE) => "a shared variable".to_owned(),
            (Origin::Local, _) => format!("`{}`", self.variable_name(&item(region))),
            (_, name) => name.or_address(region.address(Side::Host)).to_string(),
        };
        match self.place.element as isize {
            _ if self.span.bytes() == region.bytes && (0..region.bytes as isize).contains(&offset) => name,
            element if element > 0 && region.bytes.is_multiple_of(element as usize) => {
                format!("element {} of {name}", offset.div_euclid(element))
            }
            _ => format!("byte {offset} of {name}"),
        }
    }
}

/// "the kernel reads"
impl Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let who = if self.side == Side::Host { "host" } else { "kernel" };
        write!(f, "the {who} {}", if self.writes { "writes" } else { "reads" })
    }
}

/// A small number by which a byte's state can name the place. The last stands for all further ones.
#[inline(always)]
pub fn number(place: &'static Place) -> u16 {
    #[cold]
    fn assign(place: &'static Place) -> u16 {
        let (mut lines, line) = (LINES.lock(), Line::of(place).to_string());
        let index = lines.iter().position(|known| *known == line).unwrap_or(lines.len());
        if index == lines.len() && index < MOST_PLACES - 2 {
            lines.push(line);
        }
        place.number.store(index as u16 + 1, Relaxed);
        index as u16 + 1
    }
    match place.number.load(Relaxed) {
        0 => assign(place),
        number => number,
    }
}

fn numbered(number: u16) -> Option<String> {
    LINES.lock().get(usize::from(number).checked_sub(1)?).cloned()
}

/// The text at "FILE:LINE" or "FILE:LINE:COLUMN", if the file is still there.
fn source_line(at: &str) -> Option<String> {
    let numbered =
        |text: &str| text.rsplit_once(':').and_then(|(rest, n)| Some((rest.to_owned(), n.parse::<usize>().ok()?)));
    let last = numbered(at)?;
    let (file, line) = numbered(&last.0).unwrap_or(last);
    let text = std::fs::read(file).ok()?;
    Some(String::from_utf8_lossy(text.split(|&byte| byte == b'\n').nth(line.checked_sub(1)?)?).trim().to_owned())
}

/// A message, and under it the line that it is about.
fn quoting(at: &str, severity: &str, message: impl Display) -> String {
    let quote = source_line(at).map(|line| format!("\n    | {line}")).unwrap_or_default();
    format!("{at}: {severity}: {message}{quote}")
}

struct Report {
    at: String,
    /// `None` if the line has been reported before.
    text: Option<String>,
}

impl Report {
    fn new(at: String, message: impl Display) -> Report {
        let text = (!REPORTED.lock().contains(&at)).then(|| quoting(&at, "error", message));
        Report { at, text }
    }

    fn note(mut self, at: Option<impl Display>, message: impl Display) -> Report {
        if let (Some(text), Some(at)) = (&mut self.text, at) {
            *text += &format!("\n{}", quoting(&at.to_string(), "note", message));
        }
        self
    }

    fn directive(self, site: Site, what: impl Display) -> Report {
        let at = site.location().unwrap_or_else(|| "ferry".to_owned());
        self.note(Some(at), format_args!("`{}` {what}", site.directive()))
    }

    /// Says where the region came from and where it went.
    fn history(self, region: &Region) -> Report {
        let Origin::Clause(_) = region.origin else { return self };
        let report = self.directive(region.site, format_args!("mapped it, {} bytes", region.bytes));
        match region.ended.get() {
            Some(&site) if site != region.site => report.directive(site, "unmapped it"),
            _ => report,
        }
    }

    fn send(self, help: impl Display) {
        // The lock also keeps a second thread from speaking while the first ends the program.
        let mut reported = REPORTED.lock();
        if let Some(text) = self.text.filter(|_| reported.insert(self.at)) {
            report::flush_streams();
            report::line(format_args!("{text}\n  help: {help}"));
            if !OPTIONS.keep_going {
                report::fail();
            }
        }
    }
}

/// The item as a clause would name it.
fn item(region: &Region) -> String {
    if region.name == Name::NONE { "…".to_owned() } else { region.name.or_address(0).to_string().replace('`', "") }
}

/// The region's model's spelling, or both.
fn spelling(region: &Region, openmp: &str, openacc: &str) -> String {
    let [openmp, openacc] = [openmp, openacc].map(|text| format!("`{}`", text.replace('@', &item(region))));
    match region.origin {
        Origin::Clause(Rules::OpenMp) => openmp,
        Origin::Clause(_) => openacc,
        _ => format!("{openmp} or {openacc}"),
    }
}

#[cold]
pub fn doubtful(access: &Access, region: &Region, offset: usize, doubt: Doubt) {
    let target = access.target(region, offset as isize);
    let spell = |openmp, openacc| spelling(region, openmp, openacc);
    let copy_in = || format!("map it with {}", spell("map(to: @)", "copyin(@)"));
    let (report, help) = match (doubt, access.side) {
        (Doubt::Stale(writer), Side::Host) => (
            Report::new(access.line(), format_args!("{access} {target}, but the device has a newer value"))
                .note(numbered(writer), "a kernel wrote it here"),
            match region.ended.get() {
                Some(_) => format!("copy it back when it is unmapped, with {}", spell("map(tofrom: @)", "copy(@)")),
                None => format!("copy it back first, with {}", spell("target update from(@)", "update self(@)")),
            },
        ),
        (Doubt::Stale(writer), Side::Device) => (
            Report::new(access.line(), format_args!("{access} {target}, but the host has a newer value"))
                .note(numbered(writer), "the host wrote it here"),
            format!("copy it to the device first, with {}", spell("target update to(@)", "update device(@)")),
        ),
        (Doubt::Undefined, Side::Host) => (
            Report::new(
                access.line(),
                format_args!("{access} {target}, which came back from the device uninitialised"),
            ),
            format!("write it in a kernel, or keep its old value with {}", spell("map(tofrom: @)", "copy(@)")),
        ),
        (Doubt::Undefined, Side::Device) => (
            Report::new(access.line(), format_args!("{access} {target}, which nothing has initialised on the device")),
            if region.origin == Origin::Routine { "copy data into it first".to_owned() } else { copy_in() },
        ),
    };
    report.history(region).send(help);
}

fn offset_in(region: &Region, side: Side, address: usize) -> isize {
    address.wrapping_sub(region.address(side)) as isize
}

#[cold]
pub fn outside(access: &Access, nearest: Option<&Region>, address: usize) {
    let Some(region) = nearest else { return };
    let target = access.target(region, offset_in(region, Side::Device, address));
    let help = if region.origin == Origin::Routine { "allocate more" } else { "map all that the kernel uses" };
    let report =
        Report::new(access.line(), format_args!("{access} {target}, which is outside its {} bytes", region.bytes));
    report.history(region).send(format_args!("{help}, or correct the index"));
}

#[cold]
pub fn after_end(access: &Access, region: &Region, address: usize) {
    let target = access.target(region, offset_in(region, Side::Device, address));
    let report = Report::new(access.line(), format_args!("{access} {target}, which is no longer on the device"));
    report.history(region).send("keep it on the device until its last use, or map it again and renew the pointer");
}

#[cold]
pub fn foreign(access: &Access, region: Option<&Region>, object: Option<Object>) {
    // The linker may merge the two sides' constants, and the C++ library may call the host's copy of a template.
    let is_fair = match access.side {
        Side::Device => {
            programs::is_read_only(access.span) || programs::requires().contains(Requires::UNIFIED_SHARED_MEMORY)
        }
        Side::Host => host::current_device().is_some(),
    };
    if is_fair {
        return;
    }
    let other = access.side.other();
    let target = region.map_or("memory".to_owned(), |r| access.target(r, offset_in(r, other, access.span.begin)));
    let (owner, help) = match other {
        Side::Host => {
            ("host", "map what the pointer points to, as in `s.p[0:n]`, after or with the structure that holds it")
        }
        Side::Device => ("device", "use the host's pointer; a device address is only for kernels and device routines"),
    };
    let report = Report::new(access.line(), format_args!("{access} {target} through a {owner} pointer"))
        .note(object.map(|object| object.made), "the host object comes from here");
    region.into_iter().fold(report, Report::history).send(help);
}

#[cold]
pub fn race(access: &Access, region: &Region, offset: usize, verb: &str, other: u16) {
    if REPORTED.lock().contains(&access.line()) {
        return;
    }
    let target = access.target(region, offset as isize);
    Report::new(
        access.line(),
        format_args!("data race: {access} {target}, and another iteration of the loop {verb} it"),
    )
    .note(numbered(other), format_args!("the other iteration {verb} it here"))
    .send("use a `reduction` clause or `atomic` to accumulate, and `private` for a temporary");
}

#[cold]
pub fn not_awaited(access: &Access, site: Site, copy: Transfer) {
    let direction = if copy.action == Action::ToHost { "from" } else { "to" };
    let name = copy.name.or_address(copy.span.begin);
    Report::new(access.line(), format_args!("{access} {name} while a queue may be copying it {direction} the device"))
        .directive(site, "put the copy on the queue")
        .send("`wait` for that queue first");
}

#[cold]
pub fn freed_while_mapped(place: &'static Place, region: &Region) {
    let name = region.name.or_address(region.address(Side::Device));
    Report::new(Line::of(place).to_string(), format_args!("the host frees {name} while it is mapped"))
        .history(region)
        .send(format_args!(
            "unmap it first, with {}",
            spelling(region, "target exit data map(delete: @)", "exit data delete(@)")
        ));
}

#[cold]
pub fn section_too_large(site: Site, name: Name, span: Span, object: Object) {
    let (name, first) = (name.or_address(span.begin), span.begin.wrapping_sub(object.span.begin) as isize);
    let last = first + span.bytes() as isize - 1;
    let at = site.location().unwrap_or_else(|| site.directive());
    Report::new(
        at,
        format_args!("{name} covers bytes {first} to {last} of a host object of {} bytes", object.span.bytes()),
    )
    .note(Some(object.made), "the object comes from here")
    .send("a section is `[first:length]` in C and `(first:last)` in Fortran, in elements");
}

pub fn start() {
    LazyLock::force(&OPTIONS);
    // SAFETY: the handler is an ordinary function. Being registered first, it runs after the program's destructors.
    unsafe { libc::atexit(finish) };
}

extern "C" fn finish() {
    queue::finish_all();
    let mut told = BTreeSet::new();
    for region in world::read().regions(Side::Device, Span::at(0, usize::MAX)) {
        let is_mapped = matches!(region.origin, Origin::Clause(_)) && region.ended.get().is_none();
        if is_mapped && told.insert((region.site.to_string(), item(region))) {
            let name = region.name.or_address(region.address(Side::Host));
            report::warning(region.site, format_args!("{name} is still mapped at exit"));
        }
    }
    let faults = REPORTED.lock().len();
    if faults > 0 {
        report::flush_streams();
        report::notice(format_args!(
            "the checker found faults at {faults} {}",
            if faults == 1 { "line" } else { "lines" }
        ));
        report::fail();
    }
}
