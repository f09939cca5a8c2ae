#pragma once

#include "lib/formats/pdf_page.hpp"

// Running heads and page numbers. They stand apart at a page's top or bottom, and other pages repeat them.
namespace weirline::stages {

struct MarginLine {
    std::string text;
    double top = 0;
    bool is_head = false;
};

struct PageText {
    std::string body;
    std::vector<MarginLine> margins{};
};

// Takes the lines that may be such out of a page of that height.
std::vector<MarginLine> take_margins(PdfPage& page, double height);
// Each page's text, with those of its margins' lines that are its own.
std::vector<std::string> without_running_heads(std::vector<PageText> pages);

}  // namespace weirline::stages
