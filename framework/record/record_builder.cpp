#include "json_access.hpp"

#include <weirline/byte_finder.hpp>
#include <weirline/prefetch.hpp>
#include <weirline/record_builder.hpp>

namespace weirline {
namespace {

constexpr std::size_t widest_record_guess = 64;
// The rest of a text is copied for the parser.
constexpr std::size_t longest_split = std::size_t{1} << 16U;
constexpr std::size_t all_members = std::string_view::npos;

// Constructs a field where a vector wants it.
struct NewField {
    operator Record::Field() const { return {std::string(name), {}, true}; }

    std::string_view name;
};

}  // namespace

inline Json& RecordBuilder::add_empty(std::string_view name) {
    return fields_.emplace_back(NewField{name}).value;
}

void RecordBuilder::add(std::string_view name, Json value) { add_empty(name) = std::move(value); }

void RecordBuilder::add_text(std::string_view name, std::string_view valid_utf8) {
    detail::JsonAccess::fill(add_empty(name), Json::Type::string, valid_utf8);
}

// Takes members for as long as they have no escapes and nothing nested, in a third of the parser's time.
// Returns where the name of the first other member begins, or 0 if the parser has to see the whole text.
std::size_t RecordBuilder::add_plain_members(std::string_view text) {
    if (!text.starts_with('{') || !text.ends_with('}')) return 0;
    ByteFinder marks(text, {0, 0x1F, {'"', '\\'}});
    // The closing brace ends every search.
    const auto after_spaces = [text](std::size_t at) {
        while (text[at] == ' ') ++at;
        return at;
    };
    const auto string_from = [&](std::size_t opening) -> std::optional<std::string_view> {
        const std::size_t closing = marks.next() == opening ? marks.next() : text.size();
        if (closing == text.size() || text[closing] != '"') return std::nullopt;
        return std::string_view(&text[opening + 1], closing - opening - 1);
    };
    for (std::size_t start = after_spaces(1); text[start] == '"';) {
        const std::optional<std::string_view> name = string_from(start);
        if (!name || text[start + name->size() + 2] != ':') return start;
        std::size_t at = after_spaces(start + name->size() + 3);
        std::optional<std::string_view> value;
        Json::Type type = Json::Type::string;
        if (text[at] == '"') {
            value = string_from(at);
            if (!value) return start;
            at += value->size() + 2;
        } else {
            const std::size_t first = at;
            while (text[at] != ',' && text[at] != '}' && text[at] != ' ') ++at;
            value.emplace(&text[first], at - first);
            type = detail::is_number_token(*value) ? Json::Type::number : Json::Type::boolean;
            if (type == Json::Type::boolean && value != "true" && value != "false" && value != "null")
                return start;
        }
        Json& field = add_empty(*name);
        if (type != Json::Type::boolean || value != "null") detail::JsonAccess::fill(field, type, *value);
        at = after_spaces(at);
        if (at + 1 == text.size()) return all_members;
        if (text[at] != ',') break;
        start = after_spaces(at + 1);
    }
    return 0;
}

Json::Type RecordBuilder::add_json(std::string_view valid_utf8) try {
    const std::size_t before = fields_.size();
    const std::size_t rest = valid_utf8.size() <= longest_split ? add_plain_members(valid_utf8) : 0;
    if (rest == all_members) return Json::Type::object;
    if (rest == 0) fields_.resize(before);
    auto parsed =
        parser_.parse_members(rest == 0 ? valid_utf8 : rest_.assign("{").append(valid_utf8.substr(rest)));
    if (const Json* other = std::get_if<Json>(&parsed)) return other->type();
    auto& members = std::get<Json::Object>(parsed);
    fields_.reserve(fields_.size() + members.size() + 1);
    for (Json::Member& member : members)
        fields_.push_back({std::move(member.name), std::move(member.value), true});
    return Json::Type::object;
} catch (...) {
    fields_.clear();
    throw;
}

Record RecordBuilder::take() {
    // A record mostly has as many fields as the one before, and is soon given another.
    std::vector<Record::Field> later;
    later.reserve(std::min(fields_.size(), widest_record_guess) + 1);
    prefetch(later.data(), later.capacity() * sizeof(Record::Field));
    Record record(Json::Object(), any_case_);
    record.replace_fields(std::exchange(fields_, std::exchange(next_fields_, std::move(later))));
    return record;
}

}  // namespace weirline
