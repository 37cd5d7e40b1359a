//! `nvc`, `nvc++` and `nvfortran`. The targets and kinds of memory in `-acc=`, `-mp=`, `-stdpar=` and `-gpu=` are read by `offload`.

use super::Meaning::{Means, Nothing, Refused, Unheeded};
use super::{NO_CHECKS, Peer};
use crate::args::listed;

#[rustfmt::skip]
pub(super) const OPTIONS: Peer = Peer {
    only_for_fortran: false,
    separate: "-tp --diag_suppress --diag_remark --diag_warning --diag_error --pending_instantiations",
    joined: "",
    lists: "-acc -mp -gpu -cudalib -Mcudalib",
    rules: &[
        // Models
        ("-acc=autopar -acc=noautopar -acc=legacy -acc=strict -acc=verystrict -acc=sync -acc=wait -acc=nowait \
          -acc=noroutineseq -acc=noldscript -acc=required -acc=norequired", Means("-acc")),
        ("-acc=routineseq -acc=routinepar", Refused("write `acc routine` in the routines that other files' kernels call")),
        ("-mp=align -mp=noalign -mp=allcores -mp=bind -mp=numa -mp=nonuma -mp=autopar -mp=noautopar -mp=ompt",
         Means("-mp")),
        ("-Mnoopenmp", Means("-fno-openmp")),
        ("-cuda=* -Mcuda -Mcuda=*", Means("-cuda")),
        ("-cudalib=nvtx* -Mcudalib=nvtx* -lnvhpcwrapnvtx -lnvToolsExt", Means("-cudalib=nvtx3interop,nvToolsExt")),
        ("-cudalib -Mcudalib", Means("-cudalib=cublas,cufft,curand,cusolver,cusparse")),
        ("-Mcudalib=*", Means("-cudalib=*")),

        // The GPU
        ("-gpu=deepcopy", Means("-fopenacc-deep-copy")),
        ("-gpu=implicitsections", Refused("write the section in the clause, as `a[0:n]` or `a(1:n)`")),
        ("-gpu=zeroinit", Refused("write `create(zero: a)`")),
        ("-gpu=autocompare -gpu=redundant -Mpcast*", Unheeded("nothing compares devices; try `-fsanitize=offload`")),
        ("-gpu=cc2* -gpu=cc3* -gpu=cc5* -gpu=cc6* -gpu=fermi* -gpu=kepler* -gpu=maxwell -gpu=pascal",
         Unheeded("Ferry builds for sm_70 and later")),
        ("-gpu=nofma -Mnofma", Means("-ffp-contract=off")),
        ("-gpu=cuda* -gpu=debug -gpu=nodebug -gpu=fast -gpu=fastmath -gpu=nofastmath -gpu=flushz -gpu=noflushz -gpu=fma \
          -gpu=gvmode -gpu=nogvmode -gpu=noimplicitsections -gpu=keep* -gpu=lineinfo -gpu=nolineinfo -gpu=llvm \
          -gpu=nollvm -gpu=loadcache:* -gpu=lto -gpu=nolto -gpu=math_uniform -gpu=maxregcount:* \
          -gpu=pinned -gpu=nopinned -gpu=ptxinfo -gpu=rdc -gpu=nordc -gpu=safecache \
          -gpu=stacklimit:* -gpu=time -gpu=tripcount:* -gpu=unroll -gpu=nounroll -gpu=O0 -gpu=O1 -gpu=O2 -gpu=O3",
         Nothing),

        // The processor
        ("-tp=native -tp=host", Means("-march=native")),
        ("-tp=px -tp=x64", Means("-march=x86-64")),
        ("-tp=skylake", Means("-march=skylake-avx512")),
        ("-tp=icelake", Means("-march=icelake-server")),
        ("-tp=bulldozer", Means("-march=bdver1")),
        ("-tp=piledriver", Means("-march=bdver2")),
        ("-tp=zen", Means("-march=znver1")),
        ("-tp=zen*", Means("-march=znver*")),
        ("-tp=*", Means("-march=*")),

        // Code
        ("-fast -fastsse -O4", Means("-O3")),
        ("-gopt", Means("-g")),
        ("-Kieee", Means("-fno-fast-math")),
        ("-Kpic -KPIC", Means("-fPIC")),
        ("-Mframe", Means("-fno-omit-frame-pointer")),
        ("-Minstrument -Minstrument=*", Means("-finstrument-functions")),
        ("-alias=traditional", Means("-fno-strict-aliasing")),
        ("-Mpfi*", Refused("use `-fprofile-generate`, then `-fprofile-use`")),
        ("-Mnodepchk -Mdepchk -Mautoinline* -Mnoautoinline -Minline* -Mnoinline -Mipa* -Mnoipa -Mextract* -Mlre* -Mnolre \
          -Munroll* -Mnounroll -Mvect* -Mnovect* -Mprefetch* -Mnoprefetch -Mpre -Mpre=* -Mnopre -Mconcur* -Mnoconcur \
          -Mcache_align -Mnocache_align -Mdalign -Mnodalign -Mfunc32 -Mloop32 -Mnoloop32 -Mnoframe -Mdse -Mnodse \
          -Midiom -Mnoidiom -Mmovnt -Mnomovnt -Mnontemporal -Mpfo* -Mpropcond -Mnopropcond -Msafeptr* -Mnosafeptr \
          -Msafe_lastval -Mscalarsse -Mnoscalarsse -Msmart -Mnosmart -Msmartalloc* -Mnosmartalloc -Mzerotrip \
          -Mnozerotrip -Mllalign -Mnollalign -Mlarge_arrays -Mnolarge_arrays -Mreentrant -Mnoreentrant -Mllvm -Mnollvm \
          -alias=ansi -Knoieee -Mfma -Mfprelaxed* -Mnofprelaxed -Mfpapprox* -Mnofpapprox -Mdaz -Mnodaz -Mflushz \
          -Mnoflushz -Mbuiltin -Mvarargs -Mnovarargs -Mm128 -nvmalloc -nonvmalloc", Nothing),

        // Reports and debugging
        ("-Ktrap=none -Minform=* -Mneginfo* -Mnoinfo -Mlist -Mnolist -Manno -Mkeepasm -Mprof* -Mdwarf* -Mnodwarf \
          -Melf -Meh_frame -Mnoeh_frame -traceback -traceback=* -notraceback -silent --brief_diagnostics --diag_* \
          --display_error_number --no_display_error_number --remarks --pending_instantiations=* -Wc,--pending_*",
         Nothing),
        ("-Minit-real=zero", Means("-finit-real=zero")),
        ("-Minit-integer=0", Means("-finit-integer=0")),
        ("-Mbounds", Means("-fbounds-check")),
        ("-Mnobounds", Means("-fno-bounds-check")),
        ("-Ktrap=* -Mchkptr -Mchkstk -Mchkfpstk -Minit-real=snan -Minit-real=qnan -Minit-real=nan", NO_CHECKS),

        // Linking
        ("-c++libs -pgc++libs", Means("-lstdc++")),
        ("-Mnostartup", Means("-nostartfiles")),
        ("-Mnostdlib", Means("-nostdlib")),
        ("-acclibs -fortranlibs -pgf90libs -pgf77libs -static-nvidia -Bstatic_pgi -Mnomain -Mnorpath -Mrpath", Nothing),

        // C and C++
        ("-c89", Means("-std=gnu89")),
        ("-c99 -c9x", Means("-std=gnu99")),
        ("-c11 -c1x", Means("-std=gnu11")),
        ("-c17 -c18", Means("-std=gnu17")),
        ("--c++*", Means("-std=gnu++*")),
        ("--restrict", Means("-Drestrict=__restrict")),
        ("--no_exceptions", Means("-fno-exceptions")),
        ("--no_rtti", Means("-fno-rtti")),
        ("-Mschar", Means("-fsigned-char")),
        ("-Muchar", Means("-funsigned-char")),
        ("-Mnobuiltin", Means("-fno-builtin")),
        ("-Mnostdinc", Means("-nostdinc")),
        ("-Mfcon", Refused("write the constants with the suffix `f`")),
        ("--exceptions --rtti --gnu --gnu_extensions --bool --alternative_tokens --zc_eh --no_using_std -Masmkeyword \
          -Msingle -Mnofcon", Nothing),

        // Fortran
        ("-Mfixed -Mnofree -Mnofreeform", Means("-ffixed-form")),
        ("-Mfree -Mfreeform", Means("-ffree-form")),
        ("-Mextend", Means("-ffixed-line-length-132")),
        ("-Mpreprocess", Means("-cpp")),
        ("-Mdlines", Means("-fd-lines-as-code")),
        ("-Mbackslash", Means("-fno-backslash")),
        ("-Mnobackslash", Means("-fbackslash")),
        ("-Mbyteswapio -byteswapio", Means("-fconvert=big-endian")),
        ("-Mallocatable=03", Means("-frealloc-lhs")),
        ("-Mallocatable=95", Means("-fno-realloc-lhs")),
        ("-Mdclchk", Means("-fimplicit-none")),
        ("-Msave", Means("-fno-automatic")),
        ("-Mstandard", Means("-pedantic")),
        ("-Mr8", Means("-r8")),
        ("-r4 -Mnor8", Means("-fdefault-real-4")),
        ("-i4 -Mi4", Means("-fdefault-integer-4")),
        ("-i2 -Mnoi4", Refused("declare the integers with their kind")),
        ("-Mupcase -Msecond_underscore -Mnames=*", Refused("give the symbols their names with `bind(c, name=...)`")),
        ("-Monetrip", Refused("write the loops so that they need no first trip")),
        ("-Mrecursive -Mnorecursive -Mstack_arrays -Mnostack_arrays -Mnosave -Mnodclchk -Mnodlines -Mnoupcase -Miomutex \
          -Mnoiomutex -Munixlogical -Mnosecond_underscore -Mnoonetrip -Mcontiguous -Mnocontiguous -Mdefaultunit \
          -Mnodefaultunit -Mr8intrinsics -Mnor8intrinsics -Mcray*", Nothing),
    ],
};

/// The older `-ta=tesla:cc80,lineinfo` as `-acc=tesla` and `-gpu=cc80,lineinfo`.
pub(super) fn respell_ta(flag: &str) -> Option<[String; 2]> {
    let words = flag.strip_prefix("-ta=")?.split([',', ':']);
    let (mut kinds, mut options) = (Vec::new(), String::new());
    for word in words {
        if listed("tesla nvidia gpu host multicore", word) {
            kinds.push(word);
        } else {
            let separator = if listed("loadcache maxregcount stacklimit tripcount", word) { ':' } else { ',' };
            options.extend(word.chars().chain([separator]));
        }
    }
    Some([format!("-acc={}", kinds.join(",")), format!("-gpu={options}")])
}
