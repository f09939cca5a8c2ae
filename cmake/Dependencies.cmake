# Finds the libraries, and decides which parts to build: with_stages, with_tests and with_bench.

include(${CMAKE_CURRENT_LIST_DIR}/StageLibraries.cmake)

find_package(Threads REQUIRED)
# No version is asked for, because a TBB of a later year refuses one of an earlier.
find_package(TBB REQUIRED)
if(TBB_VERSION VERSION_LESS 2021.8)
    message(FATAL_ERROR "weirline needs oneTBB 2021.8 or later, and found ${TBB_VERSION}")
endif()

macro(weirline_look_for name)
    find_package(${name} ${ARGN} QUIET)
    if(NOT ${name}_FOUND)
        list(APPEND missing ${name})
    endif()
endmacro()

# Takes `missing`, and empties it for the next part.
macro(weirline_decide setting result)
    if(NOT missing)
        set(${result} ON)
    elseif(${setting} STREQUAL "AUTO")
        message(STATUS "weirline: leaving out ${setting}, which needs ${missing}")
    else()
        message(FATAL_ERROR "${setting} needs ${missing}; scripts/install-packages installs them on Debian")
    endif()
    set(missing "")
endmacro()

set(missing "")
set(with_stages OFF)
set(with_all_kinds ON)
set(with_tests OFF)
set(with_bench OFF)

if(WEIRLINE_STAGES)
    # The loader and the runner need these. A kind whose own library is missing is left out.
    set(base_libraries cpp-httplib crypto fmt icu simdjson sqlite yaml-cpp)
    set_property(GLOBAL PROPERTY weirline_used_libraries ${base_libraries})
    weirline_find_libraries(unused csv curl expat glib-2.0 gmime-3.0 libarchive libbrotlidec libidn2 libmagic libnats
        libpcre2-8 libzstd lua5.4-c++ modest zlib)
    weirline_find_libraries(missing ${base_libraries})
    weirline_look_for(CLI11)
    weirline_decide(WEIRLINE_STAGES with_stages)
endif()
if(WEIRLINE_TESTS)
    weirline_look_for(Catch2 2.13)
    weirline_decide(WEIRLINE_TESTS with_tests)
endif()
if(WEIRLINE_BENCH)
    weirline_look_for(benchmark)
    weirline_decide(WEIRLINE_BENCH with_bench)
endif()
