# Builds a CMake project with Ferry:  cmake --toolchain "$(ferry home)/ferry-toolchain.cmake" -B build
#
# CMake takes the compilers for Clang and Flang. This file adds what its modules do not know of those two. Naming a
# compiler, as -DCMAKE_C_COMPILER=mpicc does, overrides the choice made here.

foreach(_ferry_pair IN ITEMS C:ferrycc CXX:ferrycxx Fortran:ferryfc)
  string(REPLACE ":" ";" _ferry_pair ${_ferry_pair})
  list(GET _ferry_pair 0 _ferry_language)
  list(GET _ferry_pair 1 _ferry_program)
  if(NOT CMAKE_${_ferry_language}_COMPILER)
    find_program(CMAKE_${_ferry_language}_COMPILER ${_ferry_program} HINTS "${CMAKE_CURRENT_LIST_DIR}" REQUIRED)
  endif()
  set(OpenACC_${_ferry_language}_FLAGS -fopenacc CACHE STRING "${_ferry_language} compiler flags for OpenACC")
endforeach()

# CMake 3.27 and earlier know no such options for Flang. Later ones set their own over these.
set(CMAKE_Fortran_COMPILE_OPTIONS_PIC -fPIC)
set(CMAKE_Fortran_COMPILE_OPTIONS_PIE -fPIE)
set(CMAKE_Fortran_FLAGS_DEBUG_INIT -g)
set(CMAKE_Fortran_FLAGS_RELEASE_INIT -O3)
set(CMAKE_Fortran_FLAGS_RELWITHDEBINFO_INIT "-O2 -g")

# The scan for C++20 modules would run Clang's own tool on Ferry's flags and without Ferry's headers.
set(CMAKE_CXX_SCAN_FOR_MODULES OFF CACHE BOOL "Whether to scan C++20 sources for modules")
