#pragma once

#include "decode/container.hpp"

namespace weirline::stages {

// Gives a message's text and each attachment, under its file name or else its number.
std::unique_ptr<Container> open_mail(std::string_view bytes);

}  // namespace weirline::stages
