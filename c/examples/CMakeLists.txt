cmake_minimum_required(VERSION 3.16)
project(search C)

find_package(clknn 0.1 REQUIRED)
add_executable(search search.c)
target_link_libraries(search PRIVATE clknn::clknn)
