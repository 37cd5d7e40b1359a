//! C and C++.

use super::{Files, Spelling, TABLE, globals};
use crate::tree::*;

/// What the library and the programs share.
const HEADER: &str = r#"#include <stdio.h>
#include <stdlib.h>
extern const int constants[8];
void fill(void *array, int type, int length, int number);
long observe(const void *array, int type, int length, long hash);
#pragma acc routine seq
int mix(int a, int b);
#pragma omp declare target enter(mix)
"#;

const LIBRARY: &str = "int mix(int a, int b) { return a > b ? a - b : (a + 2 * b) % 101; }\n";

const C_HELPERS: &str = "
#define scaled(a, b) (((a) * p + (b) + m) % 101)
#pragma acc routine seq
static int apply(int a, int b) { return (a + 3 * b) % 101; }
";

const CXX_HELPERS: &str = "
template <class T> struct Owner {
  T *v = new T[4];
  Owner() = default;
  Owner(const Owner &) = delete;
  ~Owner() { delete[] v; }
  T &operator[](int at) { return v[at]; }
};
struct Rule {
  int factor = 3;
  virtual int weigh(int b) const = 0;
  int combine(int a, int b) const { return (a + weigh(b)) % 101; }
};
template <class Base> struct Linear : Base {
  int weigh(int b) const override { return this->factor * b; }
};
inline int apply(int a, int b) { return Linear<Rule>().combine(a, b); }
";

pub fn files(is_cxx: bool, programs: &[Program]) -> Files {
    let printers = || programs.iter().map(|program| Printer { is_cxx, program });
    let declarations: String = printers().map(|printer| printer.globals("extern ")).collect();
    let definitions: String = printers().map(|printer| printer.globals("")).collect();
    let functions: String = printers().map(|printer| printer.function()).collect();
    let calls: String = programs.iter().map(|program| format!("  program{}();\n", program.seed)).collect();
    let helpers = if is_cxx { CXX_HELPERS } else { C_HELPERS };
    let cases = |statement: &str| -> String {
        let case = |ty| format!("if (type == {}) {}\n", ty as usize, statement.replace("TYPE", type_name(ty)));
        TYPES.map(case).concat()
    };
    let (fill, observe) = (
        cases("((TYPE *)array)[i] = (i * 37 + i / 7 + number) % 101;"),
        cases("hash = (hash * 131 + (long)((const TYPE *)array)[i]) % 1000000007;"),
    );
    Files {
        tables: format!(
            "#include <stddef.h>\nextern const int constants[8];\nconst int constants[8] = {{{TABLE}}};\n\
             void fill(void *array, int type, int length, int number) {{\nfor (int i = 0; i < length; i++) {{\n{fill}}}\n}}\n\
             long observe(const void *array, int type, int length, long hash) {{\n\
             for (int i = 0; i < length; i++) {{\n{observe}}}\nreturn hash;\n}}\n"
        ),
        library: format!("{HEADER}{definitions}{LIBRARY}"),
        main: format!(
            "{HEADER}{declarations}{helpers}static volatile int zero;\n{functions}int main(void) {{\n{calls}}}\n"
        ),
    }
}

fn type_name(ty: Type) -> &'static str {
    ["signed char", "short", "int", "unsigned", "long", "size_t", "float", "double"][ty as usize]
}

struct Printer<'a> {
    is_cxx: bool,
    program: &'a Program,
}

