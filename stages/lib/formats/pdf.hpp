#pragma once

#include "lib/formats/converter.hpp"

#include <stop_token>
#include <string>
#include <string_view>

namespace weirline::stages {

struct PdfText {
    std::string title;
    std::vector<std::string> pages;  // UTF-8.
    bool has_lost_text = false;      // Some of it is in a font that is missing or damaged.
};

// Runs pdftotext, and waits for it. Throws a StageError that names the cause for a file that is encrypted,
// is damaged, needs a language pack, has no text or has more than `max_size` of it.
PdfText pdf_text(std::string_view bytes, const OcrOptions& ocr, Bytes max_size, const std::stop_token& stop);

}  // namespace weirline::stages
