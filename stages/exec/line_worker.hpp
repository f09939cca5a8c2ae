#pragma once

#include "exec/program.hpp"

namespace weirline::stages {

// Talks to one process, a line for a line. After any slip the process is replaced, since what it writes
// next could not be matched to a record.
class LineWorker final : public Worker {
public:
    // `child` outlives the worker, so that it can be given time to leave.
    LineWorker(const Program& program, std::optional<Subprocess>& child) : program_(program), child_(child) {}

    Step step(Call& call) override;
    void abandon() noexcept override;

private:
    void begin_line(Call& call);
    bool takes_first_byte(Call& call);
    bool receive_answer(Call& call);
    void listen_for_more(Call& call);
    Json parse_answer();
    void check_not_stopped(Subprocess::Event event, Call& call) const;
    [[noreturn]] void fail(const std::string& what, std::string_view line) const;
    void release_buffers() noexcept;

    const Program& program_;
    std::optional<Subprocess>& child_;
    bool has_answered_ = false;  // The present child has.
    std::string line_;
    std::string_view unsent_;
    std::string output_;
    std::size_t answer_size_ = std::string::npos;  // Known once its line has ended.
    std::optional<JsonParser> parser_;
};

// For stray output that is met after its record has gone on.
void warn_of_stray_output(const Program& program, Notes& notes);

}  // namespace weirline::stages
