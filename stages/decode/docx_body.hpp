#pragma once

#include "decode/docx.hpp"
#include "decode/docx_styles.hpp"

namespace weirline::stages {

// Appends the paragraphs and tables of one part. The first heading becomes the title, if there is none.
void read_docx_body(ByteStream& xml, const DocxStyles& styles, bool markdown, Bytes max_size, DocxText& out);

}  // namespace weirline::stages
