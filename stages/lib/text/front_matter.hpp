#pragma once

#include <string_view>

namespace weirline::stages {

// The YAML between "---" lines, or the TOML between "+++" lines, with which a Markdown text starts. It
// includes those lines, but not the last one's line end. Empty if there is none.
std::string_view front_matter(std::string_view text);

}  // namespace weirline::stages
