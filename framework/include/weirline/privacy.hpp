#pragma once

#include <string>
#include <vector>

namespace weirline {

// Who may not read an output. What a run keeps beside the output holds the same data, and is closed to them.
class Privacy {
public:
    // The strictest among the paths that exist.
    static Privacy of(const std::vector<std::string>& paths);

    // Does nothing for a path that is missing or is a link.
    void protect(const std::string& path) const;
    // A folder, with all that is below it.
    void protect_all(const std::string& folder) const;

private:
    unsigned denied_ = 0;  // Bits of a file's mode.
};

}  // namespace weirline
