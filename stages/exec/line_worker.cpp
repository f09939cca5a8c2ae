#include "exec/line_worker.hpp"

#include <weirline/json_memory.hpp>
#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

namespace weirline::stages {
namespace {

using Event = Subprocess::Event;

constexpr auto nowhere = std::string::npos;
constexpr Bytes least_large = kibibytes(128);
constexpr Duration wait_after_first_answer = std::chrono::milliseconds(20);

}  // namespace

void warn_of_stray_output(const Program& program, Notes& notes) {
    notes.warn(in_quotes(program.name) +
               " wrote more after an answer had been taken, and that was discarded; "
               "anything but the answer belongs on standard error");
}

Step LineWorker::step(Call& call) {
    if (call.starting()) begin_line(call);
    if (!receive_answer(call)) return Step::wait;
    if (answer_size_ >= least_large.count) {
        const std::size_t values = checked_json_memory(std::string_view(output_).substr(0, answer_size_),
                                                       most_json_memory(program_.facts->memory));
        if (!call.hold(output_.capacity() + values)) return Step::wait;
    }

    const Json answer = parse_answer();
    if (!has_answered_) listen_for_more(call);
    if (output_.size() > answer_size_ + 1)
        fail("answered one record with several lines", std::string_view(output_).substr(answer_size_ + 1));
    has_answered_ = true;
    child_->forget_errors();
    if (line_.size() + output_.size() >= least_large.count) release_buffers();

    if (answer.is(Json::Type::null)) return Step::done;
    const auto& input = call.input().as<Record>();
    Record record = Record::restored(answer.object(), input.finds_any_case());
    record.body = input.body;
    record.key = input.key;
    record.since = input.since;
    record.is_from_public_address = input.is_from_public_address;
    call.emit(std::move(record));
    return Step::done;
}

void LineWorker::abandon() noexcept {
    child_.reset();
    release_buffers();
}

void LineWorker::release_buffers() noexcept {
    std::string().swap(line_);
    std::string().swap(output_);
    parser_.reset();
}

void LineWorker::begin_line(Call& call) {
    const auto& record = call.input().as<Record>();
    line_.clear();
    append_json(line_, record);
    line_ += '\n';
    unsent_ = std::string_view(line_).substr(1);
    answer_size_ = nowhere;

    if (child_) {
        if (takes_first_byte(call)) return;
        // What it did after its last answer is not this record's fault.
        if (!output_.empty()) {
            warn_of_stray_output(program_, call.notes());
        } else if (child_->status().code != 0) {
            call.notes().warn(program_.tell(describe(child_->status()) + " between two records", *child_));
        }
    }
    child_.emplace(program_.command_for(record));
    child_->narrow_input();
    has_answered_ = false;
    if (takes_first_byte(call)) return;
    if (!output_.empty()) fail("wrote a line before it had read a record", output_);
    throw program_.exit_error(*child_, " before it answered");
}

// A program that reads again has finished with the record before. So the first byte goes alone, and any line
// that comes before the rest is sent is known to be no answer. False if one came, or if the program ended.
bool LineWorker::takes_first_byte(Call& call) {
    const std::stop_token stop = call.stop_token();
    const auto has_strayed = [&] {
        return output_.size() > least_large.count || output_.find('\n') != nowhere;
    };
    std::string_view first = std::string_view(line_).substr(0, 1);
    output_.clear();
    while (!first.empty() || !child_->has_read_input()) {
        const Event event =
            first.empty() ? child_->await_reading(output_, stop) : child_->exchange(first, output_, stop);
        check_not_stopped(event, call);
        if (event == Event::ended || has_strayed()) return false;
    }
    while (!has_strayed() && child_->read_output(output_)) continue;
    return !has_strayed();
}

// False while it waits for memory.
bool LineWorker::receive_answer(Call& call) {
    const std::stop_token stop = call.stop_token();
    while (answer_size_ == nowhere || (!unsent_.empty() && output_.size() == answer_size_ + 1)) {
        if (!hold_output(call, output_.size())) return false;
        const std::size_t searched = output_.size();
        const Event event = child_->exchange(unsent_, output_, stop);
        check_not_stopped(event, call);
        if (event == Event::ended) {
            throw program_.exit_error(
                *child_, output_.empty() ? " before it answered" : " in the middle of a record's line");
        }
        if (answer_size_ == nowhere) answer_size_ = output_.find('\n', searched);
        program_.check_size(std::min(answer_size_, output_.size()));
    }
    return true;
}

// A program that gives every record several lines shows that at once, in time to fail the right record.
void LineWorker::listen_for_more(Call& call) {
    const TimePoint deadline = std::chrono::steady_clock::now() + wait_after_first_answer;
    while (output_.size() == answer_size_ + 1 &&
           child_->receive(output_, call.stop_token(), deadline) == Event::progress)
        continue;
}

Json LineWorker::parse_answer() {
    const std::string_view text = std::string_view(output_).substr(0, answer_size_);
    if (!parser_) parser_.emplace();
    Json answer;
    try {
        answer = parser_->parse(text);
    } catch (const StageError& error) {
        fail("answered with a line that cannot be read (" + error.error().message + ")", text);
    }
    if (!answer.is(Json::Type::object) && !answer.is(Json::Type::null))
        fail("answered with " + std::string(describe(answer.type())) + ", not a JSON object or null", text);
    return answer;
}

void LineWorker::check_not_stopped(Event event, Call& call) const {
    if (event != Event::stopped) return;
    if (call.has_timed_out()) {
        call.notes().warn(program_.tell(
            "did not answer within the timeout; it must flush its output after each line", *child_));
    }
    throw StageError("cancelled", "the call was stopped");
}

void LineWorker::fail(const std::string& what, std::string_view line) const {
    constexpr std::size_t most_shown = 200;
    std::string shown(line.substr(0, std::min(line.find('\n'), least_large.count)));
    shown = program_.facts->secrets.hide(std::move(shown));
    if (shown.size() > most_shown) shown = shown.substr(0, most_shown) + "…";
    throw StageError("bad_answer",
                     in_quotes(program_.name) + " " + what + ": " + repair_utf8(std::move(shown)));
}

}  // namespace weirline::stages
