#pragma once

#include "decode/container.hpp"
#include "decode/input.hpp"

namespace weirline::stages {

bool starts_like_mbox(std::string_view bytes);
// Gives each message, under its number.
std::unique_ptr<Container> open_mbox(Input& input);

}  // namespace weirline::stages
