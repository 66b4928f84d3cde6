cmake_minimum_required(VERSION 3.24)
project(fill4 LANGUAGES CXX CUDA)
include(Loopc.cmake)

add_executable(fill4 main.cpp)
loopc_sources(fill4 ../fill4.lp)
