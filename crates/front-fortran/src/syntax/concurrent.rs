//! Writes `do concurrent` as counted loops wherever a directive shares it out, and gives it the directive that it
//! implies inside an OpenACC region or when it is to be offloaded.
//!
//! ```fortran
//! do concurrent (i = 1:n, j = 1:m, i /= j) local(t) reduce(+: s)
//! =>  !$acc kernels loop independent collapse(2) private(j, i) reduction(+: s)
//!     do j = 1, m;  do i = 1, n;  do concurrent (integer :: once = 1:1, i /= j) local(t)
//! ```
//!
//! The loop of one iteration leaves the mask and each iteration's own variables to Flang.

use std::collections::HashSet;
use std::rc::Rc;

use ferry_diag::Diagnostic;
use ferry_directive::{Argument, Association, ClauseKind, Directive, Leaf};
use ferry_sema::facts::Writer;

use super::statement::{Concurrent, associations, concurrent, counted, named, procedure_prefixes};
use super::{Anchor, Construct, Group, Node, Tree, Unit, change_statements, constructs_in, only_loop, statements_in};
use crate::Outcome;
use crate::source::Statement;
use crate::source::text::{references, split};
use crate::support::GENERATED;

/// What becomes of a `do concurrent` that has no directive.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Setting {
    /// It stays as it is.
    Plain,
    /// It becomes a kernel.
    Offloaded,
    /// It is an independent loop of the OpenACC region or routine around it.
    Shared,
}

struct Expander<'t> {
    anchors: &'t mut Vec<Anchor>,
    /// The names that `declare target` and `routine` directives list.
    on_device: HashSet<String>,
    associates: Vec<String>,
    /// The variables of the counted loops around.
    outer_counters: Vec<String>,
    /// The declarations of new loop variables, which go around the outermost construct.
    counters: Vec<String>,
    errors: Vec<Diagnostic>,
}

/// What the loops of a nest add to its directive.
#[derive(Default)]
struct Additions {
    counters: Vec<String>,
    /// Each operator, with a variable.
    reductions: Vec<(String, String)>,
}

pub fn expand_concurrent(mut tree: Tree, offloads: bool) -> Result<Tree, Vec<Diagnostic>> {
    if statements_in(&tree.nodes).all(|statement| concurrent(&statement.code).is_none()) {
        return Ok(tree);
    }
    let on_device = constructs_in(&tree.nodes).flat_map(|it| declared_for_device(&it.directive)).collect();
    let (associates, outer_counters, counters, errors) = Default::default();
    let mut expander = Expander { anchors: &mut tree.anchors, on_device, associates, outer_counters, counters, errors };
    expander.nodes(&mut tree.nodes, if offloads { Setting::Offloaded } else { Setting::Plain }, false);
    let errors = expander.errors;
    if errors.is_empty() { Ok(tree) } else { Err(errors) }
}

fn declared_for_device(directive: &Directive) -> Vec<String> {
    match &directive.argument {
        Argument::Function(name) if directive.has(Leaf::AccRoutine) => vec![name.text.clone()],
        _ if directive.has(Leaf::DeclareTarget) => {
            directive.kinds().flat_map(ClauseKind::items).filter_map(|it| it.root_name().map(str::to_owned)).collect()
        }
        _ => Vec::new(),
    }
}

/// Whether a locality specification in `nodes` lists the name.
pub fn localises(nodes: &[Node], name: &str) -> bool {
    let heads = statements_in(nodes).filter(|statement| statement.code.contains("concurrent("));
    heads.filter_map(|head| concurrent(&head.code)).any(|header| header.listed().any(|listed| listed == name))
}

fn is_users_concurrent(group: &Group) -> bool {
    concurrent(&group.head.code).is_some_and(|header| !header.indices[0].0.starts_with(GENERATED))
}

/// Flang crashes on `reduce` in a nested `do concurrent`. In one that runs in order, `shared` means the same.
fn share_reductions(head: &mut Statement) {
    let lists = concurrent(&head.code).into_iter().flat_map(|header| header.localities("reduce").collect::<Vec<_>>());
    let respell = |code: String, list: &str| {
        code.replace(&format!("reduce({list})"), &format!("shared({})", list.split_once(':').map_or(list, |it| it.1)))
    };
    let code = lists.fold(head.code.clone(), respell);
    if code != head.code {
        *head = head.replaced(code);
    }
}

/// Puts the index that comes first in subscripts, and so walks through memory, last.
pub fn order_for_memory(header: &mut Concurrent, body: &[Node]) {
    let all = statements_in(body).flat_map(|statement| references(&statement.code));
    let lists: Vec<_> = all.flat_map(|it| it.parts).flat_map(|part| part.lists).map(|list| split(list, b',')).collect();
    header.indices.sort_by_cached_key(|&(index, _)| {
        let mentions = |subscript: &&str| references(subscript).iter().any(|it| it.name() == index);
        let positions = lists.iter().filter(|list| list.len() > 1).filter_map(|list| list.iter().position(mentions));
        let (count, sum) = positions.fold((0, 0), |(count, sum), position| (count + 1, sum + position));
        std::cmp::Reverse((100 * sum).checked_div(count).unwrap_or(usize::MAX))
    });
}

