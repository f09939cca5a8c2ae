weirline_library(runner
    SOURCES runner/check.cpp runner/command_line.cpp runner/report_json.cpp runner/run_pipeline.cpp
            runner/signals.cpp runner/summary.cpp runner/table.cpp
    PUBLIC weirline::weirline weirline::yaml
    PRIVATE CLI11::CLI11 fmt::fmt)

add_executable(weirline_cli runner/main.cpp)
weirline_target(weirline_cli)
target_link_libraries(weirline_cli PRIVATE weirline_runner weirline::stages)
set_target_properties(weirline_cli PROPERTIES OUTPUT_NAME weirline RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS weirline_cli)

if(WEIRLINE_TESTS)
    add_executable(squares examples/squares.cpp)
    weirline_target(squares)
    target_link_libraries(squares PRIVATE weirline::weirline)
endif()
