#include <weirline/detail/run.hpp>
#include <weirline/report.hpp>

#include <algorithm>
#include <array>

namespace weirline {

std::string_view to_string(Status status) {
    switch (status) {
        case Status::ok: return "ok";
        case Status::partial: return "partial";
        case Status::failed: return "failed";
        case Status::deadline: return "deadline";
        case Status::quota: return "quota";
        case Status::interrupted: break;
    }
    return "interrupted";
}

std::string_view to_string(Activity activity) {
    constexpr std::array names{"working", "starved", "blocked", "throttled", "done"};
    return names.at(static_cast<std::size_t>(activity));
}

std::string_view to_string(LimitKind kind) {
    constexpr std::array names{"concurrency", "rate", "cpu", "memory", "source", "sink"};
    return names.at(static_cast<std::size_t>(kind));
}

std::string to_string(const LimitLoad& load) {
    return load.stage + ": " + std::string(to_string(load.limit)) +
           (load.shared.empty() ? "" : " of " + load.shared);
}

const StageReport& Report::stage(std::string_view name) const& {
    const auto found = std::ranges::find(stages, name, &StageReport::name);
    if (found == stages.end()) throw std::out_of_range("no stage is named " + std::string(name));
    return *found;
}

RunError::RunError(Report report)
    : std::runtime_error(report.error                        ? report.error->message
                         : report.status == Status::deadline ? "the run has passed its deadline"
                         : report.status == Status::quota
                             ? "the quota of the limit \"" + report.spent_limit + "\" is spent"
                             : "the run was cancelled"),
      report_(std::make_shared<const Report>(std::move(report))) {}

bool has_failed(const Report& report) {
    return report.status == Status::failed || report.status == Status::deadline ||
           report.status == Status::quota;
}

Error error_of(const Report& report) {
    const RunError thrown(report);
    const std::string ending(has_failed(report) ? to_string(report.status) : "cancelled");
    return {.kind = report.error ? report.error->kind : ending,
            .message = thrown.what(),
            .cause = std::make_exception_ptr(thrown)};
}

void throw_if_failed(const Report& report) {
    if (has_failed(report)) throw RunError(report);
}

}  // namespace weirline
