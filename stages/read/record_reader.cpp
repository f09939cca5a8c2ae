#include "read/record_reader.hpp"

#include <weirline/record.hpp>
#include <weirline/text.hpp>

#include <fmt/format.h>

namespace weirline::stages {
namespace {

std::string_view without_break(std::string_view line) {
    return line.substr(0, line.find_last_not_of("\r\n") + 1);
}

// A list in braces would copy the value.
Json::Object only_field(const std::string& name, Json value) {
    Json::Object fields;
    fields.push_back({name, std::move(value)});
    return fields;
}

class EachLine : public RecordReader {
public:
    using RecordReader::RecordReader;

    std::optional<Row> next(Notes& /*notes*/) final {
        while (std::optional<Line> line = lines_.next()) {
            if (line->fault != Line::Fault::none) return faulty_row(std::move(*line));
            if (trim(line->text).empty()) continue;
            Json::Object fields;
            try {
                fields = fields_of(line->text);
            } catch (const StageError& bad) {
                return bad_row(std::move(*line), bad.error().kind, bad.what());
            }
            return Row{std::move(*line), std::move(fields)};
        }
        return std::nullopt;
    }

private:
    virtual Json::Object fields_of(std::string_view line) = 0;
};

class PlainLines final : public EachLine {
public:
    PlainLines(LineReader lines, std::string field, bool trims)
        : EachLine(std::move(lines)), field_(std::move(field)), trims_(trims) {}

private:
    Json::Object fields_of(std::string_view line) override {
        return only_field(field_, std::string(trims_ ? trim(line) : without_break(line)));
    }

    std::string field_;
    bool trims_;
};

class JsonLines final : public EachLine {
public:
    JsonLines(LineReader lines, std::optional<std::string> field)
        : EachLine(std::move(lines)), field_(std::move(field)) {}

private:
    Json::Object fields_of(std::string_view line) override {
        line = trim(line);
        if (line == "{" || line == "[") {
            throw StageError(
                "json", R"(this JSON goes on over several lines; read such a file with "format: files", )"
                        R"(and add a "decode")");
        }
        if (field_) return only_field(*field_, parser_.parse(line));
        auto value = parser_.parse_members(line);
        if (auto* members = std::get_if<Json::Object>(&value)) return std::move(*members);
        throw StageError("json", fmt::format("the line is {}, not an object; give \"field\" to put it in one",
                                             describe(std::get<Json>(value).type())));
    }

    std::optional<std::string> field_;
    JsonParser parser_;
};

}  // namespace

std::unique_ptr<RecordReader> read_lines(LineReader lines, std::string field, bool trims) {
    return std::make_unique<PlainLines>(std::move(lines), std::move(field), trims);
}

std::unique_ptr<RecordReader> read_json_lines(LineReader lines, std::optional<std::string> field) {
    return std::make_unique<JsonLines>(std::move(lines), std::move(field));
}

Record describe_line(const LineReader& lines, const Line& line) {
    Record record(
        {{"path", lines.name()}, {"line", line.number}, {"text", std::string(without_break(line.text))}});
    // The text field can hold only valid UTF-8, so the real bytes go along as the body.
    if (!is_utf8(line.text)) record.body = std::make_shared<const Body>(Body{line.text});
    return record;
}

Row RecordReader::bad_row(Line line, const std::string& kind, const std::string& why) const {
    Error error{kind, fmt::format("{}:{}: {}", lines_.name(), line.number, why)};
    return {.line = std::move(line), .error = std::move(error)};
}

Row RecordReader::faulty_row(Line line) const {
    if (line.fault == Line::Fault::too_long) {
        return bad_row(std::move(line), "too_large",
                       "the line is longer than max_size, " + to_string(lines_.longest()));
    }
    const std::string why = "the line " + charset_complaint(line);
    return bad_row(std::move(line), "charset", why);
}

std::string RecordReader::charset_complaint(const Line& line) const {
    if (line.text.find('\0') != std::string::npos)
        return R"(has NUL bytes; if the file is text at all, set "charset" to its own, such as UTF-16LE)";
    return fmt::format(R"(is not {} text; set "charset" to the file's own, such as windows-1252)",
                       lines_.charset_name());
}

}  // namespace weirline::stages
