//! Turns a list item into the storage that it names: where each piece begins, how long it is, and which pointer
//! leads to it.

use ferry_directive::{ClauseKind, Item, IteratorDef, Name, Root, Span, StepKind};

use super::Printer;
use crate::Outcome;
use crate::analysis::{Construct, Storage};
use crate::clang::{Kind, Shape, Type};
use crate::declared::declared_length;

/// A list item whose subscripts have been evaluated.
pub struct Path<'u> {
    root: String,
    root_has_address: bool,
    steps: Vec<Step>,
    /// The type of one element of the innermost section, or of the whole item if it has none.
    pub element: Option<Type<'u>>,
}

enum Step {
    Member(String),
    /// A member that is a reference, and so a pointer that is followed at once.
    Reference(String),
    /// `*` and `->` are subscripts of 0.
    Subscript {
        operand: Shape,
        lower: String,
        section: Option<Section>,
    },
}

struct Section {
    length: String,
    stride: Option<String>,
}

/// A stretch of storage, as C expressions; the fields are those of `__ferry_op_map`.
#[derive(Clone)]
pub struct Piece {
    /// Its first element, as an lvalue.
    pub first: String,
    pub bytes: String,
    pub base: String,
    pub pointer: String,
}

/// The part of an item that a piece is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Data,
    /// A pointer, inside a structure or array, that leads to the data.
    Link,
    /// A section of pointers, each of which leads to a row of the data.
    Rows,
}

type Visit<'a, 'u> = &'a mut dyn FnMut(&mut Printer<'u>, Role, Piece) -> Outcome;

impl Step {
    fn apply(&self, operand: &str) -> String {
        match self {
            Self::Member(name) | Self::Reference(name) => format!("{operand}.{name}"),
            Self::Subscript { lower, .. } => format!("{operand}[{lower}]"),
        }
    }

    fn section(&self) -> Option<&Section> {
        if let Self::Subscript { section, .. } = self { section.as_ref() } else { None }
    }

    fn may_follow_pointer(&self) -> bool {
        matches!(self, Self::Subscript { operand: Shape::Pointer | Shape::Unknown, .. })
    }
}

impl Path<'_> {
    /// The first element, as an lvalue.
    pub fn first(&self) -> String {
        self.steps.iter().fold(self.root.clone(), |operand, step| step.apply(&operand))
    }

    /// The size of an item that the standard requires to be contiguous.
    pub fn bytes(&self) -> String {
        let lengths = self.steps.iter().filter_map(Step::section).map(|section| format!("{} * ", section.length));
        format!("({}(long)sizeof({}))", lengths.collect::<String>(), self.first())
    }

    /// How many bytes the subscripts put between the start of an array and the item.
    pub fn offset(&self) -> String {
        // `sizeof` evaluates a row of variable length, and a kernel may not have the original.
        let is_array = self.steps.iter().all(|step| matches!(step, Step::Subscript { operand: Shape::Array, .. }));
        let mut operand = if is_array { format!("(*(__typeof__({}) *)0)", self.root) } else { self.root.clone() };
        self.steps.iter().fold("0L".into(), |sum, step| {
            operand = step.apply(&operand);
            match step {
                Step::Subscript { lower, .. } => format!("{sum} + {lower} * (long)sizeof({operand})"),
                Step::Member(_) | Step::Reference(_) => sum,
            }
        })
    }

    /// How many pointers lie between the root and the data.
    pub fn pointers_followed(&self) -> usize {
        self.steps.iter().filter(|step| matches!(step, Step::Subscript { operand: Shape::Pointer, .. })).count()
    }

    /// Whether the data starts where the root's storage, or what it points to, does.
    pub fn starts_at_zero(&self) -> bool {
        self.steps.iter().all(|step| matches!(step, Step::Subscript { lower, .. } if lower == "0"))
    }
}

