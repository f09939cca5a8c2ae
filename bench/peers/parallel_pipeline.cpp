// The engine's workload on tbb::parallel_pipeline, with a token for each place in the buffer.

#include "workload.hpp"

#include <oneapi/tbb/parallel_pipeline.h>

namespace bench {
namespace {

void tbb_parallel_pipeline(benchmark::State& state) {
    using tbb::filter_mode;
    const Workload load(state);
    const auto stage = tbb::make_filter<Number, Number>(filter_mode::parallel,
                                                        [&](Number number) { return load.stage(number); });
    load.measure(state, [&] {
        Number next = 0;
        Number sum = 0;
        const auto source =
            tbb::make_filter<void, Number>(filter_mode::serial_out_of_order, [&](tbb::flow_control& control) {
                if (next == load.items) control.stop();
                return next++;
            });
        const auto sink = tbb::make_filter<Number, void>(filter_mode::serial_out_of_order,
                                                         [&](Number number) { sum += number; });
        tbb::parallel_pipeline(load.buffer, source & stage & stage & stage & sink);
        return sum;
    });
}

BENCHMARK(tbb_parallel_pipeline)->Apply(workloads);

}  // namespace
}  // namespace bench
