set(weirline_part core)

add_library(weirline_headers INTERFACE)
target_include_directories(weirline_headers INTERFACE
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(weirline_headers INTERFACE cxx_std_20)
weirline_export(weirline_headers internal_headers)

weirline_folder(base base PUBLIC weirline_headers)
weirline_folder(plan plan PUBLIC weirline_base)
weirline_folder(observe observe PUBLIC weirline_plan)
weirline_folder(limits limits PUBLIC weirline_plan)
weirline_folder(engine engine PUBLIC weirline_plan Threads::Threads PRIVATE weirline_limits weirline_observe TBB::tbb)
# oneTBB 2021.8's flow graph casts a task that it has just destroyed, which UBSan's check of types reports.
target_compile_options(weirline_engine PRIVATE -fno-sanitize=vptr)
weirline_folder(graph graph PUBLIC weirline_plan Threads::Threads PRIVATE weirline_engine weirline_limits)
weirline_public_target(weirline weirline_graph)

if(NOT with_stages)
    return()
endif()
set(weirline_part stages)

weirline_folder(files files PUBLIC weirline_base
    PRIVATE weirline_found::crypto weirline_found::fmt weirline_found::sqlite)
weirline_folder(record record PUBLIC weirline_plan
    PRIVATE weirline_files weirline_observe weirline_found::fmt weirline_found::icu weirline_found::simdjson)
weirline_folder(config config PUBLIC weirline_record)
weirline_folder(state state PUBLIC weirline_files weirline_record
    PRIVATE weirline_graph weirline_found::crypto weirline_found::fmt)
weirline_folder(compile compile PUBLIC weirline_config weirline_state)
weirline_folder(yaml yaml PUBLIC weirline_config weirline_graph PRIVATE weirline_compile weirline_found::yaml-cpp)
weirline_public_target(yaml weirline_yaml weirline::weirline)
