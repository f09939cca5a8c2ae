#pragma once

#include "lib/formats/office/office_text.hpp"

namespace weirline::stages {

// The slides in order, each with its notes. Throws StageError.
OfficeText pptx_text(const std::shared_ptr<const Body>& file, const OfficeOptions& options);

}  // namespace weirline::stages
