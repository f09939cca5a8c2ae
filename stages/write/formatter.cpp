#include "write/formatter.hpp"

#include "lib/common/field_watch.hpp"
#include "lib/common/handle.hpp"
#include "lib/text/charset.hpp"

#include <weirline/error.hpp>
#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <csv.h>

#include <algorithm>
#include <unordered_map>

namespace weirline::stages {
namespace {

class JsonFormatter final : public Formatter {
public:
    explicit JsonFormatter(bool makes_list) : makes_list_(makes_list) {}

    void append(const Record& record, std::string& out, Notes& /*notes*/) override {
        append_json(out, record);
        out += '\n';
    }

    bool makes_list() const override { return makes_list_; }

private:
    const bool makes_list_;
};

bool looks_like_formula(std::string_view text) {
    const std::string_view start = trim(text);
    if (start.empty() || start.find_first_of("=+-@") != 0)
        return text.starts_with('\t') || text.starts_with('\r');
    // A signed number, as it comes from another CSV file, is safe and should stay a number.
    const bool is_number = start.find_first_of("+-") == 0 &&
                           start.find_first_not_of("0123456789.,", 1) == std::string_view::npos;
    return !is_number && !Json::from_number_token(start);
}

std::vector<std::string> first_row(const std::function<std::string()>& read, char delimiter) {
    struct Row {
        std::vector<std::string> cells;
        bool is_complete = false;
    } row;
    const auto add_cell = [](void* text, std::size_t size, void* state) {
        if (auto& own = *static_cast<Row*>(state); !own.is_complete)
            own.cells.emplace_back(size == 0 ? "" : static_cast<const char*>(text), size);
    };
    const auto end_row = [](int, void* state) { static_cast<Row*>(state)->is_complete = true; };
    csv_parser parser{};
    csv_init(&parser, 0);
    const Handle<csv_parser, csv_free> freed(&parser);
    csv_set_delim(&parser, static_cast<unsigned char>(delimiter));
    std::string bytes = read();
    if (bytes.starts_with(utf8_bom)) bytes.erase(0, utf8_bom.size());
    for (; !row.is_complete && !bytes.empty(); bytes = read())
        csv_parse(&parser, bytes.data(), bytes.size(), add_cell, end_row, &row);
    csv_fini(&parser, add_cell, end_row, &row);
    return std::move(row.cells);
}

class CsvFormatter final : public Formatter {
public:
    CsvFormatter(std::vector<FieldPath> columns, CsvStyle style)
        : chosen_(std::move(columns)), style_(style) {
        for (const FieldPath& column : chosen_) names_.emplace_back(column.text());
    }

    void append(const Record& record, std::string& out, Notes& notes) override {
        std::vector<const Json*> cells(names_.size());
        if (chosen_.empty()) {
            next_ = 0;
            for (const Record::Field& field : record.fields()) place(field.name, field.value, cells);
        } else {
            watch_.see(record);
            std::ranges::transform(chosen_, cells.begin(),
                                   [&](const FieldPath& column) { return record.find(column); });
        }
        if (std::ranges::count(cells, nullptr) == std::ssize(cells)) {
            throw StageError("missing_field",
                             "the record has none of the file's columns" + record.hint_for(""));
        }
        std::size_t escaped = append_row(cells, out);
        if (!std::exchange(has_header_, true))
            escaped +=
                std::ranges::count_if(names_, [this](const Json& name) { return is_escaped(name.text()); });
        if (escaped > 0)
            notes.count(
                R"(cells got a leading ' so that no spreadsheet runs them as formulas; "escape_formulas: false" writes them as they are)",
                escaped);
    }

    std::string header() const override {
        std::vector<const Json*> cells;
        cells.reserve(names_.size());
        for (const Json& name : names_) cells.push_back(&name);
        if (cells.empty()) return {};
        std::string row(style_.bom ? utf8_bom : "");
        append_row(cells, row);
        return row;
    }

