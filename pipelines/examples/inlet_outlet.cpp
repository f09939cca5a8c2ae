#include <weirline/weirline.hpp>

#include <iostream>
#include <thread>

int main() {
    weirline::Graph graph({.ordered = true});
    const auto words = graph.inlet<std::string>("words", 100);
    auto lengths =
        words.map("measure", [](const std::string& word) { return word.size(); }).outlet("lengths");
    const weirline::Running running = graph.start();

    const std::jthread feeder([&] {
        for (const char* word : {"a", "bounded", "flow"}) words.push(word);
        words.close();
    });
    for (const std::size_t length : lengths) std::cout << length << '\n';
}
