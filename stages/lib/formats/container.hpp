#pragma once

#include "lib/common/byte_stream.hpp"

#include <weirline/error.hpp>
#include <weirline/record.hpp>

namespace weirline::stages {

// One thing that a container holds: bytes to decode, a finished value, or an error.
struct Part {
    std::string name{};       // Within its container.
    std::string type{};       // As declared.
    std::string file_name{};  // Its extension counts where no type is declared.
    Json::Object doc{};       // What the container knows of it, and so of all that it holds.
    // The bytes are in one of these. A stream can be read until the container gives its next part.
    std::shared_ptr<const Body> body{};
    std::shared_ptr<ByteStream> stream{};
    std::optional<std::size_t> size{};  // The stream's, if it is declared.
    bool may_be_cut = false;            // Its container says that its end is missing.
    std::optional<Json> value{};
    std::optional<Error> error{};
};

class Container {
public:
    virtual ~Container() = default;

    // Empty at the end. Throws StageError if the rest cannot be read.
    virtual std::optional<Part> next() = 0;
};

}  // namespace weirline::stages
