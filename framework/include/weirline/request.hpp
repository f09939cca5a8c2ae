#pragma once

#include <weirline/limit.hpp>

#include <any>
#include <optional>
#include <stop_token>

namespace weirline {

// For one item that is submitted or pushed.
struct RequestOptions {
    // Once it is stopped, the caller gets an error of the kind "cancelled". The item leaves every queue, pays
    // no further limit, and has the token of its call stopped. It counts as pending in the report.
    std::stop_token stop{};
    // The same, with the kind "timeout". It counts from now, waiting included.
    std::optional<Duration> timeout{};
    // An interactive item passes bulk ones in the inlet, in each stage that keeps no order, and at limits.
    Priority priority = Priority::bulk;
    // Handed to RunOptions::on_call for each call on the item, such as a trace's parent span.
    std::any context{};
};

}  // namespace weirline
