#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

namespace weirline::state {

// What the held entries of all items share.
struct HoldingArea {
    std::string folder;
    std::atomic<std::size_t> bytes_in_memory{0};
    std::atomic<std::uint64_t> files_made{0};
};

// One item's entries for the sinks, until it has settled. They go to a file when they grow large.
class HeldEntries {
public:
    explicit HeldEntries(std::shared_ptr<HoldingArea> area) : area_(std::move(area)) {}
    HeldEntries(const HeldEntries&) = delete;
    ~HeldEntries() { clear(); }

    // From any thread.
    void add(std::size_t sink, std::string_view entry);

    // These are for after the last add().
    std::size_t bytes() const { return spilled_ + buffer_.size(); }
    void each(const std::function<void(std::size_t sink, std::string_view entry)>& take) const;
    void clear();

private:
    void spill();

    const std::shared_ptr<HoldingArea> area_;
    std::mutex mutex_;
    std::string buffer_;
    std::string path_;
    std::size_t spilled_ = 0;
};

}  // namespace weirline::state
