#include "event_log.hpp"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <fmt/format.h>

#include <array>

namespace weirline::runner {
namespace {

constexpr Bytes most_unwritten = mebibytes(16);

std::string time_of_day() {
    const auto now =
        std::chrono::time_point_cast<std::chrono::milliseconds>(std::chrono::system_clock::now());
    return fmt::format("{:%Y-%m-%dT%H:%M:%S}.{:03}Z", fmt::gmtime(std::chrono::system_clock::to_time_t(now)),
                       now.time_since_epoch().count() % 1000);
}

}  // namespace

EventLog::EventLog(std::string path, const Pipeline& pipeline, Console& console)
    : path_(std::move(path)), pipeline_(pipeline), console_(console) {
    if (path_ != "-") make_folders_for(path_);
    write("");
    writer_ = std::jthread([this](const std::stop_token& stop) { write_until(stop); });
}

void EventLog::start(bool is_retry) {
    Json::Array warnings;
    for (const std::string& warning : pipeline_.warnings) warnings.push_back(text(warning));
    add("start",
        {{"command", is_retry ? "retry" : "run"},
         {"version", WEIRLINE_VERSION},
         {"warnings", std::move(warnings)}},
        false);
}

void EventLog::add(const RunEvent& event) {
    constexpr std::array names{"failure", "pause", "breaker", "prune"};
    Json::Object facts;
    if (!event.stage.empty()) facts.push_back({"stage", text(event.stage)});
    if (event.error) facts.push_back({"kind", text(event.error->kind)});
    if (event.error && event.error->code != 0) facts.push_back({"code", event.error->code});
    if (event.items) facts.push_back({"items", *event.items});
    facts.push_back({"message", text(event.message + (event.error && !event.message.empty() ? ": " : "") +
                                     (event.error ? event.error->message : ""))});
    add(names.at(static_cast<std::size_t>(event.kind)), std::move(facts));
}

void EventLog::end(const Report& report, int exit_code) {
    const ItemCounts& items = report.items;
    Json::Object counts{{"read", items.read},
                        {"ok", items.ok},
                        {"failed", items.failed},
                        {"skipped", items.skipped},
                        {"pending", items.pending}};
    Json::Object facts{{"status", std::string(to_string(report.status))},
                       {"exit", exit_code},
                       {"seconds", Json::from_double(report.seconds)},
                       {"items", std::move(counts)}};
    if (report.standing_failures) facts.push_back({"standing_failures", *report.standing_failures});
    if (report.error) facts.push_back({"message", text(report.error->message)});
    std::unique_lock lock(mutex_);
    if (dropped_ > 0) facts.push_back({"events_left_out", dropped_});
    lock.unlock();
    add("end", std::move(facts), false);
}

void EventLog::add(const char* event, Json::Object facts, bool may_drop) {
    facts.insert(facts.begin(),
                 {{"time", time_of_day()}, {"event", event}, {"pipeline", text(pipeline_.plan.name)}});
    const std::string line = to_json(std::move(facts)) + '\n';
    const std::lock_guard lock(mutex_);
    if (may_drop && lines_.size() > most_unwritten.count) {
        ++dropped_;
        return;
    }
    lines_ += line;
    has_lines_.notify_one();
}

// It is opened each time, so that the log can be rotated.
void EventLog::write(const std::string& lines) {
    if (path_ == "-") return console_.print(lines);
    const FileDescriptor file(::open(path_.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666));
    if (!file) fail_to("open", path_);
    write_all(file, lines, path_);
}

void EventLog::write_until(const std::stop_token& stop) {
    bool has_warned = false;
    for (std::unique_lock lock(mutex_); has_lines_.wait(lock, stop, [this] { return !lines_.empty(); });
         lock.lock()) {
        const std::string lines = std::exchange(lines_, {});
        lock.unlock();
        try {
            write(lines);
        } catch (const StageError& trouble) {
            if (!std::exchange(has_warned, true))
                console_.print(fmt::format("warning: the log is incomplete: {}\n", trouble.what()));
        }
    }
}

}  // namespace weirline::runner