    bool adopt_header(const std::function<std::string()>& read) override {
        std::vector<std::string> found = first_row(read, style_.delimiter);
        for (std::string& name : found) {
            if (name.starts_with('\'') && is_escaped(name.substr(1))) name.erase(0, 1);
        }
        has_header_ = !found.empty();
        if (!chosen_.empty()) return std::ranges::equal(found, chosen_, {}, {}, &FieldPath::text);
        for (std::string& name : found) {
            index_of_.emplace(name, names_.size());
            names_.emplace_back(std::move(name));
        }
        return true;
    }

    void warn(Notes& notes) const override { watch_.warn(notes); }

private:
    bool is_escaped(std::string_view text) const {
        return style_.escape_formulas && looks_like_formula(text);
    }

    bool has_columns_below(const std::string& name) const {
        return std::ranges::any_of(
            names_, [start = name + "."](const Json& column) { return column.text().starts_with(start); });
    }

    void place(const std::string& name, const Json& value, std::vector<const Json*>& cells) {
        // Most records have their fields in the order of the header.
        if (next_ < names_.size() && names_[next_].text() == name && index_of_.size() == names_.size()) {
            cells[next_++] = &value;
            return;
        }
        auto column = index_of_.find(name);
        if (column == index_of_.end() && !value.object().empty()) {
            for (const Json::Member& member : value.object())
                place(name + "." + member.name, member.value, cells);
            return;
        }
        if (column == index_of_.end()) {
            const bool is_empty = value.is(Json::Type::null) || value.is(Json::Type::object);
            if (is_empty && has_columns_below(name)) return;
            if (has_header_) {
                throw StageError("csv", "the field " + in_quotes(name) +
                                            " is not in the header, which came from the first record; list "
                                            "the fields in \"columns\", and run with --fresh");
            }
            column = index_of_.emplace(name, names_.size()).first;
            names_.emplace_back(name);
            cells.emplace_back();
        }
        cells[column->second] = &value;
    }

    // Returns how many cells it has escaped.
    std::size_t append_row(const std::vector<const Json*>& cells, std::string& out) const {
        const std::size_t start = out.size();
        std::size_t escaped = 0;
        for (const Json* const& cell : cells) {
            if (&cell != cells.data()) out += style_.delimiter;
            if (cell == nullptr || cell->is(Json::Type::null)) continue;
            const std::string made = cell->type() >= Json::Type::array ? to_json(*cell) : "";
            const std::string_view text = made.empty() ? cell->text() : made;
            const bool is_formula = !cell->is(Json::Type::number) && is_escaped(text);
            escaped += is_formula ? 1 : 0;
            is_formula ? append_cell("'" + std::string(text), out) : append_cell(text, out);
        }
        // An empty line would not count as a row.
        out += out.size() == start ? "\"\"\n" : "\n";
        return escaped;
    }

    void append_cell(std::string_view text, std::string& out) const {
        // A spreadsheet may split at a semicolon or a tab whatever our delimiter is.
        const auto needs_quotes = [this](char letter) {
            return letter == '"' || letter == '\r' || letter == '\n' || letter == ',' || letter == ';' ||
                   letter == '\t' || letter == style_.delimiter;
        };
        if (std::ranges::none_of(text, needs_quotes) && trim(text).size() == text.size()) {
            out += text;
            return;
        }
        out += '"';
        for (const char letter : text) out.append(letter == '"' ? 2 : 1, letter);
        out += '"';
    }

    const std::vector<FieldPath> chosen_;
    FieldWatch watch_{"columns", chosen_};
    const CsvStyle style_;
    std::vector<Json> names_;
    std::unordered_map<std::string, std::size_t> index_of_;
    std::size_t next_ = 0;
    bool has_header_ = false;
};

}  // namespace

std::unique_ptr<Formatter> json_formatter(bool makes_list) {
    return std::make_unique<JsonFormatter>(makes_list);
}

std::unique_ptr<Formatter> csv_formatter(std::vector<FieldPath> columns, CsvStyle style) {
    return std::make_unique<CsvFormatter>(std::move(columns), style);
}

}  // namespace weirline::stages
