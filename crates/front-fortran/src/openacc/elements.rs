//! Writes one element of an array expression.
//!
//! ```fortran
//! b(2:) * x + sum(m, dim=2)    =>    b((2) + i) * x + sum(m(lbound(m, 1) + i, :))
//! ```

use crate::rewriter::Rewriter;
use crate::source::text::{Reference, arguments, name, outer_bytes, split, substitute};
use crate::support::intrinsic_name;
use crate::symbols::{ARRAY_INDICES, Entity, Path, PathPart, REDUCTIONS, Type};

/// The intrinsics that elements are written with.
pub const INTRINSICS: [&str; 8] = ["lbound", "ubound", "sum", "modulo", "int", "max", "min", "huge"];

/// The intrinsics with a scalar result that read no element, if they are given a dimension where they take one.
pub const INQUIRIES: [&str; 7] = ["size", "lbound", "ubound", "huge", "tiny", "epsilon", "kind"];

#[derive(Clone)]
pub struct Element {
    pub code: String,
    /// One for each dimension; none for a scalar.
    pub extents: Vec<String>,
}

/// For each dimension, an offset from its start, or `None` to keep all of the dimension. There may be too many.
type Indices = [Option<String>];

/// A call that reduces all of an array to a scalar.
pub struct Folded {
    pub call: String,
    pub intrinsic: String,
    pub operand: Element,
    pub mask: Option<String>,
}

pub struct Elements<'w> {
    rewriter: &'w Rewriter<'w>,
    /// The variable that holds a reduction's result, if it can have one.
    holder: &'w dyn Fn(&str) -> Option<String>,
    /// The reductions that must be done first, in order.
    pub folded: Vec<Folded>,
    /// Whether one of the program's elemental functions is called.
    pub has_calls: bool,
}

fn own_indices() -> Vec<Option<String>> {
    ARRAY_INDICES.iter().map(|&index| Some(index.to_owned())).collect()
}

/// Whether `code` has something whose rank cannot be told from its names.
fn is_opaque(code: &str) -> bool {
    const OPERATORS: [&str; 13] =
        ["and", "or", "not", "eqv", "neqv", "eq", "ne", "lt", "le", "gt", "ge", "true", "false"];
    let mut pieces = code.split('.').skip(1).peekable();
    while let Some(piece) = pieces.next() {
        if !piece.is_empty() && piece.bytes().all(|it| it.is_ascii_alphabetic()) && pieces.peek().is_some() {
            if !OPERATORS.contains(&piece) {
                return true;
            }
            pieces.next();
        }
    }
    code.contains(['[', '"', '\'']) || code.contains("(/")
}

impl<'w> Elements<'w> {
    pub fn new(rewriter: &'w Rewriter<'w>, holder: &'w dyn Fn(&str) -> Option<String>) -> Self {
        Self { rewriter, holder, folded: Vec::new(), has_calls: false }
    }

    /// The element of squeezed `code` at [`ARRAY_INDICES`], or `None` if it cannot be computed by itself.
    pub fn of(&mut self, code: &str) -> Option<Element> {
        self.at(Some(code).filter(|code| !is_opaque(code))?, &own_indices())
    }

    fn at(&mut self, code: &str, indices: &Indices) -> Option<Element> {
        let mut operands = Vec::new();
        let code = substitute(code, |reference| {
            operands.push(self.operand(&code[reference.range.clone()], reference, indices));
            Some(operands.last()?.as_ref().map_or(String::new(), |operand| operand.code.clone()))
        });
        Some(Element { code, extents: common_extents(operands.into_iter().collect::<Option<_>>()?)? })
    }

    fn scalar(&mut self, code: &str) -> Option<String> {
        self.at(code, &own_indices()).filter(|it| it.extents.is_empty()).map(|it| it.code)
    }

