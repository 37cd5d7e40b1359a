//! Turns each marked region into a function of its own, outermost first.
//!
//! ```text
//! if (__ferry_mark_parallel(1, site, flags, threads)) { use(x); __ferry_mark_end(1); }
//! ```
//! becomes `__ferry_region_parallel(body, site, flags, threads, x)`, and a kernel becomes `__ferry_op_launch`.

mod capture;
mod extent;
mod kernel;
mod marker;

use std::collections::{HashMap, HashSet, VecDeque};

use ferry_diag::Diagnostic;
use ferry_llvm::{Builder, Declare, Function, Module, Rescoper, Type, Value};

use self::capture::{Capture, How, Locals};
use self::extent::Extent;
use self::marker::{Begin, Kind};
use crate::device::UnitId;
use crate::{Result, companion, region, source};

/// Outlines every region, and returns the kernels.
pub(crate) fn outline(module: &Module, unit: UnitId) -> Result<Vec<Function>> {
    let mut outliner = Outliner { module, unit, kernels: Vec::new(), errors: Vec::new() };
    let holders: HashSet<_> = marker::begin_calls(module).into_iter().map(Value::function).collect();
    let mut pending: VecDeque<_> = module.definitions().into_iter().filter(|f| holders.contains(f)).collect();
    while let Some(function) = pending.pop_front() {
        match outliner.outline_outermost(function) {
            Ok(bodies) => pending.extend(bodies),
            Err(error) => outliner.errors.push(*error),
        }
    }
    if !outliner.errors.is_empty() {
        return Err(outliner.errors);
    }
    marker::erase_remains(module).map_err(source::internal_error)?;
    Ok(outliner.kernels)
}

/// Hides a front end's own variables from debuggers, and shows those that stand for the user's under the user's names.
fn as_the_user_knows_it(declare: Declare) -> Option<Declare> {
    let Some(role) = declare.name.strip_prefix("__ferry_") else { return Some(declare) };
    declare.pointee(role.strip_prefix("ref_")?.rsplit_once('_')?.0)
}

/// The outcome of a step that stops at its first error.
type Step<T> = std::result::Result<T, Box<Diagnostic>>;

struct Outliner<'a> {
    module: &'a Module,
    unit: UnitId,
    kernels: Vec<Function>,
    errors: Vec<Diagnostic>,
}

impl Outliner<'_> {
    /// Outlines the regions of `function` that lie in no other, and returns their bodies.
    fn outline_outermost(&mut self, function: Function) -> Step<Vec<Function>> {
        let extents = extent::outermost(self.module, function)?;
        if extents.is_empty() {
            return Ok(Vec::new());
        }
        let locals = Locals::of(function, &extents);
        let mut declares: HashMap<Value, Vec<Declare>> = HashMap::new();
        for declare in function.declares().into_iter().filter_map(as_the_user_knows_it) {
            declares.entry(declare.storage).or_default().push(declare);
        }
        let outline = |(index, extent): (usize, &Extent)| {
            let captures = locals.captures(index, extent);
            self.outline_region(function, extent, captures, &declares)
        };
        let bodies = extents.iter().enumerate().map(outline).collect();
        locals.erase_moved();
        Ok(bodies)
    }

    fn outline_region(
        &mut self,
        parent: Function,
        extent: &Extent,
        captures: Vec<Capture>,
        declares: &HashMap<Value, Vec<Declare>>,
    ) -> Function {
        let begin = &extent.begin;
        let (own, passed): (Vec<_>, Vec<_>) = captures.into_iter().partition(|capture| capture.how == How::Own);
        let mut parameters = begin.own_parameters();
        let own_count = parameters.len();
        if begin.kind != Kind::Kernel {
            parameters.extend(passed.iter().map(|capture| capture.passed_type()));
        }
        let body = self.new_body(parent, begin, &parameters);
        let entry = body.append_block();
        let blocks: Vec<_> = extent.blocks.iter().map(|block| block.move_into(body)).collect();
        let inside = Builder::before(Builder::at_end(entry).branch(blocks[0]));

        // What stands in the body for each value of the parent.
        let mut copies: Vec<_> = own.iter().map(|capture| (capture.value, capture.new_variable(&inside))).collect();
        let outside = Builder::before(begin.branch);
        outside.set_location(begin.call.location());
        if begin.kind == Kind::Kernel {
            let mut arguments = kernel::Arguments::new(self.module, begin, body, &inside, &outside);
            copies.extend(arguments.bind(&passed, &mut self.errors));
            arguments.launch();
        } else {
            begin.bind_own_parameters(body);
            let mut arguments = [&[*body], &begin.call.arguments()[1..]].concat();
            for (capture, parameter) in passed.iter().zip(&body.parameters()[own_count..]) {
                arguments.push(capture.argument(&outside));
                copies.push((capture.value, capture.receive(&inside, *parameter)));
            }
            let name = format!("{}{}", region::PREFIX, begin.kind.name());
            outside.call(self.module.declare(&name, Type::void().variadic_function(&[Type::ptr()])), &arguments);
        }
        let copy_of: HashMap<_, _> = copies.iter().copied().collect();
        for instruction in body.instructions() {
            crate::constants::substitute(instruction, &mut |value| copy_of.get(&value).copied());
        }
        outside.branch(begin.after);
        begin.erase();

        let line = begin.directive().0.map_or(0, |location| location.line);
        // Under the parent's own name, a breakpoint on the parent would stop here too.
        let name = format!("{}.{}", parent.source_name().unwrap_or_default(), begin.kind.name());
        if let Some(mut rescoper) = Rescoper::named(self.module, parent, body, &name, line) {
            rescoper.adopt_instructions();
            let own_storage = body.instructions().into_iter().filter(|value| declares.contains_key(value));
            let own_storage: Vec<_> = own_storage.map(|value| (value, value)).collect();
            for (old, new) in copies.into_iter().chain(own_storage) {
                declares.get(&old).into_iter().flatten().for_each(|declare| rescoper.declare(declare, new));
            }
        }
        body
    }

    fn new_body(&mut self, parent: Function, begin: &Begin, parameters: &[Type]) -> Function {
        let name = match begin.kind {
            Kind::Kernel => self.unit.kernel_name(parent, self.kernels.len()),
            kind => format!("{}.{}", parent.name(), kind.name()),
        };
        let body = companion(self.module, parent, &name, parameters);
        body.set_personality(parent.personality());
        body.set_text_attribute(source::SITE, &begin.site);
        if begin.kind == Kind::Kernel {
            self.kernels.push(body);
        }
        body
    }
}
