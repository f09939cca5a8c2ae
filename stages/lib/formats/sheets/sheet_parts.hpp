#pragma once

#include "lib/formats/container.hpp"
#include "lib/formats/sheets/workbook.hpp"

namespace weirline::stages {

// A parameter of a part's type. It says that we wrote the part, so no option about its syntax applies.
inline constexpr std::string_view sheet_parameter = "sheet";

// Gives each sheet that is shown and has a row as a file in that form. `type` is the workbook's.
std::unique_ptr<Container> open_sheets(std::unique_ptr<Workbook> workbook, std::string type, SheetForm form,
                                       UnpackLimit& limit, Notes& notes);

}  // namespace weirline::stages
