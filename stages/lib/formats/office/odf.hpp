#pragma once

#include "lib/formats/office/office_text.hpp"

namespace weirline::stages {

// An OpenDocument text with its notes at the end, or a presentation's slides. Throws StageError.
OfficeText odf_text(const std::shared_ptr<const Body>& file, const OfficeOptions& options);

}  // namespace weirline::stages
