#pragma once

#include <weirline/error.hpp>

#include <memory>
#include <utility>
#include <variant>

namespace weirline {

// One item's outcome: a value or an error.
template <class T>
class Result {
public:
    using value_type = T;

    Result(T value) : outcome_(std::in_place_index<0>, std::move(value)) {}
    Result(Error error) : outcome_(std::in_place_index<1>, std::make_shared<const Error>(std::move(error))) {}

    bool ok() const { return outcome_.index() == 0; }
    bool has_value() const { return ok(); }
    // Throws std::bad_variant_access if there is none.
    const Error& error() const& { return *std::get<1>(outcome_); }
    Error error() && { return *std::get<1>(outcome_); }

    // Throws the item's error: the exception that its body threw, or else a StageError.
    const T& value() const& {
        if (!ok()) std::rethrow_exception(as_exception(error()));
        return std::get<0>(outcome_);
    }
    T value() && {
        if (!ok()) std::rethrow_exception(as_exception(error()));
        return std::get<0>(std::move(outcome_));
    }

private:
    // The error is kept apart, so that a million results take little more room than their values.
    std::variant<T, std::shared_ptr<const Error>> outcome_;
};

}  // namespace weirline
