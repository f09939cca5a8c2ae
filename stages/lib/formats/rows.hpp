#pragma once

#include "lib/formats/container.hpp"
#include "lib/formats/decode_options.hpp"

namespace weirline::stages {

struct RowsFile {
    std::shared_ptr<ByteStream> bytes;
    std::string name;  // For messages.
    std::string type;  // With its parameters.
    std::optional<Charset> charset;
};

// Gives each row of CSV, or each line of JSON Lines, as a value under its line's number.
std::unique_ptr<Container> open_rows(const RowsFile& file, bool is_csv, const DecodeOptions& options,
                                     Notes& notes);

}  // namespace weirline::stages
