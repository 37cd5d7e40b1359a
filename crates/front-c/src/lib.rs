//! Rewrites C and C++ directives into plain code with marker calls (see `include/ferry/markers.h`).
//!
//! The folders follow the work: `source` finds the directives, `clang` and `analysis` learn what their names mean,
//! `declared` applies the declarative ones, `facts` describes the code to `ferry_sema`, and `print` writes the plan
//! that comes back.

mod analysis;
mod clang;
mod declared;
mod explain;
mod facts;
mod print;
mod respell;
mod source;
mod variants;

use std::ffi::OsString;
use std::path::Path;

use ferry_diag::Diagnostic;
use ferry_directive::{Dialect, Standard};

use analysis::Program;
use declared::Declared;
pub use explain::explain_failure;
pub use respell::{only_simd, with_acc_expanded};

/// The result of a step that can meet an error in the user's program.
type Outcome<T = ()> = Result<T, Box<Diagnostic>>;

/// Syntax trees are walked recursively, and generated code can have expressions thousands of terms deep.
const STACK_BYTES: usize = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    Cxx,
}

/// The programming models, each on or off.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Models {
    pub openmp: bool,
    pub openacc: bool,
}

/// One translation unit to rewrite.
pub struct Request<'a> {
    pub language: Language,
    /// Directives of a model that is off are dropped.
    pub models: Models,
    /// The output of `clang -E`, with line markers.
    pub preprocessed: &'a [u8],
    /// The output of `clang -E -fms-extensions`, which alone expands macros in `acc` pragmas.
    pub acc_expanded: Option<&'a [u8]>,
    /// The user's file, which is parsed again only to place Clang's own warnings and errors exactly.
    pub source: &'a Path,
    /// The flags that `source` was preprocessed with, less those about outputs and dependency files.
    pub clang_flags: &'a [OsString],
    /// Whether to explain decisions, for `-Rpass=offload`.
    pub remarks: bool,
    /// Whether to tell the race check what loops promise, for `-fsanitize=offload`.
    pub check: bool,
    /// Whether a flag stands for `requires unified_shared_memory`.
    pub unified_memory: bool,
    /// Whether a sum with no `reduction` reaches the host, as it does under NVHPC's `-acc`.
    pub implies_reductions: bool,
    /// Whether `-fopenmp-version` names one before 6.0.
    pub is_before_openmp_6: bool,
    /// Whether `a[n]` in an OpenACC data clause means `a[0:n]`, for `-fopenacc-lengths`.
    pub subscripts_are_lengths: bool,
    /// Whether to return the plan as text too, for `-save-temps`.
    pub shows_plan: bool,
}

pub struct Rewritten {
    /// Preprocessed source with no directive left; `None` after an error.
    pub text: Option<String>,
    /// What each directive was turned into, if that was asked for.
    pub plan: Option<String>,
    /// Ferry's messages, and Clang's about the user's code with the `-W` flags already applied.
    pub diagnostics: Vec<Diagnostic>,
}

impl Language {
    /// Its name for Clang's `-x`.
    fn clang_name(self) -> &'static str {
        if self == Self::C { "c" } else { "c++" }
    }

    fn dialect(self) -> Dialect {
        if self == Self::C { Dialect::C } else { Dialect::Cxx }
    }
}

impl Models {
    fn has(self, standard: Standard) -> bool {
        if standard == Standard::OpenMp { self.openmp } else { self.openacc }
    }
}

impl Request<'_> {
    fn flags(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.clang_flags.iter().filter_map(|flag| flag.to_str())
    }

    fn parse_preprocessed(&self, text: &str, mut flags: Vec<OsString>) -> Option<clang::Unit> {
        let kind = if self.language == Language::C { "cpp-output" } else { "c++-cpp-output" };
        flags.extend(["-ferror-limit=0", "-Qunused-arguments", "-x", kind].map(OsString::from));
        clang::Unit::parse(Path::new("ferry-probe"), Some(text), &flags)
    }

    /// Whether the language is C++11 or later.
    fn is_modern_cxx(&self) -> bool {
        let standard = self.flags().rfind(|flag| flag.starts_with("-std=") || *flag == "-ansi");
        self.language == Language::Cxx
            && !standard.is_some_and(|flag| ["98", "03", "ansi"].iter().any(|old| flag.ends_with(old)))
    }

    /// Whether an infinity in the code may be taken for undefined.
    fn assumes_finite_math(&self) -> bool {
        let promises =
            ["-Ofast", "-ffast-math", "-ffinite-math-only", "-fno-honor-infinities", "-ffp-model=aggressive"];
        self.flags().any(|flag| promises.contains(&flag))
    }

    /// The declarations that rewritten code needs.
    fn prelude(&self) -> String {
        let headers = [include_str!("../../../include/ferry/abi.h"), include_str!("../../../include/ferry/markers.h")];
        // No entry point throws, and saying so keeps the markers plain calls.
        let mut text = headers.concat().replace(");\n", ") __attribute__((nothrow));\n");
        text += include_str!("../prelude/common.h");
        if self.language == Language::Cxx {
            text = format!("extern \"C\" {{{text}}}\n{}", include_str!("../prelude/templates.h"));
        }
        if self.is_modern_cxx() {
            text += include_str!("../prelude/closures.h");
        }
        format!("# 1 \"<ferry>\" 3\n{text}")
    }
}

