//! Whether the iterations of a loop that is made from an assignment keep to their own elements.
//!
//! Fortran promises that no two of them assign the same element, so the same subscripts mean the same iteration. In
//! the expressions here, the loops' variables are [`Kind::Index`].

use crate::symbols::{Storage, Symbols, Variable};
use crate::typed::{Expr, Kind, is_inquiry};

/// The variable and the components that a designator names, each with its subscripts.
pub type Route<'e> = Vec<(&'e Variable, &'e [Expr<'e>])>;

pub fn route<'e>(symbols: &Symbols, designator: &'e Expr<'e>) -> Route<'e> {
    let (mut parts, mut subscripts) = (Vec::new(), &[][..]);
    for step in designator.steps() {
        match &step.kind {
            Kind::Subscripted(_, own) => subscripts = own,
            // It may be named or left out.
            Kind::Component(_, parent) if symbols.all[parent.id].has("ParentComp") => {}
            Kind::Object(object) | Kind::Component(_, object) => parts.push((object, std::mem::take(&mut subscripts))),
            _ => {}
        }
    }
    parts.reverse();
    parts
}

pub fn varies(subscript: &Expr) -> bool {
    subscript.any(&|part| matches!(part.kind, Kind::Index))
}

fn last_pointer(route: &Route) -> Option<usize> {
    route.iter().rposition(|(object, _)| object.storage == Storage::Pointer)
}

/// Whether `one` may lead into storage that `other` reaches by another way.
fn may_alias(symbols: &Symbols, one: &Route, other: &Route) -> bool {
    let (root, other_root) = (one[0].0, other[0].0);
    let is_target = other_root.is_target || last_pointer(other).is_some();
    let is_target_dummy = root.is_target && symbols.all[root.id].has("dummy");
    last_pointer(one).is_some() && is_target
        || root.id != other_root.id && (root.is_aliased || is_target_dummy && is_target)
}

/// Whether `other` may be, in one iteration, what `target` is in another.
fn may_collide(symbols: &Symbols, target: &Route, other: &Route) -> bool {
    let codes = |subscripts: &[Expr]| subscripts.iter().map(|it| it.code.to_owned()).collect::<Vec<_>>();
    let pairs = || target.iter().zip(other);
    let before_pointer = last_pointer(target).max(last_pointer(other)).unwrap_or(0);
    let is_same_array = pairs().all(|(one, two)| one.0.id == two.0.id)
        && pairs().take(before_pointer).all(|(one, two)| codes(one.1) == codes(two.1))
        && last_pointer(other) < Some(target.len());
    if !is_same_array {
        return may_alias(symbols, target, other) || may_alias(symbols, other, target);
    }
    let subscripts = || pairs().flat_map(|(one, two)| one.1.iter().enumerate().map(|(at, own)| (own, two.1.get(at))));
    let are_apart =
        subscripts().any(|(one, two)| one.integer().zip(two.and_then(Expr::integer)).is_some_and(|it| it.0 != it.1));
    let differ = |(one, two): (&Expr, Option<&Expr>)| {
        two.is_none_or(|two| two.code != one.code) && (varies(one) || two.is_some_and(varies))
    };
    let is_inside = target.iter().skip(other.len()).any(|(_, subscripts)| subscripts.iter().any(varies));
    !are_apart && (subscripts().any(differ) || is_inside)
}

/// Whether a function can read the array without being given it.
pub fn is_exposed(symbols: &Symbols, target: &Route) -> bool {
    let (root, symbol) = (target[0].0, &symbols.all[target[0].0.id]);
    let is_own = (symbols.is_automatic(root.id) || symbol.has("dummy")) && !symbol.has("HostAssociated");
    !is_own || root.is_target || last_pointer(target).is_some()
}

/// Whether evaluating `expr` in one iteration may touch what another assigns as `target`.
pub fn conflicts(symbols: &Symbols, target: &Route, expr: &Expr) -> bool {
    let in_any = |all: &[&Expr]| all.iter().any(|operand| conflicts(symbols, target, operand));
    let in_subscripts = |designator: &Expr| designator.steps().any(|it| in_any(it.operands().get(1..).unwrap_or(&[])));
    match &expr.kind {
        _ if expr.object().is_some() => may_collide(symbols, target, &route(symbols, expr)) || in_subscripts(expr),
        Kind::Intrinsic { name, .. }
            if is_inquiry(name) && expr.operands().first().is_some_and(|it| it.object().is_some()) =>
        {
            in_subscripts(expr.operands()[0]) || in_any(&expr.operands()[1..])
        }
        Kind::Unknown(_) => true,
        Kind::Call(_) => is_exposed(symbols, target) || in_any(&expr.operands()),
        _ => in_any(&expr.operands()),
    }
}
