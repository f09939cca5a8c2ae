#pragma once

#include "lib/formats/container.hpp"
#include "lib/formats/input.hpp"

namespace weirline::stages {

// Whether it has the form "Name: value".
bool is_header_line(std::string_view line);
bool starts_like_mbox(std::string_view bytes);
// Gives each message, under its number.
std::unique_ptr<Container> open_mbox(Input& input);

}  // namespace weirline::stages
