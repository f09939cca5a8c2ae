#include <weirline/detail/port.hpp>

namespace weirline::detail {

void Port::note_attached(const std::string& what) {
    if (is_attached_.exchange(true)) throw std::invalid_argument(what + " serves one run, and has had it");
}

void Port::refuse(const std::string& why) {
    if (is_attached_.exchange(true)) return;
    Report report;
    report.status = Status::failed;
    report.error = Error{"not_started", why, Severity::fatal};
    detach(report);
}

std::shared_ptr<const void> refuse_when_dropped(std::shared_ptr<Port> port) {
    return {nullptr,
            [port = std::move(port)](const void*) { port->refuse("the graph was destroyed without a run"); }};
}

}  // namespace weirline::detail
