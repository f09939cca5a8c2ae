#pragma once

#include <string>
#include <string_view>

namespace weirline::stages {

std::string encode_base64(std::string_view bytes);
// Takes the alphabet for URLs too, and white space. Throws a StageError of the kind "base64".
std::string decode_base64(std::string_view text);

}  // namespace weirline::stages
