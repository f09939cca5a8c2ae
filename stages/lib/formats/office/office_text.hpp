#pragma once

// What the readers of documents in zip files share. Everything here throws StageError.

#include "lib/formats/office/office_package.hpp"

namespace weirline::stages {

struct OfficeOptions {
    SizeLimit text_limit() const { return {max_size, "the document's text is", "max_size"}; }

    bool markdown;
    Bytes max_size;
    UnpackLimit& limit;
    Notes& notes;
    std::stop_token stop;
    std::size_t depth = 0;  // How many documents import this one.
};

struct OfficeText {
    std::string title;
    std::string text;
    std::vector<std::string> slides{};  // In place of `text`.
};

inline SizeLimit limit_for_tables() {
    return {mebibytes(64), "the document's styles, lists and note marks are", "the limit"};
}

// The text of the first `title` element, which is where all these formats keep theirs.
std::string title_in(ByteStream& xml, SizeLimit& size);
std::string load_part(ByteStream& bytes, Bytes max_size);
// A part that is a web page, as `decode` would give it.
OfficeText page_text_of(std::string_view html, const OfficeOptions& options);

}  // namespace weirline::stages
