//! Reductions: a private copy that starts with the identity, and a combiner in terms of `omp_out` and `omp_in`.

use ferry_abi::parallel::ReduceFlags;
use ferry_directive::{Argument, ClauseKind, Leaf, ReductionOp, Span, Standard};

use super::shadow::{Shadow, Shape};
use crate::Outcome;
use crate::declared::{Declaration, reduction_identifier};
use crate::rewriter::{Arg, Rewriter, emit, literal};
use crate::source::text::split;
use crate::symbols::{Path, Storage, Type, Variable};
use crate::syntax::statement::assignment;
use crate::syntax::{Construct, clause};

/// Something to reduce: a variable, or an element or section of an array.
#[derive(Clone)]
pub struct Reduction {
    pub op: ReductionOp,
    pub path: Path,
}

/// A statement, the intrinsic that it calls, and the `use` statements that it needs.
#[derive(Clone, Debug, Default)]
struct Step {
    code: String,
    intrinsic: Option<&'static str>,
    imports: Vec<String>,
}

/// A reduction whose copy is in scope.
#[derive(Clone, Debug)]
pub struct Reduced {
    pub copy: Variable,
    /// The name of the original's part that is reduced.
    pub original: String,
    pub shape: Shape,
    /// The name of what `omp_orig` is.
    origin: String,
    combiner: Step,
    /// The statement that gives `omp_priv` its first value, and whether the program declared it.
    initializer: Option<Step>,
    is_declared: bool,
}

impl Reduced {
    /// The same operation on other objects. `copy` has the same bounds as the reduction's own.
    pub fn between(&self, original: &str, copy: &Variable) -> Self {
        Self { original: original.to_owned(), copy: copy.clone(), ..self.clone() }
    }
}

fn initializer_of(declaration: &Declaration) -> Option<Span> {
    clause!(declaration, ClauseKind::Initializer(span) => *span)
}

/// The combiner and initialiser for the `part` of the operands that has this type, such as `%x`, or for all of them.
fn built_in(op: &ReductionOp, ty: &Type, part: &str) -> Option<(Step, Step)> {
    use ReductionOp::*;
    let (is_integer, is_real) = (matches!(ty, Type::Integer(_)), matches!(ty, Type::Real(_)));
    let (is_number, is_logical) =
        (is_integer || is_real || matches!(ty, Type::Complex(_)), matches!(ty, Type::Logical(_)));
    let (symbol, identity) = match op {
        Add | Subtract if is_number => ("+", "0"),
        Multiply if is_number => ("*", "1"),
        And if is_logical => (".and.", ".true."),
        Or if is_logical => (".or.", ".false."),
        Eqv if is_logical => (".eqv.", ".true."),
        Neqv if is_logical => (".neqv.", ".false."),
        BitAnd if is_integer => ("iand", "-1"),
        BitOr if is_integer => ("ior", "0"),
        BitXor if is_integer => ("ieor", "0"),
        Min if is_integer || is_real => ("min", "huge(omp_priv)"),
        Max if is_integer => ("max", "-huge(omp_priv) - 1"),
        Max if is_real => ("max", "-huge(omp_priv)"),
        _ => return None,
    };
    let function = symbol.starts_with(char::is_alphabetic).then_some(symbol);
    let [out, input, own] = ["omp_out", "omp_in", "omp_priv"].map(|name| format!("{name}{part}"));
    let value = function.map_or(format!("{out} {symbol} {input}"), |name| format!("{name}({out}, {input})"));
    let identity = identity.replace("omp_priv", &own);
    let huge = if identity.contains("huge") { Some("huge") } else { None };
    let step = |code, intrinsic| Step { code, intrinsic, imports: Vec::new() };
    Some((step(format!("{out} = {value}"), function), step(format!("{own} = {identity}"), huge)))
}

impl<'p> Rewriter<'p> {
    /// The `declare reduction` that applies, and its combiner.
    fn declared_reduction(&self, Reduction { op, path }: &Reduction) -> Option<(&'p Declaration, Span)> {
        let declaration = self.declared.reduction(self.symbols, self.anchor, op, path.root())?;
        let Argument::Reduction { combiner, .. } = declaration.directive.argument else { return None };
        Some((declaration, combiner))
    }

    /// [`built_in`] for an object. OpenACC reduces a structure component by component.
    fn predefined(
        &self,
        construct: &Construct,
        op: &ReductionOp,
        object: &Variable,
        part: &str,
    ) -> Option<(Step, Step)> {
        let is_openacc = construct.directive.standard() == Standard::OpenAcc;
        let Some(scope) = self.symbols.components(object.id).filter(|_| is_openacc && !object.ty.is_class()) else {
            return built_in(op, &object.ty, part);
        };
        let components = self.symbols.members(scope).into_iter();
        let steps = components.filter_map(|id| self.symbols.object(id, &self.symbols.all[id].name)).map(|component| {
            let is_nested_array = component.rank > 0 && self.symbols.type_of(component.id).is_some();
            let is_reducible = !component.is_dynamic() && !is_nested_array;
            is_reducible.then(|| self.predefined(construct, op, &component, &format!("{part}%{}", component.name)))?
        });
        let join = |first: Step, next: Step| Step { code: format!("{}; {}", first.code, next.code), ..first };
        steps.collect::<Option<Vec<_>>>()?.into_iter().reduce(|all, next| (join(all.0, next.0), join(all.1, next.1)))
    }

