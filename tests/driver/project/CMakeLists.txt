cmake_minimum_required(VERSION 3.25)
project(sample C CXX Fortran)
find_package(OpenMP REQUIRED)
find_package(OpenACC REQUIRED)
include(CheckIPOSupported)
check_ipo_supported(LANGUAGES C)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib")
add_compile_options(-Wall -Werror)

add_library(scale STATIC scale.c)
target_link_libraries(scale PUBLIC OpenMP::OpenMP_C)

add_library(total SHARED total.cpp)
target_precompile_headers(total PRIVATE sum.hpp)
target_link_libraries(total PRIVATE scale OpenMP::OpenMP_CXX)

add_executable(main main.c)
target_link_libraries(main total OpenMP::OpenMP_C OpenACC::OpenACC_C)
set_target_properties(scale total main PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)

# The user of the module comes first, so CMake must work out the order.
add_executable(app app.F90 fill.f grid.f90)
target_link_libraries(app total OpenMP::OpenMP_Fortran OpenACC::OpenACC_Fortran)

install(TARGETS main app total)
