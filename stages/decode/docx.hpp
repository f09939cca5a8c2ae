#pragma once

#include "decode/streams.hpp"

namespace weirline::stages {

struct DocxText {
    std::string title;
    std::string text;
};

// The body's text, and then the footnotes and endnotes. Throws StageError.
DocxText docx_text(const std::shared_ptr<const Body>& file, bool markdown, Bytes max_size, UnpackLimit& limit,
                   Notes& notes);

}  // namespace weirline::stages
