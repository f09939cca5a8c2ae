#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace weirline::stages {

// Sorts the entries of one folder by name. Those of a large folder go through a temporary file, so the
// memory does not depend on their number.
class SortedNames {
public:
    struct Entry {
        auto operator<=>(const Entry&) const = default;

        std::string name;
        std::size_t part = 0;        // The first part of the pattern that is still to be matched.
        bool is_plain_file = false;  // Known to be neither a link nor a folder nor a device.
    };

    SortedNames();
    SortedNames(SortedNames&&) noexcept;
    ~SortedNames();

    // Not after next().
    void add(Entry entry);
    std::optional<Entry> next();

private:
    struct Spill;

    void spill();

    std::vector<Entry> entries_;
    bool is_sorted_ = false;  // Then the first is at the back.
    std::unique_ptr<Spill> spill_;
};

}  // namespace weirline::stages
