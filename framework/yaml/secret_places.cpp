#include "secret_places.hpp"

#include <weirline/text.hpp>

#include <algorithm>
#include <array>
#include <cctype>

namespace weirline::yaml {
namespace {

using Place = Config::Substitution;

constexpr auto nowhere = std::string_view::npos;

// Keys and form fields that hold a secret wherever they stand, such as in a request's body.
constexpr std::array<std::string_view, 6> credential_fields{"api_key",      "password",      "token",
                                                            "access_token", "refresh_token", "client_secret"};
constexpr std::array<std::string_view, 4> secret_parameters{"key", "api_key", "token", "access_token"};

bool is_secret_word(std::string_view word) {
    if (word == "key" || word.ends_with("apikey") || word.ends_with("token")) return true;
    // These have no innocent plural, unlike max_tokens or sort_keys.
    if (word.ends_with('s')) word.remove_suffix(1);
    return word.ends_with("secret") || word.ends_with("password") || word.ends_with("credential") ||
           word.ends_with("webhook");
}

bool is_secret_header(std::string_view name) {
    const std::string lower = ascii_lower(name);
    return lower.ends_with("authorization") || lower == "cookie" || has_secret_word(name);
}

bool starts_with_scheme(std::string_view text) {
    const std::size_t end = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz+");
    return end != nowhere && end > 0 && text.substr(end).starts_with("://");
}

// The first of `stops` from `start` on. One inside a ${name} that begins there is part of that value.
std::size_t end_of_value(const Config& scalar, std::size_t start, std::string_view stops) {
    std::size_t end = start;
    for (; end < scalar.text.size(); ++end) {
        const auto holds_end = [&](const Place& one) {
            return start <= one.offset && one.offset <= end && end < one.offset + one.length;
        };
        if (stops.find(scalar.text[end]) != nowhere && std::ranges::none_of(scalar.substitutions, holds_end))
            break;
    }
    return end;
}

void add_password(const Config& scalar, std::size_t authority, std::vector<Place>& places) {
    const std::string_view url = scalar.text;
    const std::size_t colon = url.find_first_of(":/?#", authority);
    if (colon == nowhere || url[colon] != ':') return;
    const std::size_t at_sign = url.substr(0, end_of_value(scalar, colon + 1, "/?#")).rfind('@');
    if (at_sign != nowhere && at_sign > colon) places.push_back({"password", colon + 1, at_sign - colon - 1});
}

void add_url_places(const Config& scalar, std::vector<Place>& places) {
    const std::string_view url = scalar.text;
    // It may be a list of servers, or have no scheme.
    if (url.find("://") == nowhere) add_password(scalar, 0, places);
    for (std::size_t at = url.find("://"); at != nowhere; at = url.find("://", at + 1))
        add_password(scalar, at + 3, places);
    for (std::size_t mark = url.find('?'); mark != nowhere; mark = url.find('&', mark + 1)) {
        const std::size_t equals = url.find_first_of("=&", mark + 1);
        if (equals == nowhere || url[equals] != '=') continue;
        const std::string name = ascii_lower(url.substr(mark + 1, equals - mark - 1));
        if (std::ranges::count(secret_parameters, name) > 0)
            places.push_back({name, equals + 1, end_of_value(scalar, equals + 1, "&#") - equals - 1});
    }
}

// As in "client_secret=${id}" or "--token=${t}".
bool follows_credential_field(std::string_view before) {
    if (!before.ends_with('=')) return false;
    before.remove_suffix(1);
    const std::size_t gap = before.find_last_of("&? -");
    return std::ranges::count(credential_fields, before.substr(gap == nowhere ? 0 : gap + 1)) > 0;
}

}  // namespace

bool has_secret_word(std::string_view name) {
    std::string word;
    bool follows_lower = false;
    for (const char letter : name) {
        const auto byte = static_cast<unsigned char>(letter);
        if (std::isalpha(byte) == 0 || (follows_lower && std::isupper(byte) != 0)) {
            if (is_secret_word(word)) return true;
            word.clear();
        }
        if (std::isalpha(byte) != 0) word += lower_letter(letter);
        follows_lower = std::islower(byte) != 0;
    }
    return is_secret_word(word);
}

bool is_in_query(std::string_view url, std::size_t offset) {
    return url.substr(0, offset).find('?') != nowhere;
}

std::vector<Place> secret_places(const Config& scalar, std::string_view key, Secrecy secrecy) {
    if (secrecy == Secrecy::all || (secrecy == Secrecy::headers && is_secret_header(key)))
        return {{std::string(key), 0, scalar.text.size()}};
    std::vector<Place> places;
    const std::string_view text = scalar.text;
    if (secrecy == Secrecy::url_query_and_password || starts_with_scheme(text))
        add_url_places(scalar, places);
    // Only a ${name} counts here, since a column or a field may well be called "token".
    for (const Place& one : scalar.substitutions) {
        if (std::ranges::count(credential_fields, key) > 0 ||
            follows_credential_field(text.substr(0, one.offset)))
            places.push_back(one);
    }
    return places;
}

}  // namespace weirline::yaml
