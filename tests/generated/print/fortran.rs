//! Fortran, in free form.

use std::cell::RefCell;

use super::{Files, Spelling, TABLE, globals};
use crate::tree::*;

const LIBRARY: &str = "type rule
integer :: factor = 3
contains
procedure :: combine
end type
type, extends(rule) :: linear
end type
contains
pure integer function mix(a, b)
!$omp declare target
!$acc routine seq
integer, intent(in) :: a, b
mix = merge(a - b, mod(a + constants(mod(b, 8)), 101), a > b)
end function
pure integer function combine(own, a, b)
!$omp declare target
!$acc routine seq
class(rule), intent(in) :: own
integer, intent(in) :: a, b
combine = mod(a + own%factor * b, 101)
end function
pure integer function apply(a, b)
!$omp declare target
!$acc routine seq
integer, intent(in) :: a, b
type(linear) :: own
apply = own%combine(a, b)
end function
";

/// Those that differ in Fortran.
const OWN_TYPES: [Type; 6] = [Type::I8, Type::I16, Type::I32, Type::I64, Type::F32, Type::F64];

pub fn files(programs: &[Program]) -> Files {
    let printers = || programs.iter().map(|program| Printer { program, hoisted: RefCell::default() });
    let (mut types, mut procedures) = (String::new(), String::new());
    for ty in OWN_TYPES {
        let (suffix, ty) = (type_suffix(ty), type_name(ty));
        types += &format!("type cells_{suffix}\ncharacter :: before\n{ty} :: v({CELLS})\nend type\n");
        types += &format!("type owner_{suffix}\n{ty}, allocatable :: v(:)\nend type\n");
        procedures += &format!(
            "subroutine fill_{suffix}(array, length, number)\n{ty} :: array(length)\n\
             do i = 1, length\narray(i) = mod(i * 37 + i / 7 + number, 101)\nend do\nend subroutine\n\
             subroutine observe_{suffix}(array, length, hash)\n{ty} :: array(length)\ninteger(8) :: hash\n\
             do i = 1, length\nhash = mod(hash * 131 + int(array(i), 8), 1000000007_8)\nend do\nend subroutine\n"
        );
    }
    let arrays: String = printers().map(|printer| printer.globals()).collect();
    let routines: String = printers().map(Printer::routine).collect();
    let call = |Program { seed, extents: [n, m, p], .. }: &Program| {
        format!("call program{seed}({n} + zero, {m} + zero, {p} + zero)\n")
    };
    let calls: String = programs.iter().map(call).collect();
    Files {
        tables: format!(
            "module tables\ninteger, parameter :: constants(0:7) = [{TABLE}]\n{types}contains\n{procedures}end module\n"
        ),
        library: format!("module library\nuse tables\nimplicit none\n{arrays}{LIBRARY}end module\n"),
        main: format!(
            "module programs\nuse library\nimplicit none\ninteger, volatile :: zero = 0\ncontains\n{routines}end module\n\
             use programs\n{calls}end\n"
        ),
    }
}

fn kind(ty: Type) -> u8 {
    [1, 2, 4, 4, 8, 8, 4, 8][ty as usize]
}

fn type_name(ty: Type) -> String {
    format!("{}({})", if ty.is_real() { "real" } else { "integer" }, kind(ty))
}

fn type_suffix(ty: Type) -> String {
    format!("{}{}", if ty.is_real() { 'r' } else { 'i' }, kind(ty))
}

fn array_type(array: &Array) -> String {
    type_name(array.ty) + if array.is_target { ", target" } else { "" }
}

/// As many elements as a view has.
fn section(array: &Array, start: i64) -> String {
    let first = array.lower + start;
    format!("{}({first}:n + ({}))", path(array), first - VIEW_MARGIN - 1)
}

/// The declarations of some variables, and the statements that give them memory.
fn declare(variables: &[Variable]) -> (String, String) {
    let declare_one = |Variable { name, ty, kind }: &Variable| {
        let (suffix, ty) = (type_suffix(*ty), type_name(*ty));
        let declaration = match kind {
            Kind::Overlay { .. } => format!("{ty} :: {name}, {name}_two\nequivalence ({name}, {name}_two)\n"),
            Kind::Cells => format!("{ty} :: {name}({CELLS})\n"),
            Kind::MemberCells => format!("type(cells_{suffix}) :: {name}\n"),
            Kind::OwnedCells => format!("type(owner_{suffix}) :: {name}\n"),
            _ => format!("{ty} :: {name}\n"),
        };
        (declaration, if *kind == Kind::OwnedCells { format!("allocate({name}%v({CELLS}))\n") } else { String::new() })
    };
    variables.iter().map(declare_one).unzip()
}