impl Printer<'_> {
    fn type_name(&self, ty: Type) -> &'static str {
        if ty == Type::I32 && self.program.is_template { "Int" } else { type_name(ty) }
    }

    fn function(&self) -> String {
        let Program { seed, extents: [n, m, p], arrays, variables, body, .. } = self.program;
        let mut text = format!("int n = {n} + zero, m = {m} + zero, p = {p} + zero;\nlong hash = 0;\n");
        if self.is_cxx {
            text += "auto scaled = [=](int a, int b) { return (a * p + b + m) % 101; };\n";
        }
        text.extend(arrays.iter().map(|array| self.declare_array(array) + "\n"));
        text.extend(variables.iter().map(|variable| self.declare(variable)));
        text += &match self.program.holder {
            Holder::Lambda => format!("[&] {}();\n", self.block(&[], body)),
            Holder::Function | Holder::Method => self.block(&[], body),
        };
        text += &format!("printf(\"{seed} %ld\\n\", hash);\n");
        let head = if self.program.is_template { "template <class Int = int> " } else { "" };
        if self.program.holder != Holder::Method {
            return format!("{head}void program{seed}(void) {{\n{text}}}\n");
        }
        let (base, (members, usings)) = (self.base_class(), self.inherited());
        format!(
            "template <class Int> struct Base{seed} {{\n{members}}};\n\
             {head}struct Program{seed} : {base} {{\n{usings}void run() {{\n{text}}}\n}};\n\
             void program{seed}() {{ Program{seed}().run(); }}\n"
        )
    }

    fn base_class(&self) -> String {
        format!("Base{}<{}>", self.program.seed, self.type_name(Type::I32))
    }

    /// The base class's members, and the using-declarations of those that need one.
    fn inherited(&self) -> (String, String) {
        let scalars = self.program.variables.iter().filter_map(|it| match it.kind {
            Kind::Inherited(qualifier) => Some((it.ty, "", &it.name, qualifier)),
            _ => None,
        });
        let pointers = self.program.arrays.iter().filter_map(|it| match it.storage {
            Storage::Inherited(qualifier) => Some((it.ty, "*", &it.name, qualifier)),
            _ => None,
        });
        let (mut members, mut usings) = (String::new(), String::new());
        for (ty, star, name, qualifier) in scalars.chain(pointers) {
            members += &format!("{} {star}{name};\n", self.type_name(ty));
            if qualifier == Qualifier::None {
                usings += &format!("using {}::{name};\n", self.base_class());
            }
        }
        (members, usings)
    }

    fn member(&self, qualifier: Qualifier, name: &str) -> String {
        match qualifier {
            Qualifier::None => name.to_owned(),
            Qualifier::This => format!("this->{name}"),
            Qualifier::Base => format!("{}::{name}", self.base_class()),
        }
    }

    fn globals(&self, storage_class: &str) -> String {
        let mut text = String::new();
        for array in globals(self.program) {
            text += &format!("{storage_class}{} {}{};\n", type_name(array.ty), array.name, self.fixed_extents(array));
            if array.storage == Storage::DeviceGlobal {
                text += &format!("#pragma {}\n", self.declare_for_devices(array));
            }
        }
        text
    }

    fn is_flat(&self, array: &Array) -> bool {
        matches!(array.storage, Storage::Heap | Storage::HeapMember | Storage::Inherited(_) | Storage::View)
            || array.storage == Storage::Pointer && self.is_cxx
    }

    fn fixed_extents(&self, array: &Array) -> String {
        self.program.extents[..array.rank].iter().map(|extent| format!("[{extent}]")).collect()
    }

    fn declare_array(&self, array: &Array) -> String {
        let (ty, name, extents) = (self.type_name(array.ty), &array.name, &EXTENTS[..array.rank]);
        let fixed = self.fixed_extents(array);
        let sized = |extents: &[&str]| extents.iter().map(|extent| format!("[{extent}]")).collect::<String>();
        let count = extents.join(" * ");
        let memory = format!("({ty} *)malloc({count} * sizeof({ty}))");
        match array.storage {
            Storage::Automatic if !self.is_cxx => format!("{ty} {name}{};", sized(extents)),
            Storage::Local | Storage::Automatic => format!("{ty} {name}{fixed};"),
            Storage::Static | Storage::Common => format!("static {ty} {name}{fixed};"),
            Storage::Heap => format!("{ty} *{name} = {memory};"),
            Storage::Pointer if self.is_cxx => format!("auto {name} = new {ty}[{count}];"),
            Storage::Pointer => format!("{ty} (*{name}){} = (void *){memory};", sized(&extents[1..])),
            Storage::Member => format!("struct {{ char before; {ty} v{fixed}; }} {name};"),
            Storage::HeapMember => format!("struct {{ char before; {ty} *v; }} {name} = {{0, {memory}}};"),
            Storage::Inherited(_) => format!("{} = {memory};", self.path(array)),
            Storage::Global | Storage::DeviceGlobal | Storage::View => String::new(),
        }
    }

    fn declare(&self, Variable { name, ty, kind }: &Variable) -> String {
        let ty = self.type_name(*ty);
        match kind {
            Kind::Scalar => format!("{ty} {name};\n"),
            // C++ lets either of two structures be read if they begin alike.
            Kind::Overlay { .. } => {
                format!("union {{ struct {{ {ty} v; }} one; struct {{ {ty} v; }} two; }} {name};\n")
            }
            Kind::Cells => format!("{ty} {name}[{CELLS}];\n"),
            Kind::MemberCells => format!("struct {{ char before; {ty} v[{CELLS}]; }} {name};\n"),
            Kind::OwnedCells if self.is_cxx => format!("Owner<{ty}> {name};\n"),
            Kind::OwnedCells => format!("{ty} *{name} = malloc({CELLS} * sizeof({ty}));\n"),
            Kind::Inherited(_) | Kind::Pointer | Kind::Reference => String::new(),
        }
    }

    fn is_pointer(&self, variable: &Variable) -> bool {
        variable.kind == Kind::Pointer || variable.kind == Kind::Reference && !self.is_cxx
    }

    fn path(&self, array: &Array) -> String {
        match array.storage {
            Storage::Member | Storage::HeapMember => format!("{}.v", array.name),
            Storage::Inherited(qualifier) => self.member(qualifier, &array.name),
            _ => array.name.clone(),
        }
    }

    /// The first arguments of `fill` and `observe`.
    fn describe(&self, array: &Array) -> String {
        format!("{}, {}, {}", self.path(array), array.ty as usize, self.expr(&array.length()))
    }

    fn block(&self, variables: &[Variable], body: &[Statement]) -> String {
        let mut lines: String = variables.iter().map(|variable| self.declare(variable)).collect();
        lines.extend(body.iter().map(|statement| self.statement(statement)));
        for owner in variables.iter().filter(|variable| variable.kind == Kind::OwnedCells && !self.is_cxx) {
            lines += &format!("free({});\n", owner.name);
        }
        format!("{{\n{lines}}}\n")
    }

    fn view(&self, View { array, original, start, form }: &View, body: &[Statement]) -> String {
        let pointer = format!("{} *{}", self.type_name(array.ty), array.name);
        let (address, body) = (format!("{} + {start}", self.path(original)), self.block(&[], body));
        if self.is_cxx && *form == ViewForm::Dummy {
            format!("[&]({pointer}) {body}({address});\n")
        } else {
            format!("{{\n{pointer} = {address};\n{body}}}\n")
        }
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
            Statement::Skippable(label, body) => format!("{{\n{}past{}:;\n}}\n", self.block(&[], body), label.number),
            Statement::Skip(label) => format!("goto past{};\n", label.number),
            Statement::Alias(alias, place, body) => {
                let (sign, take) = if self.is_pointer(alias) { ("*", "&") } else { ("&", "") };
                let (ty, body) = (self.type_name(alias.ty), self.block(&[], body));
                format!("{{\n{ty} {sign}{} = {take}{};\n{body}}}\n", alias.name, self.expr(place))
            }
            Statement::View(view, body) => self.view(view, body),
            Statement::Closure(body) if self.is_cxx => format!("[&] {}();\n", self.block(&[], body)),
            Statement::Closure(body) => self.block(&[], body),
            Statement::AssignSection(_) => unreachable!("only Fortran has it"),
            Statement::Loop(it) => format!("for ({}) {}", self.loop_head(it), self.body(&it.body)),
            Statement::Block(variables, body) => self.block(variables, body),
            Statement::Construct(directive, body) if directive.has("sections") => {
                self.directive(directive) + &self.block(&[], body)
            }
            Statement::Construct(directive, body) => self.directive(directive) + &self.body(body),
            Statement::Standalone(directive) => self.directive(directive),
            Statement::Fill(array, number) => format!("fill({}, {number});\n", self.describe(array)),
            Statement::ObserveAll(array) => format!("hash = observe({}, hash);\n", self.describe(array)),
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
            Expr::Variable(variable @ Variable { name, kind, .. }) => match *kind {
                Kind::Inherited(qualifier) => self.member(qualifier, name),
                Kind::Overlay { by_second_name } => format!("{name}.{}.v", if by_second_name { "two" } else { "one" }),
                _ if self.is_pointer(variable) => format!("(*{name})"),
                _ => name.clone(),
            },
            Expr::Cell(Variable { name, kind, .. }, index) => {
                format!("{name}{}[{}]", if *kind == Kind::MemberCells { ".v" } else { "" }, self.expr(index))
            }
            Expr::Lookup(index) => format!("constants[{}]", self.expr(index)),
            Expr::Element(array, indices) if self.is_flat(array) => {
                let add = |sum, (dimension, index): (usize, &Expr)| sum * Expr::extent(dimension) + index.clone();
                let index = indices.iter().enumerate().skip(1).fold(indices[0].clone(), add);
                format!("{}[{}]", self.path(array), self.expr(&index))
            }
            Expr::Element(array, indices) => {
                indices.iter().fold(self.path(array), |text, index| format!("{text}[{}]", self.expr(index)))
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
            Expr::Call(callee, arguments) => {
                format!("{}({})", ["mix", "scaled", "apply"][*callee as usize], self.list(&**arguments))
            }
            Expr::ByCopy(value) if self.is_cxx => format!("([=] {{ return {}; }}())", self.expr(value)),
            Expr::ByCopy(value) => self.expr(value),
            Expr::Rows(array, first) => {
                let inner = if self.is_flat(array) { 1..array.rank } else { 0..0 };
                let row = inner.fold(Expr::Int(1), |size, dimension| Expr::extent(dimension) * size);
                let [start, length] = [Expr::Int(*first), Expr::extent(0) - *first].map(|it| it * row.clone());
                let rest = if self.is_flat(array) { &[][..] } else { &EXTENTS[1..array.rank] };
                let rest: String = rest.iter().map(|extent| format!("[0:{extent}]")).collect();
                format!("{}[{}:{}]{rest}", self.path(array), self.expr(&start), self.expr(&length))
            }
            Expr::Whole(array) if array.storage == Storage::View => format!("{}[0:n - {VIEW_MARGIN}]", array.name),
            Expr::Whole(array) => self.path(array),
        }
    }
}
