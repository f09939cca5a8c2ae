#include "json_access.hpp"
#include "json_tokens.hpp"

#include <weirline/error.hpp>
#include <weirline/json.hpp>
#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <simdjson.h>

#include <map>

namespace weirline {
namespace {

namespace ondemand = simdjson::ondemand;

using detail::is_json_space;
using detail::JsonAccess;
using detail::take_json_token;

// simdjson's buffers take about eight times a text's size, so a larger text is given to it in pieces.
constexpr std::size_t largest_piece = std::size_t{1} << 20U;
constexpr std::size_t largest_kept = largest_piece / 4;
constexpr std::size_t widest_guess = 64;

[[noreturn]] void refuse(const std::string& why) { throw StageError("json", "not valid JSON: " + why); }

void check_depth(std::size_t depth) {
    if (depth > Json::deepest)
        throw StageError("json", "JSON nested more than " + std::to_string(Json::deepest) + " deep");
}

// Values are gathered first, so that each list and object is allocated once and at its size.
template <class Values>
Values take_from(Values& gathered, std::ptrdiff_t start) {
    Values values(std::move_iterator(gathered.begin() + start), std::move_iterator(gathered.end()));
    gathered.resize(start);
    return values;
}

// On-Demand checks only what is visited, and its numbers lose digits. So this visits everything, and
// reads numbers and literals from their raw tokens.
class PieceParser {
public:
    std::variant<Json::Object, Json> parse(std::string_view text, std::size_t depth,
                                           bool defers = false) try {
        // Inside a list, a lone number or string is read like any other value.
        padded_.reserve(text.size() + 2 + simdjson::SIMDJSON_PADDING);
        padded_.assign("[").append(text).append("]");
        std::variant<Json::Object, Json> result;
        std::size_t count = 0;
        ondemand::document document = parser_.iterate(padded_);
        for (ondemand::value value : document.get_array()) {
            if (value.type() == ondemand::json_type::object) {
                result = defers ? read_record(value.get_object()) : read_object(value.get_object(), depth);
            } else {
                result = read(value, depth);
            }
            ++count;
        }
        if (count == 0) refuse("it is empty");
        if (count > 1 || document.current_location().error() == simdjson::SUCCESS)
            refuse("there is more after the first value");
        return result;
    } catch (const simdjson::simdjson_error& error) {
        refuse(error.what());
    }

    static Json read_token(std::string_view token) {
        token = checked_token(token);
        if (token.front() == 'n') return {};
        return JsonAccess::scalar(token.front() > '9' ? Json::Type::boolean : Json::Type::number, token);
    }

private:
    static std::string_view checked_token(std::string_view token) {
        while (!token.empty() && is_json_space(token.back())) token.remove_suffix(1);
        if (!detail::is_number_token(token) && token != "null" && token != "true" && token != "false")
            refuse(in_quotes(token) + " is not a value");
        return token;
    }

    Json read(ondemand::value value, std::size_t depth, bool defers = false) {
        check_depth(depth);
        switch (value.type()) {
            case ondemand::json_type::array:
                return defers ? defer(value, Json::Type::array, depth) : read_array(value.get_array(), depth);
            case ondemand::json_type::object:
                return defers ? defer(value, Json::Type::object, depth)
                              : read_object(value.get_object(), depth);
            case ondemand::json_type::string:
                return JsonAccess::scalar(Json::Type::string, value.get_string());
            default: return read_token(value.raw_json_token());
        }
    }

    // A record mostly has as many fields as the one before.
    Json::Object read_record(ondemand::object object) {
        Json::Object members;
        members.reserve(std::min<std::size_t>(last_width_, widest_guess));
        for (ondemand::field field : object) {
            Json::Member& member = members.emplace_back();
            member.name.append(std::string_view(field.unescaped_key()));
            member.value = read(field.value(), 1, true);
        }
        last_width_ = members.size();
        return members;
    }

