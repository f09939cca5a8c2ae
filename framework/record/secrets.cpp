#include <weirline/json.hpp>
#include <weirline/secrets.hpp>
#include <weirline/text.hpp>

#include <algorithm>
#include <atomic>
#include <cctype>
#include <deque>
#include <mutex>
#include <shared_mutex>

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

bool is_path_segment(std::string_view text, std::size_t start, std::size_t end) {
    return text.substr(0, start).ends_with('/') &&
           (end == text.size() || std::string_view("/?#:\" ").find(text[end]) != std::string_view::npos);
}

// A long quotation ends in an ellipsis, perhaps in the middle of a secret.
void hide_cut_short(std::string& text, std::string_view value, const std::string& shown_as) {
    constexpr std::string_view cut = "…\"";
    for (std::size_t end = text.find(cut); end != std::string::npos; end = text.find(cut, end + 1)) {
        for (std::size_t length = std::min(end, value.size()); length >= shortest_distinctive; --length) {
            if (text.compare(end - length, length, value.substr(0, length)) != 0) continue;
            text.replace(end - length, length, shown_as);
            end = end - length + shown_as.size();
            break;
        }
    }
}

std::string escape_as_json(std::string_view value) {
    std::string quoted;
    append_json_string(quoted, value);
    return quoted.substr(1, quoted.size() - 2);
}

// From the first slash after the host. Empty if `value` is no URL.
std::string_view target_of(std::string_view value) {
    if (!value.starts_with("http://") && !value.starts_with("https://")) return {};
    const std::size_t slash = value.find('/', value.find("//") + 2);
    return slash == std::string_view::npos ? "" : value.substr(slash, value.find('#', slash) - slash);
}

}  // namespace

struct Secrets::Learnt {
    static constexpr std::size_t most = 64;

    std::atomic<bool> has_any{false};
    std::shared_mutex mutex;
    std::deque<Secrets> each;
};

Secrets::Secrets() : learnt_(std::make_shared<Learnt>()) {}

void Secrets::learn(const std::string& name, const std::string& value) const {
    Secrets one;
    one.add(name, value);
    const std::lock_guard lock(learnt_->mutex);
    if (learnt_->each.size() == Learnt::most) learnt_->each.pop_front();
    learnt_->each.push_back(std::move(one));
    learnt_->has_any = true;
}

void Secrets::add(const std::string& name, const std::string& value, Kind kind) {
    add_forms(name, value, kind);
    add_forms(name, trim(value), kind);
    // A server that is called at a secret URL sees, and may quote, only its path and query.
    const std::string_view target = kind == Kind::possible ? "" : target_of(trim(value));
    for (const std::string_view part : {target, target.substr(0, target.find('?'))}) {
        if (part.size() >= shortest_distinctive) add_forms(name, part, kind);
    }
    std::ranges::stable_sort(secrets_, std::greater(),
                             [](const Secret& secret) { return secret.value.size(); });
}

void Secrets::merge(const Secrets& other) {
    secrets_.insert(secrets_.end(), other.secrets_.begin(), other.secrets_.end());
    std::ranges::stable_sort(secrets_, std::greater(), [](const Secret& one) { return one.value.size(); });
}

void Secrets::add_forms(const std::string& name, std::string_view value, Kind kind) {
    if (value.empty()) return;
    for (const std::string& form :
         {std::string(value), percent_encode(value), lower_escapes(percent_encode(value)),
          encode_unsafe(value), escape_as_json(value)}) {
        const auto known = std::ranges::find(secrets_, form, &Secret::value);
        if (known == secrets_.end()) {
            secrets_.push_back({form, "${" + name + "}", kind});
        } else {
            known->kind = std::max(known->kind, kind);
        }
    }
}

std::string Secrets::hide(std::string text) const { return hide(std::move(text), Spared::nothing); }

std::string Secrets::hide_certain(std::string text) const { return hide(std::move(text), Spared::possible); }

std::string Secrets::hide_in_url(std::string url) const { return hide(std::move(url), Spared::path); }

std::string Secrets::hide(std::string text, Spared spared) const {
    if (learnt_->has_any) {
        const std::shared_lock lock(learnt_->mutex);
        for (const Secrets& one : learnt_->each) text = one.hide(std::move(text));
    }
    for (const auto& [value, shown_as, kind] : secrets_) {
        if (spared == Spared::possible && kind == Kind::possible) continue;
        std::string hidden;
        std::size_t copied = 0;
        const std::size_t first = spared == Spared::path && kind == Kind::possible ? text.find('?') : 0;
        for (std::size_t at = text.find(value, first); at != std::string::npos;
             at = text.find(value, std::max(at + 1, copied))) {
            const std::size_t end = at + value.size();
            if (value.size() < shortest_distinctive && !stands_alone(text, at, end) &&
                !(kind == Kind::in_path && is_path_segment(text, at, end)))
                continue;
            hidden.append(text, copied, at - copied).append(shown_as);
            copied = end;
        }
        if (copied > 0) text = hidden.append(text, copied);
        hide_cut_short(text, value, shown_as);
    }
    return text;
}

}  // namespace weirline
