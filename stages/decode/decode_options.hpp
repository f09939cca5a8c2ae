#pragma once

#include "decode/html/page.hpp"
#include "support/delimiter.hpp"

namespace weirline::stages {

struct DecodeOptions : HtmlOptions {
    std::optional<Charset> charset;
    std::optional<std::string> type;
    std::optional<FieldPath> field;
    bool base64 = false;
    std::optional<FieldPath> into;
    bool data_as_text = false;
    bool skips_unsupported = false;
    std::optional<Delimiter> delimiter;
    std::optional<std::size_t> header;
    Bytes max_size = mebibytes(64);
    std::size_t max_depth = 8;
};

}  // namespace weirline::stages