    pub fn reads_original(&self, reduction: &Reduction) -> bool {
        self.declared_reduction(reduction).is_some_and(|(it, _)| it.reads_original(self.symbols, reduction.path.root()))
    }

    fn declared_step(&mut self, declaration: &Declaration, span: Span) -> Outcome<Step> {
        let own = ["omp_in", "omp_out", "omp_priv", "omp_orig"].map(|name| (name, name));
        let code = self.code_from(declaration.scope, &declaration.code(span), &own)?;
        let imports = self.operators_from(declaration.scope, &code);
        let code = if assignment(&code).is_some() { code } else { format!("call {code}") };
        Ok(Step { code, intrinsic: None, imports })
    }

    fn step(&mut self, Step { code, intrinsic, imports }: &Step) {
        for import in imports {
            self.import_here(import.clone());
        }
        match intrinsic {
            Some(name) => self.with_intrinsics(name, code.clone()),
            None => self.line(code.clone()),
        }
    }

    /// Evaluates the bounds of what is reduced. Returns it as a section, which keeps the variable's rank.
    pub fn reduced_part(&mut self, construct: &Construct, path: &Path) -> Outcome<(Variable, Shape, String)> {
        let variable = &self.current(path.root());
        if path.parts.len() > 1 {
            return Err(construct.error(format!("`{}` is a component, so it cannot be reduced", path.code)));
        }
        let subscripts = &path.last().subscripts;
        if variable.storage == Storage::AssumedSize && subscripts.last().is_none_or(|last| last.ends_with(':')) {
            return Err(
                construct.error(format!("`{}` cannot be reduced, because its size is not known here", path.code))
            );
        }
        let mut shape = self.measure(variable);
        if subscripts.is_empty() {
            return Ok((variable.clone(), shape, variable.name.clone()));
        }
        for (subscript, (lower, upper)) in subscripts.iter().zip(&mut shape.bounds) {
            let given = split(subscript, b':');
            *lower = if given[0].is_empty() { lower.clone() } else { self.integer("lower", given[0]) };
            *upper = match given.get(1) {
                None => lower.clone(),
                Some(&"") => upper.clone(),
                Some(given) => self.integer("upper", given),
            };
        }
        let section = format!("{}{}", variable.name, shape.dimensions());
        Ok((
            Variable { is_contiguous: variable.is_contiguous && variable.rank == 1, ..variable.cut_to(&shape) },
            shape,
            section,
        ))
    }

    /// Writes `contents` with a copy for each reduction.
    pub fn with_reductions<T>(
        &mut self,
        construct: &Construct,
        reductions: &[Reduction],
        contents: impl FnOnce(&mut Self, &[Reduced]) -> Outcome<T>,
    ) -> Outcome<T> {
        let (mut names, mut opened, mut parts) = (Vec::new(), Vec::new(), Vec::new());
        for reduction @ Reduction { op, path } in reductions {
            let (part, shape, designator) = self.reduced_part(construct, path)?;
            let declared = self.declared_reduction(reduction);
            let is_written = !construct.text.is_empty() && !construct.directive.has(Leaf::Workshare);
            let renamed = reduction_identifier(self.symbols, self.symbols.scope_of(self.anchor), op).0;
            let op = if is_written { &renamed } else { op };
            let steps = match declared {
                Some((it, combiner)) => Some((
                    self.declared_step(it, combiner)?,
                    initializer_of(it).map(|span| self.declared_step(it, span)).transpose()?,
                )),
                None => self.predefined(construct, op, &part, "").map(|(combiner, first)| (combiner, Some(first))),
            };
            let Some((combiner, initializer)) = steps else {
                return Err(construct.error(format!("there is no such reduction for the type of `{}`", path.code)));
            };
            let original = self.fresh("original");
            let is_kept = part.storage == Storage::Allocatable && part.rank > 0;
            let copy = Variable {
                presence: self.presence(&part),
                ..if is_kept { part.clone() } else { self.copy_of(&part.plain()) }
            };
            parts.push(Variable {
                is_optional: false,
                presence: None,
                storage: Storage::Strided,
                ..part.renamed(&original)
            });
            names.push((original.clone(), designator));
            let origin = if self.reads_original(reduction) { self.fresh("origin") } else { original.clone() };
            opened.push(Reduced {
                copy,
                original,
                shape,
                origin,
                combiner,
                initializer,
                is_declared: declared.is_some(),
            });
        }
        let mut shadows: Vec<_> = opened.iter().map(|it| Shadow::private(it.copy.clone(), it.shape.clone())).collect();
        self.associated(&names, |w| {
            parts.iter().try_for_each(|part| w.require_contiguous(construct, part))?;
            for Reduced { copy, original, shape, origin, .. } in opened.iter().filter(|it| it.origin != it.original) {
                let (variable, address) =
                    (Variable { presence: None, ..copy.plain() }, w.origin(construct, copy.id, original)?);
                shadows.push(Shadow::placed(variable.renamed(origin), shape.clone(), Arg::int(address)));
            }
            w.shadowed(&shadows, |w| {
                for reduced in &opened {
                    reduced
                        .copy
                        .is_dynamic()
                        .then(|| w.allocate_copy(&reduced.copy, &reduced.shape, &reduced.original));
                    if reduced.origin != reduced.original {
                        w.allocate_components(&reduced.copy, &reduced.origin);
                    }
                    w.reset(reduced)?;
                }
                contents(w, &opened)
            })
        })
    }

