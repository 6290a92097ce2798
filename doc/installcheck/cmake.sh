#!/bin/sh
# With the module loaded, each of CMake's ways finds this PAPI, and the program keeps to it afterwards.
# shellcheck source=doc/installcheck/common.sh
. "${0%/*}/common.sh"

has cmake || skip "there is no cmake"
module_load
cat >CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.13)
project(check C)
find_library(LIBRARY papi)
find_path(HEADERS papi.h)
file(WRITE \${CMAKE_BINARY_DIR}/found "\${LIBRARY}\n\${HEADERS}\n")
find_package(PAPI 99 QUIET)
if(PAPI_FOUND)
    message(FATAL_ERROR "PAPI \${PAPI_VERSION} passes for 99")
endif()
find_package(PAPI 7.0 REQUIRED)
add_executable(benchmark "$examplesdir/benchmark.c")
target_link_libraries(benchmark PAPI::PAPI)
END
run env CC="$CC" cmake -S . -B build
{ read -r library && read -r headers; } <build/found
is_same_file "$library" "$libdir/libpapi.so" || fail "find_library gives $library"
is_same_file "$headers" "$includedir" || fail "find_path gives $headers"
run cmake --build build

module_unload
library_expect build/benchmark
run build/benchmark
benchmark_expect
