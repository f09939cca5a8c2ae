#pragma once

#include "lib/formats/pdf.hpp"
#include "lib/formats/pdf_page.hpp"

namespace weirline::stages {

// Reads what `pdftotext -bbox-layout` prints, as it comes, and holds the words of one page at a time.
// The output looks like XML, but has control characters that an XML parser would refuse.
class PdfLayoutReader {
public:
    // Removes from `output` what it has used. Throws StageError past its limits.
    void read(std::string& output);

    PdfText& result() { return result_; }
    bool is_complete() const { return is_complete_; }

private:
    void read_tag(std::string_view tag, std::string_view content);

    PdfText result_;
    PdfPage page_;
    std::size_t page_size_ = 0;
    bool is_complete_ = false;
};

}  // namespace weirline::stages
