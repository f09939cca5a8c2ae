#include <weirline/error.hpp>
#include <weirline/json.hpp>
#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <simdjson.h>

namespace weirline {
namespace {

namespace ondemand = simdjson::ondemand;

// The buffers take several times a document's size, so they are not kept after a large one.
constexpr std::size_t largest_kept = std::size_t{1} << 20U;

bool is_json_space(char letter) {
    return letter == ' ' || letter == '\t' || letter == '\r' || letter == '\n';
}

[[noreturn]] void refuse(const std::string& why) { throw StageError("json", "not valid JSON: " + why); }

// On-Demand checks only what is visited, and its numbers lose digits. So this visits everything, and
// reads numbers and literals from their raw tokens.
class Reader {
public:
    explicit Reader(Json::Object& scratch) : members_(scratch) {}

    Json read(ondemand::value value, std::size_t depth) {
        if (depth > Json::deepest) {
            throw StageError("json", "JSON nested more than " + std::to_string(Json::deepest) + " deep");
        }
        if (++values_ > JsonParser::most_values) {
            throw StageError("json",
                             "JSON with more than " + std::to_string(JsonParser::most_values) + " values");
        }
        switch (value.type()) {
            case ondemand::json_type::array: return read_array(value.get_array(), depth);
            case ondemand::json_type::object: return read_object(value.get_object(), depth);
            case ondemand::json_type::string: return std::string(std::string_view(value.get_string()));
            default: return read_token(value.raw_json_token());
        }
    }

    Json::Object read_object(ondemand::object object, std::size_t depth) {
        // Gathered first, so that each object is allocated once and at its size.
        const auto start = std::ssize(members_);
        for (ondemand::field field : object) {
            std::string name(std::string_view(field.unescaped_key()));
            Json value = read(field.value(), depth + 1);
            members_.push_back({std::move(name), std::move(value)});
        }
        Json::Object members(std::move_iterator(members_.begin() + start),
                             std::move_iterator(members_.end()));
        members_.resize(start);
        return members;
    }

private:
    Json read_array(ondemand::array array, std::size_t depth) {
        Json::Array elements;
        for (ondemand::value element : array) elements.push_back(read(element, depth + 1));
        return elements;
    }

    static Json read_token(std::string_view token) {
        while (!token.empty() && is_json_space(token.back())) token.remove_suffix(1);
        if (token == "null") return {};
        if (token == "true" || token == "false") return token == "true";
        std::optional<Json> number = Json::from_number_token(token);
        if (!number) refuse(in_quotes(token) + " is not a value");
        return std::move(*number);
    }

    Json::Object& members_;
    std::size_t values_ = 0;
};

}  // namespace

struct JsonParser::State {
    ondemand::parser parser;
    std::string padded;
    Json::Object members;
};

JsonParser::JsonParser() = default;
JsonParser::~JsonParser() = default;

Json JsonParser::parse(std::string_view text) {
    return std::visit([](auto&& value) { return Json(std::forward<decltype(value)>(value)); },
                      parse_members(text));
}

std::variant<Json::Object, Json> JsonParser::parse_members(std::string_view text) {
    std::unique_ptr<State> state = state_ ? std::move(state_) : std::make_unique<State>();
    // Inside a list, a lone number or string is read like any other value.
    state->padded.reserve(text.size() + 2 + simdjson::SIMDJSON_PADDING);
    state->padded.assign("[").append(text).append("]");
    std::variant<Json::Object, Json> result;
    std::size_t count = 0;
    try {
        ondemand::document document = state->parser.iterate(state->padded);
        Reader reader(state->members);
        for (ondemand::value value : document.get_array()) {
            if (value.type() == ondemand::json_type::object) {
                result = reader.read_object(value.get_object(), 0);
            } else {
                result = reader.read(value, 0);
            }
            ++count;
        }
        if (count == 0) refuse("it is empty");
        if (count > 1 || document.current_location().error() == simdjson::SUCCESS) {
            refuse("there is more after the first value");
        }
    } catch (const simdjson::simdjson_error& error) {
        refuse(error.what());
    }
    if (text.size() <= largest_kept) state_ = std::move(state);
    return result;
}

}  // namespace weirline
