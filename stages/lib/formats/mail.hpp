#pragma once

#include "lib/formats/container.hpp"
#include "lib/text/charset.hpp"

namespace weirline::stages {

// Gives a message's text and each attachment, under its file name or else its number. `charset` is
// for headers in raw bytes.
std::unique_ptr<Container> open_mail(std::string_view bytes, const std::optional<Charset>& charset);

}  // namespace weirline::stages
