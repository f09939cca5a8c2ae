#pragma once

#include <weirline/units.hpp>

#include <stop_token>
#include <string>
#include <string_view>

namespace weirline::stages {

struct PdfText {
    std::string title;
    std::string text;  // UTF-8.
};

// Runs pdftotext, and waits for it. Throws a StageError that names the cause for a file that is encrypted,
// is damaged, has no text or has more than `max_size` of it.
PdfText pdf_text(std::string_view bytes, Bytes max_size, const std::stop_token& stop);

}  // namespace weirline::stages
