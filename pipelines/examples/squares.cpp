#include <weirline/weirline.hpp>

#include <iostream>
#include <ranges>

int main() {
    long total = 0;
    weirline::Graph graph;
    graph.source("numbers", std::views::iota(0L, 10'000L))
        .map("square", [](long n) { return n * n; }, {.concurrency = 4, .buffer = 64})
        .sink("sum", [&](long n) { total += n; });
    const weirline::Report report = graph.run();
    std::cout << total << " from " << report.items.ok << " items\n";
}
