#pragma once

#include "lib/formats/pdf_page.hpp"

namespace weirline::stages {

// pdftotext reads a table column by column. This makes one line of each row, where the table began.
void join_table_rows(PdfPage& page);

}  // namespace weirline::stages
