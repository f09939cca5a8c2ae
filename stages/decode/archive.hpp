#pragma once

#include "decode/container.hpp"
#include "decode/streams.hpp"

namespace weirline::stages {

// These give each regular file, under its path.
std::unique_ptr<Container> open_tar(Input& input, UnpackLimit& limit, Notes& notes);
std::unique_ptr<Container> open_zip(std::unique_ptr<BodyStream> file, UnpackLimit& limit, Notes& notes);

}  // namespace weirline::stages
