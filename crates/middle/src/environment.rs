//! Passing a region's live-ins through memory, to a body that another thread or a later task runs.

use ferry_llvm::{Builder, Function, Module, Rescoper, Type, Value};

use crate::Region;

/// The live-ins that a body uses, as the fields of a structure.
pub struct Environment {
    pub ty: Type,
    body: Function,
    /// For each of the body's parameters, the value to store, if it needs one.
    values: Vec<Option<Value>>,
}

impl Environment {
    /// For a region whose body takes only live-ins.
    pub fn of(region: &Region) -> Self {
        let pairs = region.body.parameters().into_iter().zip(&region.live_ins);
        let values: Vec<_> = pairs.map(|(parameter, &value)| parameter.is_used().then_some(value)).collect();
        let ty = Type::structure(&values.iter().flatten().map(|value| value.ty()).collect::<Vec<_>>());
        Self { ty, body: region.body, values }
    }

    pub fn store(&self, builder: &Builder, memory: Value) {
        for (index, &value) in self.values.iter().flatten().enumerate() {
            builder.store(value, builder.field(self.ty, memory, index));
        }
    }

    /// Loads the live-ins and calls the body with them.
    pub fn call_body(&self, builder: &Builder, memory: Value) -> Value {
        let mut fields = 0..;
        let argument = |(parameter, value): (Value, &Option<Value>)| match value.and_then(|_| fields.next()) {
            Some(index) => builder.load(parameter.ty(), builder.field(self.ty, memory, index)),
            None => parameter.ty().zero(),
        };
        let arguments: Vec<_> = self.body.parameters().into_iter().zip(&self.values).map(argument).collect();
        builder.call(self.body, &arguments)
    }

    /// A new function, `void (ptr memory)`, that does only [`Self::call_body`].
    pub fn entry_point(&self, module: &Module) -> Function {
        let name = format!("{}.entry", self.body.name());
        let entry = companion(module, self.body, &name, &[Type::ptr()]);
        Rescoper::new(module, self.body, entry, self.body.source_line().map_or(0, |at| at.line));
        let builder = Builder::at_end(entry.append_block());
        self.call_body(&builder, entry.parameters()[0]);
        builder.ret(None);
        entry
    }
}

/// The attributes that say how a function is compiled, as opposed to what it does.
const INHERITED: &[&str] = &[
    "minsize",
    "mustprogress",
    "noredzone",
    "null_pointer_is_valid",
    "optnone",
    "optsize",
    "sanitize_address",
    "sanitize_memory",
    "sanitize_thread",
    "ssp",
    "sspreq",
    "sspstrong",
    "strictfp",
    "uwtable",
];

/// A new internal function with no body or result, compiled as `original` is.
pub fn companion(module: &Module, original: Function, name: &str, parameters: &[Type]) -> Function {
    let function = module.add_function(name, Type::void().function(parameters));
    function.internalize();
    for attribute in original.attributes(ferry_llvm::Place::Function) {
        let inherited = match attribute.key() {
            Some(key) => !key.starts_with("ferry-") && !key.starts_with("_ZGV"),
            None => INHERITED.iter().any(|name| attribute.is_named(name)),
        };
        if inherited {
            function.add_attribute(ferry_llvm::Place::Function, attribute);
        }
    }
    if function.has_flag("optnone") {
        function.add_flag("noinline");
    }
    function.add_flag("nounwind");
    function
}
