#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace weirline {

// What a stage wants its user to know besides failures. It ends up in the report. Any thread may call.
class Notes {
public:
    static constexpr std::size_t most_kept = 32;

    // A warning is kept once, however often it is given.
    void warn(const std::string& message);
    // `what` reads well after a number: "invalid byte sequences replaced".
    void count(const std::string& what, std::uint64_t amount);

    std::vector<std::string> warnings() const;
    std::map<std::string, std::uint64_t> counts() const;

private:
    mutable std::mutex mutex_;
    std::vector<std::string> warnings_;
    std::map<std::string, std::uint64_t> counts_;
};

}  // namespace weirline
