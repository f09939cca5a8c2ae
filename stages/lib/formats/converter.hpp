#pragma once

// Documents that another program reads for us. Everything here waits, and throws StageError.

#include <weirline/config.hpp>
#include <weirline/units.hpp>

#include <stop_token>

namespace weirline::stages {

// What each such program may take for one document, or for one page of a scan.
inline constexpr Duration converter_time = std::chrono::minutes(2);
inline constexpr Bytes converter_memory = mebibytes(2048);

struct OcrOptions {
    bool is_on = false;
    std::vector<std::string> languages{"eng"};
};

// It also checks that tesseract is there, with those languages.
void read_config(const Config& config, OcrOptions& ocr);

// What the program prints, with `bytes` as its standard input.
std::string run_converter(const std::vector<std::string>& command, std::string_view bytes, Bytes max_size,
                          const std::stop_token& stop);
// tesseract takes what is no image for a list of files to read, so check the type first.
std::string image_text(std::string_view image, const OcrOptions& ocr, Bytes max_size,
                       const std::stop_token& stop);
// `number` is from 1.
std::string scanned_page_text(std::string_view pdf, std::size_t number, const OcrOptions& ocr, Bytes max_size,
                              const std::stop_token& stop);

}  // namespace weirline::stages