    Json::Object read_object(ondemand::object object, std::size_t depth) {
        const auto start = std::ssize(members_);
        for (ondemand::field field : object) {
            const std::string_view name = field.unescaped_key();
            Json value = read(field.value(), depth + 1);
            members_.push_back({std::string(name), std::move(value)});
        }
        return take_from(members_, start);
    }

    // It counts for what it would take once it is opened, so that no bound is passed then.
    Json defer(ondemand::value value, Json::Type type, std::size_t depth) {
        deferred_.clear();
        const std::size_t opened = respell(value, depth);
        return JsonAccess::unopened(type, JsonAccess::json_text, deferred_, 2 * deferred_.size() + opened);
    }

    // Checks the value, and appends it as append_json() would. Returns the bytes of the values in it.
    std::size_t respell(ondemand::value value, std::size_t depth) {
        check_depth(depth);
        const auto close = [this](char bracket) {
            deferred_.back() == ',' ? void(deferred_.back() = bracket) : void(deferred_ += bracket);
        };
        std::size_t bytes = sizeof(Json);
        switch (value.type()) {
            case ondemand::json_type::array:
                deferred_ += '[';
                for (ondemand::value element : value.get_array()) {
                    bytes += respell(element, depth + 1);
                    deferred_ += ',';
                }
                close(']');
                return bytes + sizeof(JsonAccess::Holder<Json::Array>);
            case ondemand::json_type::object:
                deferred_ += '{';
                for (ondemand::field field : value.get_object()) {
                    append_json_string(deferred_, field.unescaped_key());
                    deferred_ += ':';
                    bytes += sizeof(std::string) + respell(field.value(), depth + 1);
                    deferred_ += ',';
                }
                close('}');
                return bytes + sizeof(JsonAccess::Holder<Json::Object>);
            case ondemand::json_type::string: append_json_string(deferred_, value.get_string()); return bytes;
            default: deferred_ += checked_token(value.raw_json_token()); return bytes;
        }
    }

    Json read_array(ondemand::array array, std::size_t depth) {
        const auto start = std::ssize(elements_);
        for (ondemand::value element : array) elements_.push_back(read(element, depth + 1));
        return take_from(elements_, start);
    }

    ondemand::parser parser_;
    std::string padded_;
    std::string deferred_;
    std::size_t last_width_ = 0;
    Json::Object members_;
    Json::Array elements_;
};

Json whole(std::variant<Json::Object, Json> parsed) {
    if (auto* members = std::get_if<Json::Object>(&parsed)) return std::move(*members);
    return std::get<Json>(std::move(parsed));
}

bool opens(std::string_view token) { return token == "[" || token == "{"; }
bool closes(std::string_view token) { return token == "]" || token == "}"; }

// Walks the lists and objects that are larger than a piece, and hands the values in them to a PieceParser.
class LargeParser {
public:
    LargeParser(std::string_view text, PieceParser& pieces) : left_(text), pieces_(pieces) { survey(text); }

    std::variant<Json::Object, Json> parse() {
        const std::string_view first = take_json_token(left_);
        if (first.empty()) refuse("it is empty");
        auto value = read(first, 0);
        if (!take_json_token(left_).empty()) refuse("there is more after the first value");
        return value;
    }

private:
    // Finds the large containers, and refuses what passes a limit before any value is made.
    void survey(std::string_view text) {
        std::vector<std::pair<const char*, std::size_t>> open;
        std::size_t values = 1;
        for (std::string_view token; !(token = take_json_token(text)).empty();) {
            if (opens(token)) {
                check_depth(open.size());
                open.emplace_back(token.data(), 1);
                ++values;
            } else if (token == "," && !open.empty()) {
                ++open.back().second;
                ++values;
            } else if (closes(token) && !open.empty()) {
                if (static_cast<std::size_t>(token.data() - open.back().first) > largest_piece)
                    sizes_.insert(open.back());
                open.pop_back();
            }
            if (values > JsonParser::most_values) {
                throw StageError(
                    "json", "JSON with more than " + std::to_string(JsonParser::most_values) + " values");
            }
        }
        if (!open.empty()) refuse("a list or an object is not closed");
    }

