set(weirline_part core)

add_library(weirline_headers INTERFACE)
target_include_directories(weirline_headers INTERFACE
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(weirline_headers INTERFACE cxx_std_20)
weirline_export(weirline_headers internal_headers)

weirline_library(plan
    SOURCES plan/container.cpp plan/error.cpp plan/suggest.cpp plan/units.cpp plan/validate.cpp
    PUBLIC weirline_headers)

weirline_library(observe
    SOURCES observe/bottleneck.cpp observe/demands.cpp observe/notes.cpp observe/readings.cpp observe/report.cpp
    PUBLIC weirline_plan)

weirline_library(limits
    SOURCES limits/auto_cap.cpp limits/limit_waiter.cpp limits/key_table.cpp limits/retry_policy.cpp
            limits/key_limiter.cpp
    PUBLIC weirline_plan)
target_include_directories(weirline_limits INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)

file(GLOB engine_sources CONFIGURE_DEPENDS engine/*.cpp)
weirline_library(engine
    SOURCES ${engine_sources}
    PUBLIC weirline_observe Threads::Threads
    PRIVATE weirline_limits TBB::tbb)
# oneTBB 2021.8's flow graph casts a task that it has just destroyed, which UBSan's check of types reports.
target_compile_options(weirline_engine PRIVATE -fno-sanitize=vptr)

weirline_library(graph
    SOURCES graph/fan_out.cpp graph/flow.cpp graph/graph.cpp graph/inlet_queue.cpp graph/outlet_queue.cpp
            graph/result_window.cpp graph/running.cpp
    PUBLIC weirline_engine)
weirline_public_target(weirline weirline_graph)

if(NOT with_stages)
    return()
endif()
set(weirline_part stages)

weirline_library(record
    SOURCES record/json.cpp record/json_memory.cpp record/json_parser.cpp record/json_tokens.cpp
            record/record.cpp record/secrets.cpp record/template.cpp record/text.cpp
    PUBLIC weirline_observe
    PRIVATE fmt::fmt ICU::uc simdjson::simdjson)

weirline_library(config
    SOURCES config/config.cpp config/option_set.cpp
    PUBLIC weirline_record)

file(GLOB state_sources CONFIGURE_DEPENDS state/*.cpp)
weirline_library(state
    SOURCES ${state_sources}
    PUBLIC weirline_record
    PRIVATE weirline_engine fmt::fmt OpenSSL::Crypto SQLite::SQLite3 Threads::Threads)

weirline_library(yaml
    SOURCES yaml/limit_keys.cpp yaml/load_pipeline.cpp yaml/load_stage.cpp yaml/many_machines.cpp
            yaml/params.cpp yaml/parse_yaml.cpp yaml/paths.cpp yaml/schema.cpp yaml/shape.cpp
            yaml/shared_keys.cpp yaml/lint.cpp yaml/state_settings.cpp yaml/trial.cpp
            yaml/find_secrets.cpp yaml/secret_places.cpp
    PUBLIC weirline_config weirline_graph weirline_state
    PRIVATE weirline_limits yaml-cpp)
weirline_public_target(yaml weirline_yaml weirline::weirline)
