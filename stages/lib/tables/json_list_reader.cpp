#include "lib/tables/json_list_reader.hpp"

#include <fmt/format.h>

namespace weirline::stages {
namespace {

class JsonListReader final : public RecordReader {
public:
    JsonListReader(LineReader lines, JsonFields fields)
        : RecordReader(std::move(lines)), fields_(std::move(fields)) {
        heading_ = {.text = "[", .separator = ",\n", .ending = "]\n"};
    }

    std::optional<Row> next(Notes& /*notes*/) override {
        if (elements_ == 0 && !is_closed_) open_list();
        if (is_closed_) {
            if (next_letter())
                give_up(R"(there is more after the list; for a value on each line, set "format: jsonl")");
            return std::nullopt;
        }
        Line element = take_element();
        if (element.fault != Line::Fault::none)
            return faulty_row(std::move(element), fmt::format("element {}", elements_));
        try {
            Record record = fields_.of(element.text, "it");
            return Row{std::move(element), std::move(record)};
        } catch (const StageError& bad) {
            return bad_row(std::move(element), bad.error().kind,
                           fmt::format("element {}: {}", elements_, bad.what()));
        }
    }

private:
    [[noreturn]] void give_up(const std::string& why) const {
        throw StageError("json", fmt::format("line {}: {}", lines_.line_number(), why));
    }

    // Passes over white space.
    std::optional<char> next_letter() {
        while (true) {
            const std::string_view text = lines_.read_ahead();
            lines_.skip(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
            if (!lines_.read_ahead().empty()) return lines_.read_ahead().front();
            if (!lines_.read_more()) return std::nullopt;
        }
    }

    void open_list() {
        while (lines_.read_ahead().size() < utf8_bom.size() && lines_.read_more()) continue;
        if (lines_.read_ahead().starts_with(utf8_bom)) lines_.skip(utf8_bom.size());
        if (lines_.read_ahead().substr(0, utf8_bom.size()).find('\0') != std::string_view::npos)
            give_up("it " + charset_complaint({std::string(1, '\0')}));
        const std::optional<char> first = next_letter();
        is_closed_ = !first;
        if (is_closed_) return;
        if (first != '[') {
            give_up(R"(the file does not hold a list; for a value on each line set "format: jsonl", and for )"
                    R"(one object set "format: files" and add a "decode")");
        }
        lines_.skip(1);
        is_closed_ = next_letter() == ']';
        if (is_closed_) lines_.skip(1);
    }

    // Finds the comma or the bracket that ends the element, and leaves all else to the parser.
    Line take_element() {
        next_letter();
        std::optional<Line> too_long;
        std::size_t size = 0;
        while (!scan(lines_.read_ahead(), size)) {
            if (too_long || size > lines_.longest().count) {
                if (!too_long) too_long = beginning();
                lines_.skip(std::exchange(size, 0));
            }
            if (!lines_.read_more())
                give_up(fmt::format("the list is cut short, or element {} is not closed", elements_ + 1));
        }
        ++elements_;
        if (!too_long && size > lines_.longest().count) too_long = beginning();
        is_closed_ = lines_.read_ahead()[size] == ']';
        Line element = lines_.take(size);
        lines_.skip(1);
        return too_long ? std::move(*too_long) : std::move(element);
    }

    Line beginning() const {
        return {std::string(lines_.read_ahead().substr(0, Line::shown_of_long)), lines_.line_number(),
                Line::Fault::too_long};
    }

    // Goes on from `at`, and says whether the element ends there.
    bool scan(std::string_view text, std::size_t& at) {
        for (; at < text.size(); ++at) {
            const char letter = text[at];
            if (is_in_string_) {
                if (letter == '\n')
                    give_up(
                        fmt::format("element {} has a string that is not closed on its line", elements_ + 1));
                is_in_string_ = is_escaped_ || letter != '"';
                is_escaped_ = !is_escaped_ && letter == '\\';
            } else if (letter == '"') {
                is_in_string_ = true;
            } else if (letter == '[' || letter == '{') {
                ++depth_;
            } else if (depth_ == 0) {
                if (letter == ',' || letter == ']') return true;
            } else if (letter == ']' || letter == '}') {
                --depth_;
            }
        }
        return false;
    }

    JsonFields fields_;
    std::size_t elements_ = 0;
    bool is_closed_ = false;
    std::size_t depth_ = 0;
    bool is_in_string_ = false;
    bool is_escaped_ = false;
};

}  // namespace

std::unique_ptr<RecordReader> read_json_list(LineReader lines, JsonFields fields) {
    return std::make_unique<JsonListReader>(std::move(lines), std::move(fields));
}

}  // namespace weirline::stages
