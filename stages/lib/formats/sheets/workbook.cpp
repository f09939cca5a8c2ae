#include "lib/formats/sheets/workbook.hpp"

#include "lib/formats/office/office_text.hpp"

#include <weirline/text.hpp>

#include <fmt/format.h>

namespace weirline::stages {
namespace {

// A sheet does not say how wide it is, and in CSV and Markdown all rows are as wide as the table.
constexpr std::size_t sampled_rows = 200;
constexpr Bytes sampled_bytes = mebibytes(1);
constexpr Bytes sheet_block = kibibytes(64);

class SheetStream final : public ByteStream {
public:
    SheetStream(Workbook& workbook, SheetForm form, UnpackLimit& limit)
        : workbook_(workbook), form_(form), limit_(limit) {
        for (std::size_t bytes = 0;
             rows_.size() < sampled_rows && bytes < sampled_bytes.count && take_row();) {
            width_ = std::max(width_, rows_.back().width());
            for (const SheetRow::Cell& cell : rows_.back().cells) bytes += sizeof(cell) + cell.text.size();
        }
    }

    bool is_empty() const { return rows_.empty(); }

    bool read(std::string& out) override {
        const std::size_t before = out.size();
        while (out.size() - before < sheet_block.count && (!rows_.empty() || take_row())) {
            SheetRow& row = rows_.front();
            if (form_ == SheetForm::csv && written_ < row.number) {
                out += '\n';
            } else {
                write(row, out);
                if (--row.repeats == 0) rows_.pop_front();
            }
            ++written_;
        }
        return out.size() > before;
    }

private:
    bool take_row() {
        std::optional<SheetRow> row = workbook_.next_row();
        if (row) rows_.push_back(std::move(*row));
        return row.has_value();
    }

    void write_cell(std::string_view text, std::string& out) const {
        if (form_ != SheetForm::csv) {
            for (const char letter : text) {
                if (letter == '|' && form_ == SheetForm::markdown) out += '\\';
                out += is_ascii_space(letter) ? ' ' : letter;
            }
        } else if (std::ranges::none_of(text, [](char letter) {
                       return letter == ',' || letter == '"' || is_ascii_space(letter);
                   })) {
            out += text;
        } else {
            out += '"';
            for (const char letter : text) out.append(letter == '"' ? 2 : 1, letter);
            out += '"';
        }
    }

    void write(const SheetRow& row, std::string& out) {
        const bool is_markdown = form_ == SheetForm::markdown;
        const std::string_view separator = is_markdown ? " | " : form_ == SheetForm::csv ? "," : "\t";
        const std::size_t width = std::max(row.width(), form_ == SheetForm::text ? 0 : width_);
        // Repeats and gaps make much of little.
        limit_.count_unpacked(width);
        if (form_ != SheetForm::csv && written_ > 0) out += '\n';
        if (is_markdown) out += "| ";
        auto cell = row.cells.begin();
        for (std::size_t column = 0; column < width; ++column) {
            if (column > 0) out += separator;
            if (cell == row.cells.end() || column < cell->column) continue;
            if (cell->repeats > 1 || row.repeats > 1) limit_.count_unpacked(cell->text.size());
            write_cell(cell->text, out);
            if (column + 1 == cell->column + cell->repeats) ++cell;
        }
        out += is_markdown ? " |" : form_ == SheetForm::csv ? "\n" : "";
        if (!is_markdown || written_ > 0) return;
        out += "\n|";
        for (std::size_t column = 0; column < width; ++column) out += " --- |";
    }

    Workbook& workbook_;
    const SheetForm form_;
    UnpackLimit& limit_;
    std::deque<SheetRow> rows_;
    std::size_t width_ = 0;
    std::size_t written_ = 0;
};

}  // namespace

void SheetRow::add(Cell cell) {
    if (cell.text.empty()) return;
    cell.column = std::max(cell.column, width());
    if (cell.column + cell.repeats > most_columns)
        throw StageError("too_large",
                         fmt::format("row {} has more than {} columns", number + 1, most_columns));
    cells.push_back(std::move(cell));
}

std::optional<Sheet> Workbook::next_sheet() {
    while (next_row()) continue;
    if (found.empty()) return std::nullopt;
    Sheet sheet = std::get<Sheet>(std::move(found.front()));
    found.pop_front();
    return sheet;
}

std::optional<SheetRow> Workbook::next_row() {
    while (found.empty() && read_more()) continue;
    if (found.empty() || !std::holds_alternative<SheetRow>(found.front())) return std::nullopt;
    SheetRow row = std::get<SheetRow>(std::move(found.front()));
    found.pop_front();
    return row;
}

std::unique_ptr<Workbook> open_workbook(const std::shared_ptr<const Body>& file, Bytes max_size,
                                        UnpackLimit& limit, Notes& notes) {
    SizeLimit tables = limit_for_tables();
    OfficePackage package(file, {"officeDocument", "worksheet", "sharedStrings", "styles"}, tables, limit,
                          notes);
    return package.has("content.xml") ? open_ods(std::move(package), max_size)
                                      : open_xlsx(std::move(package), max_size, limit);
}

std::shared_ptr<ByteStream> stream_sheet(Workbook& workbook, SheetForm form, UnpackLimit& limit) {
    auto stream = std::make_shared<SheetStream>(workbook, form, limit);
    return stream->is_empty() ? nullptr : stream;
}

}  // namespace weirline::stages
