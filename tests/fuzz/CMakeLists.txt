add_executable(weirline_fuzz
    chunk.cpp entry.cpp failures.cpp html.cpp loader.cpp office.cpp template.cpp units.cpp warc.cpp)
weirline_target(weirline_fuzz)
target_include_directories(weirline_fuzz PRIVATE ..)
target_link_libraries(weirline_fuzz PRIVATE
    weirline_stages weirline_compile weirline_lib_formats weirline_stage_chunk fmt::fmt)

if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
    target_link_options(weirline_fuzz PRIVATE -fsanitize=fuzzer)
    return()
endif()

# Without libFuzzer, the program runs a target once on each of its seeds.
target_sources(weirline_fuzz PRIVATE replay.cpp)
target_compile_options(weirline_fuzz PRIVATE -O0)
foreach(target chunk failures html loader office template units warc)
    set(name "the fuzz target ${target} passes its seeds")
    add_test(NAME ${name} COMMAND weirline_fuzz ${CMAKE_CURRENT_SOURCE_DIR}/seeds/${target})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT WEIRLINE_FUZZ=${target} TIMEOUT 300)
endforeach()
