// A service that answers at once while a bulk job keeps every core busy, and sheds what it has no room for.
// It prints its port. GET /steps/N answers, GET /progress shows the bulk job, and POST /stop ends it.

#include <weirline/weirline.hpp>

#include <httplib.h>

#include <iostream>

namespace {

int collatz_steps(std::uint64_t number) {
    if (number == 0) throw std::invalid_argument("0 never reaches 1");
    int steps = 0;
    for (; number > 1; ++steps) number = number % 2 == 0 ? number / 2 : 3 * number + 1;
    return steps;
}

weirline::Running start_bulk_job(std::atomic<int>& record) {
    weirline::Graph graph;
    graph.source("numbers", std::views::iota(std::uint64_t{1}))
        .map("steps", collatz_steps)
        .sink("record", [&](int steps) { record = std::max(record.load(), steps); });
    return graph.start();
}

}  // namespace

int main() {
    std::atomic<int> record = 0;
    const weirline::Running bulk = start_bulk_job(record);

    weirline::Graph graph(
        {.policy = weirline::FailurePolicy::partial,
         .on_failure = [](weirline::Failure& failure) { std::cerr << failure.error.message << '\n'; },
         .priority = weirline::Priority::interactive});
    const auto requests = graph.inlet<std::uint64_t>("requests", 100);
    const auto responder = requests.map("steps", collatz_steps).respond("answer", requests);
    const weirline::Running service = graph.start();

    httplib::Server server;
    server.Get(R"(/steps/(\d{1,9}))", [&](const httplib::Request& request, httplib::Response& response) {
        auto answer = responder.try_submit(std::stoull(request.matches[1]));
        try {
            response.status = answer ? 200 : 503;
            if (answer) response.set_content(std::to_string(answer->get()) + '\n', "text/plain");
        } catch (const std::invalid_argument&) {
            response.status = 400;
        }
    });
    server.Get("/progress", [&](const httplib::Request&, httplib::Response& response) {
        response.set_content(std::to_string(bulk.snapshot().items.ok) + " numbers, at most " +
                                 std::to_string(record) + " steps\n",
                             "text/plain");
    });
    server.Post("/stop", [&](const httplib::Request&, httplib::Response&) { server.stop(); });

    std::cout << server.bind_to_any_port("127.0.0.1") << std::endl;
    server.listen_after_bind();
    std::cout << service.drain().items.ok << " answered\n";
}
