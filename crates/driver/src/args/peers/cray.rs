//! HPE's Cray compilers, and their wrappers `cc`, `CC` and `ftn`. Those for C and C++ take Clang's options too.

use super::Meaning::{Means, Nothing, Refused};
use super::{NO_CHECKS, NO_SUCH_GPU, Peer};

#[rustfmt::skip]
pub(super) const OPTIONS: Peer = Peer {
    only_for_fortran: false,
    separate: "-h",
    joined: "-h",
    lists: "-h",
    rules: &[
        ("-h=acc", Means("-fopenacc")),
        ("-h=noacc", Means("-fno-openacc")),
        ("-h=omp", Means("-fopenmp")),
        ("-h=noomp", Means("-fno-openmp")),
        ("-h=omp_simd", Means("-fopenmp-simd")),
        ("-h=acc_model=deep_copy*", Means("-fopenacc-deep-copy")),
        ("-h=caf -h=upc", Refused("Ferry has neither coarrays nor UPC; use MPI")),
        ("-target-accel=nvidia*", Means("--offload-arch=sm_*")),
        ("-target-accel=amd_gfx*", Means("--offload-arch=gfx*")),
        ("-target-accel=host", Means("--offload-arch=none")),
        ("-target-accel=*", NO_SUCH_GPU),
        ("-h=fp0 -h=fp1 -h=nofma -h=flex_mp=intolerant -h=flex_mp=strict -ffp=0 -ffp=1", Means("-ffp-contract=off")),
        ("-h=pic -h=PIC", Means("-fPIC")),
        ("-h=byteswapio", Means("-fconvert=big-endian")),
        ("-h=zero", Means("-finit-local-zero")),
        ("-h=std=*", Means("-std=*")),
        ("-h=c99", Means("-std=gnu99")),
        ("-h=bounds", Means("-fbounds-check")),
        ("-h=fp_trap -h=overindex_check", NO_CHECKS),
        ("-h=acc_model=* -h=fp2* -h=fp3* -h=fp4* -h=fma -h=flex_mp=* -h=scalar* -h=vector* -h=ipa* -h=cache* \
          -h=unroll* -h=thread* -h=nothread* -h=autothread -h=noautothread -h=fusion* -h=aggress -h=noaggress \
          -h=pattern -h=nopattern -h=add_paren -h=noadd_paren -h=contiguous* -h=nocontiguous* -h=concurrent \
          -h=heap_allocate -h=noheap_allocate -h=system_alloc -h=overindex -h=nooverindex -h=nobounds -h=nofp_trap \
          -h=nocaf -h=noomp_simd -h=nozero -h=develop -h=wp -h=pl=* -h=cpu=* -h=network=* -h=dynamic -h=gnu -h=list* \
          -h=msgs -h=nomsgs -h=negmsgs* -h=nonegmsgs -h=msglevel_* -h=nomessage=* -h=error_on_warning -h=keepfiles \
          -h=func_trace -h=profile_generate -h=nomodinline -h=modinline -h=nosecond_underscore -h=preferred_vector* \
          -ffp=2 -ffp=3 -ffp=4 -fcray -fcray-mallopt* -fno-cray* -fcray-program-library-path=* -fsave-loopmark \
          -fsave-decompile -flocal-restrict -fno-local-restrict -target-cpu=* -target-network=* -craype-verbose",
         Nothing),
    ],
};

#[rustfmt::skip]
pub(super) const FORTRAN_OPTIONS: Peer = Peer {
    only_for_fortran: true,
    separate: "-e -f -G -K -m -M -N -O -r -R -s",
    joined: "-e -f -G -m -M -N -O -r -R -s",
    lists: "-M -O",
    rules: &[
        ("-f=free", Means("-ffree-form")),
        ("-f=fixed", Means("-ffixed-form")),
        ("-N=72", Means("-ffixed-line-length-72")),
        ("-N=80", Means("-ffixed-line-length-80")),
        ("-N=132", Means("-ffixed-line-length-132")),
        ("-N=255 -N=1023", Means("-ffixed-line-length-none")),
        ("-s=real64", Means("-r8")),
        ("-s=integer64", Means("-i8")),
        ("-s=default64", Means("-r8 -i8")),
        ("-e=Z -e=T -e=F -e=mZ -e=Zm -e=fZ -e=mfZ -e=mT -e=mF", Means("-cpp")),
        ("-e=I", Means("-fimplicit-none")),
        ("-e=0", Means("-finit-local-zero")),
        ("-e=v", Means("-fno-automatic")),
        ("-e=n", Means("-pedantic")),
        ("-e=D -G=0 -G=1 -G=2 -G=fast", Means("-g")),
        ("-R=b -R=bc -R=bcdps -R=bps", Means("-fbounds-check")),
        ("-e=i -K=trap=* -R=p -R=s", NO_CHECKS),
        ("-e=m -e=f -e=mf -e=fm -e=a -e=o -e=R -s=real32 -s=integer32 -s=default32 -m=0 -m=1 -m=2 -m=3 -m=4 -M=1* -M=2* \
          -M=3* -M=4* -M=5* -M=6* -M=7* -M=8* -M=9* -r=a -r=d -r=m -r=am -r=ad -O=scalar* -O=vector* -O=ipa* -O=cache* \
          -O=thread* -O=fp2 -O=fp3 -O=fp4 -O=aggress -O=unroll* -O=fusion* -O=msgs -O=negmsgs", Nothing),
        ("-O=fp0 -O=fp1", Means("-ffp-contract=off")),
        ("-O=0", Means("-O0")),
        ("-O=1", Means("-O1")),
        ("-O=2", Means("-O2")),
        ("-O=3", Means("-O3")),
    ],
};
