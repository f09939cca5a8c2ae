#include "stored_setting.hpp"

#include <weirline/text.hpp>

#include <algorithm>
#include <random>
#include <sstream>

namespace weirline::detail {
namespace {

using Span = ShapeSetting::Span;

// Secrets that overlap or touch, with the names of all the spans inside.
struct SecretRange {
    std::size_t start = 0;
    std::size_t end = 0;
    std::set<std::string> names{};
};

std::string stored_name(const Span& span) { return "$" + percent_encode(span.name); }

std::vector<SecretRange> secret_ranges(const ShapeSetting& setting) {
    std::vector<Span> spans = setting.spans;
    std::ranges::sort(spans, {}, &Span::offset);
    std::vector<SecretRange> ranges;
    for (const Span& span : spans) {
        if (!span.is_secret) continue;
        if (ranges.empty() || span.offset > ranges.back().end) ranges.push_back({span.offset});
        ranges.back().end = std::max(ranges.back().end, span.offset + span.length);
    }
    for (SecretRange& range : ranges) {
        for (const Span& span : spans) {
            if (range.start <= span.offset && span.offset + span.length <= range.end)
                range.names.insert(stored_name(span));
        }
    }
    return ranges;
}

std::string new_salt() {
    std::random_device random;
    Digest salt;
    std::ranges::generate(salt, [&] { return static_cast<char>(random()); });
    return to_hex(salt);
}

}  // namespace

std::string StoredSetting::salted_digest(std::string_view text) const {
    return to_hex(digest_of({salt_, text}));
}

void StoredSetting::add_plain_pieces(const ShapeSetting& setting, std::size_t start, std::size_t end) {
    std::vector<std::size_t> cuts{start, end};
    for (const Span& span : setting.spans) {
        for (const std::size_t cut : {span.offset, span.offset + span.length}) {
            if (!span.is_secret && start <= cut && cut <= end) cuts.push_back(cut);
        }
    }
    std::ranges::sort(cuts);
    for (std::size_t index = 1; index < cuts.size(); ++index) {
        const std::size_t from = cuts[index - 1];
        const std::size_t length = cuts[index] - from;
        Piece piece{length, salted_digest(std::string_view(setting.text).substr(from, length))};
        for (const Span& span : setting.spans) {
            const bool covers = span.offset <= from && from + length <= span.offset + span.length;
            if (covers && !span.is_secret && (length > 0 || span.length == 0))
                piece.names.insert(stored_name(span));
        }
        // An empty piece marks the place of a ${name} that was empty.
        if (length > 0 || !piece.names.empty()) pieces_.push_back(std::move(piece));
    }
}

StoredSetting StoredSetting::of(const ShapeSetting& setting) {
    StoredSetting stored;
    stored.salt_ = new_salt();
    std::size_t done = 0;
    for (SecretRange& range : secret_ranges(setting)) {
        stored.add_plain_pieces(setting, done, range.start);
        for (const Span& span : setting.spans) {
            if (span.offset <= range.start && range.end <= span.offset + span.length)
                range.names.insert(stored_name(span));
        }
        stored.pieces_.push_back({.names = std::move(range.names)});
        done = range.end;
    }
    stored.add_plain_pieces(setting, done, setting.text.size());
    return stored;
}

// The salt, and then a line for each piece: its length, its digest or "-", and its names.
std::string StoredSetting::bytes() const {
    std::string text = salt_;
    for (const Piece& piece : pieces_) {
        text += "\n" + std::to_string(piece.length) + " " + (piece.is_secret() ? "-" : piece.digest);
        for (const std::string& name : piece.names) text += " " + name;
    }
    return text;
}

StoredSetting StoredSetting::parse(const std::string& bytes) {
    StoredSetting stored;
    std::istringstream lines(bytes);
    std::getline(lines, stored.salt_);
    for (std::string line; std::getline(lines, line);) {
        std::istringstream words(line);
        Piece& piece = stored.pieces_.emplace_back();
        if (!(words >> piece.length >> piece.digest)) return {};
        if (piece.digest == "-") piece.digest.clear();
        for (std::string name; words >> name;) piece.names.insert(name);
    }
    return stored;
}

// Searches the ways to lay the stored pieces over today's text. A step is (pieces used, bytes covered).
bool StoredSetting::matches(const ShapeSetting& setting) const {
    const std::string_view text = setting.text;
    const std::vector<SecretRange> secrets = secret_ranges(setting);
    std::set<std::pair<std::size_t, std::size_t>> steps{{0, 0}};
    while (!steps.empty()) {
        const auto [used, covered] = steps.extract(steps.begin()).value();
        if (used == pieces_.size()) {
            if (covered == text.size()) return !salt_.empty();
            continue;
        }
        const Piece& piece = pieces_[used];
        if (!piece.is_secret() && salted_digest(text.substr(covered, piece.length)) == piece.digest)
            steps.emplace(used + 1, std::min(covered + piece.length, text.size()));
        // A name that was taken out of `secrets` has no earlier value to differ from.
        for (const Span& span : setting.spans) {
            const bool was_secret = piece.is_secret() && piece.names.contains(stored_name(span));
            if (was_secret && span.offset == covered && !std::ranges::any_of(secrets, [&](const auto& range) {
                    return span.offset <= range.start && range.end <= span.offset + span.length;
                }))
                steps.emplace(used + 1, covered + span.length);
        }
        // A secret stands for earlier secrets, and for whatever came from one of its names.
        const auto secret = std::ranges::find(secrets, covered, &SecretRange::start);
        if (secret == secrets.end()) continue;
        const auto is_its_name = [&](const std::string& name) { return secret->names.contains(name); };
        for (std::size_t next = used; next < pieces_.size(); ++next) {
            if (!pieces_[next].is_secret() && std::ranges::none_of(pieces_[next].names, is_its_name)) break;
            steps.emplace(next + 1, secret->end);
        }
    }
    return false;
}

}  // namespace weirline::detail
