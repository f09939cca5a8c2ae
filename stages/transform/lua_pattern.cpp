#include "transform/lua_pattern.hpp"

#include "transform/lua_sandbox.hpp"

#include <algorithm>
#include <array>
#include <locale>

namespace weirline::stages {
namespace {

constexpr std::size_t no_match = std::string_view::npos;
constexpr std::size_t most_captures = 32;
constexpr std::size_t most_elements = 100'000;
constexpr int deepest_match = 200;
constexpr std::size_t work_between_checks = 50'000;

unsigned char byte_of(char letter) { return static_cast<unsigned char>(letter); }

// What "%" and this letter stand for.
const std::bitset<256>& escaped_set(char letter) {
    static const auto sets = [] {
        using Type = std::ctype_base;
        const std::array<std::pair<char, Type::mask>, 10> classes{{{'a', Type::alpha},
                                                                   {'c', Type::cntrl},
                                                                   {'d', Type::digit},
                                                                   {'g', Type::graph},
                                                                   {'l', Type::lower},
                                                                   {'p', Type::punct},
                                                                   {'s', Type::space},
                                                                   {'u', Type::upper},
                                                                   {'w', Type::alnum},
                                                                   {'x', Type::xdigit}}};
        const auto& ascii = std::use_facet<std::ctype<char>>(std::locale::classic());
        std::array<std::bitset<256>, 256> all;
        for (std::size_t code = 0; code < all.size(); ++code) all[code].set(code);
        for (const auto& [name, mask] : classes) {
            for (std::size_t code = 0; code < all.size(); ++code)
                all[name][code] = ascii.is(mask, static_cast<char>(code));
            all[ascii.toupper(name)] = ~all[name];
        }
        all['z'] = all[0];
        all['Z'] = ~all[0];
        return all;
    }();
    return sets[byte_of(letter)];
}

char take(std::string_view& pattern) {
    const char first = pattern.front();
    pattern.remove_prefix(1);
    return first;
}

}  // namespace

LuaPattern::LuaPattern(lua_State* lua, std::string_view pattern, Syntax syntax) : lua_(lua) {
    if (syntax == Syntax::plain) {
        elements_.push_back({.kind = Kind::literal, .letters = pattern});
        return;
    }
    is_anchored_ = syntax == Syntax::usual && pattern.starts_with('^');
    parse(pattern.substr(is_anchored_ ? 1 : 0));
}

void LuaPattern::refuse(const char* why) const { luaL_error(lua_, "malformed pattern (%s)", why); }

void LuaPattern::parse(std::string_view pattern) {
    std::vector<std::size_t> open;
    elements_.reserve(std::min<std::size_t>(pattern.size(), 16));
    while (!pattern.empty()) {
        if (elements_.size() == most_elements) refuse("it is too long");
        if (pattern.front() == '(') {
            if (captures_.size() == most_captures) refuse("too many captures");
            take(pattern);
            elements_.push_back({.kind = Kind::open, .capture = open.emplace_back(captures_.size())});
            captures_.push_back({.is_position = pattern.starts_with(')')});
        } else if (pattern.front() == ')') {
            if (open.empty()) refuse("')' closes nothing");
            take(pattern);
            elements_.push_back({.kind = Kind::close, .capture = open.back()});
            open.pop_back();
        } else if (pattern == "$") {
            take(pattern);
            elements_.push_back({Kind::end});
        } else if (pattern.size() > 1 && pattern[0] == '%' &&
                   (pattern[1] == 'b' || pattern[1] == 'f' || escaped_set('d')[byte_of(pattern[1])])) {
            parse_escape(pattern, open);
        } else {
            parse_single(pattern);
        }
    }
    if (!open.empty()) refuse("unfinished capture");
}

void LuaPattern::parse_escape(std::string_view& pattern, const std::vector<std::size_t>& open) {
    take(pattern);
    const char letter = take(pattern);
    if (letter == 'b') {
        if (pattern.size() < 2) refuse("missing arguments to '%b'");
        elements_.push_back({.kind = Kind::balance, .letters = pattern.substr(0, 2)});
        pattern.remove_prefix(2);
    } else if (letter == 'f') {
        if (!pattern.starts_with('[')) refuse("missing '[' after '%f'");
        take(pattern);
        elements_.push_back({.kind = Kind::frontier, .set = parse_brackets(pattern)});
    } else {
        const auto capture = static_cast<std::size_t>(letter - '1');
        if (capture >= captures_.size() || std::ranges::count(open, capture) > 0)
            refuse("invalid capture index");
        elements_.push_back({.kind = Kind::repeat_capture, .capture = capture});
    }
}

void LuaPattern::parse_single(std::string_view& pattern) {
    Element element{Kind::set};
    const char letter = take(pattern);
    if (letter == '%' && pattern.empty()) refuse("ends with '%'");
    if (letter == '%') {
        element.set = escaped_set(take(pattern));
    } else if (letter == '[') {
        element.set = parse_brackets(pattern);
    } else if (letter == '.') {
        element.set.set();
    } else {
        element.set.set(byte_of(letter));
    }
    if (!pattern.empty() && std::string_view("*+-?").find(pattern.front()) != std::string_view::npos)
        element.quantifier = take(pattern);
    elements_.push_back(element);
}

// `pattern` starts after the "[". A "]" that comes first is a member.
LuaPattern::ByteSet LuaPattern::parse_brackets(std::string_view& pattern) const {
    const bool is_negated = pattern.starts_with('^');
    if (is_negated) take(pattern);
    std::size_t end = 0;
    while (end < pattern.size() && (end == 0 || pattern[end] != ']')) end += pattern[end] == '%' ? 2 : 1;
    if (end >= pattern.size()) refuse("missing ']'");
    ByteSet set;
    for (std::string_view members = pattern.substr(0, end); !members.empty();) {
        const char letter = take(members);
        if (letter == '%' && !members.empty()) {
            set |= escaped_set(take(members));
        } else if (members.size() > 1 && members.front() == '-') {
            for (unsigned code = byte_of(letter); code <= byte_of(members[1]); ++code) set.set(code);
            members.remove_prefix(2);
        } else {
            set.set(byte_of(letter));
        }
    }
    pattern.remove_prefix(end + 1);
    return is_negated ? ~set : set;
}

std::optional<LuaPattern::Capture> LuaPattern::find(std::string_view text, std::size_t from,
                                                    std::size_t not_ending_at) {
    text_ = text;
    const Element* const first = elements_.empty() ? nullptr : elements_.data();
    const bool has_first_letter = first != nullptr && first->kind == Kind::literal && !first->letters.empty();
    for (std::size_t start = from; start <= text.size(); ++start) {
        if (has_first_letter) start = text.find(first->letters.front(), start);
        if (start == no_match) break;
        if (const std::size_t end = match(0, start, 0); end != no_match && end != not_ending_at)
            return Capture{start, end};
        if (is_anchored_) break;
    }
    return std::nullopt;
}

void LuaPattern::spend(std::size_t work) {
    work_ += work;
    if (work_ < work_between_checks) return;
    work_ = 0;
    LuaSandbox::check_time(lua_);
}

bool LuaPattern::is_in(const ByteSet& set, std::size_t at) const {
    return at < text_.size() && set[byte_of(text_[at])];
}

// Every way through a pattern sets each capture before it is read, so backtracking has nothing to undo.
std::size_t LuaPattern::match(std::size_t first, std::size_t at, int depth) {
    if (depth > deepest_match) luaL_error(lua_, "pattern too complex");
    for (std::size_t index = first; index < elements_.size() && at != no_match; ++index) {
        const Element& element = elements_[index];
        spend(1);
        if (element.quantifier == 0) {
            at = match_once(element, at);
        } else if (is_in(element.set, at)) {
            return match_repeated(index, at, depth + 1);
        } else if (element.quantifier == '+') {
            return no_match;
        }
    }
    return at;
}

std::size_t LuaPattern::match_repeated(std::size_t index, std::size_t at, int depth) {
    const Element& element = elements_[index];
    if (element.quantifier == '-') {
        for (;; ++at) {
            const std::size_t end = match(index + 1, at, depth);
            if (end != no_match || !is_in(element.set, at)) return end;
        }
    }
    std::size_t last = at + 1;
    while (element.quantifier != '?' && is_in(element.set, last)) ++last;
    spend(last - at);
    for (const std::size_t least = element.quantifier == '+' ? at + 1 : at;; --last) {
        const std::size_t end = match(index + 1, last, depth);
        if (end != no_match || last == least) return end;
    }
}

std::size_t LuaPattern::match_text(std::string_view wanted, std::size_t at) {
    spend(wanted.size());
    return text_.substr(at).starts_with(wanted) ? at + wanted.size() : no_match;
}

std::size_t LuaPattern::match_once(const Element& element, std::size_t at) {
    switch (element.kind) {
        case Kind::literal: return match_text(element.letters, at);
        case Kind::set: return is_in(element.set, at) ? at + 1 : no_match;
        case Kind::open: return captures_[element.capture].start = at;
        case Kind::close: return captures_[element.capture].end = at;
        case Kind::end: return at == text_.size() ? at : no_match;
        case Kind::repeat_capture: {
            const Capture& capture = captures_[element.capture];
            return capture.is_position
                       ? no_match
                       : match_text(text_.substr(capture.start, capture.end - capture.start), at);
        }
        case Kind::frontier: {
            const bool was_in = at == 0 ? element.set[0] : is_in(element.set, at - 1);
            return !was_in && (at == text_.size() ? element.set[0] : is_in(element.set, at)) ? at : no_match;
        }
        case Kind::balance: break;
    }
    if (!text_.substr(at).starts_with(element.letters[0])) return no_match;
    for (std::size_t unclosed = 1; ++at < text_.size(); spend(1)) {
        if (text_[at] == element.letters[1]) {
            if (--unclosed == 0) return at + 1;
        } else if (text_[at] == element.letters[0]) {
            ++unclosed;
        }
    }
    return no_match;
}

}  // namespace weirline::stages
