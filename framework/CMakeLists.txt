add_library(weirline_headers INTERFACE)
target_include_directories(weirline_headers INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(weirline_headers INTERFACE cxx_std_20)

weirline_library(plan
    SOURCES plan/error.cpp plan/suggest.cpp plan/units.cpp plan/validate.cpp
    PUBLIC weirline_headers)

weirline_library(observe
    SOURCES observe/notes.cpp observe/report.cpp
    PUBLIC weirline_plan)

weirline_library(engine
    SOURCES engine/blocking_pool.cpp engine/claim.cpp engine/commit.cpp engine/dataflow.cpp
            engine/flow_graph.cpp engine/lineage.cpp engine/run.cpp engine/scheduler.cpp engine/stall.cpp
            engine/turn.cpp
    PUBLIC weirline_observe Threads::Threads
    PRIVATE TBB::tbb)
add_library(weirline::weirline ALIAS weirline_engine)
