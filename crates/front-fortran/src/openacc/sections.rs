//! Private copies of array sections (sections 2.5.13, 2.5.14 and 2.9.10).
//!
//! The array is first declared again with only the section's bounds, and the copy is then made of that.

use ferry_directive::{Clause, ClauseKind};

use crate::Outcome;
use crate::lower::shadow::Shadow;
use crate::rewriter::{Arg, Rewriter};
use crate::source::text::split;
use crate::symbols::{Path, Storage, Type};
use crate::syntax::Construct;

impl Rewriter<'_> {
    /// Whether the copy for an item has other storage than a copy of its whole variable would.
    fn is_narrowed(&self, construct: &Construct, path: &Path, is_first: bool) -> bool {
        let (array, is_section) = (path.root(), !path.is_whole_variable());
        let mut uses = self.uses(&construct.body);
        uses.retain(|found| found.variable.id == array.id);
        let is_open = |subscript: &String| subscript.contains(':') && split(subscript, b':').contains(&"");
        // Such a use depends on the bounds that the array was declared with.
        let needs_bounds = |code: &str| {
            self.path(code)
                .is_none_or(|it| it.parts[0].subscripts.is_empty() || it.parts[0].subscripts.iter().any(is_open))
        };
        let is_plain = !array.is_optional && array.presence.is_none() && !array.ty.is_class();
        array.rank > 0
            && path.parts.len() == 1
            && is_plain
            && !matches!(array.ty, Type::Character { is_deferred: true, .. })
            && match array.storage {
                // A private pointer that the region never associates is meant to have elements.
                Storage::Pointer => is_section || !is_first && uses.iter().all(|found| !found.needs_descriptor),
                Storage::AssumedSize => is_section,
                _ => is_section && (array.is_contiguous || !is_first) && !uses.iter().any(|it| needs_bounds(&it.code)),
            }
    }

    fn narrowed(&mut self, construct: &Construct, path: &Path, is_first: bool) -> Outcome<Shadow> {
        let array = path.root();
        let mut shape = self.measure(array);
        // The values to start with must lie together, so only the last dimension can be cut.
        let whole = if is_first { array.rank - 1 } else { 0 };
        for (subscript, (lower, upper)) in path.last().subscripts.iter().zip(&mut shape.bounds).skip(whole) {
            let given = split(subscript, b':');
            if given.len() > 2 {
                return Err(construct.error(format!("`{}` is not contiguous, so it cannot be private", path.code)));
            }
            for (bound, code) in [(lower, given[0]), (upper, given[given.len() - 1])] {
                let constant = self.symbols.find(self.anchor, code).and_then(|symbol| symbol.integer());
                if !code.is_empty() {
                    *bound = self.integer("bound", constant.map_or(code.to_owned(), |value| value.to_string()));
                }
            }
        }
        let address = if is_first {
            self.require_contiguous(construct, array)?;
            let (lower, upper) = &shape.bounds[whole];
            Arg::base(format!("{}({}{lower}:{upper})", array.name, ":,".repeat(whole)))
        } else {
            Arg::number(0)
        };
        Ok(Shadow::placed(array.cut_to(&shape), shape, address))
    }

    /// Writes `contents` with the arrays cut down to the sections that `clauses` make private, or else firstprivate.
    pub(super) fn with_sections(
        &mut self,
        construct: &Construct,
        clauses: &[Clause],
        is_first: bool,
        contents: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let mut shadows = Vec::new();
        for clause in clauses {
            let ((ClauseKind::Private(items), false) | (ClauseKind::Firstprivate(items), true)) =
                (&clause.kind, is_first)
            else {
                continue;
            };
            for item in items {
                for path in self.paths(construct, item)? {
                    if self.is_narrowed(construct, &path, is_first) {
                        shadows.push(self.narrowed(construct, &path, is_first)?);
                    }
                }
            }
        }
        if shadows.is_empty() { contents(self) } else { self.shadowed(&shadows, contents) }
    }
}
