#pragma once

#include <string>
#include <string_view>

namespace weirline::stages {

// "text/html" from "Text/HTML; charset=utf-8".
std::string essence_of(std::string_view content_type);
// "utf-8" from the same. Empty if there is none.
std::string charset_label_of(std::string_view content_type);
// The value of any parameter, in lower case.
std::string parameter_of(std::string_view content_type, std::string_view key);

}  // namespace weirline::stages
