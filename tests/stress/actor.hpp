#pragma once

#include "stress/graph_model.hpp"
#include "support/waiting.hpp"

#include <deque>
#include <map>
#include <mutex>

namespace weirline::testing {

inline constexpr std::size_t largest_token = 400;

// The items. Their copies of `alive` show from outside how many exist at once.
struct Token {
    std::uint64_t id;
    std::shared_ptr<int> alive;
    std::size_t byte_size() const { return id % largest_token + 1; }
};

// What the bodies saw of one stage.
struct Witness {
    std::mutex mutex;
    std::vector<std::uint64_t> inputs;
    std::map<std::uint64_t, std::size_t> setbacks;  // By input, from its first attempt on.
    std::size_t failures = 0;
    Overlap calls;
    std::vector<Settlement> settled;  // For a source.
};

// What a stage's actors need of the trial that they play in.
struct Part {
    const GraphSpec& graph;
    const StageSpec& spec;
    Witness& witness;
    std::deque<std::deque<Overlap>>& limit_calls;  // By limit and key.
    std::function<void()> count_call;
    std::function<Token(std::uint64_t)> make_token;
};

// Workers that play a stage as its spec says.
WorkFactory actors_for(const Part& part);

}  // namespace weirline::testing
