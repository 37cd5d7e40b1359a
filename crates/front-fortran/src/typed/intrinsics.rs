//! The types and ranks of intrinsic functions' results (Fortran 2023, section 16.9).

use super::calls::unknown_call;
use super::{Argument, Call, Expr, Kind, Reader, common_rank, wider};
use crate::symbols::{Symbol, Type};

/// Those that look at no value of their first argument.
const INQUIRIES: &str = "size lbound ubound shape len kind rank allocated present is_contiguous huge tiny epsilon digits \
    precision range radix maxexponent minexponent bit_size storage_size sizeof c_sizeof new_line";
/// Those whose result loses a dimension, or all.
const REDUCTIONS: &str = "sum product maxval minval iall iany iparity norm2 count any all parity";
/// Others whose result is a scalar.
const SCALARS: &str = "dot_product trim repeat associated same_type_as extends_type_of loc c_loc c_funloc \
    selected_int_kind selected_real_kind";
/// The elemental ones that a directive or a generic name is likely to use. Flang says which others are.
const ELEMENTALS: &str =
    "abs max min mod modulo int nint ceiling floor real dble merge sqrt exp log sin cos iand ior ieor";

/// Those whose type is not their arguments', each with the position of its `kind` argument, or 0.
const TYPES: [(&str, &str, usize); 12] = [
    ("int nint floor ceiling iachar ichar len len_trim maskl maskr shape storage_size", "integer", 1),
    ("size lbound ubound count", "integer", 2),
    ("index scan verify maxloc minloc", "integer", 3),
    ("findloc", "integer", 4),
    ("ifix idint idnint max1 min1 exponent leadz trailz popcnt poppar kind rank digits precision range", "integer", 0),
    ("radix maxexponent minexponent selected_int_kind selected_real_kind", "integer", 0),
    ("real float", "real", 1),
    ("sngl amax0 amin0", "real", 0),
    ("dble dfloat dprod dreal", "doubleprecision", 0),
    ("cmplx", "complex", 2),
    ("logical", "logical", 1),
    (
        "btest isnan lge lgt lle llt bge bgt ble blt out_of_range is_iostat_end is_iostat_eor allocated associated present \
         is_contiguous same_type_as extends_type_of",
        "logical",
        0,
    ),
];

fn lists(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}

pub fn is_inquiry(name: &str) -> bool {
    lists(INQUIRIES, name)
}

/// The argument that has a keyword, or stands at a position with none.
pub fn argument<'e, 't>(arguments: &'e [Argument<'t>], position: usize, keyword: &str) -> Option<&'e Expr<'t>> {
    let named = arguments.iter().find(|it| it.keyword == Some(keyword));
    named.or(arguments.get(position).filter(|it| it.keyword.is_none())).map(|it| &it.value)
}

/// The array, `dim` and `mask` of `sum`, `count` or the like.
pub fn reduction_arguments<'e, 't>(name: &str, arguments: &'e [Argument<'t>]) -> [Option<&'e Expr<'t>>; 3] {
    let second = argument(arguments, 1, "dim");
    match second.map(|it| &it.ty) {
        _ if lists("count any all parity", name) => [argument(arguments, 0, "mask"), second, None],
        Some(Some(Type::Logical(_))) => [argument(arguments, 0, "array"), None, second],
        _ => [argument(arguments, 0, "array"), second, argument(arguments, 2, "mask")],
    }
}

fn rank(name: &str, arguments: &[Argument]) -> Option<usize> {
    let rank_of = |position, keyword| argument(arguments, position, keyword)?.rank;
    match name {
        "lbound" | "ubound" => Some(usize::from(argument(arguments, 1, "dim").is_none())),
        "shape" | "pack" => Some(1),
        "unpack" => rank_of(1, "mask"),
        "transpose" => Some(2),
        "spread" => Some(rank_of(0, "source")? + 1),
        "cshift" | "eoshift" => rank_of(0, "array"),
        "matmul" => (rank_of(0, "matrix_a")? + rank_of(1, "matrix_b")?).checked_sub(2),
        "transfer" if arguments.len() == 2 => rank_of(1, "mold").map(|rank| rank.min(1)),
        _ if is_inquiry(name) || lists(SCALARS, name) => Some(0),
        _ if lists(REDUCTIONS, name) || lists("maxloc minloc", name) => match reduction_arguments(name, arguments) {
            [array, Some(dim), _] => array?.rank.filter(|_| dim.ty.is_some())?.checked_sub(1),
            _ => Some(usize::from(name.ends_with("loc"))),
        },
        _ => None,
    }
}

