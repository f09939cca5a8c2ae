#pragma once

#include "lib/formats/office/office_text.hpp"

namespace weirline::stages {

// A chart of Word or PowerPoint: its titles, and a table of the values that it has stored, with a row for
// each series. Throws StageError.
std::string chart_text(ByteStream& xml, const OfficeOptions& options);

}  // namespace weirline::stages
