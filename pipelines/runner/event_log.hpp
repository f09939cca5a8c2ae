#pragma once

#include "console.hpp"

#include <weirline/pipeline_file.hpp>

#include <condition_variable>
#include <thread>

namespace weirline::runner {

// Appends a JSON line for each event. A thread of its own writes them, so that a slow disk holds no stage up.
class EventLog {
public:
    // "-" is standard error. Throws StageError if the file cannot be opened.
    EventLog(std::string path, const Pipeline& pipeline, Console& console);

    // Any thread may call these.
    void start(bool is_retry);
    void add(const RunEvent& event);
    void end(const Report& report, int exit_code);

private:
    void add(const char* event, Json::Object facts, bool may_drop = true);
    Json text(const std::string& words) const { return pipeline_.facts->secrets.hide(words); }
    void write(const std::string& lines);
    void write_until(const std::stop_token& stop);

    const std::string path_;
    const Pipeline& pipeline_;
    Console& console_;
    std::mutex mutex_;
    std::condition_variable_any has_lines_;
    std::string lines_;
    std::uint64_t dropped_ = 0;
    std::jthread writer_;  // It writes what is left as it stops.
};

}  // namespace weirline::runner