    std::variant<Json::Object, Json> read(std::string_view token, std::size_t depth) {
        if (token.starts_with('"')) return Json(read_string(token));
        if (!opens(token)) return PieceParser::read_token(token);
        if (const auto large = sizes_.find(token.data()); large != sizes_.end()) {
            if (token == "{") return read_object(large->second, depth);
            return Json(read_array(large->second, depth));
        }
        for (std::size_t open = 1; open > 0 && !left_.empty();) {
            const std::string_view inner = take_json_token(left_);
            open = opens(inner) ? open + 1 : closes(inner) ? open - 1 : open;
        }
        return pieces_.parse({token.data(), left_.data()}, depth);
    }

    Json::Array read_array(std::size_t size, std::size_t depth) {
        Json::Array elements;
        elements.reserve(size);
        for (std::string_view token = take_json_token(left_); token != "]"; token = after_value("]"))
            elements.push_back(whole(read(token, depth + 1)));
        return elements;
    }

    Json::Object read_object(std::size_t size, std::size_t depth) {
        Json::Object members;
        members.reserve(size);
        for (std::string_view token = take_json_token(left_); token != "}"; token = after_value("}")) {
            if (!token.starts_with('"') || take_json_token(left_) != ":")
                refuse("a member of an object does not start with a name and a colon");
            members.push_back({read_string(token), whole(read(take_json_token(left_), depth + 1))});
        }
        return members;
    }

    // The closing bracket, or else the token after the comma.
    std::string_view after_value(std::string_view closing) {
        const std::string_view mark = take_json_token(left_);
        if (mark == closing) return mark;
        const std::string_view next = take_json_token(left_);
        if (mark != "," || next == closing) refuse("a comma is missing or has no value after it");
        return next;
    }

    std::string read_string(std::string_view token) {
        if (token.size() < 2 || !token.ends_with('"')) refuse("a string is not closed");
        std::string text;
        if (token.size() > largest_piece) text.reserve(token.size());
        for (std::string_view inside = token.substr(1, token.size() - 2); !inside.empty();) {
            const std::string_view piece = inside.substr(0, size_of_piece(inside));
            text += whole(pieces_.parse('"' + std::string(piece) + '"', 0)).text();
            inside.remove_prefix(piece.size());
        }
        return text;
    }

    // A piece of a string ends inside no character, escape or surrogate pair.
    static std::size_t size_of_piece(std::string_view inside) {
        if (inside.size() <= largest_piece) return inside.size();
        std::size_t size = 0;
        while (size < largest_piece) {
            const std::string_view rest = inside.substr(size);
            if (!rest.starts_with("\\u")) {
                size += rest.front() == '\\' ? 2 : 1;
                continue;
            }
            const std::string high = ascii_lower(rest.substr(2, 2));
            size += high >= "d8" && high <= "db" ? 12 : 6;
        }
        for (int more = 3; more > 0 && size < inside.size() && is_continuation_byte(inside[size]); --more)
            ++size;
        return size;
    }

    std::string_view left_;
    PieceParser& pieces_;
    std::map<const char*, std::size_t> sizes_;  // How many values each large container has, by its bracket.
};

}  // namespace

struct JsonParser::State {
    PieceParser pieces;
};

JsonParser::JsonParser() = default;
JsonParser::~JsonParser() = default;

Json JsonParser::parse(std::string_view text) { return whole(parse(text, false)); }

std::variant<Json::Object, Json> JsonParser::parse_members(std::string_view text) {
    return parse(text, text.size() <= largest_kept);
}

std::variant<Json::Object, Json> JsonParser::parse(std::string_view text, bool defers) {
    // The buffers are not kept after an error or a large text.
    std::unique_ptr<State> state = state_ ? std::move(state_) : std::make_unique<State>();
    if (text.size() > largest_piece) return LargeParser(text, state->pieces).parse();
    auto result = state->pieces.parse(text, 0, defers);
    if (text.size() <= largest_kept) state_ = std::move(state);
    return result;
}

}  // namespace weirline
