//! The sizes that OpenACC's clauses ask of a launch (sections 2.5.10 to 2.5.12, and 2.9.2 to 2.9.4).

use crate::model::{Clause, ClauseKind, Expr, Problem};

/// Each size is an expression of the base language.
#[derive(Clone, Default)]
pub struct Sizes {
    pub gangs: Option<String>,
    workers: Option<String>,
    lanes: Option<String>,
}

impl Sizes {
    /// The size that a clause gives, and the factors whose product it is.
    fn given_by<'c>(&mut self, clause: &'c Clause) -> Option<(&mut Option<String>, &'c [Expr])> {
        use std::slice::from_ref;
        Some(match &clause.kind {
            ClauseKind::NumGangs(all) => (&mut self.gangs, all),
            ClauseKind::Gang { count: Some(count), .. } => (&mut self.gangs, from_ref(count)),
            ClauseKind::NumWorkers(count) | ClauseKind::Worker(Some(count)) => (&mut self.workers, from_ref(count)),
            ClauseKind::VectorLength(count) | ClauseKind::Vector(Some(count)) => (&mut self.lanes, from_ref(count)),
            _ => return None,
        })
    }

    /// With those replaced that `clauses`, a compute construct's or a loop's, give.
    pub fn with(mut self, clauses: &[Clause], mut evaluate_product: impl FnMut(&[Expr]) -> String) -> Self {
        for clause in clauses {
            if let Some((size, factors)) = self.given_by(clause) {
                *size = Some(evaluate_product(factors));
            }
        }
        self
    }

    /// For a launch in which no loop takes the gangs.
    pub fn without_gangs(&self) -> Self {
        Self { gangs: None, ..self.clone() }
    }

    /// How many threads a gang has.
    pub fn threads(&self) -> Option<String> {
        [&self.workers, &self.lanes]
            .into_iter()
            .flatten()
            .cloned()
            .reduce(|workers, lanes| format!("{workers} * {lanes}"))
    }
}

/// Checks those sizes whose value `constant` knows.
pub fn check_sizes(clauses: &[Clause], constant: impl Fn(Expr) -> Option<i64>) -> Result<(), Problem> {
    for clause in clauses {
        let factors = Sizes::default().given_by(clause).map_or(&[][..], |(_, factors)| factors);
        if let Some(&bad) = factors.iter().find(|&&factor| constant(factor).is_some_and(|value| value < 1)) {
            return Err(Problem::new(bad, format!("`{}` must be positive", clause.name)));
        }
    }
    Ok(())
}
