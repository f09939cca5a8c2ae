// Trivial stages with limits, and in other shapes than a chain. It repeats for SECONDS, and prints the sum
// and the time an item. peers/go/shapes does the same.
//
// Usage: shapes_bench SHAPE ITEMS SECONDS

#include <weirline/weirline.hpp>

#include <array>
#include <iostream>
#include <numeric>

namespace {

using namespace weirline;
using Number = std::uint64_t;

constexpr std::size_t buffer = 1024;

Flow<Number> add_one(const Flow<Number>& flow, std::string name, StageOptions options = {}) {
    options.buffer = buffer;
    return flow.map(
        std::move(name), [](Number number) { return number + 1; }, options);
}

StageOptions limits_of(const std::string& shape) {
    if (shape.ends_with("limit")) return {.limits = {Limit({.concurrency = 64})}};
    if (shape == "rate") return {.rate = Rate{1e9}};
    return shape == "retry" ? StageOptions{.retry = {.attempts = 3}} : StageOptions();
}

Flow<Number> after_first(Flow<Number> flow, const std::string& shape) {
    if (shape == "branch") {
        const auto even = add_one(flow.when([](Number number) { return number % 2 == 0; }), "even");
        return add_one(even.merge(add_one(flow.otherwise(), "odd")), "last");
    }
    if (shape == "flat_map") {
        const auto two = [](Number number) { return std::array{number, number + 1}; };
        return add_one(flow.flat_map("two", two, {.buffer = buffer}), "last");
    }
    if (shape == "batch") {
        const auto sum = [](const std::vector<Number>& batch) {
            return std::reduce(batch.begin(), batch.end());
        };
        return flow.batch("batch", {.items = 64}, {.buffer = buffer}).map("last", sum, {.buffer = buffer});
    }
    const int stages = shape.starts_with("twenty") ? 20 : 3;
    for (int stage = 1; stage < stages; ++stage)
        flow = add_one(flow, std::to_string(stage), stage == stages / 2 ? limits_of(shape) : StageOptions());
    return flow;
}

Number run(const std::string& shape, Number items) {
    Number sum = 0;
    Graph graph;
    after_first(add_one(graph.source("numbers", std::views::iota(Number{0}, items)), "first"), shape)
        .sink("sum", [&](Number number) { sum += number; }, {.buffer = buffer});
    graph.run();
    return sum;
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 4) throw std::invalid_argument("usage: shapes_bench SHAPE ITEMS SECONDS");
    const Number items = std::stoull(argv[2]);
    const Number sum = run(argv[1], items);
    const TimePoint began = std::chrono::steady_clock::now();
    std::chrono::duration<double> took{};
    Number done = 0;
    for (; done == 0 || took.count() < std::stod(argv[3]); took = std::chrono::steady_clock::now() - began) {
        if (run(argv[1], items) != sum) throw std::logic_error("the sum is wrong");
        done += items;
    }
    std::cout << sum << ' ' << took.count() * 1e9 / static_cast<double>(done) << '\n';
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
