//! Checks how directives nest, and that control neither enters nor leaves a region by a jump.

use ferry_diag::Diagnostic;
use ferry_directive::{Dialect, Leaf, check_nesting};

use crate::Program;
use crate::facts::{Jump, RegionId, StmtId, StmtKind, Writer};

/// Directives may be nested this deep.
const MAX_DEPTH: usize = 200;

pub fn check(program: &Program) -> Vec<Diagnostic> {
    let mut messages = Vec::new();
    // What the front end makes of an array statement may stand wherever that can.
    let is_checked = |&region: &RegionId| program[region].writer != Writer::ArrayStatement;
    for region in (0..program.regions.len()).map(RegionId).filter(is_checked) {
        let around = program.regions_around(program[region].statement).filter(is_checked);
        let around = around.map(|outer| program.directive(outer));
        let mut around: Vec<_> = around.filter(|outer| !outer.has(Leaf::AccDeclare)).collect();
        if around.len() >= MAX_DEPTH {
            return vec![*program.error(region, format!("directives are nested more than {MAX_DEPTH} deep"))];
        }
        if program.falls_back_to_order(region) {
            let warning = Diagnostic::warning("offload-early-exit", "this loop may end early, so it runs in order");
            messages.push(warning.at(program.location(region)).hint("write `seq`, or let every iteration run"));
        }
        around.reverse();
        if let Some(problem) = check_nesting(program.directive(region), &around) {
            messages.push(*program.refusal(region, problem));
        }
    }
    for (index, statement) in program.statements.iter().enumerate() {
        if let StmtKind::Jump(jump) = statement.kind {
            messages.extend(check_jump(program, StmtId(index), jump));
        }
    }
    messages.dedup();
    messages
}

/// The regions around a statement that have one entry and one exit, from the innermost.
fn closed_regions(program: &Program, statement: StmtId) -> Vec<RegionId> {
    let is_open = |leaf| matches!(leaf, Leaf::Assume | Leaf::Unroll | Leaf::AccDeclare);
    program.regions_around(statement).filter(|&region| !is_open(program.directive(region).innermost())).collect()
}

fn check_jump(program: &Program, from: StmtId, jump: Jump) -> Option<Diagnostic> {
    let (Jump::To(to) | Jump::Out(to)) = jump else { return None };
    let (mut here, there) = (closed_regions(program, from), closed_regions(program, to));
    // C ends a data region however its scope is left. In Fortran, the jumps that can be moved out of one have been.
    let ends_itself = |region| program.directive(region).is_data_region() && !program.is_fortran();
    here.retain(|&region| there.contains(&region) || !program.is_plain_loop(region) && !ends_itself(region));
    let ends_shared_loop = |&region: &RegionId| {
        let is_serial = program.is_in_order(region);
        // Fortran programs do `exit` an inner one, which then runs in order.
        let depth = if program.is_fortran() { 1 } else { usize::MAX };
        jump == Jump::Out(to) && !is_serial && program.associated_loops(region).iter().take(depth).any(|&it| it == to)
    };
    let left = here.first().filter(|region| !there.contains(region) || ends_shared_loop(region));
    let (region, verb) = match left {
        Some(&region) => (region, "leave"),
        None => (*there.first().filter(|region| !here.contains(region))?, "enter"),
    };
    let origin = program[from].origin;
    let subject = match program.dialect {
        Dialect::Fortran => "this jump".to_owned(),
        _ => format!("`{}`", program.source.quote(origin).split(|c: char| !c.is_alphabetic()).next()?),
    };
    let error = Diagnostic::error(format!("{subject} cannot {verb} a `{}` region", program.directive(region).name()));
    Some(
        error
            .at(program.source.location(origin))
            .note(program.location(region), "the region starts here")
            .hint("a region has one entry and one exit; set a flag and test it afterwards"),
    )
}
