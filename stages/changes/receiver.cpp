#include "changes/receiver.hpp"

#include <weirline/error.hpp>
#include <weirline/json.hpp>
#include <weirline/suggest.hpp>

#include <algorithm>

namespace weirline::stages {
namespace {

using ChildEvent = Subprocess::Event;

constexpr Bytes gathered_input = kibibytes(64);
constexpr Bytes longest_reply = mebibytes(64);
constexpr const char* stray_line =
    "wrote a line that answers no change; anything else belongs on standard error";

}  // namespace

void Receiver::send(std::string_view bytes, const std::stop_token& stop) {
    unsent_ += bytes;
    unanswered_ += static_cast<std::size_t>(std::ranges::count(bytes, '\n'));
    while (unsent_.size() >= gathered_input.count) exchange(stop);
}

void Receiver::await_answers(const std::stop_token& stop) {
    while (unanswered_ > 0) exchange(stop);
    if (!unsent_.empty()) fail(stray_line, Severity::permanent);
    deadline_ = TimePoint::max();
}

void Receiver::exchange(const std::stop_token& stop) {
    const TimePoint now = std::chrono::steady_clock::now();
    deadline_ = std::min(deadline_, now + std::min(patience_, forever));
    std::string_view rest = unsent_;
    const std::size_t searched = output_.size();
    const ChildEvent event = child_.exchange(rest, output_, stop, deadline_);
    unsent_.erase(0, unsent_.size() - rest.size());
    std::size_t start = 0;
    for (std::size_t end = searched; (end = output_.find('\n', end)) != std::string::npos; start = ++end)
        take_answer(std::string_view(output_).substr(start, end - start));
    output_.erase(0, start);
    if (output_.size() > longest_reply.count)
        fail("answered with a line of more than " + to_string(longest_reply), Severity::permanent);
    if (event == ChildEvent::stopped)
        throw StageError("stopped", "the wait for " + in_quotes(name_) + " was stopped");
    if (event == ChildEvent::late)
        fail("has not answered within " + to_string(patience_) + "; it must flush its output after each line",
             Severity::permanent);
    if (event == ChildEvent::ended)
        fail(describe(child_.status()) + " before it had answered every change", Severity::transient);
}

void Receiver::take_answer(std::string_view line) {
    deadline_ = TimePoint::max();
    if (unanswered_-- == 0) fail(stray_line, Severity::permanent);
    if (!line.starts_with('{') || line.find("\"error\"") == std::string_view::npos) return;
    Json answer;
    try {
        answer = JsonParser().parse(line);
    } catch (const StageError&) {
        return;
    }
    const Json* const error = answer.find("error");
    if (error != nullptr && !error->is(Json::Type::null) && error->text() != "false")
        fail("answered " + last_words(secrets_.hide(std::string(line))), Severity::transient);
}

void Receiver::fail(const std::string& what, Severity severity) const {
    const std::string words = last_words(secrets_.hide(child_.error_tail()));
    throw StageError("exec", in_quotes(name_) + " " + what + (words.empty() ? "" : ": " + words), severity);
}

void Receiver::close() {
    child_.close_input();
    const TimePoint deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
    for (output_.clear(); child_.receive(output_, {}, deadline) == ChildEvent::progress;) output_.clear();
}

}  // namespace weirline::stages
