//! What the lists in a gfortran module file stand for.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::Result;
use crate::tree::{DAMAGED, Node};

/// The generics of the file's first list, in its order. Each relation has two spellings.
const OPERATORS: [&str; 25] = [
    "+", "-", "+", "-", "*", "/", "**", "//", ".and.", ".or.", ".eqv.", ".neqv.", "==", "/=", ">", ">=", "<", "<=",
    "==", "/=", ">", ">=", "<", "<=", ".not.",
];
/// The bit of `!GCC$ attributes no_arg_check` among the extended attributes.
const NO_ARG_CHECK: u32 = 1 << 5;

/// The number by which the file's parts refer to a symbol. It is "0" for none.
pub type Id<'a> = &'a str;

pub struct File<'a> {
    symbols: HashMap<Id<'a>, Symbol<'a>>,
    /// The public names that are not generic.
    pub names: BTreeMap<String, Id<'a>>,
    /// By name, or as `operator(+)`.
    pub generics: BTreeMap<String, Vec<Id<'a>>>,
    /// Each is a name, the first member, two flags and a binding label.
    pub commons: &'a [Node<'a>],
    pub equivalenced: BTreeSet<Id<'a>>,
}

/// What a symbol has in common with a derived type's component.
#[derive(Clone, Copy)]
pub struct Object<'a> {
    pub name: &'a str,
    /// The flavour, the intent, the kind of procedure, where its interface is from, three more, and then flags.
    attributes: &'a Node<'a>,
    /// The class, the kind or the derived type, the interface, three more, and a string's length.
    pub type_spec: &'a Node<'a>,
    /// The rank, the corank, the sort of array, and a lower and an upper bound for each dimension.
    pub shape: &'a Node<'a>,
    /// A constant's value, or a component's default.
    pub value: Option<&'a Node<'a>>,
}

#[derive(Clone, Copy)]
pub struct Symbol<'a> {
    pub object: Object<'a>,
    /// The module that declared it.
    pub module: &'a str,
    /// Its name in C, if it has one.
    pub label: &'a str,
    pub components: &'a [Node<'a>],
    pub next_in_common: Id<'a>,
    pub arguments: &'a Node<'a>,
    pub result: Id<'a>,
    /// Whether a derived type has procedures bound to it, final ones included.
    pub has_bindings: bool,
}

impl<'a> File<'a> {
    pub fn read(tree: &'a Node<'a>) -> Result<File<'a>> {
        let [operators, defined_operators, named, commons, equivalences, .., table, public] = tree.items() else {
            return Err(DAMAGED);
        };
        let mut symbols = HashMap::new();
        for entry in table.items().chunks(6) {
            let [id, name, module, label, _, body] = entry else { return Err(DAMAGED) };
            symbols.insert(id.text()?, Symbol::read(name.text()?, module.text()?, label.text()?, body)?);
        }
        let members = equivalences.items().iter().flat_map(Node::items);
        let equivalenced = members.filter_map(|variable| variable.word(3).ok()).collect();
        let (names, generics) = Default::default();
        let mut file = File { symbols, names, generics, commons: commons.items(), equivalenced };

