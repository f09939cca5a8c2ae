set(weirline_part stages)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX /main.cpp$)
weirline_library(runner
    SOURCES ${sources}
    PUBLIC weirline::yaml
    PRIVATE $<BUILD_INTERFACE:CLI11::CLI11> fmt::fmt)
weirline_public_target(stages weirline_runner weirline_stages)

if(WEIRLINE_INSTALL OR PROJECT_IS_TOP_LEVEL)
    add_executable(weirline_cli main.cpp)
    weirline_target(weirline_cli)
    target_link_libraries(weirline_cli PRIVATE weirline::stages)
    set_target_properties(weirline_cli PROPERTIES OUTPUT_NAME weirline RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()
