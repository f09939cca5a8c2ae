// A service on one event-loop thread. It answers at once while a bulk job keeps every core busy, sheds what
// it has no room for, and drops the request of a client that has gone. It prints its port. GET /steps/N
// answers, GET /progress shows the bulk job, GET /metrics the service, and POST /stop ends it.

#include <weirline/asio.hpp>

#include <iostream>

namespace {

using asio::use_awaitable;
using asio::ip::tcp;
using namespace std::chrono_literals;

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

struct Service {
    const weirline::Running& bulk;
    weirline::Responder<std::uint64_t, int> responder;
    weirline::Running running;
    tcp::acceptor acceptor;
};

std::string response(int status, const std::string& body) {
    return "HTTP/1.1 " + std::to_string(status) +
           " \r\nConnection: close\r\nContent-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body;
}

asio::awaitable<std::string> answer(Service& service, tcp::socket& client, std::string head) {
    if (head.starts_with("GET /metrics ")) co_return response(200, to_prometheus(service.running.snapshot()));
    if (head.starts_with("GET /progress "))
        co_return response(200, std::to_string(service.bulk.snapshot().items.ok) + " numbers\n");
    if (head.starts_with("POST /stop ")) {
        service.acceptor.close();
        co_return response(200, "");
    }
    if (!head.starts_with("GET /steps/")) co_return response(404, "");
    const std::uint64_t number = std::strtoull(head.substr(head.find("steps/") + 6, 9).c_str(), nullptr, 10);

    // A client that has sent its request becomes readable only by leaving.
    std::stop_source has_left;
    client.async_wait(tcp::socket::wait_read,
                      [has_left](std::error_code) mutable { has_left.request_stop(); });
    const weirline::RequestOptions options{.stop = has_left.get_token(), .timeout = 10s};
    const weirline::Result<int> steps =
        co_await async_submit(service.responder, number, options, use_awaitable);
    if (steps.ok()) co_return response(200, std::to_string(steps.value()) + '\n');
    co_return response(steps.error().severity == weirline::Severity::transient ? 503 : 400, "");
}

asio::awaitable<void> serve(Service& service, tcp::socket client) {
    std::string head;
    co_await asio::async_read_until(client, asio::dynamic_buffer(head, 8192), "\r\n\r\n", use_awaitable);
    const std::string text = co_await answer(service, client, head);
    co_await asio::async_write(client, asio::buffer(text), use_awaitable);
}

asio::awaitable<void> accept_clients(Service& service) {
    while (service.acceptor.is_open()) {
        std::error_code problem;
        tcp::socket client =
            co_await service.acceptor.async_accept(asio::redirect_error(use_awaitable, problem));
        if (!problem)
            asio::co_spawn(service.acceptor.get_executor(), serve(service, std::move(client)),
                           asio::detached);
    }
    const auto report = co_await async_drain(service.running, use_awaitable);
    std::cout << report.value().items.ok << " answered\n";
}

}  // namespace

int main() try {
    std::atomic<int> record = 0;
    const weirline::Running bulk = start_bulk_job(record);

    asio::io_context loop(1);
    weirline::Graph graph({.priority = weirline::Priority::interactive});
    const auto requests = graph.inlet<std::uint64_t>("requests", 2000);
    const auto responder = requests.map("steps", collatz_steps).respond("answer", requests);
    Service service{bulk, responder, graph.start(),
                    tcp::acceptor(loop, {asio::ip::address_v4::loopback(), 0})};

    std::cout << service.acceptor.local_endpoint().port() << '\n' << std::flush;
    asio::co_spawn(loop, accept_clients(service), asio::detached);
    loop.run();
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
