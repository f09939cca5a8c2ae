#pragma once

#include "lib/formats/container.hpp"
#include "lib/formats/streams.hpp"
#include "lib/text/charset.hpp"

namespace weirline::stages {

// These give each regular file, under its path. `charset` is for paths that are not UTF-8.
std::unique_ptr<Container> open_tar(Input& input, UnpackLimit& limit, Notes& notes,
                                    const std::optional<Charset>& charset);
std::unique_ptr<Container> open_zip(std::unique_ptr<BodyStream> file, UnpackLimit& limit, Notes& notes,
                                    const std::optional<Charset>& charset = {});

}  // namespace weirline::stages
