#pragma once

#include "lib/html/tree.hpp"

namespace weirline::stages {

// The visible text as CommonMark with pipe tables. Links are resolved against `base`, unless that is empty.
// Throws StageError if the result is out of all proportion to `page_size`. `taken` of `memory` is in other
// use.
std::string to_markdown(const HtmlNodes& roots, const std::string& base, std::size_t page_size,
                        const PageMemory& memory, std::size_t taken);

}  // namespace weirline::stages
