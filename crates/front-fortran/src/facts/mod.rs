//! Describes each program unit that holds an executable directive, for `ferry_sema`.

mod callees;
mod constructs;
mod expressions;
mod regions;
mod statements;
mod table;
mod variables;

use std::collections::HashMap;

use callees::Definitions;
use ferry_diag::Diagnostic;
use ferry_directive::Dialect;
use ferry_sema::facts::{Facts, Jump, Origin, StmtId, StmtKind};
use table::Piece;
pub use table::Table;
use variables::Names;

use crate::declared::Declared;
use crate::source::{Place, Statement};
use crate::symbols::Symbols;
use crate::syntax::{Node, Unit, constructs_in, descendants};
use crate::typed::Reader;

/// A construct that `exit` can leave.
struct Exit<'t> {
    name: Option<&'t str>,
    statement: StmtId,
    /// For a loop, what `cycle` leaves.
    body: Option<StmtId>,
}

struct Builder<'t, 's> {
    symbols: &'s Symbols,
    declared: &'s Declared,
    definitions: &'s Definitions<'t>,
    facts: Facts,
    table: Table<'t>,
    errors: Vec<Diagnostic>,
    /// Where the code that is being described stands.
    place: Place,
    reader: Reader<'s>,
    /// How many directives are around it.
    regions: usize,
    // The rest are of one unit.
    procedure: StmtId,
    names: Names,
    exits: Vec<Exit<'t>>,
    labels: HashMap<u32, Jump>,
    /// Each jump to a label, which may not have been met yet.
    gotos: Vec<(StmtId, u32)>,
}

/// The errors are for list items that designate nothing.
pub fn gather<'t>(nodes: &'t [Node], symbols: &Symbols, declared: &Declared) -> (Facts, Table<'t>, Vec<Diagnostic>) {
    let definitions = Definitions::new(nodes, symbols);
    let mut builder = Builder::new(symbols, declared, &definitions);
    for node in descendants(nodes) {
        if let Node::Unit(unit) = node
            && constructs_in(&unit.body).any(|construct| !construct.is_declarative())
        {
            builder.unit(unit);
        }
    }
    (builder.facts, builder.table, builder.errors)
}

impl<'t, 's> Builder<'t, 's> {
    fn new(symbols: &'s Symbols, declared: &'s Declared, definitions: &'s Definitions<'t>) -> Self {
        let (table, errors, place, regions, names, exits, labels, gotos) = Default::default();
        let (facts, reader, procedure) = (Facts::new(Dialect::Fortran), Reader::new(symbols, 0), StmtId(0));
        Self {
            symbols,
            declared,
            definitions,
            facts,
            table,
            errors,
            place,
            reader,
            regions,
            procedure,
            names,
            exits,
            labels,
            gotos,
        }
    }

    /// An internal procedure is described apart from its host, whose variables it finds `is_exposed`.
    fn unit(&mut self, unit: &'t Unit) {
        let scope = self.symbols.scope_of(unit.anchor);
        self.go_to(unit.head.as_ref().unwrap_or(&unit.end));
        self.names = Names::new(self.symbols, unit);
        let routine = self.declared.routine_at(self.symbols, scope).cloned();
        self.procedure = self.open(StmtKind::Procedure { routine }, "");
        self.declare_members(scope);
        for node in unit.body.iter().skip_while(|node| self.symbols.is_declaration(node)) {
            self.node(node);
        }
        self.facts.close(self.procedure);
        self.labels.extend(unit.end.label.map(|label| (label, Jump::Out(self.procedure))));
        let labels = std::mem::take(&mut self.labels);
        for (goto, label) in std::mem::take(&mut self.gotos) {
            let is_sound =
                |jump: &Jump| !matches!(*jump, Jump::Out(left) if goto < left || self.facts[left].end <= goto);
            let jump = labels.get(&label).copied().filter(is_sound).unwrap_or(Jump::Anywhere);
            self.facts.statements[goto.0].kind = StmtKind::Jump(jump);
        }
    }

    fn go_to(&mut self, statement: &Statement) {
        (self.place, self.reader.anchor) = (statement.place.clone(), statement.anchor);
    }

    fn origin(&mut self, code: &str) -> Origin {
        self.table.pieces.push(Piece { place: self.place.clone(), anchor: self.reader.anchor, code: code.to_owned() });
        Origin(self.table.pieces.len() - 1)
    }

    /// The number that the next statement will get.
    fn next(&self) -> StmtId {
        StmtId(self.facts.statements.len())
    }

    fn open(&mut self, kind: StmtKind, code: &str) -> StmtId {
        let origin = self.origin(code);
        self.table.nodes.push(&[]);
        self.facts.open(kind, origin)
    }

    /// Adds a statement, and those that `children` adds inside it.
    fn add_with(&mut self, kind: StmtKind, code: &str, children: impl FnOnce(&mut Self, StmtId)) {
        let id = self.open(kind, code);
        children(self, id);
        self.facts.close(id);
    }

    fn add(&mut self, kind: StmtKind, code: &str) {
        self.add_with(kind, code, |_, _| {});
    }

    /// Adds one statement whose children run in order. A plan may look through a block or take it apart, so inside a
    /// region this is a loop that is left at the end of its first round.
    fn add_whole(&mut self, code: &str, children: impl FnOnce(&mut Self, StmtId)) {
        if self.regions == 0 {
            return self.add_with(StmtKind::Block, code, children);
        }
        self.add_with(StmtKind::Repeat, code, |builder, whole| {
            children(builder, whole);
            builder.add(StmtKind::Jump(Jump::Out(whole)), code);
        });
    }

    /// Adds a block of the user's statements.
    fn body(&mut self, nodes: &'t [Node]) {
        self.add_with(StmtKind::Block, "", |builder, block| {
            builder.table.nodes[block.0] = nodes;
            for node in nodes {
                builder.node(node);
            }
        });
    }

    /// Adds exactly one statement.
    fn node(&mut self, node: &'t Node) {
        let id = self.next();
        if let Some(head) = node.head() {
            self.go_to(head);
            self.labels.extend(head.label.map(|label| (label, Jump::To(id))));
        }
        match node {
            // Flang's own directives are hints, and do not part a directive from its loop.
            Node::Statement(it) if it.code.is_empty() || it.code == "continue" && it.label.is_none() => {
                self.add(StmtKind::Block, "");
            }
            Node::Statement(statement) => self.statement(&statement.code),
            Node::Loop(group) => self.do_construct(group),
            Node::Scope(group) => {
                self.labels.extend(group.end.label.map(|label| (label, Jump::Out(id))));
                if node.is_bare_block() { self.body(&group.body) } else { self.scope(group) }
            }
            Node::Construct(construct) => self.region(construct),
            Node::Unit(_) | Node::Declaration(_) => self.add(StmtKind::Block, ""),
        }
        self.table.nodes[id.0] = std::slice::from_ref(node);
        self.table.statements.insert(node, id);
    }
}
