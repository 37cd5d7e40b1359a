//! C and C++.

use super::Spelling;
use crate::tree::*;

const HEAD: &str = r#"#include <stdio.h>
#include <stdlib.h>
static volatile int zero;
#pragma acc routine seq
static int mix(int a, int b) { return a > b ? a - b : (a + 2 * b) % 101; }
"#;

pub fn file(is_cxx: bool, programs: &[Program]) -> String {
    let functions: String = programs.iter().map(|program| Printer { is_cxx, program }.function()).collect();
    let calls: String = programs.iter().map(|program| format!("  program{}();\n", program.seed)).collect();
    let vector = if is_cxx { "#include <vector>\n" } else { "" };
    format!("{vector}{HEAD}{functions}int main(void) {{\n{calls}}}\n")
}

fn type_name(ty: Type) -> &'static str {
    ["signed char", "short", "int", "unsigned", "long", "size_t", "float", "double"][ty as usize]
}

struct Printer<'a> {
    is_cxx: bool,
    program: &'a Program,
}

impl Printer<'_> {
    /// In C++, every other function is a template, in which `int` is a dependent type.
    fn is_template(&self) -> bool {
        self.is_cxx && self.program.seed.is_multiple_of(2)
    }

    fn type_name(&self, ty: Type) -> &'static str {
        if ty == Type::I32 && self.is_template() { "Int" } else { type_name(ty) }
    }

    fn function(&self) -> String {
        let Program { seed, extents: [n, m, p], arrays, scalars, body, .. } = self.program;
        let arrays: String = arrays.iter().map(|array| self.declare(array) + "\n").collect();
        let head = if self.is_template() { "template <class Int = int> " } else { "" };
        let sizes = format!("int n = {n} + zero, m = {m} + zero, p = {p} + zero;\nlong hash = 0;");
        let report = format!("printf(\"{seed} %ld\\n\", hash);");
        format!("{head}void program{seed}(void) {{\n{sizes}\n{arrays}{}{report}\n}}\n", self.block(scalars, body))
    }

    fn is_flat(&self, array: &Array) -> bool {
        matches!(array.storage, Storage::Heap | Storage::HeapMember) || array.storage == Storage::Pointer && self.is_cxx
    }

    fn declare(&self, array: &Array) -> String {
        let (ty, name, extents) = (self.type_name(array.ty), &array.name, &EXTENTS[..array.rank]);
        let fixed: String = self.program.extents[..array.rank].iter().map(|extent| format!("[{extent}]")).collect();
        let sized = |extents: &[&str]| extents.iter().map(|extent| format!("[{extent}]")).collect::<String>();
        let count = extents.join(" * ");
        let memory = format!("malloc({count} * sizeof({ty}))");
        match array.storage {
            Storage::Automatic if !self.is_cxx => format!("{ty} {name}{};", sized(extents)),
            Storage::Local | Storage::Automatic => format!("{ty} {name}{fixed};"),
            Storage::Static => format!("static {ty} {name}{fixed};"),
            Storage::Heap => format!("{ty} *{name} = ({ty} *){memory};"),
            Storage::Pointer if self.is_cxx => {
                format!("std::vector<{ty}> {name}v({count}); auto {name} = {name}v.data();")
            }
            Storage::Pointer => format!("{ty} (*{name}){} = {memory};", sized(&extents[1..])),
            Storage::Member => format!("struct {{ char before; {ty} v{fixed}; }} {name};"),
            Storage::HeapMember => format!("struct {{ char before; {ty} *v; }} {name} = {{0, ({ty} *){memory}}};"),
        }
    }

    fn path(array: &Array) -> String {
        let member = if matches!(array.storage, Storage::Member | Storage::HeapMember) { ".v" } else { "" };
        format!("{}{member}", array.name)
    }

    fn block(&self, scalars: &[Scalar], body: &[Statement]) -> String {
        let declarations = scalars.iter().map(|scalar| format!("{} {};\n", self.type_name(scalar.ty), scalar.name));
        let lines: String = declarations.chain(body.iter().map(|statement| self.statement(statement))).collect();
        format!("{{\n{lines}}}\n")
    }

    /// With no braces around a single statement.
    fn body(&self, body: &[Statement]) -> String {
        match body {
            [only] if !matches!(only, Statement::Standalone(_) | Statement::If(..)) => self.statement(only),
            _ => self.block(&[], body),
        }
    }

    fn statement(&self, statement: &Statement) -> String {
        match statement {
            Statement::Assign(place, value) => format!("{} = {};\n", self.expr(place), self.expr(value)),
            Statement::Update(place, op @ (Op::Min | Op::Max), value) => {
                self.statement(&Statement::Assign(place.clone(), place.clone().with(*op, value.clone())))
            }
            Statement::Update(place, op, value) => {
                format!("{} {}= {};\n", self.expr(place), self.operator(*op), self.expr(value))
            }
            Statement::If(test, then, otherwise) => {
                format!("if ({}) {}else {}", self.expr(test), self.block(&[], then), self.body(otherwise))
            }
            Statement::Continue => "continue;\n".into(),
            Statement::Break => "break;\n".into(),
            Statement::Loop(it) => format!("for ({}) {}", self.loop_head(it), self.body(&it.body)),
            Statement::Block(scalars, body) => self.block(scalars, body),
            Statement::Construct(directive, body) if directive.has("sections") => {
                self.directive(directive) + &self.block(&[], body)
            }
            Statement::Construct(directive, body) => self.directive(directive) + &self.body(body),
            Statement::Standalone(directive) => self.directive(directive),
            Statement::Observe(value) => format!("hash = (hash * 131 + (long){}) % 1000000007;\n", self.expr(value)),
        }
    }

    fn loop_head(&self, it: &Loop) -> String {
        let (name, size, is_up) = (&it.variable.name, it.step.abs(), it.step > 0);
        let mut spelling = it.spelling as usize;
        let mut choose = |ways: usize| {
            let way = spelling % ways;
            spelling /= ways;
            way
        };
        let ty = if choose(3) > 0 { self.type_name(it.variable.ty) } else { "" };
        let past = it.first.clone() + it.count.clone() * it.step;
        let (relation, bound) = match choose(5) {
            0 if size == 1 && self.program.standard == Standard::OpenMp => ("!=", past),
            1 => (if is_up { "<=" } else { ">=" }, past - it.step.signum()),
            _ => (if is_up { "<" } else { ">" }, past),
        };
        let test = match (choose(5), self.expr(&bound)) {
            (0, bound) => {
                let mirror = |sign| {
                    if sign == '<' {
                        '>'
                    } else if sign == '>' {
                        '<'
                    } else {
                        sign
                    }
                };
                format!("{bound} {} {name}", relation.chars().map(mirror).collect::<String>())
            }
            (_, bound) => format!("{name} {relation} {bound}"),
        };
        let sign = if is_up { '+' } else { '-' };
        let next = match choose(5) {
            0 | 1 if size == 1 => format!("{name}{sign}{sign}"),
            2 if size == 1 => format!("{sign}{sign}{name}"),
            3 => format!("{name} = {name} {sign} {size}"),
            _ => format!("{name} {sign}= {size}"),
        };
        format!("{ty} {name} = {}; {test}; {next}", self.expr(&it.first))
    }

    fn directive(&self, directive: &Directive) -> String {
        format!("\n#pragma {} {} {}\n", self.sentinel(), directive.leaves.join(" "), self.clauses(directive).join(" "))
    }
}

