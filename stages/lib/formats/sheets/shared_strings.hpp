#pragma once

#include "lib/common/spool.hpp"

#include <vector>

namespace weirline::stages {

// The texts of an XLSX file, to which its cells refer by number. Those beyond a few MiB are on disk. A writer
// numbers them as it meets them, so cells mostly want one of the first, or a neighbour of the last.
class SharedStrings {
public:
    // `text` has no zero byte.
    void add(std::string_view text);
    // Lasts until the next call. Throws StageError.
    std::string_view at(std::size_t index);

private:
    static constexpr std::size_t group_size = 32;
    struct Window {
        std::size_t start = 0;
        std::string bytes;
    };

    std::string_view group(std::size_t number);

    std::size_t count_ = 0;
    std::vector<std::size_t> starts_;  // Of each group, in the three below taken as one.
    std::string first_;
    Spool middle_;
    std::string last_;
    std::vector<Window> windows_{64};  // On `middle_`, by their place.
};

}  // namespace weirline::stages
