#pragma once

#include "lib/formats/streams.hpp"

namespace weirline::stages {

struct DocxOptions {
    bool markdown;
    Bytes max_size;
    UnpackLimit& limit;
    Notes& notes;
    std::stop_token stop;
    std::size_t depth = 0;  // How many documents import this one.
};

struct DocxText {
    std::string title;
    std::string text;
};

// The body's text, and then the footnotes and endnotes. Throws StageError.
DocxText docx_text(const std::shared_ptr<const Body>& file, const DocxOptions& options);

}  // namespace weirline::stages
