#include "commands.hpp"
#include "table.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace weirline::runner {
namespace {

std::string headline(const std::string& name, const Report& report) {
    const ItemCounts& items = report.items;
    std::string line = fmt::format("{}: {} in {:.2f}s. {} read, {} ok", name, to_string(report.status),
                                   report.seconds, format_count(items.read), format_count(items.ok));
    for (const auto& [count, what] :
         {std::pair{items.failed, "failed"}, {items.skipped, "skipped"}, {items.pending, "pending"}}) {
        if (count > 0) line += fmt::format(", {} {}", format_count(count), what);
    }
    return line + ".\n";
}

std::string stage_table(const Report& report) {
    std::vector<Row> rows{
        {"stage", "in", "out", "dropped", "failed", "retries", "peak calls", "peak buffer"}};
    const auto of = [](std::size_t peak, std::size_t limit) {
        return limit == 0 ? "" : format_count(peak) + "/" + format_count(limit);
    };
    for (const StageReport& stage : report.stages) {
        rows.push_back({stage.name, format_count(stage.in), format_count(stage.out),
                        format_count(stage.dropped), format_count(stage.failed), format_count(stage.retries),
                        of(stage.concurrency.peak, stage.concurrency.limit),
                        of(stage.buffer.peak, stage.buffer.limit)});
    }
    return format_table(rows, 1) + fmt::format("  peak memory {} of {}\n", format_bytes(report.memory.peak),
                                               format_bytes(report.memory.budget));
}

}  // namespace

std::string summarise(const Pipeline& pipeline, const Report& report, bool quiet) {
    std::string text;
    if (!quiet || report.status != Status::ok) text += headline(pipeline.plan.name, report);
    if (!quiet && report.items.read > 0) text += stage_table(report);
    for (const StageReport& stage : report.stages) {
        for (const auto& [what, count] : stage.counts) {
            if (!quiet) text += fmt::format("{}: {} {}\n", stage.name, format_count(count), what);
        }
        for (const std::string& warning : stage.warnings)
            text += fmt::format("warning: {}: {}\n", stage.name, warning);
        if (stage.first_error) {
            text += fmt::format("{}: {} failed{} {}\n", stage.name, format_count(stage.failed),
                                stage.failed > 1 ? ", first:" : ":", stage.first_error->message);
        }
    }
    if (report.standing_failures.value_or(report.items.failed) > 0)
        text += fmt::format("The failed records are in {}.\n", pipeline.failure_path);
    if (!pipeline.state_folder.empty() && !report.published && report.items.read > 0)
        text += fmt::format("What is done is kept in {}, and the same command goes on from there.\n",
                            pipeline.state_folder);
    if (report.status == Status::deadline)
        text +=
            fmt::format("error: the deadline of {} has passed\n", to_string(*pipeline.plan.options.deadline));
    if (report.error) text += fmt::format("error: {}\n", report.error->message);
    return pipeline.facts->secrets.hide(std::move(text));
}

}  // namespace weirline::runner
