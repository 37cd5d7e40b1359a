//! The code of a kernel. In OpenACC's `kernels`, array statements become independent loops.
//!
//! ```fortran
//! !$acc kernels              block;  real, allocatable :: held(:);  allocate(held(lbound(a, 1):ubound(a, 1)))
//! a(2:) = a(:n-1)      =>      !$acc kernels create(held)
//! !$acc end kernels            !$acc loop independent …
//! ```

use std::collections::{BTreeSet, HashSet};
use std::rc::Rc;

use ferry_diag::Diagnostic;
use ferry_directive::{Association, ClauseKind, Leaf, Standard};

use super::allocatables::{ROUTINES, Reallocation};
use super::statements::{Expansion, Step, Temporary};
use super::{Expander, statement, when};
use crate::source::Statement;
use crate::source::text::{name, references};
use crate::support::GENERATED;
use crate::symbols::{Storage, Type};
use crate::syntax::statement::{concurrent, counted, expressions, guarded, is_masked};
use crate::syntax::{Action, Construct, Node, change_statements, statements_in};
use crate::typed::{Expr, Kind, Reader, is_inquiry};

/// What is known of one kernel's directive, and what its code comes to need from the host.
#[derive(Default)]
struct Region {
    anchor: usize,
    /// The variables that the region allocates, frees or points itself.
    reallocated: HashSet<String>,
    /// The variables that it may change by name. `None` if it has calls or jumps.
    changed: Option<HashSet<String>>,
    /// The variables that its code has mentioned so far.
    mentioned: HashSet<String>,
    declarations: BTreeSet<String>,
    preparations: Vec<Node>,
    /// The host's variables that only the device uses.
    created: Vec<String>,
}

/// Where some code of the region stands.
#[derive(Clone, Default)]
struct Context {
    /// Whether array statements become loops here.
    has_array_loops: bool,
    /// Whether the code runs exactly once, so that each of its steps can be a launch.
    is_outermost: bool,
    /// The variables of the loops around it that may prove to be parallel.
    counters: Vec<String>,
    /// The variables that clauses make private.
    privates: Vec<String>,
}

fn names_in(code: &str) -> impl Iterator<Item = &str> {
    expressions(code).into_iter().flat_map(references).map(|it| it.parts[0].name)
}

fn root_name(designator: &str) -> String {
    name(designator).0.to_owned()
}

