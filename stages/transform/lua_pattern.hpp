#pragma once

#include <lua.hpp>

#include <bitset>
#include <optional>
#include <string_view>
#include <vector>

namespace weirline::stages {

// A pattern as Lua's manual defines it. Lua's own matcher cannot be stopped, and may take hours. This one
// checks the sandbox's time as it goes. Errors are Lua errors.
class LuaPattern {
public:
    struct Capture {
        std::size_t start = 0;
        std::size_t end = 0;
        bool is_position = false;
    };
    enum class Syntax { usual, without_anchor, plain };

    // `pattern` must outlive it.
    LuaPattern(lua_State* lua, std::string_view pattern, Syntax syntax);

    // The first match that starts at `from` or later, and does not end at `not_ending_at`.
    std::optional<Capture> find(std::string_view text, std::size_t from,
                                std::size_t not_ending_at = std::string_view::npos);
    // Of the last match.
    const std::vector<Capture>& captures() const { return captures_; }
    bool is_anchored() const { return is_anchored_; }

private:
    using ByteSet = std::bitset<256>;
    enum class Kind : char { literal, set, open, close, repeat_capture, balance, frontier, end };

    struct Element {
        Kind kind;
        char quantifier = 0;
        std::size_t capture = 0;
        std::string_view letters{};
        ByteSet set{};
    };

    void parse(std::string_view pattern);
    void parse_escape(std::string_view& pattern, const std::vector<std::size_t>& open);
    void parse_single(std::string_view& pattern);
    ByteSet parse_brackets(std::string_view& pattern) const;
    void refuse(const char* why) const;

    // These return where the match ends, or npos.
    std::size_t match(std::size_t first, std::size_t at, int depth);
    std::size_t match_repeated(std::size_t index, std::size_t at, int depth);
    std::size_t match_once(const Element& element, std::size_t at);
    std::size_t match_text(std::string_view wanted, std::size_t at);
    bool is_in(const ByteSet& set, std::size_t at) const;
    void spend(std::size_t work);

    lua_State* lua_;
    std::vector<Element> elements_;
    std::vector<Capture> captures_;
    bool is_anchored_ = false;
    std::string_view text_;
    std::size_t work_ = 0;
};

}  // namespace weirline::stages
