#include "lib/http/http_client.hpp"
#include "support/http_server.hpp"

#include <catch2/catch.hpp>

#include <set>

namespace weirline::stages {

TEST_CASE("on many cores a stage's requests are spread over several threads") {
    constexpr std::size_t requests = 64;
    const testing::HttpServer server(
        [](testing::Exchange& exchange) { exchange.respond(200, exchange.request.target); });
    const HttpSettings settings;
    std::mutex mutex;
    std::multiset<std::thread::id> finishers;
    std::vector<std::shared_ptr<Transfer>> transfers;
    HttpClient client(settings, 16, 16);
    for (std::size_t number = 0; number < requests; ++number) {
        Request request;
        request.url = Url::parse(server.url("/" + std::to_string(number)));
        request.method = "GET";
        transfers.push_back(
            std::make_shared<Transfer>(std::move(request), settings, Transfer::first_allowance, Waker([&] {
                                           const std::lock_guard lock(mutex);
                                           finishers.insert(std::this_thread::get_id());
                                       })));
        client.next_loop().start(transfers.back());
    }
    REQUIRE(testing::eventually([&] {
        const std::lock_guard lock(mutex);
        return finishers.size() == requests;
    }));
    CHECK(std::set(finishers.begin(), finishers.end()).size() == 4);
    for (std::size_t number = 0; number < requests; ++number)
        CHECK(transfers[number]->response().body == "/" + std::to_string(number));
}

}  // namespace weirline::stages
