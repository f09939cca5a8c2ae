#pragma once

#include "lib/formats/office/docx.hpp"

namespace weirline::stages {

// The text of a part that a document imports as it is opened (`altChunk`): HTML, a web archive (MHT), plain
// text or another DOCX file. The body's type may be empty. Throws StageError, also for any other format.
std::string imported_text(const std::shared_ptr<const Body>& part, const OfficeOptions& options);

}  // namespace weirline::stages
