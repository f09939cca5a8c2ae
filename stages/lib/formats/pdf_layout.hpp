#pragma once

#include "lib/formats/pdf_margins.hpp"

namespace weirline::stages {

// Reads what `pdftotext -bbox-layout` prints, as it comes, and holds the words of one page at a time.
// The output looks like XML, but has control characters that an XML parser would refuse.
class PdfLayoutReader {
public:
    // Removes from `output` what it has used. Throws StageError past its limits.
    void read(std::string& output);

    bool is_complete() const { return is_complete_; }
    std::size_t text_size() const { return text_size_; }

    std::string title;
    std::vector<PageText> pages;

private:
    void read_tag(std::string_view tag, std::string_view content);

    PdfPage page_;
    double page_height_ = 0;
    std::size_t block_ = 0;
    std::size_t text_size_ = 0;
    std::size_t page_size_ = 0;
    bool is_complete_ = false;
};

}  // namespace weirline::stages