impl<'u> Printer<'u> {
    /// Evaluates the subscripts of `item`.
    pub(super) fn path(&mut self, construct: &Construct<'u>, item: &Item) -> Outcome<Path<'u>> {
        let type_at = |span: Span| construct.node(span).map(|node| node.ty());
        let variable_at = |span: Span| self.program.variable_of(construct.node(span)?);
        let shape_at = |span: Span| match variable_at(span) {
            Some(variable) if variable.storage != Storage::This => variable.shape,
            _ => type_at(span).map_or(Shape::Unknown, Type::shape),
        };
        let shapes: Vec<_> = (0..item.steps.len()).map(|steps| shape_at(item.prefix(steps))).collect();
        // A member is named by `this->member` as a whole, and may have been bound to something else.
        let names_member = item.root == Root::This && !item.steps.is_empty();
        let skipped = usize::from(names_member && variable_at(item.prefix(1)).is_some());
        let member = variable_at(item.prefix(skipped)).filter(|it| it.storage == Storage::Member && !it.is_reference);
        let zero = |operand| Step::Subscript { operand, lower: "0".into(), section: None };
        let plain = |root, root_has_address| Path { root, root_has_address, steps: Vec::new(), element: None };
        let mut path = match (&item.root, member) {
            // OpenACC's programs write `this` for the object.
            (Root::This, _) if item.steps.is_empty() => plain("(*this)".into(), true),
            (_, Some(member)) if self.binding(member.id).is_none() => {
                let name = member.spelling.trim_start_matches("this->");
                let steps = vec![zero(Shape::Pointer), Step::Member(name.to_owned())];
                Path { steps, ..plain("this".into(), false) }
            }
            (Root::Deref(inner), _) if shape_at(inner.span) != Shape::Record => {
                let operand = shape_at(inner.span);
                let mut path = self.path(construct, inner)?;
                path.steps.push(zero(operand));
                path
            }
            (Root::Parenthesised(inner), _) => self.path(construct, inner)?,
            (Root::Shaped { extents, pointer }, _) => {
                let pointer = self.expr(construct, *pointer);
                let extents: String =
                    extents.iter().map(|&extent| format!("[{}]", self.expr(construct, extent))).collect();
                let ty = self.alias(format!("__typeof__(__typeof__(*{pointer}){extents})"));
                Path { steps: vec![zero(Shape::Pointer)], ..plain(format!("(({ty} *){pointer})"), false) }
            }
            (root, _) => {
                let has_address =
                    skipped > 0 || matches!(root, Root::Name(_) | Root::Deref(_)) || item.steps.is_empty();
                plain(self.expr(construct, item.prefix(skipped)), has_address)
            }
        };
        for (index, step) in item.steps.iter().enumerate().skip(skipped) {
            let operand = shapes[index];
            let member = |name: &Name| {
                let field = construct.node(item.prefix(index + 1)).and_then(|node| node.referenced());
                let is_reference = field.is_some_and(|field| field.kind() == Kind::Field && field.ty().is_reference());
                if is_reference { Step::Reference(name.text.clone()) } else { Step::Member(name.text.clone()) }
            };
            match &step.kind {
                StepKind::Member(name) => path.steps.push(member(name)),
                StepKind::Arrow(name) if operand == Shape::Record => {
                    path = plain(format!("{}->{}", path.first(), name.text), true);
                }
                StepKind::Arrow(name) => path.steps.extend([zero(operand), member(name)]),
                StepKind::Index(index) if operand == Shape::Record => {
                    path = plain(format!("{}[{}]", path.first(), self.expr(construct, *index)), true);
                }
                StepKind::Index(index) => {
                    path.steps.push(Step::Subscript { operand, lower: self.bound(construct, *index)?, section: None });
                }
                StepKind::Subscripts(_) => unreachable!("only Fortran has these"),
                StepKind::Section { .. } => {
                    let section = self.section(construct, item, index, &path.first(), operand)?;
                    path.steps.push(section);
                }
            }
        }
        path.element = type_at(item.span);
        if item.root == Root::This && item.steps.is_empty() {
            path.element = path.element.and_then(Type::element);
        }
        if let Some(array) = self.program.whole_array(construct, item) {
            let section = Some(Section { length: declared_length(&array), stride: None });
            path.steps.push(Step::Subscript { operand: Shape::Pointer, lower: "0".into(), section });
            path.element = array.ty.element();
        }
        self.check_storage(construct, item, &path)?;
        Ok(path)
    }

    fn bound(&mut self, construct: &Construct<'u>, span: Span) -> Outcome<String> {
        if construct.node(span).is_some_and(|node| node.ty().shape() == Shape::Floating) {
            let message = format!("`{}` is not an integer", construct.text(span));
            return Err(Box::new(self.program.error_at(construct, span, message)));
        }
        Ok(match construct.constant(span) {
            Some(value) => value.to_string(),
            None => self.define("long", "bound", format!("(long){}", self.expr(construct, span))),
        })
    }

    /// Step number `index` of `item`, a section of `array`.
    fn section(
        &mut self,
        construct: &Construct<'u>,
        item: &Item,
        index: usize,
        array: &str,
        operand: Shape,
    ) -> Outcome<Step> {
        let StepKind::Section { lower, length, stride } = item.steps[index].kind else { unreachable!("not a section") };
        let name = construct.text(item.prefix(index));
        let fault = |p: &Self, message: String| p.program.error_at(construct, item.span, message);
        if !matches!(operand, Shape::Pointer | Shape::Array | Shape::Unknown) {
            let error = fault(self, format!("`{name}` is neither an array nor a pointer, so it has no sections"));
            return Err(Box::new(
                error.hint("for a container, take a pointer to its elements and use a section of that"),
            ));
        }
        let is_unsized = construct.node(item.prefix(index)).is_some_and(|node| node.ty().is_incomplete_array());
        let is_assumed_size = length.is_none() && (operand == Shape::Pointer || is_unsized);
        // Such an item maps nothing, and stands for what is mapped already.
        let is_mapped =
            construct.directive.kinds().any(|kind| matches!(kind, ClauseKind::Map(map) if map.items.contains(item)));
        if is_assumed_size && !(is_mapped && index + 1 == item.steps.len()) {
            let error = fault(self, format!("the length of `{name}` is not known"));
            return Err(Box::new(error.hint(format!("write it in the section, as in `{name}[0:n]`"))));
        }
        if let Some(negative) = length.filter(|&length| construct.constant(length).is_some_and(|value| value < 0)) {
            return Err(Box::new(self.program.error_at(construct, negative, "a section's length cannot be negative")));
        }
        let lower = lower.map_or(Ok("0".into()), |lower| self.bound(construct, lower))?;
        let stride = stride.map(|stride| self.bound(construct, stride)).transpose()?.filter(|stride| stride != "1");
        let length = match (length, stride.as_deref().unwrap_or("1")) {
            (Some(length), _) => self.bound(construct, length)?,
            (None, _) if is_assumed_size => "0".into(),
            (None, stride) => {
                if operand == Shape::Unknown {
                    self.push(&format!(
                        "_Static_assert(__is_array(__typeof__({array})), \"this section needs a length\");"
                    ));
                }
                format!("(({} - {lower} + {stride} - 1) / {stride})", extent(array))
            }
        };
        Ok(Step::Subscript { operand, lower, section: Some(Section { length, stride }) })
    }

    fn check_storage(&self, construct: &Construct<'u>, item: &Item, path: &Path) -> Outcome {
        let node = construct.node(item.span);
        let is_parameter =
            node.and_then(|node| self.program.variable_of(node)).is_some_and(|it| it.shape == Shape::Pointer);
        let reason = match path.element {
            _ if node.and_then(|node| node.referenced()).is_some_and(|member| member.is_bit_field()) => {
                "is a bit-field"
            }
            Some(ty) if ty.is_incomplete_array() && !is_parameter => "is an array of unknown size",
            Some(ty) if ty.is_void() => "has elements of type `void`",
            Some(ty) if ty.shape() == Shape::Function && !is_parameter => "is a function",
            _ => return Ok(()),
        };
        let message = format!("`{}` {reason}, so its bytes are not known", construct.text(item.span));
        Err(Box::new(self.program.error_at(construct, item.span, message)))
    }

    /// Writes code that visits each contiguous piece of `path`. If its root lies in a larger item, `within` gives the
    /// base and pointer of that.
    pub(super) fn pieces(&mut self, path: &Path, within: Option<&Piece>, visit: Visit<'_, 'u>) -> Outcome {
        let own = if path.root_has_address { self.void_address(&path.root) } else { "0".into() };
        let (base, pointer) = within.map_or((own, "0".into()), |outer| (outer.base.clone(), outer.pointer.clone()));
        self.descend(path, 0, Piece { first: path.root.clone(), bytes: String::new(), base, pointer }, visit)
    }

    /// `piece.bytes` gathers the start of a conditional: the sizes to use if an outer section turns out contiguous.
    fn descend(&mut self, path: &Path, index: usize, mut piece: Piece, visit: Visit<'_, 'u>) -> Outcome {
        let Some(step) = path.steps.get(index) else {
            piece.bytes = format!("({}(long)sizeof({}))", piece.bytes, piece.first);
            return visit(self, Role::Data, piece);
        };
        let (array, element) = (piece.first.clone(), step.apply(&piece.first));
        let has_address = index > 0 || path.root_has_address;
        match step {
            Step::Subscript { operand: Shape::Pointer, .. } => {
                if index > 0 && path.steps[index - 1].section().is_none() {
                    visit(self, Role::Link, Piece { bytes: "sizeof(void *)".into(), ..piece.clone() })?;
                }
                piece.base = format!("(const void *){array}");
                piece.pointer = if has_address { self.void_address(&array) } else { "0".into() };
            }
            Step::Subscript { operand: Shape::Unknown, .. } => {
                if index > 0 {
                    let link = Piece { bytes: "sizeof(void *)".into(), ..piece.clone() };
                    self.under(format!("if (__is_pointer(__typeof__({array})))"), |p| visit(p, Role::Link, link))?;
                }
                piece.base = format!("__ferry::base_after({array}, {}, {})", piece.base, self.void_address(&element));
                piece.pointer = format!("__ferry::pointer_after({array}, {})", piece.pointer);
            }
            Step::Reference(name) => {
                let holder = self.void_address(&array);
                let first = format!("(*(void **)((char *){holder} + __builtin_offsetof(__typeof__({array}), {name})))");
                let pointer = self.void_address(&first);
                visit(self, Role::Link, Piece { first, bytes: "sizeof(void *)".into(), ..piece.clone() })?;
                (piece.base, piece.pointer) = (self.void_address(&element), pointer);
            }
            _ => {}
        }
        piece.first = element.clone();
        let (Step::Subscript { lower, .. }, Some(Section { length, stride })) = (step, step.section()) else {
            return self.descend(path, index + 1, piece, visit);
        };
        let whole = format!("{length} * (long)sizeof({element})");
        let rest = &path.steps[index + 1..];
        if rest.is_empty() && stride.is_none() {
            piece.bytes = format!("({}{whole})", piece.bytes);
            return visit(self, Role::Data, piece);
        }
        if matches!(rest.first(), Some(Step::Subscript { operand: Shape::Pointer, .. })) {
            visit(self, Role::Rows, Piece { bytes: whole.clone(), ..piece.clone() })?;
        }
        let stride = stride.as_deref().unwrap_or("1");
        let merged = self.define("int", "contiguous", format!("{stride} == 1 && {}", covers_all(&element, rest)));
        piece.bytes += &format!("{merged} ? {whole} : ");
        self.repeat(&format!("{merged} ? 1 : {length}"), |p, k| {
            p.descend(path, index + 1, Piece { first: format!("{array}[{lower} + {k} * {stride}]"), ..piece }, visit)
        })
    }

    /// Writes `contents` inside a loop for each of a clause's iterators.
    pub(super) fn for_iterators(
        &mut self,
        construct: &Construct<'u>,
        iterators: &[IteratorDef],
        contents: &mut dyn FnMut(&mut Self) -> Outcome,
    ) -> Outcome {
        let Some((iterator, inner)) = iterators.split_first() else { return self.block(contents) };
        let ty = self.alias(format!("__typeof__({})", iterator.type_name.map_or("int", |span| construct.text(span))));
        let end = self.define(&ty, "end", self.expr(construct, iterator.end));
        let step = self.define("long", "step", self.expr_or(construct, iterator.step, "1"));
        let (it, begin) = (self.fresh("iterator"), self.expr(construct, iterator.begin));
        self.under(
            format!("for ({ty} {it} = {begin}; {step} > 0 ? {it} < {end} : {it} > {end}; {it} += {step})"),
            |p| p.substituting(&[(&iterator.name.text, &it)], |p| p.for_iterators(construct, inner, contents)),
        )
    }
}

fn extent(array: &str) -> String {
    format!("(long)(sizeof({array}) / sizeof({array}[0]))")
}

/// A condition: `steps` select the whole of `operand`.
fn covers_all(operand: &str, steps: &[Step]) -> String {
    let Some((step, rest)) = steps.split_first() else { return "1".into() };
    match step {
        Step::Subscript { operand: shape, lower, section: Some(Section { length, stride: None }) }
            if *shape != Shape::Pointer =>
        {
            let is_array = if step.may_follow_pointer() {
                format!("__is_array(__typeof__({operand})) && ")
            } else {
                String::new()
            };
            format!(
                "{is_array}{lower} == 0 && {length} == {} && {}",
                extent(operand),
                covers_all(&step.apply(operand), rest)
            )
        }
        _ => "0".into(),
    }
}
