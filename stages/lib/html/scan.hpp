#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

namespace weirline::stages {

// What page_title(), visible_text() and declared_charset() would find in the page's tree.
struct ScannedPage {
    std::string title;
    std::string text;
    std::string charset_label;

    bool operator==(const ScannedPage&) const = default;
};

// Reads a page in one pass, without a tree. Gives nothing for a page that needs one, such as a page whose
// text a browser moves. Throws StageError if it is nested too deep, or when stopped.
std::optional<ScannedPage> scan_page(std::string_view utf8, const std::stop_token& stop = {});

}  // namespace weirline::stages