fn path(array: &Array) -> String {
    let member = if matches!(array.storage, Storage::Member | Storage::HeapMember) { "%v" } else { "" };
    format!("{}{member}", array.name)
}

/// One part for each dimension, in Fortran's order.
fn dimensions(array: &Array, part: impl Fn(usize) -> String) -> String {
    (0..array.rank).rev().map(part).collect::<Vec<_>>().join(", ")
}

struct Printer<'a> {
    program: &'a Program,
    hoisted: RefCell<Hoisted>,
}

/// What statements need of the procedure around them.
#[derive(Default)]
struct Hoisted {
    declarations: String,
    procedures: String,
}

impl Printer<'_> {
    fn routine(self) -> String {
        let Program { seed, arrays, variables, body, .. } = self.program;
        let (declarations, allocations): (String, String) = arrays.iter().map(|it| self.declare_array(it)).unzip();
        let ((locals, own_memory), body) = (declare(variables), self.body(body));
        let Hoisted { declarations: views, procedures } = self.hoisted.take();
        format!(
            "subroutine program{seed}(n, m, p)\ninteger, intent(in) :: n, m, p\ninteger(8) :: hash\n\
             {declarations}{views}{locals}{allocations}{own_memory}hash = 0\n{body}\
             print '(i0, 1x, i0)', {seed}, hash\ncontains\n{procedures}end subroutine\n"
        )
    }

    fn fixed_bounds(&self, array: &Array) -> String {
        dimensions(array, |at| format!("{}:{}", array.lower, array.lower + self.program.extents[at] - 1))
    }

    /// With `bind(c)`, the name in IR is the user's own.
    fn globals(&self) -> String {
        let mut text = String::new();
        for array in globals(self.program) {
            let binding = if array.lower == 1 { ", bind(c)" } else { "" };
            text += &format!("{}{binding} :: {}({})\n", array_type(array), array.name, self.fixed_bounds(array));
            if array.storage == Storage::DeviceGlobal {
                text += &format!("!${}\n", self.declare_for_devices(array));
            }
        }
        text
    }

    /// Its declaration, and the statements that give it memory.
    fn declare_array(&self, array: &Array) -> (String, String) {
        let Array { name, lower, .. } = array;
        let (element, ty) = (type_name(array.ty), array_type(array));
        let (fixed, open) = (self.fixed_bounds(array), dimensions(array, |_| ":".into()));
        let sized = dimensions(array, |at| format!("{lower}:{} + ({})", EXTENTS[at], lower - 1));
        let holder = |member: String| {
            let target = if array.is_target { ", target" } else { "" };
            format!("type {name}_t\ncharacter :: before\n{member}\nend type\ntype({name}_t){target} :: {name}")
        };
        let declaration = match array.storage {
            Storage::Local => format!("{ty} :: {name}({fixed})"),
            Storage::Static => format!("{ty}, save :: {name}({fixed})"),
            Storage::Common => format!("{ty} :: {name}({fixed})\ncommon /{name}/ {name}"),
            Storage::Automatic => format!("{ty} :: {name}({sized})"),
            Storage::Heap => format!("{ty}, allocatable :: {name}({open})"),
            Storage::Pointer => {
                format!("{element}, pointer :: {name}({open})\n{element}, target :: {name}_s(2, {sized})")
            }
            Storage::Member => holder(format!("{element} :: v({fixed})")),
            Storage::HeapMember => holder(format!("{element}, allocatable :: v({open})")),
            Storage::Inherited(_) | Storage::Global | Storage::DeviceGlobal | Storage::View => String::new(),
        };
        let allocation = match array.storage {
            Storage::Heap | Storage::HeapMember => format!("allocate({}({sized}))\n", path(array)),
            Storage::Pointer => {
                format!("{name}({}) => {name}_s(2, {open})\n", dimensions(array, |_| format!("{lower}:")))
            }
            _ => String::new(),
        };
        (declaration + "\n", allocation)
    }

    /// The end of the name of `fill` or `observe`, and their first arguments.
    fn describe(&self, array: &Array) -> String {
        format!("{}({}, {}", type_suffix(array.ty), path(array), self.expr(&array.length()))
    }

    fn view(&self, View { array, original, start, form }: &View, body: &[Statement]) -> String {
        let (name, ty, elements, body) = (&array.name, type_name(array.ty), section(original, *start), self.body(body));
        let mut hoisted = self.hoisted.borrow_mut();
        match form {
            ViewForm::Associate => format!("associate ({name} => {elements})\n{body}end associate\n"),
            ViewForm::Pointer => {
                hoisted.declarations += &format!("{ty}, pointer :: {name}(:)\n");
                format!("{name} => {elements}\n{body}")
            }
            ViewForm::Equivalence => {
                let (length, first) = (self.program.extents[0] - VIEW_MARGIN, original.lower + start);
                let pair = format!("{name}(1), {}({first})", original.name);
                hoisted.declarations += &format!("{ty} :: {name}({length})\nequivalence ({pair})\n");
                body
            }
            ViewForm::Dummy => {
                let head = format!("subroutine with_{name}({name})\n{ty}, target :: {name}(:)\n");
                hoisted.procedures += &format!("{head}{body}end subroutine\n");
                format!("call with_{name}({elements})\n")
            }
        }
    }

    /// `locality` is that of a `do concurrent`.
    fn do_loop(&self, it: &Loop, locality: Option<String>) -> String {
        let last = it.first.clone() + it.count.clone() * it.step - it.step.signum();
        let mut range = vec![self.expr(&it.first), self.expr(&last)];
        if it.step != 1 || it.spelling.is_multiple_of(4) {
            range.push(it.step.to_string());
        }
        let control = match locality {
            Some(locality) => format!("concurrent ({} = {}) {locality}", it.variable.name, range.join(":")),
            None => format!("{} = {}", it.variable.name, range.join(", ")),
        };
        match &it.body[..] {
            [Statement::Skippable(Label { number, jump: Jump::CycleLoop }, body)] => {
                format!("past{number}: do {control}\n{}end do past{number}\n", self.body(body))
            }
            body => format!("do {control}\n{}end do\n", self.body(body)),
        }
    }

    fn body(&self, body: &[Statement]) -> String {
        body.iter().map(|statement| self.statement(statement)).collect()
    }

    fn statement(&self, statement: &Statement) -> String {
        match statement {
            Statement::Assign(place, value) => format!("{} = {}\n", self.expr(place), self.expr(value)),
            Statement::Update(place, op, value) => {
                let combined = self.expr(&Expr::Binary(*op, place.clone().into(), value.clone().into()));
                let bare = combined.strip_prefix('(').map_or(&*combined, |inner| &inner[..inner.len() - 1]);
                format!("{} = {bare}\n", self.expr(place))
            }
            Statement::If(test, then, otherwise) => {
                format!("if ({}) then\n{}else\n{}end if\n", self.expr(test), self.body(then), self.body(otherwise))
            }
            Statement::Continue => "cycle\n".into(),
            Statement::Break => "exit\n".into(),
            Statement::Skippable(Label { number, jump }, body) => match jump {
                Jump::Goto => format!("{}{number} continue\n", self.body(body)),
                _ => format!("past{number}: block\n{}end block past{number}\n", self.body(body)),
            },
            Statement::Skip(Label { number, jump }) => match jump {
                Jump::Goto => format!("goto {number}\n"),
                Jump::ExitBlock => format!("exit past{number}\n"),
                Jump::CycleLoop => format!("cycle past{number}\n"),
            },
            Statement::Loop(it) => self.do_loop(it, None),
            Statement::Alias(alias, place, body) => {
                format!("associate ({} => {})\n{}end associate\n", alias.name, self.expr(place), self.body(body))
            }
            Statement::View(view, body) => self.view(view, body),
            Statement::Closure(body) => self.body(body),
            Statement::AssignSection([(to, at), (from, start)]) => {
                format!("{} = {}\n", section(to, *at), section(from, *start))
            }
            Statement::Block(variables, body) => {
                let (declarations, allocations) = declare(variables);
                format!("block\n{declarations}{allocations}{}end block\n", self.body(body))
            }
            Statement::Construct(directive, body) => self.construct(directive, body),
            Statement::Standalone(directive) => self.directive(directive),
            Statement::Fill(array, number) => format!("call fill_{}, {number})\n", self.describe(array)),
            Statement::ObserveAll(array) => format!("call observe_{}, hash)\n", self.describe(array)),
            Statement::Observe(value) => {
                format!("hash = mod(hash * 131 + int({}, 8), 1000000007_8)\n", self.expr(value))
            }
        }
    }

    fn construct(&self, directive: &Directive, body: &[Statement]) -> String {
        if let (true, [Statement::Loop(it)]) = (directive.has(Directive::CONCURRENT), body) {
            return self.do_loop(it, Some(self.clauses(directive).join(" ").replace("reduction(", "reduce(")));
        }
        let is_loop = ["distribute", "for", "simd", "loop", "taskloop"].iter().any(|leaf| directive.has(leaf));
        let has_end = match body {
            _ if directive.has("atomic") || directive.has("section") => false,
            [Statement::Loop(it)] if is_loop => it.spelling % 3 == 0 && directive.leaves != ["loop"],
            _ => true,
        };
        // An `end` directive after a block would belong to this construct, so none can be left out.
        let end =
            if has_end { format!("!${} end {}\n", self.sentinel(), Self::name(directive)) } else { String::new() };
        self.directive(directive) + &self.body(body) + &end
    }

    fn name(directive: &Directive) -> String {
        directive.leaves.join(" ").replace("for", "do")
    }

    fn directive(&self, directive: &Directive) -> String {
        let sentinel = self.sentinel();
        let lines = [vec![Self::name(directive)], self.clauses(directive)].concat();
        format!("!${sentinel} {}\n", lines.join(&format!(" &\n!${sentinel}& ")))
    }
}

