#pragma once

#include <weirline/units.hpp>

#include <exception>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

namespace weirline {

enum class Severity {
    permanent,  // The item fails.
    transient,  // Another attempt may succeed.
    fatal,      // The run cannot go on, whatever its policy: the disk is full, say.
};

struct Error {
    std::string kind{};  // One word to group by, such as "timeout" or "http".
    std::string message{};
    Severity severity = Severity::permanent;
    std::exception_ptr cause{};  // What the body threw, if it threw.
    // With a transient error: the service has asked for no calls for this long.
    std::optional<Duration> retry_after{};
    int code = 0;  // Tells apart the causes of one kind, as an HTTP status does.
    // With a transient error: the call may have taken effect, so nothing repeats it unasked.
    bool may_have_taken_effect = false;
    // With a transient error: the next attempt waits at least this long.
    Duration least_backoff{};
};

// What a body throws to choose its error's kind and severity. Any other exception is a permanent
// error of the kind "exception".
class StageError : public std::runtime_error {
public:
    explicit StageError(Error error) : std::runtime_error(error.message), error_(std::move(error)) {}
    StageError(std::string kind, std::string message, Severity severity = Severity::permanent)
        : StageError(Error{std::move(kind), std::move(message), severity}) {}

    const Error& error() const { return error_; }

private:
    Error error_;
};

// Describes the exception that is being handled. Call it in a catch block.
Error current_error();
// What the body threw, or else a StageError.
std::exception_ptr as_exception(const Error& error);

}  // namespace weirline