/// The models whose directives appear in preprocessed text.
pub fn models_used(preprocessed: &[u8]) -> Models {
    let pragmas = source::find_pragmas(&source::write_out_decls(String::from_utf8_lossy(preprocessed).into_owned()));
    let has = |standard| pragmas.iter().any(|pragma| pragma.standard == standard);
    Models { openmp: has(Standard::OpenMp), openacc: has(Standard::OpenAcc) }
}

pub fn rewrite(request: &Request) -> Rewritten {
    let outcome = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || rewrite_unit(request));
        let thread = thread.map_err(|error| vec![Diagnostic::error(format!("cannot start a thread: {error}"))])?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    outcome.unwrap_or_else(|diagnostics| Rewritten { text: None, plan: None, diagnostics })
}

type Rewriting = Result<Rewritten, Vec<Diagnostic>>;

fn unless_failed(found: Vec<Diagnostic>) -> Result<Vec<Diagnostic>, Vec<Diagnostic>> {
    if found.iter().any(Diagnostic::is_error) { Err(found) } else { Ok(found) }
}

fn rewrite_unit(request: &Request) -> Rewriting {
    match variants::separate_blocks(request).map_err(|error| vec![*error])? {
        Some((text, warnings)) => rewrite_text(&Request { preprocessed: text.as_bytes(), ..*request }, warnings, true),
        None => rewrite_text(request, Vec::new(), true),
    }
}

/// A file with variants comes through here twice. Clang's warnings are those of the first time.
fn rewrite_text(request: &Request, mut diagnostics: Vec<Diagnostic>, is_first: bool) -> Rewriting {
    let (source, written, warnings) = analysis::probe_directives(request)?;
    let unit = request
        .parse_preprocessed(&source.text, request.clang_flags.to_vec())
        .ok_or_else(|| vec![Diagnostic::error(format!("libclang could not read `{}`", request.source.display()))])?;
    if let Some(texts) = analysis::without_sections_of_objects(&unit, &written) {
        let text = respell::with_acc_texts(request.preprocessed, texts)?;
        let respelt = Request { preprocessed: text.as_bytes(), acc_expanded: None, ..*request };
        return rewrite_text(&respelt, diagnostics, is_first);
    }
    diagnostics.extend(warnings.into_iter().filter(|_| is_first));
    let mut from_clang = analysis::clang_diagnostics(request, &source, &unit, &written);
    from_clang.retain(|it| it.option.is_none() || is_first && !variants::calls_variant_unused(it, &written));
    diagnostics.extend(unless_failed(from_clang)?);
    let program = Program::new(&source, request.language, unit.root(), &written).map_err(|error| vec![*error])?;
    if is_first && variants::are_used(&written) {
        let variants::Resolved { text, diagnostics: own, has_constexpr_bases } = variants::resolve(&program, request);
        let resolved = Request { preprocessed: text.as_bytes(), acc_expanded: None, ..*request };
        let mut rewritten = rewrite_text(&resolved, unless_failed([diagnostics, own].concat())?, false);
        if let Err(errors) = &mut rewritten
            && has_constexpr_bases
        {
            for error in errors {
                variants::explain_constant(error);
            }
        }
        return rewritten;
    }
    rewrite_program(&program, request, diagnostics)
}

fn rewrite_program<'u>(program: &'u Program<'u>, request: &'u Request, mut diagnostics: Vec<Diagnostic>) -> Rewriting {
    let declared = Declared::read(program, request);
    let (facts, table) = facts::gather(program, &declared);
    let known = ferry_sema::Program::new(&facts, &table);
    let options = ferry_sema::Options {
        remarks: request.remarks,
        check: request.check,
        openacc: request.models.openacc,
        implies_reductions: request.implies_reductions,
        copies_deeply: false,
        is_before_openmp_6: request.is_before_openmp_6,
    };
    let (plans, planned) = ferry_sema::plan(&known, options);
    // What has a plan is printed even after an error, for the errors that its types show.
    let (text, errors) = print::print(request, &declared, (&known, &table), &plans);
    diagnostics.extend(program.misplaced().into_iter().chain(declared.diagnostics.iter().cloned()).chain(planned));
    diagnostics.extend(declared.target_macros());
    for error in errors {
        let line = |it: &Diagnostic| it.location.as_ref().filter(|_| it.is_error()).map(|place| place.line);
        let later = diagnostics.iter().position(|other| line(other) > line(&error));
        diagnostics.insert(later.unwrap_or(diagnostics.len()), error);
    }
    Ok(Rewritten {
        text: Some(source::without_registers(source::flatten_markers(
            &(request.prelude() + &text + &declared.requirements()),
        ))),
        plan: if request.shows_plan { Some(ferry_sema::plan::show(&known, &plans)) } else { None },
        diagnostics: unless_failed(diagnostics)?,
    })
}
