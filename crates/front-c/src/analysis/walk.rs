//! One walk over the functions that hold directives, which finds each probe and each use of a variable.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::rc::Rc;

use super::{Access, Construct, Landmark, Storage, Use, Var, Variable, VariableId, Written};
use crate::clang::{Cursor, Kind};
use crate::source::Source;

/// Statements and expressions may be nested this deep; a sum of this many terms is.
pub const MAX_DEPTH: usize = 10_000;

/// Each list is in the order of the text.
pub struct Found<'u> {
    pub constructs: Vec<Construct<'u>>,
    pub uses: Vec<Use<'u>>,
    pub landmarks: Vec<Landmark>,
    /// The first node that lies past [`MAX_DEPTH`].
    pub too_deep: Option<Cursor<'u>>,
}

struct Walker<'u> {
    source: &'u Source,
    constructs: Vec<Construct<'u>>,
    /// By offset, because Clang shows some nodes twice.
    uses: BTreeMap<usize, Use<'u>>,
    variables: HashMap<VariableId, Var<'u>>,
    /// The nodes from the function down to the current one's parent.
    ancestors: Vec<Cursor<'u>>,
    /// How many of those are a `sizeof` or the like.
    unevaluated: usize,
    landmarks: Vec<Landmark>,
    too_deep: Option<Cursor<'u>>,
}

pub fn walk<'u>(source: &'u Source, root: Cursor<'u>, written: &'u [Written]) -> Found<'u> {
    let unplaced = |(index, written): (usize, &'u Written)| Construct {
        index,
        directive: &written.directive,
        written,
        parent: None,
        statement: None,
        body: written.probe.range.end..written.probe.range.end,
        scope: root,
        function: None,
        probes: Vec::new(),
        assumed: None,
    };
    let constructs = written.iter().enumerate().map(unplaced).collect();
    let (uses, variables, ancestors, landmarks) = Default::default();
    let mut walker =
        Walker { source, constructs, uses, variables, ancestors, unevaluated: 0, landmarks, too_deep: None };
    walker.scope(root);
    let Walker { constructs, uses, mut landmarks, too_deep, .. } = walker;
    landmarks.sort_by_key(|landmark| landmark.range.start);
    Found { constructs, uses: uses.into_values().collect(), landmarks, too_deep }
}

fn at_depth(node: Cursor, depth: usize) -> Option<Cursor> {
    if depth == 0 { Some(node) } else { node.children().into_iter().find_map(|child| at_depth(child, depth - 1)) }
}

impl<'u> Walker<'u> {
    /// The constructs whose probes start in `range`.
    fn within(&self, range: &Range<usize>) -> Range<usize> {
        let before = |offset| self.constructs.partition_point(|found| found.written.probe.range.start < offset);
        before(range.start)..before(range.end)
    }

    fn scope(&mut self, scope: Cursor<'u>) {
        for child in scope.children() {
            let inside = self.within(&child.range());
            if self.probe_part(child, &child.range()) {
                self.code(child, None);
            } else if inside.is_empty() {
            } else if matches!(child.kind(), Kind::Namespace | Kind::Record) {
                self.constructs[inside].iter_mut().for_each(|construct| construct.scope = child);
                self.scope(child);
            } else if let Some(node) = at_depth(child, MAX_DEPTH) {
                self.too_deep.get_or_insert(node);
            } else {
                self.constructs[inside].iter_mut().for_each(|construct| construct.function = Some(child));
                self.code(child, None);
            }
        }
    }

    /// Records `node` if it is one of the typedefs of a declarative directive's probe.
    fn probe_part(&mut self, node: Cursor<'u>, range: &Range<usize>) -> bool {
        let last = self.within(&(0..range.start + 1)).last().filter(|_| node.kind() == Kind::Typedef);
        let holder = last.filter(|&index| self.constructs[index].written.probe.range.contains(&range.start));
        holder.map(|index| self.constructs[index].probes.push(node)).is_some()
    }

    fn code(&mut self, node: Cursor<'u>, mut parent: Option<usize>) {
        // Clang finds a range by descending the tree, so none is asked for without need.
        let (kind, children) = (node.kind(), node.children());
        if matches!(kind, Kind::Label | Kind::Lambda) {
            self.landmarks.push(Landmark { kind, range: node.range() });
        }
        match kind {
            Kind::Compound | Kind::Record => {
                let inside = self.within(&node.range());
                for construct in &mut self.constructs[inside] {
                    (construct.scope, construct.parent) = (node, parent);
                }
            }
            Kind::Lambda | Kind::Function => parent = None,
            Kind::Typedef if !self.ancestors.is_empty() => _ = self.probe_part(node, &node.range()),
            Kind::If => parent = self.executable(&node.range(), &children, parent).or(parent),
            Kind::Name | Kind::Member | Kind::This => self.name(node, node.range().start),
            _ => {}
        }
        self.ancestors.push(node);
        self.unevaluated += usize::from(kind == Kind::Sizeof);
        children.into_iter().for_each(|child| self.code(child, parent));
        self.unevaluated -= usize::from(kind == Kind::Sizeof);
        self.ancestors.pop();
    }

    /// Places the construct, if any, whose probe is the `if` at `range`.
    fn executable(&mut self, range: &Range<usize>, children: &[Cursor<'u>], parent: Option<usize>) -> Option<usize> {
        let index = self.within(&(range.start..range.start + 1)).next()?;
        let &[_, operands, governed] = children else { return None };
        let construct = &mut self.constructs[index];
        construct.probes = operands.children();
        construct.parent = parent;
        construct.scope = *self.ancestors.last()?;
        if construct.written.probe.governs_statement {
            construct.statement = Some(governed);
            construct.body.end = self.source.statement_range(governed).end;
        }
        Some(index)
    }

    fn name(&mut self, node: Cursor<'u>, offset: usize) {
        if self.uses.contains_key(&offset) || node.range().is_empty() {
            return;
        }
        let Some(variable) = Variable::named_by(node, self.source) else { return };
        // Only a local variable is sure to be spelled and typed alike at each use.
        let variable = match variable.storage {
            Storage::Automatic => self.variables.entry(variable.id).or_insert_with(|| Rc::new(variable)).clone(),
            _ => Rc::new(variable),
        };
        let found = match self.unevaluated > 0 && !variable.ty.is_variable_array() {
            true => Use::of_whole(node, variable, Access::Unevaluated),
            false => Use::classify(node, variable, &self.ancestors, self.source),
        };
        self.uses.insert(offset, found);
    }
}
