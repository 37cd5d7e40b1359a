//! Writes the array statements of `kernels` as independent loops: assignments, `where`, and reductions to a scalar.
//!
//! ```fortran
//! a(2:) = a(:n-1) / sum(b)    =>    s = 0;  do i: s = s + b(i)
//!                                   do i: held(2 + i) = a(1 + i) / s
//!                                   do i: a(2 + i) = held(2 + i)
//! ```

use std::rc::Rc;

use ferry_directive::{Dialect, Leaf, Standard};

use super::elements::{Element, Elements, Folded, INQUIRIES, INTRINSICS};
use crate::Outcome;
use crate::lower::shadow::{Shadow, Shape};
use crate::rewriter::Rewriter;
use crate::source::Statement;
use crate::source::text::{parenthesised, references};
use crate::support::{GENERATED, intrinsic_name};
use crate::symbols::{ARRAY_INDICES, Path, Storage, Type, Variable, held_name};
use crate::syntax::statement::{after, assignment, depth_change, guarded, named};
use crate::syntax::{Construct, Group, Node};

/// A variable that lies only on the device, for as long as its region.
pub struct Temporary {
    pub variable: Variable,
    /// For an array: the one whose bounds it has, and in which of that one's dimensions.
    pub like: Option<(Path, Vec<usize>)>,
}

/// What the array statements of one region need.
pub struct Arrays {
    /// See [`crate::symbols::held_values`].
    pub values: Vec<String>,
    pub temporaries: Vec<Temporary>,
}

fn mentions_index(code: &str) -> bool {
    references(code).iter().any(|reference| ARRAY_INDICES.contains(&reference.name()))
}

/// Whether `other` may be what `target` is in another iteration. Both are elements.
fn may_collide(target: &Path, other: &Path) -> bool {
    let last_pointer = |path: &Path| path.parts.iter().rposition(|part| part.object.storage == Storage::Pointer);
    let is_same = target.parts.iter().zip(&other.parts).all(|(one, two)| one.object.id == two.object.id);
    let has_same_pointer = || {
        let before = last_pointer(target).unwrap_or(0);
        target.parts.iter().zip(&other.parts).take(before).all(|(one, two)| one.subscripts == two.subscripts)
    };
    if !is_same || !has_same_pointer() {
        let reaches = |one: &Path, two: &Path| {
            one.root().is_aliased && one.root().id != two.root().id
                || last_pointer(one).is_some() && (two.root().is_target || last_pointer(two).is_some())
        };
        return reaches(target, other) || reaches(other, target);
    }
    let pairs =
        || target.parts.iter().zip(&other.parts).flat_map(|(one, two)| one.subscripts.iter().zip(&two.subscripts));
    let are_apart =
        |(one, two): (&String, &String)| one.parse::<i64>().is_ok_and(|it| two.parse().is_ok_and(|two: i64| two != it));
    !pairs().any(are_apart) && pairs().any(|(one, two)| one != two && (mentions_index(one) || mentions_index(two)))
}

/// The statements of the `where` construct that `nodes` start with, or else the first.
fn whole_statement(nodes: &[Node]) -> Option<Vec<&Statement>> {
    let (mut statements, mut depth) = (Vec::new(), 0);
    while statements.is_empty() || depth > 0 {
        let Node::Statement(statement) = nodes.get(statements.len())? else { return None };
        let code = named(&statement.code).1;
        depth += if depth > 0 || after(code, "where").is_some() { depth_change(code) } else { 0 };
        statements.push(statement);
    }
    Some(statements)
}

/// Builds the nodes that replace one statement.
struct Builder<'w> {
    rewriter: &'w Rewriter<'w>,
    values: &'w [String],
    /// The statement's place, with the region's anchor.
    at: Statement,
    nodes: Vec<Node>,
    temporaries: Vec<Temporary>,
}

