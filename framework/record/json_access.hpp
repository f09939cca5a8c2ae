#pragma once

// How a Json value is stored.

#include <weirline/json.hpp>

namespace weirline::detail {

struct JsonAccess {
    using Shared = Json::Shared;

    enum Form : std::uint8_t {
        letters,  // They follow the head.
        string,
        array,
        object,
        // These are Unopened.
        json_text,
        floats,
        widened_floats,  // They are written with a double's digits, as they came.
        doubles,
    };

    template <class T>
    struct Holder : Shared {
        T held{};
    };

    // A list or an object whose bytes follow, and whose values are made when they are first read.
    struct Unopened : Shared {
        std::string_view content() const { return {reinterpret_cast<const char*>(this + 1), size}; }

        std::size_t size = 0;
        std::atomic<const Json*> opened{nullptr};
        int decimals = 0;  // For numbers that all came with so many. 0 is for the shortest spelling.
    };

    // These take the text for valid.
    static Json scalar(Json::Type type, std::string_view text) { return {type, text}; }
    // The same in the place of a null, since a value that has just been written is slow to move.
    static void fill(Json& null, Json::Type type, std::string_view text) { new (&null) Json(type, text); }
    // Text has to be as append_json() writes it. `counted` is for byte_size().
    static Json unopened(Json::Type type, Form form, std::string_view content, std::size_t counted);

    static void share(Json& value, Json::Type type, Shared* shared);
    // Null unless the value is one.
    static Unopened* unopened_in(const Json& value) {
        return value.is_shared() && value.shared()->form >= json_text ? static_cast<Unopened*>(value.shared())
                                                                      : nullptr;
    }
    // False if the value is not Unopened.
    static bool append_unopened(std::string& out, const Json& value);
};

bool is_number_token(std::string_view token);

}  // namespace weirline::detail