impl Reader<'_> {
    /// Without the `symbol` that Flang made for it, a name that is not known here is that of some other procedure.
    pub(super) fn intrinsic<'t>(
        &self,
        code: &'t str,
        name: &str,
        symbol: Option<&Symbol>,
        arguments: Vec<Argument<'t>>,
    ) -> Expr<'t> {
        let is_elemental =
            lists(ELEMENTALS, name) || symbol.is_some_and(|it| it.has("ELEMENTAL") && it.has("Function"));
        let own_rank = rank(name, &arguments);
        let is_pure =
            is_elemental || own_rank.is_some() || symbol.is_some_and(|it| it.has("PURE") && it.has("Function"));
        if !is_pure {
            let procedures = symbol.and_then(|it| self.symbols.look_up(it.scope, &it.name)).into_iter().collect();
            let name = crate::source::text::name(code).0;
            return unknown_call(code, Call { name, procedures, arguments, ..Call::default() });
        }
        let rank = if is_elemental { common_rank(arguments.iter().map(|it| &it.value)) } else { own_rank };
        let ty = self.result_type(name, is_elemental, &arguments);
        Expr { code, kind: Kind::Intrinsic { name: name.to_owned(), arguments, is_elemental }, ty, rank }
    }

    fn result_type(&self, name: &str, is_elemental: bool, arguments: &[Argument]) -> Option<Type> {
        const LIKE_FIRST: &str =
            "huge tiny epsilon bit_size transpose spread cshift eoshift reshape pack unpack trim repeat";
        let first = arguments.first().filter(|it| it.keyword.is_none() || arguments.len() == 1)?.value.ty.clone();
        let given = |position: usize| Some(argument(arguments, position, "kind").filter(|_| position > 0)?.integer());
        let kind = |position, default: u8| given(position).map_or(Some(default), |kind| kind?.try_into().ok());
        match (name, &first) {
            ("abs" | "cabs" | "cdabs" | "zabs" | "aimag" | "imag" | "dimag", &Some(Type::Complex(own))) => {
                return Some(Type::Real(own));
            }
            ("real", &Some(Type::Complex(own))) | ("aint" | "anint", &Some(Type::Real(own))) => {
                return kind(1, own).map(Type::Real);
            }
            ("real", None) => return None,
            ("dcmplx", _) => return Some(Type::Complex(self.symbols.default_kind("doubleprecision"))),
            ("achar" | "char", _) => {
                return Some(Type::Character { kind: kind(1, 1)?, length: Some(1), is_deferred: false });
            }
            ("transfer", _) => return argument(arguments, 1, "mold")?.ty.clone(),
            ("loc" | "sizeof" | "c_sizeof", _) => return Some(Type::Integer(8)),
            _ => {}
        }
        if let Some(&(_, ty, position)) = TYPES.iter().find(|(names, ..)| lists(names, name)) {
            let kind = kind(position, self.symbols.default_kind(ty))?;
            return Some(match ty {
                "integer" => Type::Integer(kind),
                "complex" => Type::Complex(kind),
                "logical" => Type::Logical(kind),
                _ => Type::Real(kind),
            });
        }
        if lists("max min mod modulo dim dot_product matmul bessel_jn bessel_yn", name) {
            let widen = |all: Type, next: &Argument| match (&all, next.value.ty.as_ref()?) {
                (Type::Logical(_) | Type::Character { .. }, _) => Some(all),
                (_, next) => wider(&all, next),
            };
            return arguments.iter().try_fold(first?, widen);
        }
        first.filter(|_| is_elemental || lists(REDUCTIONS, name) || lists(LIKE_FIRST, name))
    }
}
