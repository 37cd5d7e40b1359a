//! Offloads `do concurrent`, by writing it as the OpenACC construct that means the same.
//!
//! ```fortran
//! do concurrent (i = 1:n, j = 1:m, mask) local(t)   =>   !$acc kernels loop independent collapse(2) private(t)
//!                                                        do j = 1, m;  do i = 1, n;  if (.not. mask) cycle
//! ```

use ferry_directive::{Association, Dialect, Leaf, Standard};

use super::parse::ends_unit;
use super::statement::{after, do_control, named, procedure_name};
use crate::source::text::{name, parenthesised, split, squeeze};
use crate::source::{Line, Statement};

/// The lines before a loop's body, and the statements that end it.
struct Nest {
    opening: Vec<Line>,
    closing: Vec<String>,
}

/// Rewrites each outermost `do concurrent` that ends with `end do`, unless it may run on a device or in a team already.
pub fn offload_concurrent(lines: Vec<Line>) -> Vec<Line> {
    let (mut output, mut open, mut closing) = (Vec::new(), Vec::<Option<u32>>::new(), None::<(usize, Vec<String>)>);
    // The unit is pure or for devices; the directive that is open; the loop depth at which a loop directive ends.
    let (mut stays, mut region, mut governed) = (false, None::<String>, None);
    for (at, line) in lines.iter().enumerate() {
        let statement = match line {
            Line::Statement(statement) => statement,
            Line::Directive { standard, text, .. } => {
                region = region.filter(|name| !squeeze(text).starts_with(&format!("end{name}")));
                if let Some(directive) = ferry_directive::parse(text, *standard, Dialect::Fortran).directive {
                    let has = |leaves: &[Leaf]| leaves.iter().any(|&leaf| directive.has(leaf));
                    stays |= has(&[Leaf::DeclareTarget, Leaf::AccRoutine])
                        && directive.clauses.iter().all(|it| it.kind.items().is_empty());
                    match directive.association() {
                        Association::LoopNest => governed = governed.or(Some(open.len())),
                        _ if has(&[Leaf::Target, Leaf::Parallel, Leaf::Teams])
                            || directive.leaves[0].is_acc_compute() =>
                        {
                            region = region.or(Some(squeeze(&directive.name())));
                        }
                        _ => {}
                    }
                }
                output.push(line.clone());
                continue;
            }
        };
        let code = &statement.code;
        stays = stays && !ends_unit(code)
            || procedure_name(code).is_some() && (code.contains("pure") || code.contains("elemental"));
        if let Some((label, control)) = do_control(code) {
            open.push(label);
            let is_free = label.is_none() && !stays && region.is_none() && governed.is_none() && closing.is_none();
            if let Some(nest) = is_free.then(|| nest(statement, control, &lines[at + 1..])).flatten() {
                closing = Some((open.len(), nest.closing));
                output.extend(nest.opening);
                continue;
            }
        }
        output.push(line.clone());
        let (depth, ends_own) = (open.len(), after(code, "enddo").is_some() && open.last() == Some(&None));
        while statement.label.is_some() && open.last() == Some(&statement.label) {
            open.pop();
        }
        open.truncate(open.len() - usize::from(ends_own));
        if open.len() < depth {
            governed = governed.filter(|&own| own < open.len());
            let ends = closing.take_if(|(own, _)| *own > open.len()).into_iter().flat_map(|(_, ends)| ends);
            output.extend(ends.map(|end| Line::Statement(statement.beside(end))));
        }
    }
    output
}

fn nest(head: &Statement, control: &str, following: &[Line]) -> Option<Nest> {
    let (header, mut rest) = parenthesised(control.strip_prefix("concurrent")?)?;
    let (ty, header) = header
        .split_once("::")
        .filter(|(ty, _)| !ty.contains('['))
        .map_or((None, header), |(ty, rest)| (Some(ty), rest));
    let is_index = |item: &&str| name(item).1.starts_with('=') && split(item, b':').len() > 1;
    let (mut indices, mask): (Vec<_>, Vec<_>) = split(header, b',').into_iter().partition(is_index);
    // The index that comes first in subscripts walks through memory, so it goes innermost.
    let body = following.iter().filter_map(|line| if let Line::Statement(it) = line { Some(&it.code) } else { None });
    let body: String = body.take_while(|code| !code.starts_with("enddo")).cloned().collect();
    indices.sort_by_key(|index| body.matches(&format!("({},", name(index).0)).count());

    let (mut clauses, mut initial) = (format!("kernels loop independent collapse({})", indices.len()), Vec::new());
    while let (word, Some((list, after))) = (name(rest).0, parenthesised(name(rest).1)) {
        match word {
            "local" => clauses += &format!(" private({list})"),
            "reduce" => clauses += &format!(" reduction({list})"),
            "local_init" => initial.extend(list.split(',')),
            _ => {}
        }
        rest = after;
    }
    // Each iteration's copy starts from the value outside, which an associate name keeps in reach.
    let originals: Vec<_> = initial.iter().map(|name| format!("__ferry_initial_{name} => {name}")).collect();
    clauses += &initial.iter().map(|name| format!(" private({name})")).collect::<String>();
    let names: Vec<_> = indices.iter().map(|index| name(index).0).collect();

    let statement = |code: String| Line::Statement(head.beside(code));
    let mut opening = vec![Line::Statement(head.replaced("continue")), statement("block".into())];
    opening.extend(ty.map(|ty| statement(format!("{ty} :: {}", names.join(", ")))));
    opening.extend((!initial.is_empty()).then(|| statement(format!("associate ({})", originals.join(", ")))));
    opening.push(Line::Directive { place: head.place.clone(), standard: Standard::OpenAcc, text: clauses });
    for (depth, index) in indices.iter().enumerate() {
        let label = named(&head.code)
            .0
            .filter(|_| depth + 1 == indices.len())
            .map_or(String::new(), |name| format!("{name}: "));
        opening.push(statement(format!("{label}do {}", split(index, b':').join(", "))));
    }
    opening.extend(mask.iter().map(|mask| statement(format!("if (.not. ({mask})) cycle"))));
    opening.extend(initial.iter().map(|name| statement(format!("{name} = __ferry_initial_{name}"))));
    let mut closing = vec!["end do".to_owned(); indices.len().checked_sub(1)?];
    closing.extend((!initial.is_empty()).then(|| "end associate".to_owned()));
    closing.push("end block".into());
    Some(Nest { opening, closing })
}
