#pragma once

#include <iterator>
#include <optional>

namespace weirline::detail {

// Reads `Source::next()`, which gives a std::optional<T>. It pulls only when it is looked at, so a loop
// that stops early, or a std::views::take, neither loses an element nor waits for one more.
template <class Source, class T>
class PullIterator {
public:
    using value_type = T;
    using difference_type = std::ptrdiff_t;

    explicit PullIterator(Source& source) : source_(&source) {}

    T& operator*() const { return *current(); }  // NOLINT(bugprone-unchecked-optional-access)
    PullIterator& operator++() {
        current().reset();
        pulled_ = false;
        return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return !current(); }

private:
    std::optional<T>& current() const {
        if (!pulled_) {
            if (std::optional<T> next = source_->next()) current_.emplace(std::move(*next));
            pulled_ = true;
        }
        return current_;
    }

    Source* source_;
    mutable std::optional<T> current_;
    mutable bool pulled_ = false;
};

}  // namespace weirline::detail
