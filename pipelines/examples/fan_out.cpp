#include <weirline/weirline.hpp>

#include <iostream>
#include <thread>

using namespace std::chrono_literals;

std::string look_up(int id) {
    std::this_thread::sleep_for(10ms);
    if (id == 13) throw std::runtime_error("no such user");
    return "user " + std::to_string(id);
}

int main() {
    const auto users =
        weirline::map_bounded(std::views::iota(0, 1000), look_up, {.concurrency = 200, .blocking = true});
    std::cout << users[12].value() << ", then " << users[13].error().message << '\n';
}
