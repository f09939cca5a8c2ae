#pragma once

#include "lib/formats/converter.hpp"
#include "lib/html/page.hpp"
#include "lib/tables/csv_options.hpp"

namespace weirline::stages {

struct DecodeOptions : HtmlOptions, CsvOptions {
    std::optional<Charset> charset;
    std::optional<std::string> type;
    std::optional<FieldPath> field;
    bool base64 = false;
    std::optional<FieldPath> into;
    bool data_as_text = false;
    bool skips_unsupported = false;
    Named<std::vector<std::string>> convert;  // By a media type or an extension, in lower case.
    OcrOptions ocr;
    Bytes max_size = mebibytes(64);
    std::size_t max_depth = 8;
    Bytes most_json{};  // Follows from the run's budget.
};

}  // namespace weirline::stages
