#pragma once

#include "lib/formats/container.hpp"
#include "lib/text/charset.hpp"

namespace weirline::stages {

// By the root element, in the first bytes of some XML.
bool starts_like_sitemap(std::string_view bytes);
// Gives each entry of a sitemap or of a sitemap index as a value, under its number.
std::unique_ptr<Container> open_sitemap(ByteStream& input, const std::optional<Charset>& charset);

}  // namespace weirline::stages