impl Builder<'_> {
    /// A scalar of the type of one of the region's values.
    fn held(&self, value: &str) -> Option<Variable> {
        let name = held_name(self.values.iter().position(|known| known == value)?);
        Some(Variable { is_aliased: false, ..self.rewriter.symbols.variable(self.at.anchor, &name)?.element(&name) })
    }

    fn statement(&self, code: impl Into<String>) -> Node {
        Node::Statement(self.at.beside(code))
    }

    /// Adds a nest around `body`.
    fn nest(&mut self, extents: &[String], clauses: &str, body: &[String]) -> Option<()> {
        let indices = ARRAY_INDICES.get(..extents.len())?;
        let mut body: Vec<_> = body.iter().map(|code| self.statement(code)).collect();
        for (index, extent) in indices.iter().zip(extents) {
            let head = self.at.beside(format!("do {index} = 0, {extent} - 1"));
            body = vec![Node::Loop(Group { head, body, end: self.at.beside("end do") })];
        }
        let text = format!("loop independent collapse({}) private({}) {clauses}", indices.len(), indices.join(", "));
        let directive = ferry_directive::parse(&text, Standard::OpenAcc, Dialect::Fortran).directive?;
        self.nodes.push(Node::Construct(Rc::new(Construct {
            directive,
            text,
            ..Construct::implied(Leaf::AccLoop, &self.at, body)
        })));
        Some(())
    }

    fn fold(&mut self, Folded { intrinsic, operand, mask, .. }: &Folded, into: &Variable) -> Option<()> {
        let ([max, min, huge], name, value) = (["max", "min", "huge"].map(intrinsic_name), &into.name, &operand.code);
        let is_integer = matches!(into.ty, Type::Integer(_));
        let is_ordered = is_integer || matches!(into.ty, Type::Real(_));
        let (op, start, next) = match intrinsic.as_str() {
            "dot_product" if !is_ordered => return None,
            "sum" | "dot_product" => ("+", "0".into(), format!("{name}+({value})")),
            "product" => ("*", "1".into(), format!("{name}*({value})")),
            "maxval" => ("max", format!("-{huge}({name})-{}", u8::from(is_integer)), format!("{max}({name},{value})")),
            "minval" => ("min", format!("{huge}({name})"), format!("{min}({name},{value})")),
            "count" => ("+", "0".into(), format!("{name}+1")),
            "any" => (".or.", ".false.".into(), format!("{name}.or.({value})")),
            _ => (".and.", ".true.".into(), format!("{name}.and.({value})")),
        };
        let guard = if intrinsic == "count" { Some(value) } else { mask.as_ref() };
        let guard = guard.map_or(String::new(), |condition| format!("if ({condition}) "));
        self.nodes.push(self.statement(format!("{name} = {start}")));
        self.nest(&operand.extents, &format!("reduction({op}: {name})"), &[format!("{guard}{name} = {next}")])
    }

    /// The variable into which `name = call` can reduce at once.
    fn direct_result(&self, code: &str, call: &str) -> Option<Variable> {
        let assigned = assignment(code).filter(|it| it.right == call)?;
        let variable = self.rewriter.variable(assigned.left).filter(Variable::is_scalar)?;
        let is_apart =
            !variable.is_aliased && !variable.is_target && references(call).iter().all(|it| it.name() != variable.name);
        (is_apart && variable.ty == self.held(call)?.ty).then_some(variable)
    }

    /// Whether some iteration may read or write, in `code`, what another one writes as `target`.
    fn conflicts(&self, target: &Path, code: &str) -> bool {
        references(code).iter().any(|reference| {
            let is_inquiry =
                reference.argument_of.is_some_and(|it| INQUIRIES.contains(&it.trim_start_matches(GENERATED)));
            let other = self.rewriter.path(&code[reference.range.clone()]).filter(|it| !it.code.starts_with(GENERATED));
            other.is_some_and(|other| !(is_inquiry && other.last().is_array()) && may_collide(target, &other))
        })
    }

    /// An element of a new array that has room for all of `written`, whose element is `target`.
    fn temporary(&mut self, written: &str, target: &Path) -> Option<String> {
        let at = target.parts.iter().position(|part| part.subscripts.iter().any(|it| mentions_index(it)))?;
        // The host measures the array, and cannot know subscripts that the region computes.
        let is_known = target.parts[..at].iter().all(|part| part.subscripts.is_empty());
        let (array, subscripts) = (&target.parts[at].object, &target.parts[at].subscripts);
        let like = self.rewriter.path(&array.name).filter(|_| is_known && array.storage != Storage::AssumedSize)?;
        let dimensions: Vec<_> = (0..array.rank).filter(|&it| mentions_index(&subscripts[it])).collect();
        let variable =
            Variable { rank: dimensions.len(), fixed: None, ..self.held(written)? }.with_storage(Storage::Allocatable);
        let subscripts: Vec<_> = dimensions.iter().map(|&it| subscripts[it].as_str()).collect();
        let element = format!("{}({})", variable.name, subscripts.join(","));
        self.temporaries.push(Temporary { variable, like: Some((like, dimensions)) });
        Some(element)
    }

    /// An assignment, which may be masked.
    fn assignment(&mut self, code: &str) -> Option<()> {
        let (mask, action) = guarded(code);
        let assigned = assignment(action).filter(|it| !it.is_pointer)?;
        let holder = |call: &str| self.direct_result(code, call).or_else(|| self.held(call)).map(|it| it.name);
        let mut elements = Elements::new(self.rewriter, &holder);
        let (left, right) = (elements.of(assigned.left)?, elements.of(assigned.right)?);
        let guard = mask.map_or(Some(String::new()), |mask| Some(format!("if ({}) ", elements.of(mask)?.code)))?;
        let Elements { folded, has_calls, .. } = elements;
        for folded in &folded {
            if let Some(result) = self.direct_result(code, &folded.call) {
                return self.fold(folded, &result);
            }
            let variable = self.held(&folded.call)?;
            self.fold(folded, &variable)?;
            self.temporaries.push(Temporary { variable, like: None });
        }
        let scalar = format!("{guard}{} = {}", left.code, right.code);
        if left.extents.is_empty() {
            self.nodes.push(self.statement(scalar));
            return (!folded.is_empty()).then_some(());
        }
        let target = self.target(&left)?;
        let reads_target =
            self.conflicts(&target, &format!("{guard}{}", right.code)) || has_calls && self.is_exposed(&target);
        if !reads_target {
            return self.nest(&left.extents, "", &[scalar]);
        }
        let held = self.temporary(assigned.left, &target)?;
        let kept = mask.map(|_| format!("{held} = {}", left.code));
        self.nest(
            &left.extents,
            "",
            &kept.into_iter().chain([format!("{guard}{held} = {}", right.code)]).collect::<Vec<_>>(),
        )?;
        self.nest(&left.extents, "", &[format!("{} = {held}", left.code)])
    }

    /// The element that is assigned, unless its own subscripts depend on the array.
    fn target(&self, left: &Element) -> Option<Path> {
        let own = format!("{}+{}", left.code, left.extents.join("+"));
        self.rewriter.path(&left.code).filter(|target| !self.conflicts(target, &own))
    }

    /// Whether a function can read the array without being given it.
    fn is_exposed(&self, target: &Path) -> bool {
        let (symbols, root) = (self.rewriter.symbols, target.root());
        let is_own = symbols.is_automatic(root.id) || symbols.all[root.id].has("dummy");
        !is_own || root.is_target || target.parts.iter().any(|part| part.object.storage == Storage::Pointer)
    }

    /// A `where` construct is one nest with branches, if each iteration keeps to its own elements.
    fn where_construct(&mut self, statements: &[&Statement]) -> Option<()> {
        let mut elements = Elements::new(self.rewriter, &|_| None);
        let (mut body, mut targets, mut extents) = (Vec::new(), Vec::new(), None);
        for code in statements.iter().map(|statement| named(&statement.code).1).filter(|code| !code.is_empty()) {
            let mut mask = |rest| Some(elements.of(parenthesised(rest)?.0)?.code);
            body.push(match (assignment(guarded(code).1), after(code, "elsewhere"), after(code, "where")) {
                (Some(assigned), _, guard) => {
                    let guard = guard.map_or(Some(String::new()), |rest| Some(format!("if ({}) ", mask(rest)?)))?;
                    let left = elements.of(assigned.left)?;
                    targets.push(self.target(&left)?);
                    extents.get_or_insert(left.extents);
                    format!("{guard}{} = {}", left.code, elements.of(assigned.right)?.code)
                }
                (_, Some(rest), _) if rest.starts_with('(') => format!("else if ({}) then", mask(rest)?),
                (_, Some(_), _) => "else".into(),
                (_, _, Some(rest)) => format!("if ({}) then", mask(rest)?),
                _ => "end if".into(),
            });
        }
        let is_unsafe = |target: &Path| {
            elements.has_calls && self.is_exposed(target)
                || body.iter().any(|code| self.conflicts(target, &self.at.beside(code).code))
        };
        if targets.iter().any(is_unsafe) { None } else { self.nest(&extents?, "", &body) }
    }
}

