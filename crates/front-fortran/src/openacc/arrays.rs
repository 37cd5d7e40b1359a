//! Writes an array assignment of `kernels` as an independent loop nest, if no element depends on another.
//!
//! ```fortran
//! a(2:) = b + x    =>    do k = 0, size(a(2:), 1, 8) - 1;  a((2) + k) = b(lbound(b, 1) + k) + x
//! ```

use std::rc::Rc;

use ferry_directive::{Clause, ClauseKind, Leaf, Span};

use crate::rewriter::Rewriter;
use crate::source::Statement;
use crate::source::text::{references, split, substitute};
use crate::symbols::{ARRAY_INDICES, Entity, Path, Storage, Type};
use crate::syntax::statement::assignment;
use crate::syntax::{Construct, Group, Node};

/// One element of an array or section, and its rank.
fn element(path: &Path) -> Option<(String, usize)> {
    let last = path.last();
    let (name, mut rank) = (&last.object.name, 0);
    let mut subscripts = Vec::new();
    for dimension in 0..last.object.rank {
        let given = last.subscripts.get(dimension).map_or(vec!["", ""], |subscript| split(subscript, b':'));
        if let [index] = given[..] {
            subscripts.push(index.to_owned());
            continue;
        }
        let first =
            if given[0].is_empty() { format!("lbound({name},{})", dimension + 1) } else { format!("({})", given[0]) };
        subscripts.push(format!("{first}+{}*({})", ARRAY_INDICES.get(rank)?, given.get(2).unwrap_or(&"1")));
        rank += 1;
    }
    (rank > 0).then(|| (format!("{name}({})", subscripts.join(",")), rank))
}

impl Rewriter<'_> {
    /// The rank of an assignment whose elements are independent.
    fn independent_rank(&self, statement: &Statement) -> Option<usize> {
        let code = &statement.code;
        let target = self
            .path(assignment(code).filter(|it| !it.is_pointer && !code.contains('[') && !code.contains("(/"))?.left)?;
        let rank = element(&target)?.1;
        let is_indirect =
            |path: &Path| path.root().is_aliased || path.parts.iter().any(|it| it.object.storage == Storage::Pointer);
        let has_array = |subscript: &String| {
            references(subscript).iter().any(|it| {
                self.path(&subscript[it.range.clone()]).is_some_and(|it| it.parts.iter().any(|it| it.is_array()))
            })
        };
        let is_fine = |reference: &crate::source::text::Reference| match self.path(&code[reference.range.clone()]) {
            Some(path) => {
                let is_apart = path.root().id != target.root().id && !is_indirect(&path) && !is_indirect(&target);
                let has_one_array = !path.parts.iter().rev().skip(1).any(|it| it.is_array())
                    && element(&path).is_none_or(|it| it.1 == rank);
                (path.code == target.code || is_apart)
                    && has_one_array
                    && (path.last().object.ty.is_simple() || matches!(path.last().object.ty, Type::Complex(_)))
                    && !path.parts.iter().flat_map(|it| &it.subscripts).any(has_array)
            }
            None => self.symbols.find(statement.anchor, reference.name()).is_some_and(|it| match &it.entity {
                Entity::Object { shape, .. } => shape.is_empty(),
                _ => it.has("INTRINSIC") && it.has("ELEMENTAL"),
            }),
        };
        let is_intrinsic = |name: &&str| self.symbols.find(statement.anchor, name).is_none_or(|it| it.has("INTRINSIC"));
        (statement.label.is_none()
            && ["size", "lbound"].iter().all(is_intrinsic)
            && references(code).iter().all(is_fine))
        .then_some(rank)
    }

    pub(super) fn as_loops(&self, statement: &Statement) -> Option<Node> {
        let (rank, code) = (self.independent_rank(statement)?, &statement.code);
        let target = assignment(code)?.left;
        let scalar = substitute(code, |it| Some(element(&self.path(&code[it.range.clone()])?)?.0));
        let nest = ARRAY_INDICES[..rank].iter().enumerate().fold(
            Node::Statement(statement.beside(scalar)),
            |inner, (depth, index)| {
                let head = statement.beside(format!("do {index} = 0, size({target}, {}, 8) - 1", depth + 1));
                Node::Loop(Group { head, body: vec![inner], end: statement.beside("end do") })
            },
        );
        let mut construct =
            Construct { text: rank.to_string(), ..Construct::implied(Leaf::AccLoop, statement, vec![nest]) };
        let count = Span::new(0, construct.text.len());
        let kinds =
            [("independent", ClauseKind::Independent), ("collapse", ClauseKind::Collapse { count, force: false })];
        construct.directive.clauses.extend(kinds.map(|(name, kind)| Clause::new(name, count, kind)));
        Some(Node::Construct(Rc::new(construct)))
    }
}
