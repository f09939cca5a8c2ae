include(Catch)

weirline_library(test_main SOURCES support/main.cpp PUBLIC Catch2::Catch2)
target_include_directories(weirline_test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
# Optimising Catch's own code and the tests' macros would take most of the build's time.
target_compile_options(weirline_test_main PUBLIC -O0)
target_compile_definitions(weirline_test_main PUBLIC WEIRLINE_SLOWDOWN=${WEIRLINE_SLOWDOWN})

function(weirline_tests name)
    cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
    add_executable(${name} ${ARG_SOURCES})
    weirline_target(${name})
    target_link_libraries(${name} PRIVATE weirline_test_main ${ARG_LIBRARIES})
    # The limit only ends a hang. The longest test takes over five minutes on a busy machine.
    catch_discover_tests(${name} PROPERTIES TIMEOUT 900 SKIP_REGULAR_EXPRESSION "skipped:")
endfunction()

# Optimised, unlike the tests: the engine takes its fast paths only for steps that are fast.
weirline_library(random_graphs
    SOURCES stress/actor.cpp stress/graph_model.cpp stress/random_chain.cpp stress/random_graph.cpp
    PRIVATE weirline::weirline)
target_include_directories(weirline_random_graphs PRIVATE .)

file(GLOB framework_sources CONFIGURE_DEPENDS
    graph/*.cpp engine/*.cpp limits/*.cpp observe/*.cpp stress/*_test.cpp)
weirline_tests(framework_tests SOURCES ${framework_sources} LIBRARIES weirline::weirline weirline_random_graphs
    weirline_engine weirline_limits weirline_observe TBB::tbb nlohmann_json::nlohmann_json tl::expected)
target_include_directories(framework_tests SYSTEM PRIVATE ${weirline_asio_folder})

add_library(busy_machine MODULE support/busy_machine.cpp)
weirline_target(busy_machine)

if(with_stages AND NOT with_all_kinds)
    set(missing "every kind of stage")
    weirline_decide(WEIRLINE_TESTS unused)
elseif(with_stages)
    weirline_library(test_support
        SOURCES support/http_server.cpp support/nginx.cpp support/process.cpp support/workspace.cpp
        PUBLIC weirline::stages weirline_test_main fmt::fmt)
    target_compile_definitions(weirline_test_support PUBLIC
        WEIRLINE_BINARY="$<TARGET_FILE:weirline_cli>" WEIRLINE_SOURCE="${PROJECT_SOURCE_DIR}"
        WEIRLINE_EXAMPLES="${PROJECT_BINARY_DIR}/pipelines/examples"
        WEIRLINE_BUILD="${PROJECT_BINARY_DIR}" WEIRLINE_COMPILER="${CMAKE_CXX_COMPILER}"
        WEIRLINE_FLAGS="${CMAKE_CXX_FLAGS}" WEIRLINE_UNRELIABLE_DISK="$<TARGET_FILE:unreliable_disk>")
    add_library(unreliable_disk MODULE support/unreliable_disk.cpp)
    weirline_target(unreliable_disk)
    # It is loaded ahead of a sanitizer's runtime, and into the programs that a run starts.
    target_compile_options(unreliable_disk PRIVATE -fno-sanitize=all)
    target_link_options(unreliable_disk PRIVATE -fno-sanitize=all)
    add_dependencies(weirline_test_support weirline_cli examples unreliable_disk)

    add_library(stand_in_resolver MODULE support/stand_in_resolver.cpp)
    weirline_target(stand_in_resolver)
    target_compile_options(stand_in_resolver PRIVATE -fno-sanitize=all)
    target_link_options(stand_in_resolver PRIVATE -fno-sanitize=all)
    target_compile_definitions(weirline_test_support PUBLIC
        WEIRLINE_STAND_IN_RESOLVER="$<TARGET_FILE:stand_in_resolver>")
    add_dependencies(weirline_test_support stand_in_resolver)

    file(GLOB product_sources CONFIGURE_DEPENDS record/*.cpp yaml/*.cpp stages/*.cpp state/*.cpp end_to_end/*.cpp)
    set(WEIRLINE_TEST_FILES "" CACHE STRING "A pattern for the only files of product_tests to build")
    if(WEIRLINE_TEST_FILES)
        list(FILTER product_sources INCLUDE REGEX "${WEIRLINE_TEST_FILES}")
        set_source_files_properties(${product_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
    endif()
    weirline_tests(product_tests SOURCES ${product_sources} LIBRARIES weirline_test_support
        weirline_lib_formats weirline_lib_http weirline_stage_crawl weirline_stage_transform weirline_state)
    add_subdirectory(fuzz)
endif()
