#include "commands.hpp"
#include "table.hpp"

#include <weirline/run.hpp>

#include <fmt/format.h>

namespace weirline::runner {
namespace {

std::size_t bounded_sum(std::size_t total, std::size_t more) { return std::min(total + more, no_bound); }

}  // namespace

std::string describe_bounds(const Pipeline& pipeline) {
    const Plan& plan = pipeline.plan;
    std::vector<Row> rows{{"stage", "from", "concurrency", "buffer", "buffer bytes", "timeout", "ordered"}};
    std::size_t items = 0;
    std::size_t bytes = 0;
    for (const StagePlan& stage : plan.stages) {
        const StageOptions& options = stage.options;
        const std::size_t calls = concurrency_of(stage, core_count(plan.options));
        const bool has_edge = stage.role != Role::source;
        rows.push_back({stage.name, fmt::to_string(fmt::join(stage.from, ", ")), format_count(calls),
                        has_edge ? format_count(options.buffer.items) : "",
                        has_edge ? format_bytes(options.buffer.bytes.count) : "",
                        options.timeout ? to_string(*options.timeout) : "none",
                        options.ordered || plan.options.ordered ? "yes" : "no"});
        // A 1→N stage's slot holds its input and one output.
        const std::size_t each = stage.shape == Shape::batch                     ? stage.batch.items
                                 : stage.shape == Shape::one_to_many && has_edge ? 2
                                                                                 : 1;
        items = bounded_sum(items, calls >= no_bound / each ? no_bound : calls * each);
        if (!has_edge) continue;
        items = bounded_sum(items, options.buffer.items);
        bytes = bounded_sum(bytes, options.buffer.bytes.count);
    }
    std::string text = fmt::format("{} is valid.\n{}", plan.name, format_table(rows, 2));
    text += fmt::format("failures: {}, to {}\n",
                        plan.options.policy == FailurePolicy::partial ? "partial" : "fail-fast",
                        pipeline.failure_path);
    text += fmt::format("grace: {}\n", to_string(plan.options.grace));
    text += fmt::format("worst case: {} items in flight, and {} in buffers\n", format_count(items),
                        format_bytes(bytes));
    return pipeline.facts->secrets.hide(std::move(text));
}

}  // namespace weirline::runner
