//! Which variant a context selects (OpenMP 5.2 sections 7.1 to 7.3), for `declare variant` and `metadirective` alike.

use ferry_abi::parallel::CodeCopy;

use crate::model::*;

/// The name that `implementation = {vendor(…)}` matches.
pub const VENDOR: &str = "ferry";

pub const COPIES: [CodeCopy; 4] = [CodeCopy::Host, CodeCopy::Cpu, CodeCopy::Nvptx, CodeCopy::Simt];

/// Where some copies of the code run, for a remark: "everywhere", "on the host" and so on.
pub fn name_copies(copies: &[CodeCopy]) -> String {
    let name = |copy: &CodeCopy| match copy {
        CodeCopy::Host => "the host",
        CodeCopy::Cpu => "the CPU device",
        CodeCopy::Nvptx => "NVIDIA GPUs",
        CodeCopy::Simt => "simt",
    };
    match copies {
        _ if copies == COPIES => "everywhere".to_owned(),
        _ if copies == &COPIES[1..] => "on devices".to_owned(),
        _ => format!("on {}", copies.iter().map(name).collect::<Vec<_>>().join(" and ")),
    }
}

/// The traits at a point in one copy of the program.
#[derive(Clone, Debug, Default)]
pub struct Context {
    /// The enclosing constructs from the outermost, starting at the innermost `target` if there is one. A device
    /// routine's device copy starts with `target`. Each counts towards the scores, whether a selector can name it or not.
    pub constructs: Vec<Leaf>,
    pub device: Device,
    /// What the file's `requires` directives have asked for.
    pub requires: Vec<Required>,
}

/// Every name that a device answers to.
#[derive(Clone, Debug, Default)]
pub struct Device {
    pub kinds: Vec<String>,
    pub archs: Vec<String>,
    pub isas: Vec<String>,
}

impl Device {
    /// What runs one copy of the code. `isas` are the extensions of x86 that the file is compiled for.
    pub fn of(copy: CodeCopy, isas: &[String]) -> Self {
        let (kinds, archs, isas): (_, &[&str], &[String]) = match copy {
            CodeCopy::Host => (["cpu", "host"], &["x86_64", "x86-64"], isas),
            CodeCopy::Cpu => (["cpu", "nohost"], &["x86_64", "x86-64"], isas),
            CodeCopy::Nvptx => (["gpu", "nohost"], &["nvptx", "nvptx64"], &[]),
            CodeCopy::Simt => (["gpu", "nohost"], &["simt"], &[]),
        };
        let owned = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
        Self { kinds: owned(&kinds), archs: owned(archs), isas: isas.to_vec() }
    }

    /// Whether the device has every property of a `kind`, `arch` or `isa` trait. Other traits do not concern it.
    pub fn has(&self, wanted: &TraitKind) -> bool {
        match wanted {
            TraitKind::Kind(kinds) => kinds.iter().all(|kind| kind == "any" || self.kinds.contains(kind)),
            TraitKind::Arch(archs) => archs.iter().all(|arch| self.archs.contains(arch)),
            TraitKind::Isa(isas) => isas.iter().all(|isa| self.isas.contains(isa)),
            _ => true,
        }
    }
}

/// The selectors of a directive's `match` and `when` clauses.
pub fn selectors(directive: &Directive) -> impl Iterator<Item = &Selector> {
    directive.kinds().filter_map(|kind| match kind {
        ClauseKind::Match(selector) | ClauseKind::When { selector, .. } => Some(selector),
        _ => None,
    })
}

/// The names in a selector's `isa` traits, each with the macro that Clang defines if it is on, such as `__SSE4_2__`.
pub fn isa_macros(selector: &Selector) -> impl Iterator<Item = (&String, String)> {
    let names =
        selector.traits.iter().flat_map(|it| if let TraitKind::Isa(names) = &it.kind { &names[..] } else { &[] });
    let word = |name: &str| name.to_uppercase().replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    names.map(move |name| (name, format!("__{}__", word(name))))
}

/// Each property that is sure to disappoint: one that is no kind of device, or that names one card. They are warnings.
pub fn doubts(selector: &Selector) -> impl Iterator<Item = Problem> {
    selector.traits.iter().filter_map(|selected| {
        let (name, hint) = match &selected.kind {
            TraitKind::Kind(names) => (
                names.iter().find(|name| !["any", "host", "nohost", "cpu", "gpu", "fpga"].contains(&name.as_str()))?,
                "the kinds are any, host, nohost, cpu, gpu and fpga",
            ),
            TraitKind::Isa(names) | TraitKind::Arch(names) => (
                names.iter().find(|name| name.starts_with("sm_"))?,
                "one copy of the code serves every NVIDIA target; select it with `arch(nvptx)`",
            ),
            TraitKind::Extension(names) => (names.first()?, "Ferry has no extensions"),
            _ => return None,
        };
        Some(Problem::new(selected.span, format!("`{name}` never matches")).hint(hint))
    })
}

/// A selector, with the text of the directive that its spans point into.
#[derive(Clone, Copy, Debug)]
pub struct Candidate<'a> {
    pub selector: &'a Selector,
    pub text: &'a str,
}