    fn operand(&mut self, code: &str, reference: &Reference, indices: &Indices) -> Option<Element> {
        let (symbols, anchor) = (self.rewriter.symbols, self.rewriter.anchor);
        let id = symbols.look_up(symbols.scope_of(anchor), reference.name())?;
        let symbol = &symbols.all[id];
        if let Entity::Object { .. } = symbol.entity {
            let constant = || symbols.path(symbols.object(id, reference.name())?, code);
            return self.designated(&self.rewriter.path(code).or_else(constant)?, indices);
        }
        let (function, [list]) = (reference.name(), &reference.parts[0].lists[..]) else { return None };
        if symbol.has("ELEMENTAL") && !symbol.has("IMPURE") {
            // An internal function may read any variable of its host.
            let is_own = !symbol.has("INTRINSIC");
            self.has_calls |= is_own;
            return self
                .elemental(function, list, indices)
                .filter(|_| !is_own || symbols.unit_of(symbol.scope).is_none());
        }
        match function {
            _ if !symbol.has("INTRINSIC") => None,
            "lbound" | "ubound" if arguments(list, ["array", "dim", "kind"])?[1].is_none() => None,
            _ if INQUIRIES.contains(&function) => Some(Element { code: code.to_owned(), extents: Vec::new() }),
            _ if REDUCTIONS.contains(&function) => self.reduced(code, function, list, indices),
            // Inside a sum over some dimension, each of these would be computed again for each element.
            _ if indices.contains(&None) => None,
            _ => self.rearranged(function, list, indices),
        }
    }

    fn designated(&mut self, path: &Path, indices: &Indices) -> Option<Element> {
        let ty = &path.last().object.ty;
        let (mut parts, mut extents) = (Vec::new(), Vec::new());
        for part in &path.parts {
            let subscripts =
                (0..part.object.rank).map(|dimension| self.subscript(part, dimension, indices, &mut extents));
            let subscripts = subscripts.collect::<Option<Vec<_>>>()?;
            let own = split(&part.object.name, b'%').pop()?;
            parts.push(if subscripts.is_empty() { own.to_owned() } else { format!("{own}({})", subscripts.join(",")) });
        }
        // An operator of another type may be defined for whole arrays.
        (ty.is_simple() || matches!(ty, Type::Complex(_))).then(|| Element { code: parts.join("%"), extents })
    }

    /// Adds to `extents` if the subscript selects several elements.
    fn subscript(
        &mut self,
        part: &PathPart,
        dimension: usize,
        indices: &Indices,
        extents: &mut Vec<String>,
    ) -> Option<String> {
        let written = part.subscripts.get(dimension).map_or(":", String::as_str);
        let index = indices.get(extents.len()..)?;
        let [first, last, step @ ..] = &split(written, b':')[..] else {
            let vector = self.at(written, index)?;
            extents.extend(vector.extents);
            return Some(vector.code);
        };
        let fixed = part.object.fixed.as_ref().map(|bounds| <[i64; 2]>::from(bounds[dimension]));
        let [first, last] = [(0, "lbound", first), (1, "ubound", last)].map(|(end, inquiry, given)| match fixed {
            _ if !given.is_empty() => format!("({given})"),
            Some(bounds) if i32::try_from(bounds[end]).is_ok() => format!("({})", bounds[end]),
            _ => format!("{}({},{},8)", intrinsic_name(inquiry), part.object.name, dimension + 1),
        });
        let stride = step.first().map_or(String::new(), |step| format!("*({step})"));
        extents.push(
            step.first().map_or(format!("{last}-{first}+1"), |step| format!("({last}-{first}+({step}))/({step})")),
        );
        Some(index.first()?.as_ref().map_or(written.to_owned(), |index| format!("{first}+{index}{stride}")))
    }

    fn elemental(&mut self, function: &str, list: &str, indices: &Indices) -> Option<Element> {
        let (mut written, mut operands) = (Vec::new(), Vec::new());
        for argument in split(list, b',') {
            let value = name(argument).1.strip_prefix('=').filter(|rest| !rest.starts_with('=')).unwrap_or(argument);
            let operand = self.at(value, indices)?;
            written.push(format!("{}{}", &argument[..argument.len() - value.len()], operand.code));
            operands.push(operand);
        }
        Some(Element { code: format!("{function}({})", written.join(",")), extents: common_extents(operands)? })
    }

    /// A dimension's number, from 0.
    fn dimension(&self, code: &str) -> Option<usize> {
        let named = || self.rewriter.symbols.find(self.rewriter.anchor, code)?.integer();
        usize::try_from(code.parse().ok().or_else(named)?).ok()?.checked_sub(1)
    }

