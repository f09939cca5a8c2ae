#include <weirline/weirline.hpp>

#include <future>
#include <iostream>

int main() {
    const weirline::Runtime runtime({.threads = 2, .blocking_threads = 64});
    weirline::Graph graph({.runtime = runtime});
    auto requests = graph.inlet<int>("requests");
    auto responder = requests.map("double", [](int n) { return 2 * n; }).respond("answer", requests);
    const weirline::Running running = graph.start();

    std::promise<int> answer;
    responder.submit(21, {}, [&](weirline::Result<int> result) { answer.set_value(result.value()); });

    // This client has gone already.
    std::stop_source client;
    client.request_stop();
    std::promise<std::string> refusal;
    responder.submit(1, {.stop = client.get_token()},
                     [&](weirline::Result<int> result) { refusal.set_value(result.error().kind); });
    std::cout << answer.get_future().get() << ' ' << refusal.get_future().get() << '\n';
}
