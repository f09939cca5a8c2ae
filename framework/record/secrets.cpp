#include <weirline/secrets.hpp>
#include <weirline/text.hpp>

#include <algorithm>
#include <cctype>

namespace weirline {
namespace {

// A shorter value, such as a page size in a query, turns up in other text by chance. It is hidden
// only where it stands as a whole value.
constexpr std::size_t shortest_distinctive = 6;

bool stands_alone(std::string_view text, std::size_t start, std::size_t end) {
    const char before = start == 0 ? '\0' : text[start - 1];
    const char after = end == text.size() ? '\0' : text[end];
    const bool ends = std::string_view("&#\" ,;\0", 7).find(after) != std::string_view::npos;
    return (before == '=' && ends) || (before == ':' && after == '@') || end - start == text.size();
}

// URL libraries write the hex digits of an escape in either case.
std::string lower_escapes(std::string text) {
    for (std::size_t at = text.find('%'); at != std::string::npos; at = text.find('%', at + 1)) {
        text.replace(at, 3, ascii_lower(text.substr(at, 3)));
    }
    return text;
}

// What a URL makes of text that is pasted into it as it is.
std::string encode_unsafe(std::string_view value) {
    std::string encoded;
    for (const char letter : value) {
        const auto byte = static_cast<unsigned char>(letter);
        encoded += byte <= ' ' || byte >= 0x7F ? percent_encode({&letter, 1}) : std::string(1, letter);
    }
    return encoded;
}

}  // namespace

void Secrets::add(const std::string& name, const std::string& value) {
    for (const std::string& form :
         {value, percent_encode(value), lower_escapes(percent_encode(value)), encode_unsafe(value)}) {
        if (!form.empty() && std::ranges::count(secrets_, form, &Secret::value) == 0) {
            secrets_.push_back({form, "${" + name + "}"});
        }
    }
    std::ranges::stable_sort(secrets_, std::greater(),
                             [](const Secret& secret) { return secret.value.size(); });
}

std::string Secrets::hide(std::string text) const {
    for (const auto& [value, shown_as] : secrets_) {
        std::string hidden;
        std::size_t copied = 0;
        for (std::size_t at = text.find(value); at != std::string::npos;
             at = text.find(value, std::max(at + 1, copied))) {
            if (value.size() < shortest_distinctive && !stands_alone(text, at, at + value.size())) continue;
            hidden.append(text, copied, at - copied).append(shown_as);
            copied = at + value.size();
        }
        if (copied > 0) text = hidden.append(text, copied);
    }
    return text;
}

}  // namespace weirline
