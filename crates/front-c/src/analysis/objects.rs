//! NVIDIA's compilers take `x[:1]` in a data clause for `x` itself, if that is neither an array nor a pointer.
//! Programs write it for references.

use ferry_directive::{ClauseKind, Item, Span, Standard, StepKind};

use super::Written;
use crate::clang::Unit;

/// The text of each OpenACC directive with those sections blanked, if the probes in `unit` show that there are any.
pub fn without_sections_of_objects(unit: &Unit, written: &[Written]) -> Option<Vec<String>> {
    let errors: Vec<_> =
        unit.messages().into_iter().filter(|it| it.is_error && it.text.contains("subscript")).collect();
    let (mut texts, mut is_changed) = (Vec::new(), false);
    for Written { directive, text, probe } in written.iter().filter(|it| it.directive.standard() == Standard::OpenAcc) {
        let mut changed = text.clone();
        let clauses = directive.kinds().filter(|kind| matches!(kind, ClauseKind::Data { .. }));
        for item in clauses.flat_map(ClauseKind::items) {
            if let Some(section) = section_of_one(item, text)
                && let Some(probed) = probe.stand_ins.get(&item.span)
                && errors.iter().any(|error| probed.contains(&error.offset))
            {
                changed.replace_range(section.start..section.end, &" ".repeat(section.end - section.start));
                is_changed = true;
            }
        }
        texts.push(changed);
    }
    is_changed.then_some(texts)
}

/// The `[:1]` or `[0:1]` that is the item's only subscript.
fn section_of_one(item: &Item, text: &str) -> Option<Span> {
    let (last, before) = item.steps.split_last()?;
    let StepKind::Section { lower, length: Some(length), stride: None } = last.kind else { return None };
    let is_plain = before.iter().all(|step| matches!(step.kind, StepKind::Member(_) | StepKind::Arrow(_)));
    let is_first = lower.is_none_or(|lower| lower.of(text) == "0") && length.of(text) == "1";
    (is_plain && is_first).then(|| Span::new(item.prefix(before.len()).end, last.end))
}
