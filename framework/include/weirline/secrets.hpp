#pragma once

#include <string>
#include <vector>

namespace weirline {

// The values that a pipeline must not show. Filled while it loads, and only read afterwards.
class Secrets {
public:
    void add(const std::string& name, const std::string& value);
    // Puts ${NAME} in place of each secret, also where it is percent-encoded.
    std::string hide(std::string text) const;

private:
    struct Secret {
        std::string value;
        std::string shown_as;
    };

    std::vector<Secret> secrets_;  // Longest first, so that one inside another does not split it.
};

}  // namespace weirline