    /// `transpose`, `spread`, `cshift` or `matmul`.
    fn rearranged(&mut self, function: &str, list: &str, indices: &Indices) -> Option<Element> {
        let mut indices = indices.to_vec();
        match function {
            "transpose" => {
                indices.get_mut(..2)?.reverse();
                let mut element = self.at(arguments(list, ["matrix"])?[0]?, &indices)?;
                element.extents.reverse();
                Some(element)
            }
            "spread" => {
                let [source, dim, copies] = arguments(list, ["source", "dim", "ncopies"])?;
                let dimension = self.dimension(dim?).filter(|&it| it < indices.len())?;
                indices.remove(dimension);
                let mut element = self.at(source?, &indices).filter(|it| dimension <= it.extents.len())?;
                element.extents.insert(dimension, format!("({})", self.scalar(copies?)?));
                Some(element)
            }
            "cshift" => {
                let [array, shift, dim] = arguments(list, ["array", "shift", "dim"])?;
                let dimension = dim.map_or(Some(0), |dim| self.dimension(dim))?;
                let extent = self.at(array?, &indices)?.extents.get(dimension)?.clone();
                let [modulo, int] = ["modulo", "int"].map(intrinsic_name);
                let (index, shift) = (indices.get_mut(dimension)?.as_mut()?, self.scalar(shift?)?);
                *index = format!("{modulo}({index}+{int}({shift},8),{int}({extent},8))");
                self.at(array?, &indices)
            }
            "matmul" => {
                let [left, right] = arguments(list, ["matrix_a", "matrix_b"])?;
                let outer =
                    self.at(left?, &indices).filter(|it| !self.is_logical(&it.code))?.extents.len().checked_sub(1)?;
                let mut row = self.at(left?, &[indices.get(..outer)?, &[None]].concat())?;
                let column = self.at(right?, &[None, indices.get(outer).cloned().flatten()])?;
                row.extents.pop();
                row.extents.extend(column.extents.into_iter().skip(1));
                Some(Element { code: format!("{}(({})*({}))", intrinsic_name("sum"), row.code, column.code), ..row })
            }
            _ => None,
        }
        .map(|element| Element { code: format!("({})", element.code), ..element })
    }

    /// Whether an element may be a truth value.
    fn is_logical(&self, code: &str) -> bool {
        let has_operator = outer_bytes(code).any(|(_, byte)| b"<>=.".contains(&byte));
        self.rewriter.path(code).map_or(has_operator, |path| matches!(path.last().object.ty, Type::Logical(_)))
    }

    fn reduced(&mut self, call: &str, function: &str, list: &str, indices: &Indices) -> Option<Element> {
        let (array, dim, mask) = match function {
            "dot_product" => {
                let [left, right] = arguments(list, ["vector_a", "vector_b"])?;
                (format!("({})*({})", left?, right?), None, None)
            }
            "count" | "any" | "all" => {
                let [mask, dim] = arguments(list, ["mask", "dim"])?;
                (mask?.to_owned(), dim, None)
            }
            _ => match arguments(list, ["array", "dim", "mask"])? {
                [array, Some(mask), None] if self.scalar(mask).is_none() => (array?.to_owned(), None, Some(mask)),
                [array, dim, mask] => (array?.to_owned(), dim, mask),
            },
        };
        let dimension = dim.map_or(Some(None), |dim| self.dimension(dim).map(Some))?;
        let operand = self.at(&array, &own_indices())?;
        let Some(dimension) = dimension.filter(|_| operand.extents.len() > 1) else {
            let mask = mask.map_or(Some(None), |mask| self.at(mask, &own_indices()).map(|it| Some(it.code)))?;
            if self.folded.iter().all(|known| known.call != call) {
                self.folded.push(Folded { call: call.to_owned(), intrinsic: function.to_owned(), operand, mask });
            }
            return Some(Element { code: (self.holder)(call)?, extents: Vec::new() });
        };
        let mut indices = indices.to_vec();
        indices.insert(Some(dimension).filter(|&it| it <= indices.len() && !indices.contains(&None))?, None);
        let mut line = self.at(&array, &indices).filter(|it| dimension < it.extents.len())?;
        let mask = mask.map_or(Some(String::new()), |mask| Some(format!(",mask={}", self.at(mask, &indices)?.code)))?;
        line.extents.remove(dimension);
        Some(Element { code: format!("{function}({}{mask})", line.code), ..line })
    }
}

/// The extents of operands that conform.
fn common_extents(operands: Vec<Element>) -> Option<Vec<String>> {
    let mut arrays = operands.into_iter().map(|operand| operand.extents).filter(|extents| !extents.is_empty());
    let first = arrays.next().unwrap_or_default();
    arrays.all(|other| other.len() == first.len()).then_some(first)
}
