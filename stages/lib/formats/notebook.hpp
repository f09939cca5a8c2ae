#pragma once

#include <weirline/json.hpp>

namespace weirline::stages {

// A Jupyter notebook as Markdown: its prose as it is, and its code and printed results in fences.
// Throws StageError.
std::string notebook_text(const Json& notebook);

}  // namespace weirline::stages
