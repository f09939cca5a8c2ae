#include <weirline/pipeline_file.hpp>
#include <weirline/stages.hpp>

#include <iostream>

using weirline::Record;

int main() {
    weirline::Graph graph;
    const auto documents = graph.source("texts", std::vector<std::string>{"One sentence. And another one."})
                               .map("wrap", [](std::string text) {
                                   return Record({{"text", std::move(text)}});
                               });
    weirline::add_stages(documents, "chunk: {size: 20}", weirline::builtin_stages())
        .sink("print", [](const Record& chunk) { std::cout << chunk.find("text")->text() << '\n'; });
    graph.run();
}