/// A candidate whose static traits match.
#[derive(Clone, Debug, PartialEq)]
pub struct Ranked<'a> {
    /// Its place among the candidates given.
    pub index: usize,
    pub score: u128,
    /// What must also hold at run time: conditions that are not constant, and the `target_device` set.
    pub dynamic: Vec<&'a Trait>,
}

/// The candidates to try, best first; of equals, the one given first. Only the last can have nothing `dynamic`, and
/// if it has, the base function or the `otherwise` clause comes after it.
///
/// `constant` gives the value of an expression of the candidate with that index, if it is a constant. The error is a
/// score that is not one, with its candidate's index.
pub fn rank<'a>(
    candidates: &[Candidate<'a>],
    context: &Context,
    mut constant: impl FnMut(usize, Expr) -> Option<i128>,
) -> Result<Vec<Ranked<'a>>, (usize, Problem)> {
    let mut ranked = Vec::new();
    for (index, candidate) in candidates.iter().enumerate() {
        let found = evaluate(index, candidate.selector, context, |expression| constant(index, expression));
        ranked.extend(found.map_err(|problem| (index, problem))?);
    }
    let compatible: Vec<_> = ranked.iter().map(|found| facts(candidates[found.index])).collect();
    for (found, own) in ranked.iter_mut().zip(&compatible) {
        if compatible.iter().any(|other| other.len() > own.len() && own.iter().all(|fact| other.contains(fact))) {
            found.score = 0;
        }
    }
    ranked.sort_by_key(|found| std::cmp::Reverse(found.score));
    if let Some(certain) = ranked.iter().position(|found| found.dynamic.is_empty()) {
        ranked.truncate(certain + 1);
    }
    Ok(ranked)
}

fn power(exponent: usize) -> u128 {
    u32::try_from(exponent).ok().and_then(|exponent| 1u128.checked_shl(exponent)).unwrap_or(u128::MAX)
}

/// `None` if a static trait does not match.
fn evaluate<'a>(
    index: usize,
    selector: &'a Selector,
    context: &Context,
    mut constant: impl FnMut(Expr) -> Option<i128>,
) -> Result<Option<Ranked<'a>>, Problem> {
    let (mut score, mut dynamic, mut matches) = (1u128, Vec::new(), true);
    let depth = context.constructs.len();
    // Going from the innermost construct outwards finds the match with the highest score.
    let mut unmatched = &context.constructs[..];
    for selected in selector.traits.iter().rev() {
        let mut worth = match &selected.kind {
            TraitKind::Kind(kinds) if kinds.iter().any(|kind| kind != "any") => power(depth),
            TraitKind::Arch(_) => power(depth + 1),
            TraitKind::Isa(_) => power(depth + 2),
            _ => 0,
        };
        if let Some(given) = selected.score {
            let value = constant(given).and_then(|value| u128::try_from(value).ok());
            worth = value.ok_or_else(|| Problem::new(given, "a score must be a constant that is not negative"))?;
        }
        matches &= match &selected.kind {
            _ if selected.set == TraitSet::TargetDevice => {
                dynamic.insert(0, selected);
                true
            }
            // The properties of `simd` describe a function's vector variant, which is never the context here.
            TraitKind::Construct(leaf, properties) => match unmatched.iter().rposition(|outer| outer == leaf) {
                Some(position) => {
                    (worth, unmatched) = (power(position), &unmatched[..position]);
                    properties.is_empty()
                }
                None => false,
            },
            TraitKind::Vendor(vendors) => vendors.iter().all(|vendor| vendor == VENDOR),
            TraitKind::Extension(_) => false,
            TraitKind::Requires(all) => all.iter().all(|required| context.requires.contains(required)),
            TraitKind::Condition(condition) => constant(*condition).map(|value| value != 0).unwrap_or_else(|| {
                dynamic.insert(0, selected);
                true
            }),
            of_device => context.device.has(of_device),
        };
        score = score.saturating_add(worth);
    }
    Ok(matches.then_some(Ranked { index, score, dynamic }))
}

/// One thing that a selector asks for, in a form that compares across directives.
#[derive(PartialEq)]
enum Fact<'a> {
    Construct(Leaf),
    Property(TraitSet, std::mem::Discriminant<TraitKind>, &'a str),
    Required(Required),
    Expression(TraitSet, String),
}

fn facts(candidate: Candidate<'_>) -> Vec<Fact<'_>> {
    let mut facts = Vec::new();
    for Trait { set, kind, .. } in &candidate.selector.traits {
        use TraitKind::*;
        let new: Vec<_> = match kind {
            Construct(leaf, _) => vec![Fact::Construct(*leaf)],
            Kind(names) | Arch(names) | Isa(names) | Vendor(names) | Extension(names) => {
                let named = names.iter().filter(|name| *name != "any");
                named.map(|name| Fact::Property(*set, std::mem::discriminant(kind), name)).collect()
            }
            Requires(all) => all.iter().copied().map(Fact::Required).collect(),
            DeviceNum(value) | Condition(value) => {
                vec![Fact::Expression(*set, value.of(candidate.text).split_whitespace().collect())]
            }
        };
        for fact in new {
            if !facts.contains(&fact) {
                facts.push(fact);
            }
        }
    }
    facts
}
