//! Changes the directives in preprocessed text, and leaves it text that still has directives.

use ferry_diag::Diagnostic;
use ferry_directive::Standard;

use crate::Language;
use crate::analysis::take_expansions;
use crate::source::{Pragma, Source, find_pragmas, spliced};

type Text = Result<String, Vec<Diagnostic>>;

/// With each OpenMP directive cut down to what `-fopenmp-simd` heeds.
pub fn only_simd(preprocessed: &[u8], language: Language) -> Text {
    let source = decode(preprocessed)?;
    Ok(replace(&source, find_pragmas(&source.text), Standard::OpenMp, |pragma| {
        // An attribute may share its line with code, or span several.
        let [before, after] = [pragma.range.start, pragma.range.end].map(|at| source.line_marker(at));
        let part = ferry_directive::simd_part(&pragma.text, language.dialect());
        part.map(|part| format!("{before}#pragma omp {part}")).unwrap_or_default() + &after
    }))
}

/// With the macros in each OpenACC directive replaced, as they are in `expanded` (see [`crate::Request`]).
pub fn with_acc_expanded(preprocessed: &[u8], expanded: &[u8]) -> Text {
    let source = decode(preprocessed)?;
    let mut pragmas = find_pragmas(&source.text);
    take_expansions(&mut pragmas, &source, &decode(expanded)?);
    Ok(replace(&source, pragmas, Standard::OpenAcc, |pragma| format!("#pragma acc {}", pragma.text)))
}

/// With the OpenACC directives replaced by `texts`, in order.
pub fn with_acc_texts(preprocessed: &[u8], texts: Vec<String>) -> Text {
    let source = decode(preprocessed)?;
    let mut pragmas = find_pragmas(&source.text);
    for (pragma, text) in pragmas.iter_mut().filter(|pragma| pragma.standard == Standard::OpenAcc).zip(texts) {
        pragma.text = text;
    }
    Ok(replace(&source, pragmas, Standard::OpenAcc, |pragma| format!("#pragma acc {}", pragma.text)))
}

fn decode(bytes: &[u8]) -> Result<Source, Vec<Diagnostic>> {
    Source::decode(bytes).map_err(|error| vec![*error])
}

fn replace(source: &Source, pragmas: Vec<Pragma>, standard: Standard, new: impl Fn(&Pragma) -> String) -> String {
    let own = pragmas.iter().filter(|pragma| pragma.standard == standard);
    spliced(&source.text, 0..source.text.len(), own.map(|pragma| (pragma.range.clone(), new(pragma))))
}
