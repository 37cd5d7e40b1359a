//! The declarative directives: `declare` (section 2.13) and `routine` (section 2.15).

use ferry_directive::meaning::{Binding, bindings, check_lasting};
use ferry_directive::{Argument, ClauseKind, DataAction, Item, Leaf};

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
            check_lasting(clause).map_err(|problem| self.refusal(construct, problem))?;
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
        let (bindings, runs_itself) = bindings(construct.directive);
        let declarations = self.routine_declarations(construct)?;
        let is_device_only = construct.directive.kinds().any(|kind| *kind == ClauseKind::Nohost);
        for &declaration in &declarations {
            self.openacc.routines.insert(declaration.entity(), construct);
            if runs_itself && declaration.kind() == Kind::Function {
                self.annotate(declaration, if is_device_only { "ferry.device.only" } else { "ferry.device" });
            }
        }
        if bindings.is_empty() { Ok(()) } else { self.bind_calls(construct, &declarations, &bindings) }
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

    /// Makes each call of `declarations` go to another function in the copies of the code that `bindings` name.
    ///
    /// ```c
    /// f(x)   =>   ({ extern __typeof__(f) bound; (14 >> __ferry_mark_copy() & 1) ? bound : f; })(x)
    /// ```
    fn bind_calls(&mut self, construct: &Construct<'u>, declarations: &[Cursor<'u>], bindings: &[Binding]) -> Outcome {
        // In C++, `+` makes a pointer of a function, and of a lambda that captures nothing.
        let decay = if self.is_cxx() { "+" } else { "" };
        let targets = bindings.iter().map(|binding| self.bound_declarations(construct, declarations, binding));
        let targets = targets.collect::<Outcome<Vec<_>>>()?;
        for callee in self.callees(declarations) {
            let own = format!("{decay}{}", self.program.source.compact(callee.range()));
            let (mut declared, mut choices) = (String::new(), String::new());
            for (Binding { name: bound, quoted, copies }, targets) in bindings.iter().zip(&targets) {
                let name = if *quoted && targets.is_empty() { self.fresh("bound") } else { bound.text.clone() };
                declared += &match targets.iter().any(|target| target.name_offset() < callee.range().start) {
                    true => String::new(),
                    false if targets.iter().any(|target| target.kind() == Kind::Variable) => {
                        let message = "this lambda must be defined before the calls";
                        return Err(Box::new(self.program.error_at(construct, bound.span, message)));
                    }
                    false if name == bound.text => format!("extern __typeof__(*{own}) {name};"),
                    false => format!("extern __typeof__(*{own}) {name} __asm__({});", quote(&bound.text)),
                };
                choices += &format!("({copies} >> {} & 1) ? {decay}{name} : ", call("mark_copy", &[]));
            }
            self.edit(callee.range(), &format!("({{ {declared} {choices}{own}; }})"));
        }
        Ok(())
    }

    /// Finds and checks the declarations of what `binding` names.
    fn bound_declarations(
        &mut self,
        construct: &Construct<'u>,
        declarations: &[Cursor<'u>],
        binding: &Binding,
    ) -> Outcome<Vec<Cursor<'u>>> {
        let targets = self.program.look_up(construct, &binding.name.text);
        let is_member = |it: &Cursor| it.parent().is_some_and(|scope| scope.kind() == Kind::Record);
        let lambda = targets.iter().copied().find(|target| target.kind() == Kind::Variable);
        if declarations.iter().chain(&targets).any(is_member) || lambda.is_some_and(|it| !it.has_static_storage()) {
            let message = "`bind` cannot name a member function or a local lambda";
            return Err(Box::new(self.program.error_at(construct, binding.name.span, message)));
        }
        // Taking a pointer to a lambda uses the empty object that holds it.
        let is_object = |it: &Cursor| it.kind() == Kind::Variable && it.has_static_storage();
        declarations.iter().copied().chain(lambda).filter(is_object).for_each(|it| self.annotate(it, "ferry.device"));
        Ok(targets)
    }

    /// The names by which the program calls one of `declarations`.
    fn callees(&self, declarations: &[Cursor<'u>]) -> Vec<Cursor<'u>> {
        let is_wanted = |it: Cursor| declarations.iter().any(|declaration| declaration.entity() == it.entity());
        let mut callees = Vec::new();
        self.program.root.visit(&mut |node| {
            if node.kind() == Kind::Call {
                let mut names = node.operands().into_iter().map(Cursor::bare).filter(|it| it.kind() == Kind::Name);
                let callee =
                    names.find(|name| name.range().start == node.range().start && name.range() != node.range());
                callees.extend(callee.filter(|callee| callee.referenced().is_some_and(is_wanted)));
            }
            node.kind() == Kind::Namespace || !self.program.source.is_system(node.range().start)
        });
        callees
    }
}
