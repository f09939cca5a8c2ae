#pragma once

#include "lib/formats/office/office_package.hpp"

#include <deque>
#include <variant>

namespace weirline::stages {

struct Sheet {
    std::string name;
    bool is_hidden = false;
};

// Positions count from 0. OpenDocument writes equal neighbours once, with a count.
struct SheetRow {
    static constexpr std::size_t most_columns = 16'384;
    struct Cell {
        std::size_t column = 0;
        std::string text;
        std::size_t repeats = 1;
    };

    // Passes over an empty cell.
    void add(Cell cell);
    std::size_t width() const { return cells.empty() ? 0 : cells.back().column + cells.back().repeats; }

    std::size_t number = 0;
    std::size_t repeats = 1;
    std::vector<Cell> cells{};
};

// Streams the sheets of a workbook, and their rows that are not empty. Its errors are StageErrors.
class Workbook {
public:
    virtual ~Workbook() = default;

    // Passes over what is left of the one before. Empty at the end.
    virtual std::optional<Sheet> next_sheet();
    // Empty at the end of the sheet.
    std::optional<SheetRow> next_row();

protected:
    // Parses a block more, which may add to `found`. Returns false if there is none.
    virtual bool read_more() = 0;

    std::deque<std::variant<Sheet, SheetRow>> found;
};

// An XLSX or ODS file, whichever it is. `max_size` bounds a row.
std::unique_ptr<Workbook> open_workbook(const std::shared_ptr<const Body>& file, Bytes max_size,
                                        UnpackLimit& limit, Notes& notes);
std::unique_ptr<Workbook> open_xlsx(OfficePackage package, Bytes max_size, UnpackLimit& limit);
std::unique_ptr<Workbook> open_ods(OfficePackage package, Bytes max_size);

enum class SheetForm { csv, text, markdown };

// The rest of the current sheet. Null if it has no row. In CSV, a row is on the line that has its number.
std::shared_ptr<ByteStream> stream_sheet(Workbook& workbook, SheetForm form, UnpackLimit& limit);

}  // namespace weirline::stages
