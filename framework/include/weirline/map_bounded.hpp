#pragma once

// Bounded fan-out in one call. `body` is what Flow::map() takes, and one that returns nothing gives
// std::monostate. The range is treated as by Graph::source(). All forms throw std::invalid_argument
// for a bound of 0, and RunError if reading the range throws or a body's error is fatal.

#include <weirline/detail/fan_out.hpp>
#include <weirline/detail/pull_iterator.hpp>

namespace weirline {

// Thrown by map_all() and for_each_bounded(), once no item is under way.
class MapError : public std::runtime_error {
public:
    struct Failed {
        std::size_t index = 0;
        Error error;
    };

    // `count` is given if `failures` has only the first.
    MapError(std::vector<Failed> failures, std::size_t items, std::size_t count = 0);
    std::size_t count() const { return count_; }
    // In input order.
    const std::vector<Failed>& failures() const { return *failures_; }

private:
    std::shared_ptr<const std::vector<Failed>> failures_;
    std::size_t count_;
};

// A result of map_unordered(), with its input's place.
template <class T>
struct Indexed {
    std::size_t index = 0;
    Result<T> result;
};

// The results of map_stream(), as an input range for one reader. Destroying it cancels what is under way
// and waits for those bodies, and for a read of the input, to return.
template <class T, class Element = Result<T>>
class [[nodiscard]] ResultStream {
public:
    explicit ResultStream(detail::FanOut fan_out) : fan_out_(std::move(fan_out)) {}

    // Waits. Empty at the end.
    std::optional<Element> next() {
        std::optional<detail::FanOut::Outcome> outcome = fan_out_.next();
        if (!outcome) return std::nullopt;
        Result<T> result = outcome->error ? Result<T>(std::move(*outcome->error))
                                          : Result<T>(std::move(outcome->value.as<T>()));
        if constexpr (std::is_same_v<Element, Result<T>>) {
            return result;
        } else {
            return Element{outcome->index, std::move(result)};
        }
    }

    auto begin() { return detail::PullIterator<ResultStream, Element>(*this); }
    std::default_sentinel_t end() const { return {}; }

private:
    detail::FanOut fan_out_;
};

namespace detail {

template <class Range>
FanOut fan_out_over(Range&& inputs, const MapOptions& options) {
    std::optional<std::size_t> size;
    if constexpr (std::ranges::sized_range<Range>) size = static_cast<std::size_t>(std::ranges::size(inputs));
    return {range_source("inputs", std::forward<Range>(inputs), {}), size, options};
}

template <class Range, class Body>
auto map_over(const FanOut& fan_out, Body body) {
    const Flow<std::ranges::range_value_t<Range>> inputs(fan_out.inputs());
    return inputs.map("map", std::move(body), fan_out.stage_options());
}

}  // namespace detail

// A Result for each input, in input order. One failure stops nothing else. After `cancel` or the deadline,
// each unfinished item has an error of the kind "cancelled" or "deadline"; if the input has no size and
// was not read to its end, RunError is thrown instead. Throws std::length_error past `max_results`.
template <std::ranges::input_range Range, class Body>
[[nodiscard]] auto map_bounded(Range&& inputs, Body body, const MapOptions& options = {},
                               const std::stop_token& cancel = {}) {
    detail::FanOut fan_out = detail::fan_out_over(std::forward<Range>(inputs), options);
    const auto outputs = detail::map_over<Range>(fan_out, std::move(body));
    using Out = typename decltype(outputs)::value_type;

    std::vector<Result<Out>> results;
    results.reserve(fan_out.collect(outputs.joint(), cancel));
    for (Result<Out>& result : ResultStream<Out>(std::move(fan_out))) results.push_back(std::move(result));
    return results;
}

// All or nothing: the values in input order, or else a MapError with every failure.
template <std::ranges::input_range Range, class Body>
auto map_all(Range&& inputs, Body body, const MapOptions& options = {}, const std::stop_token& cancel = {}) {
    auto results = map_bounded(std::forward<Range>(inputs), std::move(body), options, cancel);
    std::vector<typename decltype(results)::value_type::value_type> values;
    values.reserve(results.size());
    std::vector<MapError::Failed> failures;
    for (std::size_t index = 0; index < results.size(); ++index) {
        if (results[index].ok()) {
            values.push_back(std::move(results[index]).value());
        } else {
            failures.push_back({index, results[index].error()});
        }
    }
    const auto is_cancelled = [](const MapError::Failed& one) { return one.error.kind == "cancelled"; };
    if (options.fail_fast && !std::ranges::all_of(failures, is_cancelled))
        std::erase_if(failures, is_cancelled);
    if (!failures.empty()) throw MapError(std::move(failures), results.size());
    return values;
}

// Results in input order as they become ready, for input of any length. It reads at most `concurrency`
// plus `buffer` inputs ahead of its reader. After `cancel` the items that were read have their errors and
// the stream ends; after the deadline it then throws RunError.
template <std::ranges::input_range Range, class Body>
auto map_stream(Range&& inputs, Body body, const MapOptions& options = {},
                const std::stop_token& cancel = {}) {
    detail::FanOut fan_out = detail::fan_out_over(std::forward<Range>(inputs), options);
    const auto outputs = detail::map_over<Range>(fan_out, std::move(body));
    fan_out.stream(outputs.joint(), true, cancel);
    return ResultStream<typename decltype(outputs)::value_type>(std::move(fan_out));
}

// As map_stream(), but each result comes as soon as it is ready, as an Indexed.
template <std::ranges::input_range Range, class Body>
auto map_unordered(Range&& inputs, Body body, const MapOptions& options = {},
                   const std::stop_token& cancel = {}) {
    detail::FanOut fan_out = detail::fan_out_over(std::forward<Range>(inputs), options);
    const auto outputs = detail::map_over<Range>(fan_out, std::move(body));
    using Out = typename decltype(outputs)::value_type;
    fan_out.stream(outputs.joint(), false, cancel);
    return ResultStream<Out, Indexed<Out>>(std::move(fan_out));
}

// For a body that Flow::sink() takes, and input of any length. Returns the number of inputs. If any has
// failed, it throws a MapError with the first 1,000. After `cancel` or the deadline it throws RunError.
template <std::ranges::input_range Range, class Body>
std::size_t for_each_bounded(Range&& inputs, Body body, const MapOptions& options = {},
                             const std::stop_token& cancel = {}) {
    detail::FanOut fan_out = detail::fan_out_over(std::forward<Range>(inputs), options);
    Flow<std::ranges::range_value_t<Range>>(fan_out.inputs())
        .sink("for_each", std::move(body), fan_out.stage_options());
    return fan_out.run_all(cancel);
}

}  // namespace weirline
