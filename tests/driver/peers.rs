//! Command lines written for NVHPC, Clang, Intel's and Cray's compilers.

use crate::{prints, refuses, succeeds, with_kernel};

/// Prints the size of a real, whether the preprocessor ran, and the first byte of an integer in a file.
const SETTINGS: &str = "\
program settings
  integer(1) :: first
  open (10, status='scratch', access='stream')
  write (10) 1
  read (10, pos=1) first
  print '(i0, 1x, i0, 1x, i0)', kind(1.0), __FERRY__, first
end
";

#[test]
fn their_fortran_flags_keep_their_meaning() {
    let sandbox = with_kernel();
    sandbox.write("settings.f", SETTINGS);
    for flags in [
        "-Mfree -Mpreprocess -Mr8 -byteswapio -fast -tp px -Kieee -Mnofma -Mframe -Mlarge_arrays -Mstandard -gopt -w \
         -acc=verystrict -mp=bind,numa -gpu=gvmode,lineinfo -Mallocatable=03 -Mbackslash -Mextend -i4 -KPIC",
        "-free -fpp -real-size 64 -convert big_endian -qopenmp -xSSE4.2 -fp-model strict -heap-arrays 64 -ipo -warn all \
         -assume byterecl,buffered_io -align array64byte -diag-disable 8291 -check none -save -no-ansi-alias -debug full",
        "-f free -eZ -s real64 -h byteswapio,acc -homp -hacc_model=auto_async_none:fast_addr -O2,fp2 -em -M878 -N 1023",
    ] {
        prints(&sandbox, &format!("ferryfc -Werror {flags} settings.f; ./a.out"), "8 1 0");
    }
}

#[test]
fn their_c_flags_build_a_kernel() {
    let sandbox = with_kernel();
    for flags in [
        "-mp -c11 -tp=px -Kieee -Msafeptr -Mvect=simd -Muchar --diag_suppress 177 -gpu=nofma,keep -traceback -acclibs",
        "-fopenmp -fopenmp-offload-mandatory -Xoffload-linker -lm -Xarch_device -O3 -fopenmp-new-driver -lomptarget",
        "-fiopenmp -qnextgen -xSSE2 -fp-model=strict -qopt-report=3 -unroll4 -fopenmp-target-simd -liomp5 -limf",
        "-h omp -hfp3 -hlist=a -ffp=3 -fsave-loopmark",
    ] {
        prints(&sandbox, &format!("ferrycc -Werror {flags} --offload-arch=cpu kernel.c; ./a.out"), "42 on a device");
    }
}

#[test]
fn their_flags_for_a_model_optimise_as_their_compilers_do() {
    let sandbox = with_kernel();
    for (flags, count) in [("-acc", "1"), ("-qopenmp", "1"), ("-mp=gpu -g", "0"), ("-O0 -acc", "0"), ("-fopenacc", "0")]
    {
        prints(&sandbox, &format!("ferrycc -w {flags} -E -dM kernel.c | grep -c __OPTIMIZE__ || true"), count);
    }
}

#[test]
fn one_model_on_the_host_leaves_the_others_their_device() {
    let sandbox = with_kernel();
    succeeds(&sandbox, "ferrycc -fopenmp -c kernel.c");
    for (flags, image) in [
        ("-acc=gpu -mp=multicore -gpu=cc80", "sm_80.ptx"),
        ("-stdpar=gpu -acc=multicore", "sm_75.ptx"),
        ("-acc -mp=multicore", "cpu.o"),
        ("-acc=multicore,noautopar -mp", ""),
        ("-target-accel=nvidia90", "sm_90.ptx"),
    ] {
        let link = format!("CUDA_VISIBLE_DEVICES= ferrycc kernel.o -save-temps -fno-cubin {flags}");
        prints(&sandbox, &format!("{link}; ls a.out.* | sed '/registration/d; s/a.out.//'; rm a.out.*"), image);
    }
}

#[test]
fn what_has_no_equivalent_is_refused_or_warned_of() {
    let sandbox = with_kernel();
    for (flags, words) in [
        ("-ta=tesla:cc80,zeroinit", "`zeroinit` in `-ta=tesla:cc80,zeroinit` is not supported"),
        ("-Werror -Mpcast", "`-Mpcast` has no effect"),
        ("-fopenmp-targets=spir64", "drop the flag"),
        ("-qmkl=parallel", "-lmkl_rt"),
        ("-h acc,caf", "use MPI"),
        ("-Werror -Ktrap=fp", "`-Ktrap=fp` has no effect"),
        ("-Werror -check uninit,nobounds", "`uninit` in `-check uninit,nobounds` has no effect"),
        ("-Werror -Mbounds", "no effect on C and C++"),
        ("-Werror -gpu=cc60,cc80", "sm_70 and later"),
        ("-Werror -stdpar -xc++", "run on the host"),
    ] {
        refuses(&sandbox, &format!("ferrycc -fopenmp -c {flags} kernel.c"), words);
    }
}
