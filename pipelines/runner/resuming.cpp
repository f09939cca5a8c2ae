// The commands that look back at an earlier run.

#include "commands.hpp"
#include "formatting.hpp"

#include <weirline/detail/run.hpp>
#include <weirline/detail/state_summary.hpp>
#include <weirline/growing_file.hpp>

#include <fmt/format.h>

#include <filesystem>
#include <iostream>

namespace weirline::runner {
namespace {

// A word for scripts, and the same for people.
std::pair<const char*, const char*> describe_last_run(const std::optional<StateSummary>& state) {
    if (!state) return {"new", "has not run yet"};
    if (state->is_in_use) return {"running", "is running"};
    if (state->is_rebuilding) return {"rebuilding", "has a --fresh build that is not swapped in yet"};
    if (state->was_cut_off) return {"cut_off", "was cut off"};
    return state->was_published ? std::pair("ended", "ran to its end")
                                : std::pair("stopped", "was stopped, or failed");
}

// Null if there is nothing to do.
const char* next_verb(const StateSummary& state, std::optional<std::uint64_t> left) {
    const bool has_failures = !state.failed_records.empty();
    const bool must_run = left > 0U || state.is_prune_held || state.has_transient_failures ||
                          (!state.was_published && !(left == 0U && has_failures));
    return state.is_in_use ? nullptr : must_run ? "run" : has_failures ? "retry" : nullptr;
}

std::optional<std::uint64_t> count_left(const Pipeline& pipeline) {
    if (pipeline.plan.stages.empty()) return std::nullopt;
    const Report report = Run(pipeline.plan).drive();
    return report.error ? std::nullopt : std::optional(report.items.ok);
}

}  // namespace

int retry_failures(const Pipeline& pipeline, const RunFlags& flags) {
    const std::string& path = pipeline.failure_path;
    const bool has_file = !OutputFile::is_direct(path) && std::filesystem::is_regular_file(path);
    const bool has_state = !pipeline.state_folder.empty();
    if (has_state ? summarise_state(pipeline.state_folder).has_value() : has_file) {
        if (has_state || pipeline.plan.options.policy == FailurePolicy::partial)
            return run_pipeline(pipeline, flags);
        throw std::runtime_error(fmt::format(
            R"(under {} a run with failures publishes nothing to add to; use "weirline run", with "state" to keep the work that succeeds)",
            to_string(pipeline.plan.options.policy)));
    }
    if (has_file) {
        throw std::runtime_error(
            fmt::format(R"({} is not from a run with the state in {}; retry it without "state")", path,
                        pipeline.state_folder));
    }
    if (!flags.quiet)
        std::cerr << fmt::format("{}: there is no {}, so nothing is to be retried.\n", pipeline.plan.name,
                                 path);
    if (!flags.report_path.empty()) {
        OutputFile report(flags.report_path, {});
        std::ignore = report.write(report_json({}, pipeline.facts->secrets));
        report.publish();
    }
    return exit_code::ok;
}

std::string dismiss_failures(const Pipeline& pipeline, const FailureChoice& choice) {
    const auto [dismissed, standing, path] = pipeline.dismiss(choice);
    if (dismissed == 0 && standing > 0) {
        throw std::runtime_error(fmt::format(
            R"(none of the failures in {} has that "stage" and that "error.kind")", pipeline.failure_path));
    }
    if (dismissed == 0) return fmt::format("{}: no failure stands.\n", pipeline.plan.name);
    return fmt::format("{}: {} dismissed, and moved to {}. {} left.\n", pipeline.plan.name,
                       format_count(dismissed), path, format_count(standing));
}

std::string describe_status(const Pipeline& pipeline, const RunFlags& flags) {
    if (pipeline.state_folder.empty())
        throw std::runtime_error(pipeline.plan.name + R"( has no "state", so nothing is known of its runs)");
    const std::optional<StateSummary> found = summarise_state(pipeline.state_folder);
    const StateSummary state = found.value_or(StateSummary());
    const std::optional<std::uint64_t> left = count_left(pipeline);
    const auto [word, sentence] = describe_last_run(found);
    const char* const next = next_verb(state, left);
    if (flags.as_json) {
        Json::Object by_stage;
        for (const auto& [stage, count] : state.failed_records) by_stage.push_back({stage, count});
        return to_json(Json::Object{{"name", pipeline.plan.name},
                                    {"state", word},
                                    {"done", state.done},
                                    {"failed", state.failed},
                                    {"left", left ? Json(*left) : Json()},
                                    {"failed_records", std::move(by_stage)},
                                    {"prune_held", state.is_prune_held},
                                    {"next", next == nullptr ? Json() : Json(next)}}) +
               '\n';
    }
    std::string text =
        fmt::format("{} {}.\ndone: {}\nfailed: {}\nleft: {}\n", pipeline.plan.name, sentence, state.done,
                    state.failed, left ? std::to_string(*left) : "not known until it runs");
    for (const auto& [stage, count] : state.failed_records)
        text += fmt::format("failed records at {}: {}\n", stage, count);
    if (state.is_prune_held) text += "Its last prune was held off, and a run says why.\n";
    return next == nullptr
               ? text
               : text + fmt::format("Next: weirline {} {}\n", next, job_arguments(pipeline, flags));
}

}  // namespace weirline::runner
