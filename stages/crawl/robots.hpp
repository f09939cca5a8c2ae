#pragma once

#include <weirline/units.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace weirline::stages {

// What a robots.txt asks of one crawler (RFC 9309).
class Robots {
public:
    // The rest of a longer file is not read.
    static constexpr Bytes largest = kibibytes(512);

    // Allows everything.
    Robots() = default;
    Robots(std::string_view text, std::string_view agent);

    // `target` is a path with its query, as it is sent.
    bool allows(std::string_view target) const;
    Duration delay() const { return group_.delay; }
    const std::vector<std::string>& sitemaps() const { return sitemaps_; }
    std::size_t byte_size() const { return bytes_; }

private:
    struct Rule {
        std::string pattern;
        bool is_whole = false;
        bool allows = false;
    };
    struct Group {
        void add(std::string_view key, std::string_view value);

        std::vector<Rule> rules;
        Duration delay{};
    };

    Group group_;
    std::vector<std::string> sitemaps_;
    std::size_t bytes_ = 0;
};

// What a page's robots tags and X-Robots-Tag ask.
struct RobotsTags {
    // `text` is like "noindex, nofollow". In a header, "otherbot:" addresses what follows it to that crawler.
    void add(std::string_view text);

    bool noindex = false;
    bool nofollow = false;
};

}  // namespace weirline::stages
