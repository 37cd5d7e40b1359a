//! Declarative directives. They are all read before any code is written, since many reach back to earlier text.

use ferry_abi::image::Requires;
use ferry_diag::Diagnostic;
use ferry_directive::{
    Argument, Association, ClauseKind, DeviceType, ErrorSeverity, Item, Leaf, Required, Requirement,
};

use super::clause;
use crate::Outcome;
use crate::analysis::{Construct, Storage};
use crate::clang::Kind;
use crate::lower::private::Allocation;
use crate::rewriter::{Binding, Rewriter, emit};
use crate::source::{tokens, unquote};

/// The annotations for what a `declare target` names; `markers.h` explains them.
fn annotations(construct: &Construct) -> Vec<&'static str> {
    let placement = match clause!(construct, ClauseKind::DeviceType(kind) => *kind) {
        Some(DeviceType::Host) => "ferry.device.never",
        Some(DeviceType::NoHost) => "ferry.device.only",
        Some(DeviceType::Any) | None => "ferry.device",
    };
    let is_off =
        |condition: &Option<_>| condition.is_some_and(|condition| matches!(construct.text(condition), "0" | "false"));
    let indirect = clause!(construct, ClauseKind::Indirect(condition) if !is_off(condition) => "ferry.indirect");
    [placement].into_iter().chain(indirect).collect()
}

/// The leaf that closes what `leaf` opens.
fn closer(leaf: Leaf) -> Option<Leaf> {
    let pairs = [(Leaf::BeginDeclareTarget, Leaf::EndDeclareTarget), (Leaf::BeginAssumes, Leaf::EndAssumes)];
    pairs.iter().find(|(begin, _)| *begin == leaf).map(|&(_, end)| end)
}

impl<'u> Rewriter<'u> {
    pub fn declare_openmp(&mut self) {
        let mut open: Vec<&Construct> = Vec::new();
        for construct in &self.program.constructs {
            let leaf = construct.directive.innermost();
            let outcome = match (construct.directive.association(), &construct.directive.argument) {
                (Association::Begin, _) => {
                    open.push(construct);
                    Ok(())
                }
                (Association::End, _) => {
                    let begin = open.iter().rposition(|begin| closer(begin.directive.innermost()) == Some(leaf));
                    self.end_block(begin.map(|index| open.remove(index)), construct)
                }
                (_, Argument::Items(items)) if leaf == Leaf::Threadprivate => {
                    self.declare_threadprivate(construct, items)
                }
                _ => self.declare(construct),
            };
            self.report(outcome);
        }
        for begin in open {
            let end = closer(begin.directive.innermost()).map_or("", Leaf::name);
            self.diagnostics.push(self.program.error(begin, format!("this directive has no `{end}`")));
        }
    }

    fn end_block(&mut self, begin: Option<&Construct<'u>>, end: &Construct<'u>) -> Outcome {
        let Some(begin) = begin else {
            return Err(Box::new(self.program.error(end, format!("`{}` has nothing to end", end.directive.name()))));
        };
        if !begin.directive.has(Leaf::BeginDeclareTarget) {
            return Ok(());
        }
        let (block, annotations) = (begin.range().end..end.range().start, annotations(begin));
        if begin.scope.range() != end.scope.range() && [begin, end].iter().any(|it| it.scope.kind() != Kind::Namespace)
        {
            let error = self.program.error(end, "this directive must stand in the same scope as the one that it ends");
            return Err(Box::new(error.note(self.program.name_location(begin), "that is this one")));
        }
        if begin.scope.kind() != Kind::Namespace {
            // Clang's pragma, which serves elsewhere, cannot stand in a class or a function.
            for declaration in self.program.declarations(begin, |it| block.contains(&it.name_offset())) {
                if declaration.kind() == Kind::Function || declaration.has_static_storage() {
                    annotations.iter().for_each(|annotation| self.annotate(declaration, annotation));
                }
            }
        }
        self.declared.device_blocks.extend((annotations[0] != "ferry.device.never").then_some(block));
        Ok(())
    }

    fn declare(&mut self, construct: &'u Construct<'u>) -> Outcome {
        match construct.directive.innermost() {
            Leaf::DeclareTarget => return self.declare_target(construct),
            Leaf::DeclareMapper => self.declared.mappers.push(construct),
            Leaf::DeclareReduction => self.declared.reductions.push(construct),
            Leaf::Allocate => return self.align_declarations(construct),
            Leaf::Requires => {
                let order = clause!(construct, ClauseKind::Requires(Required::AtomicDefaultMemOrder(order)) => *order);
                self.declared.atomic_order = order.or(self.declared.atomic_order);
            }
            _ => {}
        }
        Ok(())
    }

    fn declare_target(&mut self, construct: &Construct<'u>) -> Outcome {
        let annotations = annotations(construct);
        for kind in construct.directive.kinds() {
            let is_link = matches!(kind, ClauseKind::Link(_));
            for item in kind.items() {
                let declarations = self.program.look_up(construct, construct.text(item.root_span));
                if declarations.is_empty() {
                    let message = format!("no function or variable `{}` is declared", construct.text(item.root_span));
                    return Err(Box::new(self.program.error_at(construct, item.span, message)));
                }
                for declaration in declarations {
                    let is_variable = declaration.kind() == Kind::Variable;
                    if (is_variable && !declaration.has_static_storage()) || (is_link && !is_variable) {
                        let wanted = if is_link {
                            "a static or global variable"
                        } else {
                            "a function, or a static or global variable"
                        };
                        return Err(Box::new(self.program.error_at(
                            construct,
                            item.span,
                            format!("`{}` is not {wanted}", declaration.name()),
                        )));
                    }
                    if is_variable && annotations[0] != "ferry.device.never" {
                        self.declared.device_variables.insert(declaration.entity());
                        self.declared.linked_variables.extend(is_link.then(|| declaration.entity()));
                    }
                    let own = if is_link { &["ferry.device.link"] } else { &annotations[..] };
                    own.iter().for_each(|annotation| self.annotate(declaration, annotation));
                }
            }
        }
        Ok(())
    }

