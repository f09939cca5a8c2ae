#include "lib/formats/sheets/sheet_parts.hpp"

#include <fmt/format.h>

namespace weirline::stages {
namespace {

class Sheets final : public Container {
public:
    Sheets(std::unique_ptr<Workbook> workbook, std::string type, SheetForm form, UnpackLimit& limit,
           Notes& notes)
        : workbook_(std::move(workbook)), type_(std::move(type)), form_(form), limit_(limit), notes_(notes) {}

    std::optional<Part> next() override {
        while (const std::optional<Sheet> sheet = workbook_->next_sheet()) {
            if (sheet->is_hidden) {
                notes_.count("hidden sheets left out", 1);
                continue;
            }
            Part part{.name = sheet->name,
                      .type = fmt::format("text/{}; {}=yes", form_ == SheetForm::csv ? "csv" : "plain",
                                          sheet_parameter),
                      .doc = {{"type", type_}, {"sheet", sheet->name}}};
            if (form_ != SheetForm::csv) part.doc.push_back({"title", sheet->name});
            if (form_ == SheetForm::markdown) part.doc.push_back({"markdown", true});
            try {
                part.stream = stream_sheet(*workbook_, form_, limit_);
            } catch (const StageError& trouble) {
                part.error = trouble.error();
            }
            if (part.stream || part.error) return part;
        }
        return std::nullopt;
    }

private:
    const std::unique_ptr<Workbook> workbook_;
    const std::string type_;
    const SheetForm form_;
    UnpackLimit& limit_;
    Notes& notes_;
};

}  // namespace

std::unique_ptr<Container> open_sheets(std::unique_ptr<Workbook> workbook, std::string type, SheetForm form,
                                       UnpackLimit& limit, Notes& notes) {
    return std::make_unique<Sheets>(std::move(workbook), std::move(type), form, limit, notes);
}

}  // namespace weirline::stages
