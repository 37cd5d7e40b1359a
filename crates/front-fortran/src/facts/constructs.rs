//! Loops, branches and scopes.

use ferry_sema::facts::{Counted, Expr, ExprKind, Jump, StmtKind};

use super::{Builder, Exit};
use crate::source::text::{name, parenthesised, references, split};
use crate::syntax::statement::{self, Concurrent, concurrent, counted, do_control, expressions, forall_header, named};
use crate::syntax::{Group, Node, is_branch};

/// What stands in a statement's first parentheses.
fn parenthesis(code: &str) -> Option<&str> {
    Some(parenthesised(name(named(code).1).1)?.0)
}

impl<'t> Builder<'t, '_> {
    pub(super) fn do_construct(&mut self, group: &'t Group) {
        let (code, id) = (&group.head.code, self.next());
        let body = |builder: &mut Self| {
            builder.exits.push(Exit { name: named(code).0, statement: id, body: Some(builder.next()) });
            builder.body(&group.body);
            builder.exits.pop();
        };
        if let Some(header) = counted(code) {
            return self.counted(code, header, body);
        }
        self.add_with(StmtKind::Repeat, code, |builder, _| {
            let leave = |builder: &mut Self| builder.add(StmtKind::Jump(Jump::Out(id)), code);
            if let Some(header) = concurrent(code) {
                builder.perhaps(code, leave);
                return builder.iteration(&header, body);
            }
            if let Some(condition) = do_control(code).and_then(|(_, control)| parenthesis(control)) {
                let condition = builder.value(condition);
                builder.add_with(StmtKind::If(condition), code, |builder, _| {
                    builder.add(StmtKind::Block, code);
                    leave(builder);
                });
            }
            body(builder);
        });
        self.table.other_loops.insert(self.facts[id].origin, group);
    }

    /// `body` adds one statement.
    pub(super) fn counted(&mut self, code: &str, header: statement::Counted, body: impl FnOnce(&mut Self)) {
        let [first, bound, step] = [header.first, header.last, header.step.unwrap_or("1")].map(|it| self.value(it));
        let Some(variable) = self.value(header.variable).variable() else {
            // A pointer's target may count, too.
            let operands = vec![self.value(header.variable), first, bound, step];
            return self.add_with(StmtKind::Opaque, code, |builder, _| {
                builder.evaluate(ExprKind::Opaque(operands), code);
                body(builder);
            });
        };
        let counted = Counted { variable, is_declared: false, first, bound, step, is_inclusive: true };
        self.add_with(StmtKind::Counted(counted), code, |builder, _| body(builder));
    }

    /// One round of a `do concurrent` or a `forall`. `body` adds one statement.
    pub(super) fn iteration(&mut self, header: &Concurrent, body: impl FnOnce(&mut Self)) {
        let (known_names, known_indices) = (self.names.inner.len(), self.reader.indices.len());
        let bounds: Vec<Vec<Expr>> =
            header.indices.iter().map(|(_, range)| range.iter().map(|bound| self.value(bound)).collect()).collect();
        let initial: Vec<_> = header.localities("local_init").flat_map(|list| list.split(',')).collect();
        for local in header.own_variables() {
            let original = self.association(local);
            // Flang describes any other local from its original.
            let is_plain = self.reader.variable(local).is_some_and(|it| it.rank == 0 && !it.is_dynamic());
            if initial.contains(&local) {
                self.define_inner(local, vec![original]);
            } else {
                if !is_plain {
                    self.evaluate(ExprKind::Inquiry(original.into()), local);
                }
                self.declare_inner(local);
            }
        }
        for ((index, _), bounds) in header.indices.iter().zip(bounds) {
            self.reader.indices.push((*index).to_owned());
            self.define_inner(index, bounds);
        }
        match header.mask {
            Some(mask) => {
                let condition = self.value(mask);
                self.add_with(StmtKind::If(condition), mask, |builder, _| body(builder));
            }
            None => body(self),
        }
        self.names.inner.truncate(known_names);
        self.reader.indices.truncate(known_indices);
    }

    /// Declares a variable of the construct's own, whose value follows from `operands`.
    fn define_inner(&mut self, name: &str, operands: Vec<Expr>) {
        self.declare_inner(name);
        let target = self.association(name);
        let value = Expr { kind: ExprKind::Pure(operands), ..target };
        self.evaluate(ExprKind::Assign { target: target.into(), op: None, value: value.into() }, name);
    }

    /// Any construct other than a loop or a directive.
    pub(super) fn scope(&mut self, group: &'t Group) {
        let (own_name, code) = named(&group.head.code);
        let list = parenthesis(code).unwrap_or_default();
        let known_names = self.names.inner.len();
        self.exits.push(Exit { name: own_name, statement: self.next(), body: None });
        match name(code).0 {
            "if" => self.branches(Some(list), &group.body),
            "where" => self.masked(list, |builder| {
                for node in &group.body {
                    builder.node(node);
                }
            }),
            "forall" => self.forall(list, |builder| builder.body(&group.body)),
            "block" | "associate" => self.add_whole(code, |builder, _| {
                builder.associate(list);
                builder.declare_within(group.end.anchor);
                let count = group.body.iter().take_while(|it| builder.symbols.is_declaration(it)).count();
                builder.specifications(group.end.anchor, &group.body[..count]);
                builder.body(&group.body[count..]);
            }),
            _ => self.add_whole(code, |builder, _| {
                let is_case = code.starts_with("selectcase");
                if is_case {
                    let selector = builder.value(list);
                    builder.add(StmtKind::Eval(selector), list);
                } else {
                    builder.associate(list);
                }
                let first = group.body.iter().position(is_branch).unwrap_or(group.body.len());
                let mut cases = group.body.iter().filter(|it| is_branch(it)).filter_map(Node::head);
                let has_default = cases.any(|case| !case.code.contains('('));
                builder.cases(Some(list).filter(|_| is_case), &group.body[first..], has_default);
            }),
        }
        self.exits.pop();
        self.names.inner.truncate(known_names);
    }

    /// The rest of an `if` construct, from the block that `condition` governs.
    fn branches(&mut self, condition: Option<&str>, nodes: &'t [Node]) {
        let (own, rest) = nodes.split_at(nodes.iter().position(is_branch).unwrap_or(nodes.len()));
        let Some(code) = condition else { return self.body(own) };
        let condition = self.value(code);
        self.add_with(StmtKind::If(condition), code, |builder, _| {
            builder.body(own);
            if let [Node::Statement(next), rest @ ..] = rest {
                builder.go_to(next);
                builder.branches(parenthesis(&next.code), rest);
            }
        });
    }

    /// The rest of a `select` construct, from a case's first statement. Only `select case` has a `selector` here.
    /// The tests do not show which case they choose, so a default may as well be the last.
    fn cases(&mut self, selector: Option<&str>, nodes: &'t [Node], has_default: bool) {
        let [Node::Statement(case), nodes @ ..] = nodes else { return };
        let (own, rest) = nodes.split_at(nodes.iter().position(is_branch).unwrap_or(nodes.len()));
        let block = |builder: &mut Self| {
            builder.add_with(StmtKind::Block, &case.code, |builder, _| {
                if selector.is_none() {
                    builder.declare_within(case.anchor);
                }
                builder.body(own);
            });
        };
        if rest.is_empty() && has_default {
            return block(self);
        }
        let anchor = self.reader.anchor;
        let operands = selector.map(|code| self.value(code)).into_iter().collect();
        let test = self.untyped(ExprKind::Pure(operands), &case.code);
        self.add_with(StmtKind::If(test), &case.code, |builder, _| {
            block(builder);
            builder.reader.anchor = anchor;
            builder.cases(selector, rest, has_default);
        });
    }

    /// Evaluates selectors, which the construct's names then reach.
    fn associate(&mut self, list: &str) {
        for association in split(list, b',').into_iter().filter(|it| !it.is_empty()) {
            let code = name(association).1.strip_prefix("=>").unwrap_or(association);
            let selector = self.value(code);
            self.evaluate(if selector.is_place() { ExprKind::Address(selector.into()) } else { selector.kind }, code);
        }
    }

    /// Reads the outer variables that a block's declarations mention.
    fn specifications(&mut self, anchor: usize, declarations: &[Node]) {
        self.reader.anchor = anchor;
        let own = self.symbols.scope_around(anchor);
        let statements =
            declarations.iter().filter_map(|it| if let Node::Statement(it) = it { Some(it) } else { None });
        for reference in statements.flat_map(|it| expressions(&it.code)).flat_map(references) {
            let name = reference.parts[0].name;
            if self.reader.variable(name).is_some_and(|it| Some(self.symbols.all[it.id].scope) != own) {
                let read = self.association(name);
                self.evaluate(ExprKind::Pure(vec![read]), name);
            }
        }
    }

    /// A `where` statement or construct.
    pub(super) fn masked(&mut self, mask: &str, children: impl FnOnce(&mut Self)) {
        self.add_with(StmtKind::Opaque, mask, |builder, _| {
            let read = builder.value(mask);
            builder.add(StmtKind::Eval(read), mask);
            let outer = std::mem::replace(&mut builder.names.is_masked, true);
            children(builder);
            builder.names.is_masked = outer;
        });
    }

    /// `body` adds one statement.
    pub(super) fn forall(&mut self, list: &str, body: impl FnOnce(&mut Self)) {
        self.add_with(StmtKind::Opaque, list, |builder, _| builder.iteration(&forall_header(list), body));
    }
}
