# Links a program to each target. It is given MPI's compilers, and SCALAPACK.
cmake_minimum_required(VERSION 3.13)
project(consumer C Fortran)
set(examples ../../../../examples)

# What CP2K asks for, and links.
find_package(cosma REQUIRED)
if(NOT TARGET cosma::cosma_pxgemm_cpp)
  message(FATAL_ERROR "There is no cosma::cosma_pxgemm_cpp.")
endif()
add_executable(prefixed ../../prefixed.f90)
target_link_libraries(prefixed cosma::cosma_prefixed_pxgemm cosma::cosma ${SCALAPACK})

find_package(gocosma 0.1 REQUIRED COMPONENTS c pblas pxgemm cosma)
add_executable(c ${examples}/c/block_cyclic.c)
target_link_libraries(c gocosma::c)
add_executable(cosma ${examples}/c/multiply.c)
target_link_libraries(cosma gocosma::cosma m)

# A drop-in must win although it is listed last.
foreach(name pblas pxgemm)
  add_executable(${name} ${examples}/fortran/multiply.f90)
  target_link_libraries(${name} ${SCALAPACK} gocosma::${name})
endforeach()
