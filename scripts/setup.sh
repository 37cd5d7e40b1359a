#!/usr/bin/env bash
# Installs what Ferry needs and this machine lacks. `setup.sh` covers building and testing; `setup.sh peers` adds the
# compilers that the benchmarks compare against.
set -euo pipefail

data=${XDG_DATA_HOME:-$HOME/.local/share}/ferry
llvm_packages=(clang-22 llvm-22-dev libclang-22-dev)

fail() {
  printf 'setup: %s\n' "$@" >&2
  exit 1
}

have() { command -v "$1" >/dev/null; }

# Fails without trying where apt, or one of the packages, is not to be had.
apt_install() {
  have apt-get || return 1
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  [ "$(id -u)" = 0 ] || apt=(sudo "${apt[@]}")
  echo "setup: installing $*"
  "${apt[@]}" update || true
  apt-cache show "$@" >/dev/null 2>&1 && "${apt[@]}" install -y --no-install-recommends "$@" >/dev/null
}

# Prints the llvm-config of LLVM 22, searching as crates/driver/build.rs does.
llvm_config() {
  local candidate
  for candidate in ${LLVM_SYS_221_PREFIX:+"$LLVM_SYS_221_PREFIX/bin/llvm-config"} llvm-config-22 llvm-config; do
    if [[ $("$candidate" --version 2>/dev/null) == 22.* ]]; then
      echo "$candidate"
      return
    fi
  done
  return 1
}

llvm_is_complete() {
  local config
  config=$(llvm_config) &&
    [ -x "$("$config" --bindir)/clang" ] &&
    [ -e "$("$config" --includedir)/llvm-c/Core.h" ] &&
    [ -e "$("$config" --libdir)/libclang.so" ]
}

set_up_llvm() {
  have cc && have c++ || apt_install build-essential || fail "install a C and a C++ compiler, as cc and c++"
  llvm_is_complete || apt_install "${llvm_packages[@]}" || true
  llvm_is_complete || fail "Ferry needs LLVM 22 with its headers, its shared library, clang and libclang." \
    "Debian and Ubuntu: add the repository at https://apt.llvm.org, then: apt install ${llvm_packages[*]}" \
    "Elsewhere: put LLVM 22's llvm-config on PATH, or set LLVM_SYS_221_PREFIX to the folder that holds its bin/."
}

set_up_flang() {
  [ -x "$("$(llvm_config)" --bindir)/flang" ] || apt_install flang-22 libflang-22-dev ||
    fail "Fortran needs Flang 22 beside LLVM 22's clang. Debian and Ubuntu: apt install flang-22 libflang-22-dev"
}

has_nvidia_tools() {
  local root
  for root in "$data"/nvidia/cu* "${CUDA_HOME:-}" "${CUDA_PATH:-}" /usr/local/cuda; do
    [ -x "$root/bin/ptxas" ] && [ -e "$root/nvvm/libdevice/libdevice.10.bc" ] && [ -e "$root/include/cuda.h" ] && return
  done
  return 1
}

# libdevice is the math library of sm_NN images. The tests use ptxas, nvcc and cuda.h. None needs a GPU.
set_up_nvidia_tools() {
  has_nvidia_tools && return
  python3 -m pip --version >/dev/null 2>&1 || apt_install python3-pip || fail "install Python 3 with pip"
  echo "setup: installing NVIDIA's libdevice and ptxas into $data"
  python3 -m pip install --quiet --disable-pip-version-check --upgrade --target "$data" \
    'nvidia-nvvm==13.*' 'nvidia-cuda-nvcc==13.*' 'nvidia-cuda-runtime==13.*'
}

set_up_peers() {
  local packages=(libomp-22-dev liboffload-22-dev clang-tools-22)
  dpkg -s "${packages[@]}" >/dev/null 2>&1 || apt_install "${packages[@]}" ||
    fail "the benchmarks need Clang 22's OpenMP libraries: ${packages[*]}"
  [ -n "${FERRY_BENCH_GCC:-}" ] || [ -x "$data/gcc16/bin/gcc" ] || have gcc-16 && return
  have micromamba || fail "the benchmarks need GCC 16: set FERRY_BENCH_GCC to it, or install micromamba to fetch it"
  echo "setup: installing GCC 16 into $data/gcc16"
  micromamba create --quiet --yes --prefix "$data/gcc16" --override-channels --channel conda-forge 'gcc=16' 'gxx=16'
}

have cargo || fail "install Rust first: https://rustup.rs"
set_up_llvm
set_up_flang
set_up_nvidia_tools
if [ "${1:-}" = peers ]; then set_up_peers; fi