impl Spelling for Printer<'_> {
    fn standard(&self) -> Standard {
        self.program.standard
    }

    fn operator(&self, op: Op) -> &'static str {
        ["+", "-", "*", "/", "%", "min", "max", "&", "|", "^", "<"][op as usize]
    }

    fn expr(&self, expr: &Expr) -> String {
        match expr {
            Expr::Int(value) => value.to_string(),
            Expr::Name(name) => name.clone(),
            Expr::Element(array, indices) if self.is_flat(array) => {
                let add = |sum, (dimension, index): (usize, &Expr)| sum * Expr::extent(dimension) + index.clone();
                let index = indices.iter().enumerate().skip(1).fold(indices[0].clone(), add);
                format!("{}[{}]", Self::path(array), self.expr(&index))
            }
            Expr::Element(array, indices) => {
                indices.iter().fold(Self::path(array), |text, index| format!("{text}[{}]", self.expr(index)))
            }
            Expr::Binary(op, left, right) => match (op, self.expr(left), self.expr(right)) {
                (Op::Min, left, right) => format!("({left} < {right} ? {left} : {right})"),
                (Op::Max, left, right) => format!("({left} > {right} ? {left} : {right})"),
                (_, left, right) => format!("({left} {} {right})", self.operator(*op)),
            },
            Expr::Cast(ty, value) => format!("({}){}", self.type_name(*ty), self.expr(value)),
            Expr::Select(parts) => {
                let [test, then, otherwise] = parts.each_ref().map(|part| self.expr(part));
                format!("({test} ? {then} : {otherwise})")
            }
            Expr::Mix(arguments) => format!("mix({})", self.list(&**arguments)),
            Expr::Rows(array, first) => {
                let inner = if self.is_flat(array) { 1..array.rank } else { 0..0 };
                let row = inner.fold(Expr::Int(1), |size, dimension| Expr::extent(dimension) * size);
                let [start, length] = [Expr::Int(*first), Expr::extent(0) - *first].map(|it| it * row.clone());
                let rest = if self.is_flat(array) { &[][..] } else { &EXTENTS[1..array.rank] };
                let rest: String = rest.iter().map(|extent| format!("[0:{extent}]")).collect();
                format!("{}[{}:{}]{rest}", Self::path(array), self.expr(&start), self.expr(&length))
            }
            Expr::Whole(array) => Self::path(array),
        }
    }
}
