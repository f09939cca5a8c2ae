set(weirline_part stages)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(main|allocator).cpp$")
weirline_library(runner
    SOURCES ${sources}
    PUBLIC weirline::yaml
    PRIVATE $<BUILD_INTERFACE:CLI11::CLI11> fmt::fmt weirline_found::cpp-httplib)
target_compile_definitions(weirline_runner PRIVATE WEIRLINE_VERSION="${PROJECT_VERSION}")

# `weirline init` carries the ready pipelines, so that the binary needs no file beside it.
file(GLOB ready_pipelines CONFIGURE_DEPENDS ../*.yaml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ready_pipelines})
foreach(path IN LISTS ready_pipelines)
    cmake_path(GET path STEM name)
    file(READ ${path} text)
    string(APPEND entries "{\"${name}\", R\"yaml(${text})yaml\"},\n")
endforeach()
file(CONFIGURE OUTPUT ready_pipelines.inc CONTENT "@entries@" @ONLY)
target_include_directories(weirline_runner PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

weirline_public_target(stages weirline_runner weirline_stages)

if(WEIRLINE_INSTALL OR PROJECT_IS_TOP_LEVEL)
    add_executable(weirline_cli main.cpp)
    weirline_target(weirline_cli)
    target_link_libraries(weirline_cli PRIVATE weirline::stages)
    # Only the binary picks an allocator. A sanitizer brings its own.
    find_package(PkgConfig REQUIRED)
    pkg_check_modules(weirline_jemalloc QUIET IMPORTED_TARGET jemalloc)
    if(TARGET PkgConfig::weirline_jemalloc AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
        target_sources(weirline_cli PRIVATE allocator.cpp)
        target_link_libraries(weirline_cli PRIVATE PkgConfig::weirline_jemalloc)
    endif()
    set_target_properties(weirline_cli PROPERTIES OUTPUT_NAME weirline RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()
