#pragma once

#include <atomic>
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
    // Names one of what count() has counted. The first `most_kept` of each are kept.
    void give_example(const std::string& what, const std::string& example);
    // A warning that the stage has left part of its input out. Above the run's items, that holds off pruning.
    void cut_short(const std::string& message);
    // For a source: about how many outputs it will have given at its end.
    void expect(std::uint64_t outputs) { expected_.store(outputs, std::memory_order_relaxed); }

    std::vector<std::string> warnings() const;
    std::map<std::string, std::uint64_t> counts() const;
    std::map<std::string, std::vector<std::string>> examples() const;
    // The first message of cut_short(), or nothing.
    std::string cut() const;
    // 0 if it is not known.
    std::uint64_t expected() const { return expected_.load(std::memory_order_relaxed); }

private:
    mutable std::mutex mutex_;
    std::vector<std::string> warnings_;
    std::map<std::string, std::uint64_t> counts_;
    std::map<std::string, std::vector<std::string>> examples_;
    std::string cut_;
    std::atomic<std::uint64_t> expected_{0};
};

}  // namespace weirline
