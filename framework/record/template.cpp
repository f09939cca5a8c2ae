#include <weirline/error.hpp>
#include <weirline/suggest.hpp>
#include <weirline/template.hpp>
#include <weirline/text.hpp>

#include <algorithm>
#include <filesystem>

namespace weirline {
namespace {

constexpr auto nowhere = std::string_view::npos;
constexpr std::string_view key_placeholder = "@key";

const Json& value_of(const Record& record, const FieldPath& field) {
    if (field.text() != "@since") return record.at(field);
    if (record.since) return record.since->value;
    throw StageError("missing_field", R"({{@since}} needs a stage with "since", at or below this one)");
}

std::string text_of(const Record& record, const FieldPath& field) {
    // A list's first page has no cursor.
    if (field.text() == "@page" && (record.find(field) == nullptr || record.at(field).is(Json::Type::null)))
        return "";
    if (field.text() == key_placeholder) {
        if (record.key) return *record.key;
        throw StageError("missing_field",
                         "{{@key}} stands only in the options of a stage below the run's items");
    }
    const Json& value = value_of(record, field);
    if (value.is(Json::Type::null))
        throw StageError("missing_field", "the field " + in_quotes(field.text()) + " is null");
    return to_text(value);
}

std::string escape_separators(std::string_view text) {
    std::string escaped;
    for (const char letter : text) {
        const bool special = letter == '/' || letter == '\\' || static_cast<unsigned char>(letter) < 0x20;
        escaped += special ? percent_encode({&letter, 1}) : std::string(1, letter);
    }
    return escaped;
}

std::string joined_for_url(const Json& list) {
    std::string text;
    for (const Json& value : list.array())
        text.append(&value == list.array().data() ? "" : ",") += percent_encode(to_text(value));
    return text;
}

// Empty if that offset is not in a URL's path.
std::string_view path_segment_at(std::string_view url, std::size_t offset) {
    const std::string_view path = url.substr(0, url.find_first_of("?#"));
    const std::size_t slash = path.substr(0, offset).rfind('/');
    if (offset > path.size() || slash == nowhere) return {};
    return path.substr(slash + 1, path.find('/', offset) - slash - 1);
}

}  // namespace

Template::Template(std::string_view text) {
    std::string* literal = &prefix_;
    for (std::size_t open = text.find("{{"); open != nowhere; open = text.find("{{")) {
        literal->append(text.substr(0, open));
        text.remove_prefix(open);
        if (text.starts_with("{{{")) {
            const bool escaped = text.starts_with("{{{{");
            literal->append(escaped ? "{{" : "{");
            text.remove_prefix(escaped ? 4 : 1);
            continue;
        }
        const std::size_t close = text.find("}}");
        if (close == nowhere)
            throw std::invalid_argument("\"{{\" has no \"}}\"; write \"{{{{\" for a literal one");
        const std::string_view inside = text.substr(2, close - 2);
        const std::size_t bar = inside.find('|');
        if (bar != nowhere && trim(inside.substr(bar + 1)) != "raw") {
            throw std::invalid_argument("only \"raw\" may follow \"|\" in a placeholder");
        }
        placeholders_.push_back({FieldPath(std::string(trim(inside.substr(0, bar)))), bar != nowhere, ""});
        literal = &placeholders_.back().text_after;
        text.remove_prefix(close + 2);
    }
    literal->append(text);
}

bool Template::uses_key() const {
    return std::ranges::any_of(placeholders_,
                               [](const Placeholder& one) { return one.field.text() == key_placeholder; });
}

std::vector<std::string> Template::names() const {
    std::vector<std::string> names;
    names.reserve(placeholders_.size());
    for (const Placeholder& placeholder : placeholders_) names.push_back(placeholder.field.text());
    return names;
}

Json Template::sole_value(const Record& record) const { return value_of(record, *sole_field()); }

const FieldPath* Template::sole_field() const {
    const bool sole =
        prefix_.empty() && placeholders_.size() == 1 && placeholders_.front().text_after.empty();
    return sole && !uses_key() ? &placeholders_.front().field : nullptr;
}

std::string Template::render(const Record& record, Escape escape) const {
    std::string text = prefix_;
    for (const Placeholder& placeholder : placeholders_) {
        const std::string value = text_of(record, placeholder.field);
        text.append(placeholder.raw || escape == nullptr ? value : escape(value))
            .append(placeholder.text_after);
    }
    return text;
}

std::string Template::render_url(const Record& record) const {
    std::string url = prefix_;
    std::vector<std::pair<std::size_t, const Placeholder*>> suspects;
    for (const Placeholder& placeholder : placeholders_) {
        const bool is_list = placeholder.field.text().starts_with("@batch");
        const std::string value =
            is_list ? joined_for_url(record.at(placeholder.field)) : text_of(record, placeholder.field);
        if (is_list) {
            if (std::string_view("..").starts_with(value)) suspects.emplace_back(url.size(), &placeholder);
            url += value;
        } else if (placeholder.raw || (prefix_.empty() && &placeholder == placeholders_.data())) {
            url += url.empty() ? trim(value) : value;
        } else {
            if (std::string_view("..").starts_with(value)) suspects.emplace_back(url.size(), &placeholder);
            url += percent_encode(value);
        }
        url += placeholder.text_after;
    }
    for (const auto& [start, placeholder] : suspects) {
        // No encoding keeps a server from reading these as steps in the path.
        if (const std::string_view step = path_segment_at(url, start); step == "." || step == "..") {
            throw StageError("url", "the field " + in_quotes(placeholder->field.text()) + " makes " +
                                        in_quotes(step) + ", which would change the URL's path");
        }
    }
    return url;
}

std::string Template::folder() const { return prefix_.substr(0, prefix_.rfind('/') + 1); }

std::string Template::render_path(const Record& record) const {
    const std::string below = render(record, escape_separators).substr(folder().size());
    const std::filesystem::path path = std::filesystem::path(below).relative_path().lexically_normal();
    if (path.empty() || *path.begin() == ".." || path == "." || !path.has_filename() ||
        below.find('\0') != nowhere || (folder().empty() && below.starts_with('/'))) {
        throw StageError("path", in_quotes(below) + " is not the name of a file inside the output folder");
    }
    return path.string();
}

}  // namespace weirline
