//! The constructs that directives are made of.

use super::{Dialect, Standard};

/// What code a directive applies to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Association {
    /// None: it is executed where it stands.
    Standalone,
    /// The next statement.
    Statement,
    /// The next loop nest.
    LoopNest,
    /// None: it declares something where it stands.
    Declarative,
    /// The next function declaration or definition.
    Declaration,
    /// Everything up to the matching `End`.
    Begin,
    End,
    /// It divides the statements of the enclosing construct: `section` and `scan`.
    Separator,
    /// Whatever the selected variant of a `metadirective` applies to.
    OfVariant,
}

macro_rules! leaves {
    ($($standard:ident { $($variant:ident $name:literal $association:ident,)+ })+) => {
        /// A construct that is not combined, or a directive that is no construct.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Leaf { $($($variant,)+)+ }

        impl Leaf {
            pub const ALL: &'static [Leaf] = &[$($(Self::$variant,)+)+];

            pub fn name(self) -> &'static str {
                match self { $($(Self::$variant => $name,)+)+ }
            }

            pub fn standard(self) -> Standard {
                match self { $($(Self::$variant)|+ => Standard::$standard,)+ }
            }

            /// The association of its usual form; [`Directive::association`](super::Directive::association) knows all.
            pub(crate) fn association(self) -> Association {
                match self { $($(Self::$variant => Association::$association,)+)+ }
            }
        }
    };
}

leaves! {
    OpenMp {
        Target "target" Statement,
        TargetData "target data" Statement,
        TargetEnterData "target enter data" Standalone,
        TargetExitData "target exit data" Standalone,
        TargetUpdate "target update" Standalone,
        Teams "teams" Statement,
        Distribute "distribute" LoopNest,
        Parallel "parallel" Statement,
        For "for" LoopNest,
        Simd "simd" LoopNest,
        Loop "loop" LoopNest,
        Sections "sections" Statement,
        Section "section" Separator,
        Single "single" Statement,
        Workshare "workshare" Statement,
        Workdistribute "workdistribute" Statement,
        Scope "scope" Statement,
        Masked "masked" Statement,
        Master "master" Statement,
        Task "task" Statement,
        Taskloop "taskloop" LoopNest,
        Taskgroup "taskgroup" Statement,
        Taskgraph "taskgraph" Statement,
        TaskIteration "task_iteration" Standalone,
        Taskwait "taskwait" Standalone,
        Taskyield "taskyield" Standalone,
        Barrier "barrier" Standalone,
        Critical "critical" Statement,
        Atomic "atomic" Statement,
        Flush "flush" Standalone,
        Ordered "ordered" Statement,
        Scan "scan" Separator,
        Depobj "depobj" Standalone,
        Cancel "cancel" Standalone,
        CancellationPoint "cancellation point" Standalone,
        Tile "tile" LoopNest,
        Unroll "unroll" LoopNest,
        Reverse "reverse" LoopNest,
        Interchange "interchange" LoopNest,
        Stripe "stripe" LoopNest,
        Split "split" LoopNest,
        Fuse "fuse" Statement,
        Interop "interop" Standalone,
        Dispatch "dispatch" Statement,
        Metadirective "metadirective" OfVariant,
        BeginMetadirective "begin metadirective" Begin,
        EndMetadirective "end metadirective" End,
        Nothing "nothing" Declarative,
        Error "error" Declarative,
        Assume "assume" Statement,
        Assumes "assumes" Declarative,
        BeginAssumes "begin assumes" Begin,
        EndAssumes "end assumes" End,
        Requires "requires" Declarative,
        Allocate "allocate" Declarative,
        Allocators "allocators" Statement,
        Threadprivate "threadprivate" Declarative,
        Groupprivate "groupprivate" Declarative,
        DeclareMapper "declare mapper" Declarative,
        DeclareReduction "declare reduction" Declarative,
        DeclareInduction "declare induction" Declarative,
        DeclareSimd "declare simd" Declaration,
        DeclareVariant "declare variant" Declaration,
        BeginDeclareVariant "begin declare variant" Begin,
        EndDeclareVariant "end declare variant" End,
        DeclareTarget "declare target" Declarative,
        BeginDeclareTarget "begin declare target" Begin,
        EndDeclareTarget "end declare target" End,
    }
    OpenAcc {
        AccParallel "parallel" Statement,
        AccSerial "serial" Statement,
        AccKernels "kernels" Statement,
        AccLoop "loop" LoopNest,
        AccData "data" Statement,
        AccEnterData "enter data" Standalone,
        AccExitData "exit data" Standalone,
        AccHostData "host_data" Statement,
        AccUpdate "update" Standalone,
        AccWait "wait" Standalone,
        AccCache "cache" Standalone,
        AccAtomic "atomic" Statement,
        AccInit "init" Standalone,
        AccShutdown "shutdown" Standalone,
        AccSet "set" Standalone,
        AccCompare "compare" Standalone,
        AccDeclare "declare" Declarative,
        AccRoutine "routine" Declaration,
    }
}

impl Leaf {
    pub fn name_in(self, dialect: Dialect) -> &'static str {
        if (self, dialect) == (Self::For, Dialect::Fortran) { "do" } else { self.name() }
    }

    pub(crate) fn exists_in(self, dialect: Dialect) -> bool {
        match self {
            Self::Workshare | Self::Workdistribute | Self::Allocators => dialect == Dialect::Fortran,
            Self::BeginMetadirective => true,
            _ => dialect != Dialect::Fortran || !matches!(self.association(), Association::Begin | Association::End),
        }
    }

    /// The names that `apply` has for the loops that a loop transformation makes, from the outermost. Empty for any
    /// other leaf.
    pub fn generated_loops(self) -> &'static [&'static str] {
        match self {
            Self::Tile => &["grid", "intratile"],
            Self::Stripe => &["offsets", "grid"],
            Self::Unroll => &["unrolled"],
            Self::Reverse => &["reversed"],
            Self::Interchange => &["interchanged"],
            Self::Split => &["split"],
            Self::Fuse => &["fused"],
            Self::Nothing => &["identity"],
            _ => &[],
        }
    }

    /// Whether this is an OpenACC compute construct.
    pub fn is_acc_compute(self) -> bool {
        matches!(self, Self::AccParallel | Self::AccSerial | Self::AccKernels)
    }
}
