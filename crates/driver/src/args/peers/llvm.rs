//! The offloading options of Clang and Flang. With their own OpenMP off, they would accept these and do nothing.

use super::Meaning::{Means, Nothing, Refused};
use super::{NO_SUCH_GPU, Peer};

#[rustfmt::skip]
pub(super) const OPTIONS: Peer = Peer {
    only_for_fortran: false,
    separate: "-Xoffload-linker* -Xcuda-ptxas -Xcuda-fatbinary -Xarch_device",
    joined: "",
    lists: "",
    rules: &[
        ("-fopenmp-targets=spir* --offload-targets=spir*", NO_SUCH_GPU),
        ("--offload-targets=*", Means("-fopenmp-targets=*")),
        ("--cuda-gpu-arch=*", Means("--offload-arch=*")),
        ("--amdgpu-target=*", Means("--offload-arch=*")),
        ("--offload-host-only", Means("--offload-arch=none")),
        ("--offload-device-only", Refused("link with `-save-temps`, which keeps each GPU's code")),
        ("--no-offload-arch=*", Refused("list the targets that are wanted in `--offload-arch`")),
        ("-fdo-concurrent-to-openmp=host", Means("-stdpar=multicore")),
        
        ("-Xarch_device=-D* -Xarch_device=-U*",
         Refused("a source is preprocessed once; choose device code with `declare variant` or `metadirective`")),
        // Promises, and choices within LLVM's own implementation.
        ("-fopenmp-assume-* -fno-openmp-assume-* -fopenmp-offload-mandatory -fopenmp-cuda-* -fno-openmp-cuda-mode \
          -fopenmp-target-fast -fno-openmp-target-fast -fopenmp-target-debug* -fno-openmp-target-debug \
          -fopenmp-target-jit -fno-openmp-target-jit -fopenmp-target-new-runtime -fopenmp-optimistic-collapse \
          -fopenmp-nonaliased-maps -fopenmp-enable-irbuilder \
          -fopenmp-extensions -fno-openmp-extensions -fopenmp-use-tls -fnoopenmp-use-tls \
          -fopenmp-relocatable-target -fopenmp-implicit-rpath -fno-openmp-implicit-rpath -fopenmp-new-driver \
          -fno-openmp-new-driver --offload-new-driver --no-offload-new-driver --offload-link --offload-host-device \
          -foffload-lto* -fno-offload-lto -foffload-uniform-block -fno-offload-uniform-block --offload-compress* \
          --no-offload-compress --offload-jobs=* --offload-arch-tool=* --offload-inc --no-offload-inc --offloadlib \
          --no-offloadlib -nogpulib -nogpuinc -gpulibc -nogpulibc -static-openmp --libomptarget-* --cuda-path* \
          --ptxas-path=* --no-cuda-version-check --cuda-noopt-device-debug --cuda-feature=* --cuda-include-ptx=* \
          -fgpu-rdc -fno-gpu-rdc -fgpu-approx-transcendentals -fgpu-flush-denormals-to-zero -fgpu-inline-threshold=* \
          -fcuda-flush-denormals-to-zero -fcuda-short-ptr -Xoffload-linker* -Xcuda-ptxas=* -Xcuda-fatbinary=* \
          -Xarch_device=-O* -Xarch_device=-g* -Xarch_device=-R* -Xarch_device=-W* -Xarch_device=-ffast-math", Nothing),
        // Those of ROCm's Clang and Flang that only tune or permit, or say where its files are.
        ("--rocm-path=* --rocm-device-lib-path=* --hip-path=* -mcode-object-version=* -munsafe-fp-atomics \
          -mno-unsafe-fp-atomics -mxnack -mno-xnack -msramecc -mno-sramecc -mwavefrontsize64 -mno-wavefrontsize64 \
          -mcumode -mno-cumode -mamdgpu-* -mno-amdgpu-* -mprintf-kind=* -fopenmp-target-xteam-* \
          -fno-openmp-target-xteam-* -fopenmp-target-ignore-env-vars -fopenmp-target-big-jump-loop \
          -fopenmp-target-no-loop -fopenmp-target-fast-reduction -fopenmp-gpu-threads-per-team=* -famd-opt \
          -fno-amd-opt -lflang_rt.hostdevice", Nothing),
        ("-Xarch_device=*", Refused("host and device code are compiled together; give the flag for both")),
        // Runtimes whose place Ferry's takes, and those of the older Flang that some build systems expect.
        ("-lomptarget* -lLLVMOffload -lflang -lflangrti -lpgmath -lFortranRuntime -lFortranDecimal", Nothing),
    ],
};