    /// Writes `contents` once for each element, with the given names for it in the copy and in the original.
    fn for_elements(&mut self, reduced: &Reduced, [copy, original]: [&str; 2], contents: &Step) -> Outcome {
        self.block(|w| {
            let indices: Vec<_> = reduced.shape.bounds.iter().map(|_| w.temporary("integer(8)", "index")).collect();
            let mut shifted = Vec::new();
            for (dimension, (index, (lower, upper))) in indices.iter().zip(&reduced.shape.bounds).enumerate().rev() {
                let start = w.temporary("integer(8)", "start");
                w.with_intrinsics("lbound", format!("{start} = lbound({}, {}, 8)", reduced.original, dimension + 1));
                shifted.insert(0, format!("{index} - {lower} + {start}"));
                emit!(w, "do {index} = {lower}, {upper}");
            }
            let element = |name: &str, indices: &[String]| match indices {
                [] => name.to_owned(),
                _ => format!("{name}({})", indices.join(", ")),
            };
            let names = [
                (copy.into(), element(&reduced.copy.name, &indices)),
                (original.into(), element(&reduced.original, &shifted)),
            ];
            w.associated(&names, |w| w.step(contents));
            indices.iter().for_each(|_| emit!(w, "end do"));
            Ok(())
        })
    }

    /// Gives the copy the identity.
    pub fn reset(&mut self, reduced: &Reduced) -> Outcome {
        let zero = match reduced.copy.ty {
            Type::Logical(_) => Some("omp_priv = .false."),
            Type::Integer(_) | Type::Real(_) | Type::Complex(_) => Some("omp_priv = 0"),
            _ => None,
        };
        let initializer =
            reduced.initializer.clone().or(zero.map(|code| Step { code: code.into(), ..Step::default() }));
        let from_origin = reduced.between(&reduced.origin, &reduced.copy);
        initializer.map_or(Ok(()), |step| self.for_elements(&from_origin, ["omp_priv", "omp_orig"], &step))?;
        let bytes = self.symbols.element_bytes(&reduced.copy).zip(reduced.copy.fixed_count());
        if let Some((bytes, count)) = bytes.filter(|_| !reduced.copy.is_dynamic() && !reduced.is_declared) {
            self.call("mark_accumulator", &[Arg::reference(&reduced.copy.name), Arg::number(bytes as i64 * count)]);
        }
        Ok(())
    }

    /// Gives the copy the original's value.
    pub fn reload(&mut self, reduced: &Reduced) {
        emit!(self, "{} = {}", reduced.copy.elements(), reduced.original);
    }

    /// Combines the copy into an original that nobody else touches.
    pub fn combine_alone(&mut self, reduced: &Reduced) -> Outcome {
        self.for_elements(reduced, ["omp_in", "omp_out"], &reduced.combiner)
    }

    /// Combines the copy into the original, as other threads do too.
    pub fn combine(&mut self, construct: &Construct, reduced: &Reduced, flags: ReduceFlags) -> Outcome {
        let Reduced { copy, original, shape, .. } = reduced;
        let Some(bytes) = self.symbols.element_bytes(copy) else {
            return Err(construct
                .error(format!("`{}` cannot be reduced, because the size of its type is not constant", copy.name)));
        };
        let count = copy.fixed_count().map_or_else(|| self.temporary("integer(8)", "count"), literal);
        if copy.fixed.is_none() {
            self.with_intrinsics("size", format!("{count} = size({}, kind=8)", copy.name));
        }
        let address = |name: &str| if copy.rank == 0 { Arg::reference(name) } else { Arg::base(name) };
        let own = if copy.is_dynamic() { Arg::base(&copy.name) } else { Arg::reference(&copy.name) };
        let is_trivial = !self.symbols.has_allocatables(copy.id);
        let (site, flags) = (self.site(construct), Arg::number(flags.bits()));
        let arguments =
            [site, flags, address(original), own, Arg::int(count), Arg::number(bytes as i64), Arg::number(is_trivial)];
        self.region("reduce", &arguments, |w, id| {
            let operands = [("omp_out", "mark_out"), ("omp_in", "mark_in")].map(|(name, marker)| {
                let address = Arg::int(w.ask(marker, std::slice::from_ref(id)));
                Shadow::placed(copy.element(name), Shape { bounds: Vec::new(), length: shape.length.clone() }, address)
            });
            w.shadowed(&operands, |w| {
                w.step(&reduced.combiner);
                Ok(())
            })
        })
    }
}