impl Expander<'_> {
    fn nodes(&mut self, nodes: &mut [Node], setting: Setting, is_in_construct: bool) {
        for node in nodes {
            if let Err(error) = self.node(node, setting, is_in_construct) {
                self.errors.push(*error);
            }
        }
    }

    fn node(&mut self, node: &mut Node, setting: Setting, is_in_construct: bool) -> Outcome {
        match node {
            Node::Unit(unit) => {
                let setting = self.setting_in(unit).unwrap_or(setting);
                self.nodes(&mut unit.body, setting, false);
                self.nodes(
                    &mut unit.contained,
                    if setting == Setting::Shared { Setting::Plain } else { setting },
                    false,
                );
            }
            Node::Loop(group) if setting != Setting::Plain && is_users_concurrent(group) => {
                *node = Node::Construct(Rc::new(self.implied(group, setting)));
                return self.construct(node, true, setting, is_in_construct);
            }
            Node::Loop(group) => {
                let known = self.outer_counters.len();
                self.outer_counters.extend(counted(&group.head.code).map(|header| header.variable.to_owned()));
                self.nodes(&mut group.body, setting, is_in_construct);
                self.outer_counters.truncate(known);
                if concurrent(&group.head.code).is_some() {
                    change_statements(&mut group.body, &mut share_reductions);
                }
            }
            Node::Scope(group) => {
                let known = self.associates.len();
                self.associates.extend(associations(&group.head.code).into_iter().map(|(name, _)| name.to_owned()));
                self.nodes(&mut group.body, setting, is_in_construct);
                self.associates.truncate(known);
            }
            Node::Construct(_) => return self.construct(node, false, setting, is_in_construct),
            Node::Statement(_) | Node::Declaration(_) => {}
        }
        Ok(())
    }

    /// The setting of a procedure that may run on a device, where nothing can be launched.
    fn setting_in(&self, unit: &Unit) -> Option<Setting> {
        let (prefixes, name) = procedure_prefixes(&unit.head.as_ref()?.code)?;
        let is_pure =
            ["pure", "elemental", "simple"].iter().any(|it| prefixes.contains(it)) && !prefixes.contains(&"impure");
        let declares = |leaf| {
            let mut directives = unit.body.iter().filter_map(Node::construct).map(|it| &it.directive);
            directives.any(|it| it.has(leaf) && declared_for_device(it).iter().all(|listed| listed == name))
        };
        let is_plain = is_pure || declares(Leaf::DeclareTarget) || self.on_device.contains(name);
        declares(Leaf::AccRoutine).then_some(Setting::Shared).or(is_plain.then_some(Setting::Plain))
    }

    /// A new anchor, for `nodes` that had the anchor `old`.
    fn anchor(&mut self, nodes: &mut [Node], old: usize) -> usize {
        self.anchors.push(Anchor::Probed { associates: self.associates.clone() });
        let new = self.anchors.len() - 1;
        change_statements(nodes, &mut |it| it.anchor = if it.anchor == old { new } else { it.anchor });
        new
    }

    /// The construct that a loop implies. Its directive is read when the loop has added its clauses.
    fn implied(&mut self, group: &Group, setting: Setting) -> Construct {
        let is_offloaded_loop = setting == Setting::Offloaded;
        let mut body = vec![Node::Loop(group.clone())];
        let anchor = self.anchor(&mut body, group.head.anchor);
        let text = if is_offloaded_loop { "kernels loop independent" } else { "loop independent" }.to_owned();
        let writer = if is_offloaded_loop { Writer::OffloadedConcurrent } else { Writer::Concurrent };
        Construct { text, anchor, writer, ..Construct::implied(Leaf::AccLoop, &group.head, body) }
    }

    fn construct(&mut self, node: &mut Node, is_implied: bool, outer: Setting, is_in_construct: bool) -> Outcome {
        let Node::Construct(construct) = node else { return Ok(()) };
        let construct = Rc::make_mut(construct);
        if construct.directive.association() == Association::LoopNest && !construct.directive.transforms_loops() {
            self.share_loops(construct, is_implied)?;
        }
        let setting = match construct.directive.leaves[0] {
            Leaf::AccParallel | Leaf::AccKernels => Setting::Shared,
            Leaf::AccData | Leaf::TargetData | Leaf::AccLoop => outer,
            _ => Setting::Plain,
        };
        let is_data = matches!(construct.directive.leaves[0], Leaf::AccData | Leaf::TargetData);
        self.nodes(&mut construct.body, setting, is_in_construct || !is_data);
        let first = statements_in(&construct.body).next().cloned();
        if let Some(first) = first.filter(|_| !is_in_construct && !self.counters.is_empty()) {
            let mut body: Vec<_> = self.counters.drain(..).map(|it| Node::Statement(first.beside(it))).collect();
            body.push(node.clone());
            *node = Node::Scope(Group { head: first.beside("block"), body, end: first.beside("end block") });
        }
        Ok(())
    }

    /// Expands the loops that the directive applies to, and adds their clauses to it.
    fn share_loops(&mut self, construct: &mut Construct, is_implied: bool) -> Outcome {
        let depth = construct.named_depth(|count| Some(construct.code(count).parse().unwrap_or(usize::MAX)));
        let mut additions = Additions::default();
        let mut nodes = &mut construct.body;
        let mut level = 0;
        while let Some(header) = only_loop(nodes).map(|group| concurrent(&group.head.code)) {
            // Loops that are implied independent are shared out together, as far as nothing stands between them.
            let (is_bare, count) = header.as_ref().map_or((true, 1), |it| (it.is_bare(), it.indices.len()));
            if level >= depth.unwrap_or(1) && !(is_implied && header.is_some()) {
                break;
            }
            let Some(Node::Loop(group)) = nodes.iter_mut().find(|node| matches!(node, Node::Loop(_))) else { break };
            self.expand(group, depth.is_none(), &mut additions);
            let mut innermost = group;
            for _ in 1..count {
                let [Node::Loop(inner)] = &mut innermost.body[..] else { return Ok(()) };
                innermost = inner;
            }
            (nodes, level) = (&mut innermost.body, level + count);
            if !is_bare {
                break;
            }
        }
        if additions.counters.is_empty() {
            return Ok(());
        }
        if !is_implied {
            construct.writer = Writer::UserOverConcurrent;
        }
        let listed = construct.directive.kinds().filter(|kind| kind.privatises()).flat_map(ClauseKind::items);
        let listed: Vec<_> = listed.filter_map(|item| item.root_name()).collect();
        let mut clauses = if depth.is_none() { format!(" collapse({level})") } else { String::new() };
        let reductions = additions.reductions.iter().map(|(op, name)| (format!("reduction({op}:"), name));
        for (start, name) in additions.counters.iter().map(|name| ("private(".to_owned(), name)).chain(reductions) {
            let clause = format!(" {start}{name})");
            if !listed.contains(&name.as_str()) && !clauses.contains(&clause) {
                clauses += &clause;
            }
        }
        let outcome = construct.add_clauses(&clauses);
        outcome.map_err(|problem| construct.error(format!("this `do concurrent` cannot be shared out: {problem}")))
    }

    /// Replaces a `do concurrent` by a nest of counted loops.
    fn expand(&mut self, group: &mut Group, may_reorder: bool, additions: &mut Additions) {
        let Group { head, mut body, end } = group.clone();
        let Some(mut header) = concurrent(&head.code) else { return };
        if may_reorder {
            order_for_memory(&mut header, &body);
        }
        for (op, list) in header.localities("reduce").filter_map(|list| list.split_once(':')) {
            additions.reductions.extend(list.split(',').map(|name| (op.to_owned(), name.to_owned())));
        }
        let mut label = named(&head.code).0;
        let mut around = |control: String, body| {
            let (start, name) = label.take().map_or((String::new(), ""), |name| (format!("{name}: "), name));
            let (head, end) = (head.beside(format!("{start}do {control}")), end.beside(format!("end do {name}")));
            Group { head, body, end }
        };
        if header.has_own_scope() {
            let mask = header.mask.map_or(String::new(), |mask| format!(", {mask}"));
            let own =
                ["local", "local_init"].map(|word| header.localities(word).map(move |it| format!(" {word}({it})")));
            let own: String = own.into_iter().flatten().collect();
            body = vec![Node::Loop(around(format!("concurrent (integer :: {GENERATED}once = 1:1{mask}){own}"), body))];
        }
        let mut counters: Vec<_> = header.indices.iter().map(|(index, _)| (*index).to_owned()).collect();
        if header.ty.is_some() || counters.iter().any(|it| self.outer_counters.contains(it)) {
            // The indices are variables of the iteration alone, which new ones give their values.
            let indices = std::mem::take(&mut counters);
            counters.extend(indices.iter().map(|index| format!("{GENERATED}{index}_{}", self.anchors.len())));
            let declare = |name, like| match header.ty {
                Some(ty) => format!("{ty} :: {name}"),
                None => format!("integer(kind({like})) :: {name}"),
            };
            let pairs = || indices.iter().zip(&counters);
            self.counters.extend(pairs().map(|(index, counter)| declare(counter, index)));
            let values = pairs().map(|(index, counter)| format!("{index} = {counter}"));
            let start = pairs().map(|(index, counter)| declare(index, counter)).chain(values);
            body.splice(..0, start.map(|code| Node::Statement(head.beside(code))));
            let mut close = end.beside("end block");
            close.anchor = self.anchor(&mut body, head.anchor);
            body = vec![Node::Scope(Group { head: head.beside("block"), body, end: close })];
        }
        for (counter, (_, range)) in counters.iter().zip(&header.indices).rev() {
            *group = around(format!("{counter} = {}", range.join(", ")), body);
            body = vec![Node::Loop(group.clone())];
        }
        additions.counters.extend(counters);
    }
}
