#pragma once

#include <weirline/units.hpp>

#include <functional>
#include <string>
#include <string_view>

namespace weirline::stages {

// The links of one page or sitemap, as they are stored. Each is a line: a letter for its kind, how many bytes
// it shares with the start of the one before, a space, and the rest.
class LinkList {
public:
    enum class Kind : char { page = 'p', nofollow = 'n', sitemap = 's' };
    static constexpr Bytes largest = mebibytes(16);

    // `url` is a normal one. Throws a StageError once the list is too large.
    void add(Kind kind, std::string url);
    std::string take() { return std::move(lines_); }

    static void each(std::string_view lines, const std::function<void(Kind, const std::string&)>& visit);

private:
    std::string lines_;
    std::string last_;
    Kind last_kind_ = Kind::page;
};

}  // namespace weirline::stages