impl Rewriter<'_> {
    /// What the statement or `where` construct that `nodes` start with becomes, and how many nodes it is.
    pub fn array_statement(&mut self, nodes: &[Node], arrays: &mut Arrays) -> (Vec<Node>, usize) {
        let Some(statements) = whole_statement(nodes) else { return (nodes[..1].to_vec(), 1) };
        let (first, count) = (statements[0], statements.len());
        let at = Statement { anchor: self.anchor, ..first.clone() };
        let mut builder =
            Builder { rewriter: self, values: &arrays.values, at, nodes: Vec::new(), temporaries: Vec::new() };
        let (condition, action) = guarded(&first.code);
        let outcome = match condition {
            _ if statements.iter().any(|statement| statement.label.is_some()) => None,
            _ if count > 1 => builder.where_construct(&statements),
            Some(condition) if first.code.starts_with("if(") => {
                builder.nodes.push(builder.statement(format!("if ({condition}) then")));
                builder.assignment(action).map(|()| builder.nodes.push(builder.statement("end if")))
            }
            Some(_) if !first.code.starts_with("where(") => None,
            _ => builder.assignment(&first.code),
        };
        let Builder { nodes: built, temporaries, .. } = builder;
        if outcome.is_none() {
            let target = assignment(action).and_then(|assigned| self.path(assigned.left));
            if count > 1 || target.is_some_and(|path| path.parts.iter().any(|part| part.is_array())) {
                let title = "this array statement runs on one thread, because its elements cannot be computed apart";
                self.remark(|_| ferry_diag::Diagnostic::remark(title).at(first.place.location()));
            }
            return (nodes[..count].to_vec(), count);
        }
        for name in INTRINSICS {
            let import = self.support.import_intrinsic(name);
            self.import(import);
        }
        arrays.temporaries.retain(|known| temporaries.iter().all(|new| new.variable.id != known.variable.id));
        arrays.temporaries.extend(temporaries);
        (built, count)
    }

    /// Writes `contents` with the temporaries in scope. Their storage on the host only gives them addresses.
    pub(super) fn with_temporaries(
        &mut self,
        temporaries: &[Temporary],
        contents: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let shadows: Vec<_> =
            temporaries.iter().map(|it| Shadow::private(it.variable.clone(), Shape::default())).collect();
        self.shadowed(&shadows, |w| {
            for Temporary { variable, like } in temporaries {
                let Some((array, dimensions)) = like else { continue };
                w.where_reachable(array, |w| {
                    let bounds = w.measure(&array.last().object).bounds;
                    let bounds = dimensions.iter().map(|&it| bounds[it].clone()).collect();
                    w.allocate_copy(variable, &Shape { bounds, length: None }, "");
                });
            }
            contents(w)
        })
    }
}
