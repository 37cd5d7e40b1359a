//! The declarative directives: `declare` (section 2.13) and `routine` (section 2.15).

use ferry_directive::{Argument, ClauseKind, DataAction, Item, Leaf, Name};

use crate::Outcome;
use crate::analysis::{Construct, Storage};
use crate::clang::{Cursor, Kind};
use crate::rewriter::{Rewriter, call};
use crate::source::quote;

impl<'u> Rewriter<'u> {
    /// Takes note of every declarative directive, before any code is written.
    pub fn declare_openacc(&mut self) {
        for construct in &self.program.constructs {
            let outcome = match construct.directive.leaves[0] {
                Leaf::AccDeclare => self.note_declare(construct),
                Leaf::AccRoutine => self.note_routine(construct),
                _ => Ok(()),
            };
            self.report(outcome);
        }
    }

    /// Whether a `declare` gives variables a place in the device's image, and is no data region of its block.
    fn declares_globals(&self, construct: &Construct<'u>) -> bool {
        let is_static = |item: &Item| {
            self.root_variable(construct, item).is_some_and(|variable| {
                variable.storage == Storage::Static
                    && construct.scope.range().contains(&variable.declaration.name_offset())
            })
        };
        construct.scope.kind() != Kind::Compound
            || construct
                .directive
                .kinds()
                .flat_map(ClauseKind::items)
                .all(|item| is_static(item) && !item.has_section())
    }

    fn note_declare(&mut self, construct: &'u Construct<'u>) -> Outcome {
        if !self.declares_globals(construct) {
            self.openacc.declares.push(construct);
            return Ok(());
        }
        for clause in &construct.directive.clauses {
            let ClauseKind::Data { action, items, .. } = &clause.kind else { continue };
            if matches!(action, DataAction::Copy | DataAction::Copyout | DataAction::Present) {
                let message = format!("`{}` cannot declare a variable that lasts as long as the program", clause.name);
                return Err(Box::new(
                    self.program.error_at(construct, clause.span, message).hint("use `copyin` or `create`"),
                ));
            }
            for item in items {
                let variable = self.sectioned_variable(construct, item)?;
                if variable.storage != Storage::Static {
                    let message = format!("`{}` is not a global or static variable", variable.name);
                    return Err(Box::new(self.program.error_at(construct, item.span, message)));
                }
                let is_linked = *action == DataAction::Link;
                for declaration in self.redeclarations(construct, &variable) {
                    self.annotate(declaration, if is_linked { "ferry.device.link" } else { "ferry.device" });
                }
                self.declared.device_variables.insert(variable.id);
                self.declared.linked_variables.extend(is_linked.then_some(variable.id));
            }
        }
        Ok(())
    }

    /// In a block, `declare` opens a data region that lasts until the block is left.
    pub(super) fn acc_block_declare(&mut self, construct: &Construct<'u>) -> Outcome {
        if self.declares_globals(construct) {
            return Ok(());
        }
        if let Some(link) = construct.directive.clauses.iter().find(|clause| clause.name == "link") {
            return Err(Box::new(self.program.error_at(construct, link.span, "`link` takes only global variables")));
        }
        self.acc_open_region(construct).map(drop)
    }

    fn note_routine(&mut self, construct: &'u Construct<'u>) -> Outcome {
        let bind = construct.directive.kinds().find_map(|kind| match kind {
            ClauseKind::BindName { name, quoted } => Some((name, *quoted)),
            _ => None,
        });
        let declarations = self.routine_declarations(construct)?;
        let is_device_only = construct.directive.kinds().any(|kind| *kind == ClauseKind::Nohost);
        for &declaration in &declarations {
            self.openacc.routines.insert(declaration.entity(), construct);
            if bind.is_none() && declaration.kind() == Kind::Function {
                self.annotate(declaration, if is_device_only { "ferry.device.only" } else { "ferry.device" });
            }
        }
        bind.map_or(Ok(()), |(name, quoted)| self.bind_calls(construct, &declarations, name, quoted))
    }

    /// Every declaration of the function, or of the variable that holds the lambda, that `routine` is about.
    fn routine_declarations(&self, construct: &Construct<'u>) -> Outcome<Vec<Cursor<'u>>> {
        let is_callable = |found: &Cursor| found.kind() == Kind::Function || found.ty().name().contains("(lambda");
        if let Argument::Function(name) = &construct.directive.argument {
            let found: Vec<_> = self.program.look_up(construct, &name.text).into_iter().filter(is_callable).collect();
            let error = || self.program.error_at(construct, name.span, format!("there is no function `{}`", name.text));
            return if found.is_empty() { Err(Box::new(error())) } else { Ok(found) };
        }
        let mut next = None;
        construct.scope.visit(&mut |node| {
            let is_declaration = matches!(node.kind(), Kind::Function | Kind::Variable | Kind::Record);
            next = next.or((is_declaration && node.range().start >= construct.range().end).then_some(node));
            next.is_none() && node.range().end > construct.range().end
        });
        let Some(next) = next.filter(is_callable) else {
            let error = self.program.error(construct, "`routine` must be followed by a function");
            return Err(Box::new(error.hint("or name the function: `routine(name)`")));
        };
        let mut all = self.program.declarations_called(construct, &next.name());
        all.retain(|other| other.entity() == next.entity());
        Ok(if all.is_empty() { vec![next] } else { all })
    }

    /// Makes each call of `declarations` go to the function `bound` in every copy of the code but the host's.
    ///
    /// ```c
    /// f(x)   =>   ({ extern __typeof__(f) bound; __ferry_mark_copy() ? bound : f; })(x)
    /// ```
    fn bind_calls(
        &mut self,
        construct: &Construct<'u>,
        declarations: &[Cursor<'u>],
        bound: &Name,
        quoted: bool,
    ) -> Outcome {
        let targets = self.program.look_up(construct, &bound.text);
        let is_plain =
            |it: &Cursor| it.kind() == Kind::Function && it.parent().is_none_or(|it| it.kind() != Kind::Record);
        if !declarations.iter().chain(&targets).all(is_plain) {
            let message = "`bind` is supported only between functions that are neither members nor lambdas";
            return Err(Box::new(self.program.error_at(construct, bound.span, message)));
        }
        let mut callees = Vec::new();
        self.program.root.visit(&mut |node| {
            let callee = node.operands().first().map(|callee| callee.bare()).filter(|_| node.kind() == Kind::Call);
            let is_bound = |it: Cursor| declarations.iter().any(|declaration| declaration.entity() == it.entity());
            callees.extend(
                callee.filter(|callee| callee.kind() == Kind::Name && callee.referenced().is_some_and(is_bound)),
            );
            node.kind() == Kind::Namespace || !self.program.source.is_system(node.range().start)
        });
        for callee in callees {
            let own = self.program.source.compact(callee.range());
            let is_in_sight = targets.iter().any(|target| target.name_offset() < callee.range().start);
            let (declaration, name) = match (is_in_sight, quoted && targets.is_empty()) {
                (true, _) => (String::new(), bound.text.clone()),
                (_, false) => (format!("extern __typeof__({own}) {};", bound.text), bound.text.clone()),
                (_, true) => {
                    let name = self.fresh("bound");
                    (format!("extern __typeof__({own}) {name} __asm__({});", quote(&bound.text)), name)
                }
            };
            self.edit(callee.range(), &format!("({{ {declaration} {} ? {name} : {own}; }})", call("mark_copy", &[])));
        }
        Ok(())
    }
}
