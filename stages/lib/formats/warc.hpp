#pragma once

#include "lib/formats/container.hpp"
#include "lib/formats/streams.hpp"

namespace weirline::stages {

// Gives the payload of each response, resource and conversion record, under the record's number.
std::unique_ptr<Container> open_warc(Input& input, UnpackLimit& limit, Notes& notes);

}  // namespace weirline::stages
