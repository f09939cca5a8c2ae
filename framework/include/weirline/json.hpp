#pragma once

#include <array>
#include <atomic>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace weirline {

namespace detail {
struct JsonAccess;
}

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
    Json(T value) : Json(Type::number, std::to_string(value)) {}
    template <std::integral T>
    requires std::same_as<T, bool> Json(T value) : Json(Type::boolean, value ? "true" : "false") {}
    // As the constructor from a string, without making one first.
    static Json from_text(std::string_view text);
    // Throws StageError for an infinity or a NaN.
    static Json from_double(double value);
    // Empty unless `token` follows JSON's grammar for a number.
    static std::optional<Json> from_number_token(std::string_view token);
    // A list that takes four bytes for each number. Throws StageError for an infinity or a NaN.
    static Json from_floats(std::span<const float> numbers);

    Json(const Json& other) noexcept : cell_(other.cell_) {
        if (is_shared()) shared()->references.fetch_add(1, std::memory_order_relaxed);
    }
    Json(Json&& other) noexcept : cell_(std::exchange(other.cell_, {})) {}
    Json& operator=(Json other) noexcept {
        std::swap(cell_, other.cell_);
        return *this;
    }
    ~Json() {
        if (is_shared()) release(shared());
    }

    Type type() const { return cell_.type; }
    bool is(Type type) const { return cell_.type == type; }
    bool is_true() const { return is(Type::boolean) && cell_.bytes.front() == 't'; }
    // A string's text, a number's digits, "true" or "false". Empty for the rest.
    std::string_view text() const {
        return is_shared() ? shared()->text : std::string_view(cell_.bytes.data(), cell_.size);
    }
    // A copy of `part`, a view into text(), which need not be checked for valid UTF-8 again.
    Json substring(std::string_view part) const;
    // These are empty for a value of another type.
    const Array& array() const;
    const Object& object() const;
    // Of repeated names the last counts, as in most JSON readers.
    const Json* find(std::string_view name) const;

    // A list of numbers as float32. Nothing for any other value, or if a number is beyond that range.
    std::optional<std::vector<float>> floats() const;
    // A list of numbers in four bytes each, or in eight if four would change one of the values. A number
    // may be spelt anew, such as 2e-3 as 0.002. Any other value stays as it is.
    Json packed() const;

    std::size_t byte_size() const { return sizeof(Json) + (is_shared() ? shared()->bytes : 0); }

private:
    friend struct detail::JsonAccess;

    // The head of what copies share.
    struct Shared {
        std::atomic<std::uint32_t> references{1};
        std::uint8_t form = 0;
        std::size_t bytes = 0;
        std::string_view text{};
    };
    // Holds a short text itself, or else the address of a Shared.
    struct alignas(void*) Cell {
        std::array<char, 22> bytes{};
        std::uint8_t size = 0;
        Type type = Type::null;
    };
    static constexpr std::uint8_t size_of_shared = 0xFF;

    Json(Type type, std::string_view text);
    bool is_shared() const { return cell_.size == size_of_shared; }
    Shared* shared() const {
        Shared* address = nullptr;
        std::memcpy(&address, cell_.bytes.data(), sizeof(void*));
        return address;
    }
    static void release(Shared* shared) noexcept;

    Cell cell_;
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
    // The same for a record. An object comes as its members, and the lists and objects in those are checked
    // now and taken apart when they are first read.
    std::variant<Json::Object, Json> parse_members(std::string_view text);

private:
    struct State;

    std::variant<Json::Object, Json> parse(std::string_view text, bool defers);

    std::unique_ptr<State> state_;
};

}  // namespace weirline
