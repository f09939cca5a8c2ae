#pragma once

#include "lib/formats/pdf_page.hpp"

// A PDF does not say what is raised or lowered. It only has smaller letters, off the line's baseline.
namespace weirline::stages {

// Sets the shift of each word. An index that stands as a line of its own is moved to the word it belongs to.
void find_shifts(PdfPage& page);
// Whether less than a space lies between two neighbours.
bool touches(const PdfWord& left, const PdfWord& right);

}  // namespace weirline::stages
