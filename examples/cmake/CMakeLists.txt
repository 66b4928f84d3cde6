cmake_minimum_required(VERSION 3.24)
set(CMAKE_CUDA_ARCHITECTURES 75 CACHE STRING "The GPUs to compile for; newer ones compile the PTX when it loads")
project(fill4 LANGUAGES CXX CUDA)
include(Loopc.cmake)

add_executable(fill4 main.cpp)
loopc_sources(fill4 ../fill4.lp)
