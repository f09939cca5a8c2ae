#pragma once

#include "lib/formats/input.hpp"

#include <map>

namespace weirline::stages {

// The "Name: value" lines of a WARC record or of a recorded HTTP message.
class Headers {
public:
    // Reads up to and with the empty line. Throws StageError if they are too long.
    explicit Headers(Input& input);

    // `name` is in lower case. Empty if it is absent.
    std::string_view operator[](std::string_view name) const;
    bool is_complete() const { return is_complete_; }

private:
    std::map<std::string, std::string, std::less<>> values_;
    bool is_complete_ = false;
};

// Undoes the chunked transfer coding, unless the crawler has done so and kept the header. If the
// response `may_be_cut`, it is read as far as it goes.
std::shared_ptr<ByteStream> without_chunks(std::shared_ptr<Input> input, bool may_be_cut);

}  // namespace weirline::stages
