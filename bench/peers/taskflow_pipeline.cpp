// The engine's workload on Taskflow's pipeline, with a line for each place in the buffer.

#include "workload.hpp"

#include <taskflow/algorithm/pipeline.hpp>
#include <taskflow/taskflow.hpp>

#include <vector>

namespace bench {
namespace {

// Neighbouring lines run on different cores, and must not share a cache line.
struct alignas(64) Line {
    Number number = 0;
};

auto serial(auto body) { return tf::Pipe{tf::PipeType::SERIAL, std::move(body)}; }
auto parallel(auto body) { return tf::Pipe{tf::PipeType::PARALLEL, std::move(body)}; }

void taskflow_pipeline(benchmark::State& state) {
    const Workload load(state);
    tf::Executor executor;
    load.measure(state, [&] {
        std::vector<Line> lines(load.buffer);
        Number sum = 0;
        const auto source = [&](tf::Pipeflow& flow) {
            if (flow.token() == load.items) flow.stop();
            lines[flow.line()].number = flow.token();
        };
        const auto stage = [&](tf::Pipeflow& flow) {
            Number& number = lines[flow.line()].number;
            number = load.stage(number);
        };
        const auto sink = [&](tf::Pipeflow& flow) { sum += lines[flow.line()].number; };
        tf::Pipeline pipeline(lines.size(), serial(source), parallel(stage), parallel(stage), parallel(stage),
                              serial(sink));
        tf::Taskflow taskflow;
        taskflow.composed_of(pipeline);
        executor.run(taskflow).wait();
        return sum;
    });
}

BENCHMARK(taskflow_pipeline)->Apply(workloads);

}  // namespace
}  // namespace bench
