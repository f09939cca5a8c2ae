find_package(benchmark REQUIRED)

add_executable(engine_bench engine_bench.cpp)
weirline_target(engine_bench)
target_link_libraries(engine_bench PRIVATE weirline::weirline benchmark::benchmark_main TBB::tbb)
