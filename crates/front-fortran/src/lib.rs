//! Rewrites Fortran directives into plain code with marker calls (see `include/ferry/markers.h`).
//!
//! The folders follow the work: `source` finds statements and directives, `syntax` nests them, `symbols` learns from
//! Flang what their names mean, `variants` makes plain code of choices, `hosted` shows what procedures reach, `expand`
//! writes out the loops that are only implied, `facts` describes the code to `ferry_sema`, and `print` writes the plan
//! that comes back. `typed` reads expressions for those steps. After Flang has compiled the text, `ir` finishes what
//! Fortran could not say.

mod declared;
mod expand;
mod facts;
mod hosted;
mod ir;
mod messages;
mod print;
mod source;
mod support;
mod symbols;
mod syntax;
mod typed;
mod variants;
mod zeroes;

use std::ffi::OsString;
use std::path::Path;

use ferry_diag::Diagnostic;
use ferry_directive::Standard;
pub use ir::{Notes, prepare};
pub use messages::read_messages;
pub use source::encode;
pub use source::text::without_conversions;

use declared::Declared;
use ir::BoundsCheck;
use source::Line;
use support::Support;
pub use support::{GENERATED, module_checksum};

/// The result of a step that can meet an error in the user's program.
type Outcome<T = ()> = Result<T, Box<Diagnostic>>;

/// Constructs are written recursively, through many closures each.
const STACK_BYTES: usize = 1 << 28;

/// One source file to rewrite.
pub struct Request<'a> {
    /// Directives of a model that is off are dropped.
    pub openmp: bool,
    pub openacc: bool,
    /// Whether OpenMP is on for its `simd` loops alone.
    pub simd_only: bool,
    /// The output of `flang -E`, with line markers.
    pub preprocessed: &'a [u8],
    /// Whether the user's file is in fixed form, where blanks mean nothing.
    pub fixed_form: bool,
    pub source: &'a Path,
    pub flang: &'a Path,
    /// What Flang needs in order to check the file, with no flag about outputs or the source form.
    pub flang_flags: &'a [OsString],
    /// The further flags with which it made `preprocessed`.
    pub source_flags: &'a [OsString],
    /// An empty folder. Flang must look there for modules when it compiles the rewritten text.
    pub scratch: &'a Path,
    /// Whether `do concurrent` is offloaded.
    pub do_concurrent: bool,
    /// Whether local variables start as zero, for `-finit-local-zero`.
    pub zeroes_locals: bool,
    /// Whether all subscripts are checked, for `-fcheck=bounds`.
    pub checks_bounds: bool,
    /// What `compiler_options()` gives.
    pub options: &'a str,
    /// Whether the level is above `-O0`.
    pub optimises: bool,
    /// Whether to explain decisions, for `-Rpass=offload`.
    pub remarks: bool,
    /// Whether to tell the race check what loops promise, for `-fsanitize=offload`.
    pub check: bool,
    /// Whether a flag stands for `requires unified_shared_memory`.
    pub unified_memory: bool,
    /// Whether a sum with no `reduction` reaches the host, as it does under NVHPC's `-acc`.
    pub implies_reductions: bool,
    /// Whether OpenACC copies what a Fortran structure's components lead to, for `-fopenacc-deep-copy`.
    pub copies_deeply: bool,
    /// Whether `-fopenmp-version` names one before 6.0.
    pub is_before_openmp_6: bool,
    /// `-cuda`, under which the lines that start with `!@cuf` count.
    pub has_cuda_flag: bool,
    /// Whether to return the plan as text too, for `-save-temps`.
    pub shows_plan: bool,
}

#[derive(Default)]
pub struct Rewritten {
    /// Free-form source with no directive left, to be read with `-fbackslash`; `None` after an error.
    pub text: Option<String>,
    /// What each directive was turned into, if that was asked for.
    pub plan: Option<String>,
    /// Whether Flang's warnings about the program are among the diagnostics already.
    pub has_warned: bool,
    /// For [`prepare`].
    pub notes: Notes,
    pub diagnostics: Vec<Diagnostic>,
}

/// The flags under which Flang turns rewritten text into the IR that [`prepare`] takes. They follow the user's own.
pub fn flang_flags(notes: &Notes, optimises: bool) -> Vec<&'static str> {
    // Below `-O2`, array syntax becomes calls that a GPU cannot make.
    let level = if optimises || notes.has_directives() { "-O2" } else { "-O0" };
    // LLVM's passes must wait until regions are outlined, and Flang's own must not move or copy code across a marker.
    let llvm = ["-mllvm", "-opt-bisect-limit=0", "-mllvm", "-opt-bisect-verbose=false"];
    [&[level, "-fno-version-loops-for-stride", "-mmlir", "-disable-flang-licm"][..], &llvm].concat()
}

pub fn rewrite(request: &Request) -> Rewritten {
    let outcome = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || rewrite_file(request));
        let thread = thread.map_err(|error| vec![Diagnostic::error(format!("cannot start a thread: {error}"))])?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    outcome.unwrap_or_else(|diagnostics| Rewritten { diagnostics, ..Rewritten::default() })
}

fn rewrite_file(request: &Request) -> Result<Rewritten, Vec<Diagnostic>> {
    let mut lines = source::read(request).map_err(|error| vec![*error])?;
    syntax::check_limits(&lines).map_err(|error| vec![*error])?;
    let mut warnings = source::cuda::retire_device_variables(&mut lines);
    source::cuda::refuse(&lines).map_err(|error| vec![*error])?;
    source::options::answer_calls(&mut lines, request.options);
    syntax::data::move_after_declarations(&mut lines);
    if request.openacc {
        warnings.extend(syntax::intent::widen_deallocated(&mut lines));
    }
    let mut rewritten = rewrite_lines(request, lines)?;
    rewritten.diagnostics.splice(0..0, warnings);
    Ok(rewritten)
}