    fn allocated_items(construct: &Construct<'u>) -> &'u [Item] {
        if let Argument::Items(items) = &construct.directive.argument { items } else { &[] }
    }

    /// Every predefined allocator gives ordinary memory, so a static variable needs only its alignment.
    fn align_declarations(&mut self, construct: &Construct<'u>) -> Outcome {
        let Some(alignment) = clause!(construct, ClauseKind::Align(alignment) => *alignment) else { return Ok(()) };
        let bytes = self.positive_constant(construct, alignment)?;
        if bytes.count_ones() != 1 {
            return Err(Box::new(self.program.error_at(construct, alignment, "an alignment must be a power of two")));
        }
        for item in Self::allocated_items(construct) {
            let variable = self.item_variable(construct, item)?;
            self.attribute(variable.declaration, &format!("gnu::aligned({bytes})"));
        }
        Ok(())
    }

    /// Writes what a declarative directive leaves at its own place.
    pub(super) fn declarative(&mut self, construct: &Construct<'u>) -> Outcome {
        match construct.directive.innermost() {
            Leaf::BeginDeclareTarget | Leaf::EndDeclareTarget if construct.scope.kind() != Kind::Namespace => {}
            Leaf::BeginDeclareTarget => {
                let annotations: Vec<_> =
                    annotations(construct).iter().map(|name| format!("annotate(\"{name}\")")).collect();
                let subjects = "apply_to = any(function, variable(is_global))";
                emit!(
                    self,
                    "\n#pragma clang attribute ferry.push(__attribute__(({})), {subjects})\n",
                    annotations.join(", ")
                );
            }
            Leaf::EndDeclareTarget => self.push("\n#pragma clang attribute ferry.pop\n"),
            Leaf::Requires => self.require(construct),
            Leaf::Allocate => return self.move_to_allocator(construct),
            Leaf::Error => self.diagnostics.push(self.requested_message(construct)),
            // The others were dealt with beforehand, or are hints: `assumes` and `declare simd`.
            _ => {}
        }
        Ok(())
    }

    fn require(&mut self, construct: &Construct) {
        let flag = |kind: &ClauseKind| match kind {
            ClauseKind::Requires(Required::Feature(Requirement::UnifiedAddress)) => Requires::UNIFIED_ADDRESS,
            ClauseKind::Requires(Required::Feature(Requirement::UnifiedSharedMemory)) => {
                Requires::UNIFIED_SHARED_MEMORY
            }
            ClauseKind::Requires(Required::Feature(Requirement::ReverseOffload)) => Requires::REVERSE_OFFLOAD,
            ClauseKind::Requires(Required::Feature(Requirement::DynamicAllocators)) => Requires::DYNAMIC_ALLOCATORS,
            _ => Requires::empty(),
        };
        let flags: Requires = construct.directive.kinds().map(flag).collect();
        if !flags.is_empty() {
            self.define(
                "__attribute__((used, annotate(\"ferry.requires\"))) static const unsigned",
                "requires",
                flags.bits(),
            );
        }
    }

    /// From here on, an automatic variable of `allocate` is a copy in its allocator's memory.
    fn move_to_allocator(&mut self, construct: &Construct<'u>) -> Outcome {
        let allocator = clause!(construct, ClauseKind::Allocator(allocator) => *allocator);
        let allocation = Allocation {
            site: self.site(construct),
            allocator: self.expr_or(construct, allocator, 0),
            alignment: self.expr_or(construct, clause!(construct, ClauseKind::Align(alignment) => *alignment), 1),
        };
        for item in Self::allocated_items(construct) {
            let variable = self.item_variable(construct, item)?;
            let is_variable = |span: &_| !self.program.uses_of_span(construct, *span).is_empty();
            if let Some(custom) = allocator.filter(is_variable).filter(|_| variable.storage != Storage::Automatic) {
                let message = format!("`{}` is static, so it needs a predefined allocator", variable.name);
                return Err(Box::new(self.program.error_at(construct, custom, message)));
            }
            if variable.storage == Storage::Automatic && !variable.is_constant(self.program.source) {
                let ty = self.type_of(&variable);
                let memory = self.allocate(&allocation, &format!("sizeof({ty})"), &ty);
                self.construct_at(&variable, &ty, &memory, Some(&self.spell(&variable)));
                self.own(&variable, &ty, &memory);
                self.bind(
                    &variable,
                    Binding { text: format!("(*({ty} *){memory})"), is_private: true, ..Binding::default() },
                );
            }
        }
        Ok(())
    }

    /// What `error at(compilation)` asks to be said.
    fn requested_message(&self, construct: &Construct) -> Diagnostic {
        let literals = |span: ferry_directive::Span| {
            tokens(&construct.written.text, span.start..span.end).map(|token| unquote(token.text)).collect()
        };
        let message = clause!(construct, ClauseKind::Message(text) => literals(*text))
            .unwrap_or("an `error` directive was reached".to_owned());
        let diagnostic = match clause!(construct, ClauseKind::Severity(ErrorSeverity::Warning) => ()) {
            Some(()) => Diagnostic::warning("offload-error-directive", message),
            None => Diagnostic::error(message),
        };
        diagnostic.at(self.program.name_location(construct))
    }
}
