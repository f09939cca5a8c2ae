#pragma once

#include <weirline/error.hpp>

#include <utility>
#include <variant>

namespace weirline {

// One item's outcome: a value or an error.
template <class T>
class Result {
public:
    using value_type = T;

    Result(T value) : outcome_(std::in_place_index<0>, std::move(value)) {}
    Result(Error error) : outcome_(std::in_place_index<1>, std::move(error)) {}

    bool ok() const { return outcome_.index() == 0; }
    const Error& error() const { return std::get<1>(outcome_); }

    // Throws the item's error: the exception that its body threw, or else a StageError.
    const T& value() const& {
        throw_if_failed();
        return std::get<0>(outcome_);
    }
    T value() && {
        throw_if_failed();
        return std::get<0>(std::move(outcome_));
    }

private:
    void throw_if_failed() const {
        if (ok()) return;
        if (error().cause) std::rethrow_exception(error().cause);
        throw StageError(error());
    }

    std::variant<T, Error> outcome_;
};

}  // namespace weirline
