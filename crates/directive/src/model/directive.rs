//! A whole directive: its leaves, its argument and its clauses.

use super::{Association, Cancelled, Clause, ClauseKind, ErrorTime, Expr, Item, Leaf, Name, ReductionOp, Span};
use super::{DataAction, Dialect, Standard, StepKind, WaitArgument};

#[derive(Clone, Debug, PartialEq)]
pub struct Directive {
    /// From the outermost to the innermost; never empty. A `declare target` that opens a block is
    /// [`Leaf::BeginDeclareTarget`]; in Fortran it opens none.
    pub leaves: Vec<Leaf>,
    pub dialect: Dialect,
    pub span: Span,
    pub name_span: Span,
    pub argument: Argument,
    /// In the order written. The list of `declare target(list)` is an `enter` clause here.
    pub clauses: Vec<Clause>,
}

/// What comes between a directive's name and its clauses.
#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    None,
    /// The name of a `critical` section.
    Critical(Name),
    /// The list of `flush`, `threadprivate`, `groupprivate` or `allocate`, or the object of `depobj`. Fortran's `allocate` may have an
    /// empty one, before an `allocate` statement.
    Items(Vec<Item>),
    Cache {
        items: Vec<Item>,
        is_readonly: bool,
    },
    Cancel(Cancelled),
    /// The variant of `declare variant`, or the function that `routine` or Fortran's `declare simd` names.
    Function(Name),
    /// Fortran's `declare variant(base : variant)`.
    Variant {
        base: Name,
        variant: Name,
    },
    /// `declare mapper([id:] type variable)`; `id` is `None` for the default mapper.
    Mapper {
        id: Option<Name>,
        type_name: Span,
        variable: Name,
    },
    /// `declare induction(op : (type, step type), …)`
    Induction {
        op: ReductionOp,
        types: Vec<[Span; 2]>,
    },
    /// `declare reduction(op : types : combiner)`, also if the combiner is written as a clause.
    Reduction {
        op: ReductionOp,
        types: Vec<Span>,
        combiner: Expr,
    },
    Wait(WaitArgument),
}

impl Directive {
    /// A C directive with no argument and no clauses.
    pub fn new(leaves: Vec<Leaf>, span: Span, name_span: Span) -> Self {
        Self { leaves, dialect: Dialect::C, span, name_span, argument: Argument::None, clauses: Vec::new() }
    }

    /// The list of `cache`, and nothing for any other directive.
    pub fn cached(&self) -> &[Item] {
        if let Argument::Cache { items, .. } = &self.argument { items } else { &[] }
    }

    pub fn standard(&self) -> Standard {
        self.leaves[0].standard()
    }

    /// The name for messages, such as `target teams loop`.
    pub fn name(&self) -> String {
        self.leaves.iter().map(|leaf| leaf.name_in(self.dialect)).collect::<Vec<_>>().join(" ")
    }

    pub fn has(&self, leaf: Leaf) -> bool {
        self.leaves.contains(&leaf)
    }

    /// Whether its code stays where it is, and only sees data that is on a device meanwhile.
    pub fn is_data_region(&self) -> bool {
        matches!(self.leaves[0], Leaf::TargetData | Leaf::AccData | Leaf::AccHostData)
    }

    /// Whether its code runs on a device.
    pub fn is_kernel(&self) -> bool {
        self.leaves[0] == Leaf::Target || self.leaves[0].is_acc_compute()
    }

    pub fn transforms_loops(&self) -> bool {
        !self.leaves[0].generated_loops().is_empty() && self.association() != Association::Declarative
    }

    pub fn innermost(&self) -> Leaf {
        self.leaves[self.leaves.len() - 1]
    }

    pub fn kinds(&self) -> impl Iterator<Item = &ClauseKind> {
        self.clauses.iter().map(|clause| &clause.kind)
    }

    /// Reads `a[n][m]` in an OpenACC data clause as `a[0:n][0:m]`, as PGI's compilers did.
    pub fn take_subscripts_as_lengths(&mut self) {
        for clause in &mut self.clauses {
            let ClauseKind::Data { action, items, .. } = &mut clause.kind else { continue };
            let takes_pointers = matches!(action, DataAction::Attach | DataAction::Detach | DataAction::Deviceptr);
            for item in items.iter_mut().filter(|item| !takes_pointers && !item.has_section()) {
                for step in item.steps.iter_mut().rev() {
                    let StepKind::Index(length) = step.kind else { break };
                    step.kind = StepKind::Section { lower: None, length: Some(length), stride: None };
                }
            }
        }
    }

    /// Whether it is OpenACC's `loop seq` and asks for nothing else, so that on the host it means nothing.
    pub fn is_bare_seq(&self) -> bool {
        self.leaves == [Leaf::AccLoop]
            && self.kinds().any(|kind| *kind == ClauseKind::Seq)
            && self.kinds().all(|kind| matches!(kind, ClauseKind::Seq | ClauseKind::Independent))
    }

    pub fn association(&self) -> Association {
        match self.innermost() {
            Leaf::Ordered if self.kinds().any(|kind| matches!(kind, ClauseKind::Doacross(_))) => {
                Association::Standalone
            }
            Leaf::Error if self.kinds().any(|kind| *kind == ClauseKind::At(ErrorTime::Execution)) => {
                Association::Standalone
            }
            Leaf::Nothing if !self.clauses.is_empty() => Association::LoopNest,
            Leaf::AccRoutine if self.argument != Argument::None => Association::Declarative,
            Leaf::AccRoutine | Leaf::DeclareSimd | Leaf::DeclareVariant if self.dialect == Dialect::Fortran => {
                Association::Declarative
            }
            leaf => leaf.association(),
        }
    }
}

impl Argument {
    /// What a `declare reduction` or `declare induction` defines, and for which types.
    pub fn operation(&self) -> Option<(&ReductionOp, Vec<Span>)> {
        match self {
            Self::Reduction { op, types, .. } => Some((op, types.clone())),
            Self::Induction { op, types } => Some((op, types.iter().map(|&[ty, _]| ty).collect())),
            _ => None,
        }
    }
}

impl Directive {
    /// The collector and the inductor of a `declare induction`.
    pub fn induction_steps(&self) -> Option<[Span; 2]> {
        let collector =
            self.kinds().find_map(|kind| if let ClauseKind::Collector(it) = kind { Some(*it) } else { None });
        let inductor = self.kinds().find_map(|kind| if let ClauseKind::Inductor(it) = kind { Some(*it) } else { None });
        Some([collector?, inductor?])
    }
}
