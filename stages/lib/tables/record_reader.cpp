#include "lib/tables/record_reader.hpp"

#include <weirline/json_memory.hpp>
#include <weirline/record.hpp>
#include <weirline/text.hpp>

#include <fmt/format.h>

namespace weirline::stages {
namespace {

// Of a longer bad line, a failure keeps only the beginning.
constexpr Bytes longest_kept = mebibytes(16);

std::string_view without_break(std::string_view line) {
    return line.substr(0, line.find_last_not_of("\r\n") + 1);
}

[[noreturn]] void refuse_value(std::string_view what, Json::Type type) {
    const char* const for_list = R"(, or read a file that is one list with "format: json")";
    throw StageError("json", fmt::format(R"({} is {}, not an object; give "field" to put it in one{})", what,
                                         describe(type), type == Json::Type::array ? for_list : ""));
}

class PlainLines final : public RecordReader {
public:
    PlainLines(LineReader lines, std::string field, bool trims)
        : RecordReader(std::move(lines)), field_(std::move(field)), trims_(trims) {}

    std::optional<Row> next(Notes& /*notes*/) override {
        while (std::optional<Line> line = lines_.next()) {
            if (line->fault != Line::Fault::none) return faulty_row(std::move(*line));
            const std::string_view trimmed = trim(line->text);
            if (trimmed.empty()) continue;
            builder_.add_text(field_, trims_ ? trimmed : without_break(line->text));
            return Row{std::move(*line), builder_.take()};
        }
        return std::nullopt;
    }

private:
    std::string field_;
    bool trims_;
    RecordBuilder builder_;
};

class JsonLines final : public RecordReader {
public:
    JsonLines(LineReader lines, JsonFields fields)
        : RecordReader(std::move(lines)), fields_(std::move(fields)) {}

    std::optional<Row> next(Notes& /*notes*/) override {
        std::optional<Error> refusal;
        const auto is_hopeless = [&](std::string_view beginning) {
            try {
                fields_.check_beginning(trim(beginning), "the line");
            } catch (const StageError& bad) {
                refusal = bad.error();
            }
            return refusal.has_value();
        };
        while (std::optional<Line> line = lines_.next(is_hopeless)) {
            if (refusal) return bad_row(std::move(*line), refusal->kind, refusal->message);
            try {
                if (line->fault != Line::Fault::none) return faulty_row(std::move(*line));
                const std::string_view text = trim(line->text);
                if (text.empty()) continue;
                Record record = record_of(text);
                return Row{std::move(*line), std::move(record)};
            } catch (const StageError& bad) {
                return bad_row(std::move(*line), bad.error().kind, bad.what());
            }
        }
        return std::nullopt;
    }

private:
    Record record_of(std::string_view line) {
        if (line != "{" && line != "[") return fields_.of(line, "the line");
        throw StageError("json",
                         std::string("this JSON goes on over several lines; read such a file with ") +
                             (line == "[" ? R"("format: json")" : R"("format: files", and add a "decode")"));
    }

    JsonFields fields_;
};

}  // namespace

std::unique_ptr<RecordReader> read_lines(LineReader lines, std::string field, bool trims) {
    return std::make_unique<PlainLines>(std::move(lines), std::move(field), trims);
}

std::unique_ptr<RecordReader> read_json_lines(LineReader lines, JsonFields fields) {
    return std::make_unique<JsonLines>(std::move(lines), std::move(fields));
}

Record JsonFields::of(std::string_view text, std::string_view what) {
    // A shorter text cannot reach the limit.
    if (text.size() > mebibytes(1).count) check_beginning(text, what);
    if (field_) {
        builder_->add(*field_, builder_->parser().parse(text));
    } else if (const Json::Type type = builder_->add_json(text); type != Json::Type::object) {
        refuse_value(what, type);
    }
    return builder_->take();
}

void JsonFields::check_beginning(std::string_view text, std::string_view what) const {
    if (!field_ && text.starts_with('[')) refuse_value(what, Json::Type::array);
    checked_json_memory(text, most_memory_);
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
    if (line.text.size() > longest_kept.count) line.cut();
    return {.line = std::move(line), .error = std::move(error)};
}

Row RecordReader::faulty_row(Line line, const std::string& what) const {
    if (line.fault == Line::Fault::too_long) {
        return bad_row(std::move(line), "too_large",
                       what + " is longer than max_size, " + to_string(lines_.longest()));
    }
    const std::string why = what + " " + charset_complaint(line);
    return bad_row(std::move(line), "charset", why);
}

std::string RecordReader::charset_complaint(const Line& line) const {
    if (line.text.find('\0') != std::string::npos)
        return R"(has NUL bytes; if the file is text at all, set "charset" to its own, such as UTF-16LE)";
    return fmt::format(R"(is not {} text; set "charset" to the file's own, such as windows-1252)",
                       lines_.charset_name());
}

}  // namespace weirline::stages
