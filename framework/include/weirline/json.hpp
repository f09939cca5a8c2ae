#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace weirline {

// An immutable JSON value. A number keeps the digits that it came with, an object keeps its order,
// and a string is always valid UTF-8. Copies share what is large.
class Json {
public:
    enum class Type : std::uint8_t { null, boolean, number, string, array, object };
    struct Member;
    using Array = std::vector<Json>;
    using Object = std::vector<Member>;

    static constexpr std::size_t deepest = 512;

    Json() = default;
    Json(std::nullptr_t /*null*/) {}
    Json(char) = delete;
    // Invalid bytes become U+FFFD.
    Json(std::string text);
    Json(const char* text) : Json(std::string(text)) {}
    Json(Array elements);
    Json(Object members);
    template <std::integral T>
    Json(T value) : type_(Type::number), text_(std::to_string(value)) {}
    template <std::integral T>
    requires std::same_as<T, bool> Json(T value) : type_(Type::boolean), text_(value ? "true" : "false") {}
    // Throws StageError for an infinity or a NaN.
    static Json from_double(double value);
    // Empty unless `token` follows JSON's grammar for a number.
    static std::optional<Json> from_number_token(std::string_view token);

    Type type() const { return type_; }
    bool is(Type type) const { return type_ == type; }
    bool is_true() const { return type_ == Type::boolean && text_ == "true"; }
    // A string's text, a number's digits, "true" or "false". Empty for the rest.
    std::string_view text() const;
    // A copy of `part`, a view into text(), which need not be checked for valid UTF-8 again.
    Json substring(std::string_view part) const;
    // These are empty for a value of another type.
    const Array& array() const;
    const Object& object() const;
    // Of repeated names the last counts, as in most JSON readers.
    const Json* find(std::string_view name) const;

    std::size_t byte_size() const { return sizeof(Json) + text_.size() + shared_bytes_; }

private:
    Type type_ = Type::null;
    std::size_t shared_bytes_ = 0;
    std::string text_;
    std::shared_ptr<const void> shared_;
};

struct Json::Member {
    std::string name;
    Json value;
};

// "a list", "text" and so on, for messages.
std::string_view describe(Json::Type type);

void append_json(std::string& out, const Json& value);
void append_json_string(std::string& out, std::string_view text);
std::string to_json(const Json& value);
// A string as it is, and anything else as JSON.
std::string to_text(const Json& value);

// Keeps its buffers between documents. For one thread at a time.
class JsonParser {
public:
    static constexpr std::size_t most_values = 16'000'000;

    JsonParser();
    ~JsonParser();

    // Throws a StageError of the kind "json".
    Json parse(std::string_view text);
    // The same, but an object comes as its members, which saves copying them into a record.
    std::variant<Json::Object, Json> parse_members(std::string_view text);

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace weirline