        let spellings = OPERATORS.iter().map(|sign| format!("operator({sign})")).chain(["assignment(=)".into()]);
        for (name, specifics) in spellings.zip(operators.items()) {
            file.add_generic(name, specifics.words(0));
        }
        for entry in defined_operators.items() {
            file.add_generic(format!("operator(.{}.)", entry.word(0)?), entry.words(2));
        }
        for entry in named.items() {
            file.add_generic(entry.word(0)?.to_owned(), entry.words(2));
        }
        for entry in public.items().chunks(3) {
            let [name, _, id] = entry else { return Err(DAMAGED) };
            let (name, id) = (name.text()?, id.text()?);
            let object = file.symbol(id)?.object;
            // A derived type is listed under a capital, beside a generic for its constructor.
            if !name.starts_with(['_', '@']) && object.flavour() != "MODULE" && !object.has("GENERIC") {
                file.names.insert(name.to_ascii_lowercase(), id);
            }
        }
        Ok(file)
    }

    fn add_generic(&mut self, name: String, specifics: impl Iterator<Item = Id<'a>>) {
        let is_procedure = |id: &Id| self.symbols.get(id).is_some_and(|it| it.object.flavour() == "PROCEDURE");
        for id in specifics.filter(is_procedure) {
            self.generics.entry(name.clone()).or_default().push(id);
        }
    }

    pub fn symbol(&self, id: Id) -> Result<Symbol<'a>> {
        self.symbols.get(id).copied().ok_or(DAMAGED)
    }

    /// The members of a common block, in order.
    pub fn members(&self, common: &Node<'a>) -> Result<Vec<Id<'a>>> {
        let next = |id: &Id| self.symbols.get(id).map(|member| member.next_in_common).filter(|&next| next != "0");
        Ok(std::iter::successors(Some(common.word(1)?), next).take(self.symbols.len()).collect())
    }
}

impl<'a> Symbol<'a> {
    fn read(name: &'a str, module: &'a str, label: &'a str, body: &'a Node<'a>) -> Result<Symbol<'a>> {
        let mut fields = body.items().iter();
        let mut next = || fields.next().ok_or(DAMAGED);
        let (attributes, components) = (next()?, next()?.items());
        if !components.is_empty() {
            next()?;
        }
        let (type_spec, _, next_in_common, arguments) = (next()?, next()?, next()?.text()?, next()?);
        let value = (attributes.word(0)? == "PARAMETER").then(&mut next).transpose()?;
        let (shape, result) = (next()?, next()?.text()?);
        let has_bindings = next()?.items().iter().any(|bindings| !bindings.is_empty());
        let object = Object { name, attributes, type_spec, shape, value };
        Ok(Symbol { object, module, label, components, next_in_common, arguments, result, has_bindings })
    }

    /// Its name in gfortran's object files, if it is defined in a module.
    pub fn link_name(&self) -> String {
        match self.label {
            "" => format!("__{}_MOD_{}", self.module, self.object.name),
            label => label.to_owned(),
        }
    }

    pub fn binding(&self) -> String {
        format!("bind(c,name=\"{}\")", self.link_name())
    }

    /// The same for one thing in every file that lists it.
    pub fn identity(&self) -> (String, String) {
        (self.module.to_owned(), self.object.name.to_ascii_lowercase())
    }
}

impl<'a> Object<'a> {
    pub fn component(entry: &'a Node<'a>) -> Result<Object<'a>> {
        let [_, name, type_spec, shape, _, _, attributes, _, rest @ ..] = entry.items() else { return Err(DAMAGED) };
        Ok(Object { name: name.text()?, attributes, type_spec, shape, value: rest.first().filter(|it| !it.is_empty()) })
    }

    fn attribute(&self, index: usize) -> &'a str {
        self.attributes.word(index).unwrap_or_default()
    }

    pub fn flavour(&self) -> &'a str {
        self.attribute(0)
    }

    pub fn intent(&self) -> Option<&'a str> {
        Some(self.attribute(1)).filter(|intent| !intent.starts_with("UNKNOWN"))
    }

    pub fn has_explicit_interface(&self) -> bool {
        self.attribute(3) != "UNKNOWN"
    }

    pub fn takes_any_type(&self) -> bool {
        self.attribute(5).parse().is_ok_and(|bits: u32| bits & NO_ARG_CHECK != 0)
    }

    pub fn extends_a_type(&self) -> bool {
        self.attribute(6) != "0"
    }

    pub fn has(&self, flag: &str) -> bool {
        self.attributes.words(7).any(|word| word == flag)
    }

    /// "INTEGER", "DERIVED" and so on, or "UNKNOWN".
    pub fn class(&self) -> &'a str {
        self.type_spec.word(0).unwrap_or_default()
    }
}
