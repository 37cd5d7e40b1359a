//! Fortran, in free form.

use super::Spelling;
use crate::tree::*;

const HEAD: &str = "module programs
implicit none
integer, volatile :: zero = 0
contains
pure integer function mix(a, b)
!$omp declare target
!$acc routine seq
integer, intent(in) :: a, b
mix = merge(a - b, mod(a + 2 * b, 101), a > b)
end function
";

pub fn file(programs: &[Program]) -> String {
    let routines: String = programs.iter().map(|program| Printer(program).routine()).collect();
    let call = |Program { seed, extents: [n, m, p], .. }: &Program| {
        format!("call program{seed}({n} + zero, {m} + zero, {p} + zero)\n")
    };
    format!("{HEAD}{routines}end module\nuse programs\n{}end\n", programs.iter().map(call).collect::<String>())
}

fn kind(ty: Type) -> u8 {
    [1, 2, 4, 4, 8, 8, 4, 8][ty as usize]
}

fn type_name(ty: Type) -> String {
    format!("{}({})", if ty.is_real() { "real" } else { "integer" }, kind(ty))
}

fn path(array: &Array) -> String {
    let member = if matches!(array.storage, Storage::Member | Storage::HeapMember) { "%v" } else { "" };
    format!("{}{member}", array.name)
}

/// One part for each dimension, in Fortran's order.
fn dimensions(array: &Array, part: impl Fn(usize) -> String) -> String {
    (0..array.rank).rev().map(part).collect::<Vec<_>>().join(", ")
}

struct Printer<'a>(&'a Program);

impl Printer<'_> {
    fn routine(&self) -> String {
        let Program { seed, arrays, scalars, body, .. } = self.0;
        let (declarations, allocations): (String, String) = arrays.iter().map(|array| self.declare(array)).unzip();
        let head = format!("subroutine program{seed}(n, m, p)\ninteger, intent(in) :: n, m, p\ninteger(8) :: hash\n");
        let tail = format!("print '(i0, 1x, i0)', {seed}, hash\nend subroutine\n");
        [head, declarations, Self::scalars(scalars), allocations, "hash = 0\n".into(), self.body(body), tail].concat()
    }

    /// Its declaration, and the statements that give it memory.
    fn declare(&self, array: &Array) -> (String, String) {
        let Array { name, lower, .. } = array;
        let (ty, open) = (type_name(array.ty), dimensions(array, |_| ":".into()));
        let fixed = dimensions(array, |at| format!("{lower}:{}", lower + self.0.extents[at] - 1));
        let sized = dimensions(array, |at| format!("{lower}:{} + ({})", EXTENTS[at], lower - 1));
        let holder =
            |member: String| format!("type {name}t\ncharacter :: before\n{member}\nend type\ntype({name}t) :: {name}");
        let declaration = match array.storage {
            Storage::Local => format!("{ty} :: {name}({fixed})"),
            Storage::Static => format!("{ty}, save :: {name}({fixed})"),
            Storage::Automatic => format!("{ty} :: {name}({sized})"),
            Storage::Heap => format!("{ty}, allocatable :: {name}({open})"),
            Storage::Pointer => format!("{ty}, pointer :: {name}({open})\n{ty}, target :: {name}s(2, {sized})"),
            Storage::Member => holder(format!("{ty} :: v({fixed})")),
            Storage::HeapMember => holder(format!("{ty}, allocatable :: v({open})")),
        };
        let allocation = match array.storage {
            Storage::Heap | Storage::HeapMember => format!("allocate({}({sized}))\n", path(array)),
            Storage::Pointer => {
                format!("{name}({}) => {name}s(2, {open})\n", dimensions(array, |_| format!("{lower}:")))
            }
            _ => String::new(),
        };
        (declaration + "\n", allocation)
    }

    fn scalars(scalars: &[Scalar]) -> String {
        scalars.iter().map(|scalar| format!("{} :: {}\n", type_name(scalar.ty), scalar.name)).collect()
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
            Statement::Loop(it) => {
                let last = it.first.clone() + it.count.clone() * it.step - it.step.signum();
                let step = if it.step == 1 && it.spelling % 4 > 0 { String::new() } else { format!(", {}", it.step) };
                let range = self.list(&[it.first.clone(), last]);
                format!("do {} = {range}{step}\n{}end do\n", it.variable.name, self.body(&it.body))
            }
            Statement::Block(scalars, body) => {
                format!("block\n{}{}end block\n", Self::scalars(scalars), self.body(body))
            }
            Statement::Construct(directive, body) => self.construct(directive, body),
            Statement::Standalone(directive) => self.directive(directive),
            Statement::Observe(value) => {
                format!("hash = mod(hash * 131 + int({}, 8), 1000000007_8)\n", self.expr(value))
            }
        }
    }

    fn construct(&self, directive: &Directive, body: &[Statement]) -> String {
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
        self.0.standard
    }

    fn operator(&self, op: Op) -> &'static str {
        ["+", "-", "*", "/", "mod", "min", "max", "iand", "ior", "ieor", "<"][op as usize]
    }

    fn expr(&self, expr: &Expr) -> String {
        match expr {
            Expr::Int(value @ ..0) => format!("({value})"),
            Expr::Int(value) => value.to_string(),
            Expr::Name(name) => name.clone(),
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
            Expr::Mix(arguments) => format!("mix({})", self.list(&**arguments)),
            Expr::Rows(array, first) => {
                let last = self.expr(&(Expr::extent(0) + (array.lower - 1)));
                let range = |at| if at == 0 { format!("{}:{last}", array.lower + first) } else { ":".into() };
                format!("{}({})", path(array), dimensions(array, range))
            }
            Expr::Whole(array) => path(array),
        }
    }
}