fn rewrite_lines(request: &Request, lines: Vec<Line>) -> Result<Rewritten, Vec<Diagnostic>> {
    let lines = if request.simd_only { source::only_simd(lines) } else { lines };
    let statements = || lines.iter().filter_map(Line::statement);
    let plain = source::write(statements().map(|statement| (statement.place.clone(), statement.labelled_text())));
    let has = |word: &str| statements().any(|statement| statement.code.contains(word));
    // Directives elsewhere can bear on a file that has none: a module's, or those in a function that returns an array.
    let declares_functions = has("function") && (has("interface") || has("contains"));
    let may_inherit = (has("use") || has("submodule(") || declares_functions) && (request.openmp || request.openacc);
    let has_loops = has("concurrent(") && (request.do_concurrent || has(")reduce("));
    let adds_code = request.zeroes_locals || request.checks_bounds;
    if statements().count() == lines.len() && !may_inherit && !has_loops && !adds_code {
        return Ok(Rewritten { text: Some(plain), ..Rewritten::default() });
    }
    let models = [(request.openmp, Standard::OpenMp), (request.openacc, Standard::OpenAcc)];
    let models: Vec<_> = models.into_iter().filter_map(|(is_on, standard)| is_on.then_some(standard)).collect();
    let analyse = |lines: Vec<Line>, support: &mut Support| {
        // If the statements do not nest, Flang explains that better.
        let tree = syntax::parse(lines).or_else(|errors| symbols::check_plain(request, &plain).and(Err(errors)))?;
        let tree = syntax::expand_concurrent(tree, request.do_concurrent)?;
        let symbols = symbols::probe(request, &tree, support)?;
        let declared = Declared::collect(&symbols, &tree.nodes, &models);
        Ok::<_, Vec<Diagnostic>>((tree, symbols, declared))
    };
    let mut support = Support::default();
    let mut first = analyse(lines.clone(), &mut support)?;
    let (tree, symbols, (declared, _)) = &first;
    let resolved = variants::resolve(request, &lines, &tree.nodes, symbols, declared, &mut support)?;
    let warnings = [&tree.warnings[..], &symbols.warnings].concat();
    if let Some(lines) = &resolved.lines {
        first = analyse(lines.clone(), &mut support)?;
    }
    let (lines, (tree, symbols, (declared, _))) = (resolved.lines.unwrap_or(lines), &first);
    let exposed = hosted::expose(&lines, &tree.nodes, symbols, declared, &mut support).map_err(|error| vec![*error])?;
    let (mut tree, mut symbols, (mut declared, diagnostics)) =
        exposed.map_or(Ok(first), |it| analyse(it, &mut support))?;
    if request.zeroes_locals {
        zeroes::add(&symbols, &declared, &mut tree.nodes);
    }
    let expanded = expand::run(&mut tree, &symbols, &declared, &mut support);
    if expanded.has_new_names {
        symbols = symbols::probe(request, &tree, &mut support)?;
        declared = Declared::collect(&symbols, &tree.nodes, &models).0;
    }
    let remarks = if request.remarks { expanded.remarks } else { Vec::new() };
    let diagnostics = [diagnostics, resolved.diagnostics, expanded.errors, remarks].concat();
    let mut rewritten = rewrite_tree(request, &tree.nodes, &symbols, &declared, &mut support, diagnostics)?;
    rewritten.notes.variants = resolved.notes;
    rewritten.diagnostics.splice(0..0, warnings);
    Ok(rewritten)
}

/// Has the finished tree planned, and prints it. `diagnostics` are the messages so far.
fn rewrite_tree(
    request: &Request,
    nodes: &[syntax::Node],
    symbols: &symbols::Symbols,
    declared: &Declared,
    support: &mut Support,
    mut diagnostics: Vec<Diagnostic>,
) -> Result<Rewritten, Vec<Diagnostic>> {
    let (facts, table, errors) = facts::gather(nodes, symbols, declared);
    diagnostics.extend(errors);
    let program = &ferry_sema::Program::new(&facts, &table);
    let options = ferry_sema::Options {
        remarks: request.remarks,
        check: request.check,
        openacc: request.openacc,
        implies_reductions: request.implies_reductions,
        copies_deeply: request.copies_deeply,
        is_before_openmp_6: request.is_before_openmp_6,
    };
    let (plans, messages) = ferry_sema::plan(program, options);
    diagnostics.extend(messages);
    // After an error, the printer runs only to find more.
    let specialises = request.optimises || request.check;
    let bounds = if request.checks_bounds {
        Some(BoundsCheck::Everywhere)
    } else {
        (request.check && syntax::has_directives(nodes)).then_some(BoundsCheck::ForChecker)
    };
    let input = print::Input { symbols, declared, program, table: &table, specialises, bounds };
    let (lines, notes, errors) = print::print(input, support, nodes, &plans);
    diagnostics.extend(errors);
    if diagnostics.iter().any(Diagnostic::is_error) {
        return Err(diagnostics);
    }
    support.write(request.scratch, &notes.calls)?;
    let plan = if request.shows_plan { Some(ferry_sema::plan::show(program, &plans)) } else { None };
    Ok(Rewritten { text: Some(source::write(lines)), plan, has_warned: true, notes, diagnostics })
}
