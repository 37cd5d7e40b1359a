//! The math library in device code: it sets no `errno`, and loops may call glibc's vector versions.

use ferry_llvm::{Attribute, Module, Place, Type};

/// The `double` names of the functions whose only side effect is on `errno`.
const PURE: &[&str] = &[
    "acos",
    "acosh",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "cabs",
    "carg",
    "cbrt",
    "ccos",
    "cexp",
    "clog",
    "cos",
    "cosh",
    "cpow",
    "csin",
    "csqrt",
    "erf",
    "erfc",
    "exp",
    "exp10",
    "exp2",
    "expm1",
    "fdim",
    "fma",
    "fmod",
    "hypot",
    "ilogb",
    "j0",
    "j1",
    "ldexp",
    "llrint",
    "llround",
    "log",
    "log10",
    "log1p",
    "log2",
    "logb",
    "lrint",
    "lround",
    "nextafter",
    "pow",
    "remainder",
    "scalbn",
    "sin",
    "sinh",
    "sqrt",
    "tan",
    "tanh",
    "tgamma",
    "y0",
    "y1",
];

/// The compiler's own routines for complex arithmetic.
const COMPLEX: &[&str] = &["__mulsc3", "__muldc3", "__divsc3", "__divdc3"];

/// The functions that every libmvec has.
const VECTOR: &[&str] = &["cos", "exp", "log", "pow", "sin"];

/// libmvec's instruction sets: the letter in its names, the feature that it needs, and the bits in a vector.
const INSTRUCTION_SETS: [(char, &str, u64); 3] = [('b', "+sse2", 128), ('d', "+avx2", 256), ('e', "+avx512f", 512)];

pub fn is_pure(name: &str) -> bool {
    PURE.contains(&name) || name.strip_suffix('f').is_some_and(|name| PURE.contains(&name)) || COMPLEX.contains(&name)
}

pub fn drop_errno(module: &Module) {
    for function in module.functions().into_iter().filter(|f| f.is_declaration() && is_pure(&f.name())) {
        function.add_attribute(Place::Function, Attribute::no_memory());
        ["nounwind", "willreturn"].into_iter().for_each(|flag| function.add_flag(flag));
    }
}

/// Lists, on each call that has them, the vector versions that a processor with `features` can run.
pub fn offer_vector_versions(module: &Module, features: &str) {
    let sets = INSTRUCTION_SETS.into_iter().filter(|&(_, needed, _)| features.split(',').any(|has| has == needed));
    let mut offered = Vec::new();
    for name in VECTOR {
        for (ty, suffix, overload) in [(Type::f64(), "", "f64"), (Type::f32(), "f", "f32")] {
            let spellings = [format!("{name}{suffix}"), format!("llvm.{name}.{overload}")];
            let scalars = spellings.iter().filter_map(|spelling| module.function(spelling));
            for scalar in scalars.filter(|scalar| scalar.is_declaration()) {
                let arity = scalar.parameters().len();
                let variant = |(set, _, bits): (char, &str, u64)| {
                    let lanes = bits / (8 * module.size_of(ty));
                    let (shape, vector) = (format!("N{lanes}{}", "v".repeat(arity)), ty.vector(lanes as u32));
                    let symbol = format!("_ZGV{set}{shape}_{name}{suffix}");
                    let function = module.declare(&symbol, vector.function(&vec![vector; arity]));
                    function.add_attribute(Place::Function, Attribute::no_memory());
                    function.add_flag("willreturn");
                    offered.push(*function);
                    format!("_ZGV_LLVM_{shape}_{}({symbol})", scalar.name())
                };
                let variants = sets.clone().map(variant).collect::<Vec<_>>().join(",");
                scalar
                    .calls()
                    .iter()
                    .for_each(|call| call.set_text_attribute("vector-function-abi-variant", &variants));
            }
        }
    }
    module.extend_list("llvm.compiler.used", &offered);
}
