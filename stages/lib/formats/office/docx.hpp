#pragma once

#include "lib/formats/office/office_text.hpp"

namespace weirline::stages {

// The body's text, and then the footnotes and endnotes. Throws StageError.
OfficeText docx_text(const std::shared_ptr<const Body>& file, const OfficeOptions& options);

}  // namespace weirline::stages