impl Expander<'_> {
    /// The node is a directive that launches a kernel.
    pub(super) fn kernel(&mut self, node: &mut Node) {
        let Node::Construct(construct) = node else { return };
        let construct = Rc::make_mut(construct);
        let bounds = self.bounds_on_host(construct);
        let (mut region, is_kernels) = (self.survey(construct), construct.directive.has(Leaf::AccKernels));
        region.declarations.extend(bounds.declarations);
        region.preparations = bounds.assignments;
        let context = Context { has_array_loops: is_kernels, is_outermost: is_kernels, ..Context::default() };
        self.directive_body(construct, &context, &mut region);
        if !region.created.is_empty() {
            let outcome = construct.add_clauses(&format!("create({})", region.created.join(", ")));
            self.expanded.errors.extend(outcome.err().map(|problem| *construct.error(problem)));
        }
        if !region.declarations.is_empty() || !region.preparations.is_empty() {
            let (at, mut body) = (construct.line(), region.preparations);
            let (imports, declarations): (Vec<_>, _) =
                region.declarations.into_iter().partition(|it| it.starts_with("use"));
            body.push(node.clone());
            *node = self.block(&at, [imports, declarations].concat(), body);
        }
    }

    fn survey(&self, construct: &Construct) -> Region {
        let (mut region, mut changed) = (Region { anchor: construct.anchor, ..Region::default() }, HashSet::new());
        let mut is_plain = true;
        for Statement { code, label, anchor, .. } in statements_in(&construct.body) {
            let action = guarded(code).1;
            match Action::of(action) {
                Action::Assign(it) if it.is_pointer => region.reallocated.extend([root_name(it.left)]),
                Action::Assign(it) => changed.extend([root_name(it.left)]),
                Action::Listed { verb: "allocate" | "deallocate" | "nullify", controls, .. } => {
                    region.reallocated.extend(controls.iter().filter(|it| it.0.is_none()).map(|it| root_name(it.1)));
                }
                Action::Call(call) if call.starts_with("move_alloc(") => {
                    region.reallocated.extend(names_in(action).map(str::to_owned));
                }
                Action::Call(_) | Action::Listed { .. } | Action::Stop(_) => is_plain = false,
                _ => changed.extend(counted(code).map(|header| header.variable.to_owned())),
            }
            let is_passed = |callee: &str| self.symbols.may_call(*anchor, callee);
            let passed =
                expressions(code).into_iter().flat_map(references).filter(|it| it.argument_of.is_some_and(is_passed));
            changed.extend(passed.map(|it| it.name().to_owned()));
            is_plain &= label.is_none();
        }
        Region { changed: (is_plain && region.reallocated.is_empty()).then_some(changed), ..region }
    }

    fn directive_body(&mut self, construct: &mut Construct, outer: &Context, region: &mut Region) {
        let (directive, mut context) = (&construct.directive, outer.clone());
        if matches!(directive.innermost(), Leaf::Atomic | Leaf::AccAtomic) {
            return;
        }
        let privates = directive.kinds().filter(|kind| kind.privatises()).flat_map(ClauseKind::items);
        context.privates.extend(privates.filter_map(|item| item.root_name()).map(str::to_owned));
        let is_parallel = |kind: &ClauseKind| {
            use ClauseKind::{Gang, Independent, Tile, Vector, Worker};
            matches!(kind, Independent | Gang { .. } | Worker(_) | Vector(_) | Tile(_))
        };
        context.has_array_loops &= !directive.kinds().any(is_parallel);
        context.is_outermost &= directive.association() != Association::LoopNest;
        let is_sequential = construct.has(&ClauseKind::Seq);
        match &mut construct.body[..] {
            [Node::Loop(group)] if is_sequential => {
                group.body = self.code(std::mem::take(&mut group.body), &context, region)
            }
            // It checks the shapes itself, and its statements must not be taken apart.
            _ if directive.has(Leaf::Workshare) || directive.has(Leaf::Workdistribute) => self.workshare(construct),
            _ => construct.body = self.code(std::mem::take(&mut construct.body), &context, region),
        }
    }

    fn code(&mut self, nodes: Vec<Node>, context: &Context, region: &mut Region) -> Vec<Node> {
        let mut written = Vec::new();
        for mut node in nodes {
            let mentioned = statements_in(std::slice::from_ref(&node)).flat_map(|it| names_in(&it.code));
            let mentioned: Vec<_> = mentioned.filter(|_| context.is_outermost).map(str::to_owned).collect();
            let mut inside = Context { is_outermost: context.is_outermost && node.is_bare_block(), ..context.clone() };
            let new = match &mut node {
                Node::Construct(construct) => {
                    self.directive_body(Rc::make_mut(construct), &inside, region);
                    None
                }
                Node::Loop(group) | Node::Scope(group) if !is_masked(&group.head.code) => {
                    inside.counters.extend(counted(&group.head.code).map(|header| header.variable.to_owned()));
                    inside.has_array_loops &= concurrent(&group.head.code).is_none();
                    group.body = self.code(std::mem::take(&mut group.body), &inside, region);
                    None
                }
                other => self.replacement(other, context, region),
            };
            let label = node.head().filter(|head| head.label.is_some() && new.is_some());
            written.extend(label.map(|head| Node::Statement(head.replaced("continue"))));
            written.extend(new.unwrap_or_else(|| vec![node]));
            region.mentioned.extend(mentioned);
        }
        written
    }

    /// What a statement, a `where` or a `forall` becomes, unless it stays as it is.
    fn replacement(&mut self, node: &Node, context: &Context, region: &mut Region) -> Option<Vec<Node>> {
        let at = &node.head()?.beside(&node.head()?.code);
        if let Action::If(condition, action) = Action::of(&at.code) {
            let inside = Context { is_outermost: false, ..context.clone() };
            return Some(vec![when(at, condition, self.replacement(&statement(at, action), &inside, region)?)]);
        }
        let mut nodes = Vec::new();
        if let Some(reallocation) = self.reallocation(at) {
            let root = root_name(reallocation.target.code);
            if context.privates.contains(&root) || !self.is_hosts(at, &root, region) {
                return None;
            }
            if !(context.is_outermost && self.prepare(&reallocation, region)) {
                nodes.push(self.block(at, Vec::new(), vec![reallocation.check()]));
            }
        }
        let loops = if context.has_array_loops { self.array_loops(node, context, region) } else { None };
        match loops {
            Some(loops) => nodes.extend(loops),
            None if nodes.is_empty() => return None,
            None => nodes.push(Node::Statement(at.clone())),
        }
        Some(nodes)
    }

    /// Whether a name stands for a variable from outside the region, whose storage the region leaves in place.
    fn is_hosts(&self, at: &Statement, name: &str, region: &Region) -> bool {
        let [inner, outer] = [at.anchor, region.anchor].map(|it| self.symbols.id_at(it, name));
        inner == outer && !region.reallocated.contains(name)
    }

    /// Has the host see to an allocatable's shape before the region, if it can know that.
    fn prepare(&mut self, reallocation: &Reallocation, region: &mut Region) -> bool {
        let (Reallocation { target, value, extents: Some(extents), .. }, Some(changed)) =
            (reallocation, &region.changed)
        else {
            return false;
        };
        let reader = Reader::new(self.symbols, region.anchor);
        let is_known = |code: &str| is_steady(&reader.expression(code), changed);
        if !target.steps().all(|step| step.whole().is_some()) || !extents.iter().all(|it| is_known(it)) {
            return false;
        }
        let is_needed = region.mentioned.contains(&root_name(target.code)) || value.any(&|it| it.code == target.code);
        if is_needed || target.ty.as_ref().and_then(Type::spelling).is_none() {
            region.preparations.push(reallocation.check());
        } else if target.whole().is_some_and(|it| self.declared.mirrored.contains(&it.id)) {
            region.preparations.push(reallocation.allocation(false));
        } else if matches!(target.kind, Kind::Object(_)) {
            let names = ROUTINES.map(|name| format!("{GENERATED}{name} => {name}"));
            region.declarations.insert(format!("use openacc, only: {}", names.join(", ")));
            region.preparations.push(reallocation.allocation(true));
        } else {
            // A structure's copy on the device would keep the old bounds.
            region.preparations.push(reallocation.check());
        }
        change_statements(&mut region.preparations, &mut |it| it.anchor = region.anchor);
        true
    }

    fn array_loops(&mut self, node: &Node, context: &Context, region: &mut Region) -> Option<Vec<Node>> {
        let at = node.head()?;
        let reader = Reader::new(self.symbols, at.anchor);
        let target = match Action::of(guarded(&at.code).1) {
            Action::Assign(assigned) if !assigned.is_pointer => Some(reader.expression(assigned.left)),
            _ if matches!(node, Node::Scope(_)) => None,
            _ => return None,
        };
        // If a loop around it can divide the work, it must not get in that loop's way.
        let is_array = target.as_ref().is_none_or(|target| target.rank != Some(0));
        let deciding = target.as_ref().filter(|_| is_array).map_or(&at.code[..], |target| target.code);
        let is_divided = references(deciding).iter().any(|it| context.counters.iter().any(|own| own == it.name()));
        let expansion = self.expansion(node).filter(|Expansion { steps, temporary, .. }| {
            let is_measurable = |it: &Temporary| self.is_hosts(at, &root_name(&it.like), region);
            (steps.len() == 1 || !is_divided) && temporary.iter().all(is_measurable)
        });
        let Some(Expansion { steps, counters, scalars, temporary }) = expansion else {
            if !is_divided && (is_array || at.code.starts_with("forall(")) {
                let title = "this array statement runs on one thread, because its elements cannot be computed apart";
                self.expanded.remarks.push(Diagnostic::remark(title).at(at.place.location()));
            }
            return None;
        };
        let mut nodes = Vec::new();
        for step in steps {
            nodes.push(match step {
                Step::Alone(node) => node,
                Step::Nest(nest, clauses) => {
                    self.directive(at, Standard::OpenAcc, format!("loop independent {clauses}"), vec![nest])
                }
            });
        }
        if let Some(temporary) = temporary {
            self.add_temporary(at, temporary, region);
        }
        let declaration = |(ty, name): &(String, String)| format!("{ty} :: {name}");
        region.declarations.extend(counters.iter().map(declaration));
        if !context.is_outermost && !scalars.is_empty() {
            return Some(vec![self.block(at, scalars.iter().map(declaration).collect(), nodes)]);
        }
        region.declarations.extend(scalars.iter().map(declaration));
        region.created.extend(scalars.into_iter().map(|(_, name)| name));
        Some(nodes)
    }

    /// Its storage on the host only gives it an address. The statement may not run, so the array may have no bounds.
    fn add_temporary(&mut self, at: &Statement, temporary: Temporary, region: &mut Region) {
        let at = &Statement { anchor: region.anchor, label: None, ..at.clone() };
        let mut allocation = statement(at, format!("allocate({})", temporary.allocation()));
        for step in Reader::new(self.symbols, at.anchor).expression(&temporary.like).steps() {
            let inquiry = match step.whole().map(|object| object.storage) {
                Some(Storage::Allocatable) => Some(format!("{GENERATED}allocated")),
                Some(Storage::Pointer) => Some(format!("{GENERATED}associated")),
                _ => None,
            };
            let presence = step.whole().filter(|object| object.is_optional).map(|_| "present".to_owned());
            for test in inquiry.into_iter().chain(presence) {
                allocation = when(at, &format!("{test}({})", step.code), vec![allocation]);
            }
        }
        region.preparations.push(allocation);
        region.declarations.insert(temporary.declaration("allocatable"));
        region.created.push(temporary.name);
    }
}

/// Whether an integer has the same value on the host, before the region, as inside it.
fn is_steady(expr: &Expr, changed: &HashSet<String>) -> bool {
    match &expr.kind {
        Kind::Object(it) => it.is_scalar() && !it.is_aliased && !it.is_target && !changed.contains(&it.name),
        Kind::Intrinsic { name, arguments, .. } if is_inquiry(name) => {
            let is_whole = |array: &Expr| array.steps().all(|step| step.whole().is_some());
            arguments
                .iter()
                .enumerate()
                .all(|(at, it)| if at == 0 { is_whole(&it.value) } else { is_steady(&it.value, changed) })
        }
        Kind::Constant(_) | Kind::Operation(..) | Kind::Intrinsic { is_elemental: true, .. } => {
            expr.operands().into_iter().all(|operand| is_steady(operand, changed))
        }
        _ => false,
    }
}
