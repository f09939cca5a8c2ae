#pragma once

#include "lib/formats/office/office_text.hpp"

namespace weirline::stages {

// The chapters, in their order of reading. Throws StageError.
OfficeText epub_text(const std::shared_ptr<const Body>& file, const OfficeOptions& options);

}  // namespace weirline::stages