impl Spelling for Printer<'_> {
    fn standard(&self) -> Standard {
        self.program.standard
    }

    fn operator(&self, op: Op) -> &'static str {
        ["+", "-", "*", "/", "mod", "min", "max", "iand", "ior", "ieor", "<"][op as usize]
    }

    fn expr(&self, expr: &Expr) -> String {
        match expr {
            Expr::Int(value @ ..0) => format!("({value})"),
            Expr::Int(value) => value.to_string(),
            Expr::Name(name) => name.clone(),
            Expr::Variable(Variable { name, kind: Kind::Overlay { by_second_name: true }, .. }) => {
                format!("{name}_two")
            }
            Expr::Variable(variable) => variable.name.clone(),
            Expr::Cell(Variable { name, kind, .. }, index) => {
                format!("{name}{}({} + 1)", if *kind == Kind::Cells { "" } else { "%v" }, self.expr(index))
            }
            Expr::Lookup(index) => format!("constants({})", self.expr(index)),
            Expr::Element(array, indices) => {
                format!("{}({})", path(array), dimensions(array, |at| self.expr(&(indices[at].clone() + array.lower))))
            }
            Expr::Binary(op, left, right) => match (self.operator(*op), self.expr(left), self.expr(right)) {
                (sign, left, right) if sign.len() == 1 => format!("({left} {sign} {right})"),
                (function, left, right) => format!("{function}({left}, {right})"),
            },
            Expr::Cast(ty, value) => {
                format!("{}({}, {})", if ty.is_real() { "real" } else { "int" }, self.expr(value), kind(*ty))
            }
            Expr::Select(parts) => format!("merge({}, {})", self.list(&parts[1..]), self.expr(&parts[0])),
            Expr::Call(Callee::Routine, arguments) => format!("mix({})", self.list(&**arguments)),
            Expr::Call(Callee::Method, arguments) => format!("apply({})", self.list(&**arguments)),
            Expr::Call(Callee::Closure, arguments) => {
                format!("mod({} * p + {} + m, 101)", self.expr(&arguments[0]), self.expr(&arguments[1]))
            }
            Expr::ByCopy(value) => self.expr(value),
            Expr::Rows(array, first) => {
                let last = self.expr(&(Expr::extent(0) + (array.lower - 1)));
                let range = |at| if at == 0 { format!("{}:{last}", array.lower + first) } else { ":".into() };
                format!("{}({})", path(array), dimensions(array, range))
            }
            Expr::Whole(array) => path(array),
        }
    }
}
