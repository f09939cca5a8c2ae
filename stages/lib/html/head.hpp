#pragma once

#include "lib/html/tree.hpp"

namespace weirline::stages {

// What a page says of itself.
struct PageHead {
    std::string base;  // The URL that its links are relative to. Empty if none is known.
    std::string host;
    std::string shared_title;  // Its og:title.
    std::string site_name;
    bool is_in_sequence = false;  // It names the page before, after or above it.
    bool is_dated = false;        // It gives the time at which its article was published.
    bool is_product = false;
};

PageHead read_head(const HtmlTree& tree, std::string_view address);

// A link that cannot be resolved stays as it is.
std::string resolve_link(const std::string& base, std::string_view link);
// Without "www.". Empty for a relative link.
std::string_view host_of_link(std::string_view link);

}  // namespace weirline::stages
