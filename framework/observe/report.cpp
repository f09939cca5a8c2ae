#include <weirline/report.hpp>

#include <algorithm>

namespace weirline {

std::string_view to_string(Status status) {
    switch (status) {
        case Status::ok: return "ok";
        case Status::partial: return "partial";
        case Status::failed: return "failed";
        case Status::deadline: return "deadline";
        case Status::interrupted: break;
    }
    return "interrupted";
}

const StageReport& Report::stage(std::string_view name) const {
    const auto found = std::ranges::find(stages, name, &StageReport::name);
    if (found == stages.end()) throw std::out_of_range("no stage is named " + std::string(name));
    return *found;
}

RunError::RunError(Report report)
    : std::runtime_error(report.error ? report.error->message : "the run has passed its deadline"),
      report_(std::make_shared<const Report>(std::move(report))) {}

}  // namespace weirline
