#include "chunk/seams.hpp"

#include "chunk/sentences.hpp"

#include <weirline/error.hpp>
#include <weirline/text.hpp>

#include <algorithm>
#include <cmath>

namespace weirline::stages {
namespace {

// Sentences that are this close say the same, however the rest of the text varies.
constexpr double least_turn = 0.1;
// In a text on one topic, the greatest distances are still near the mean.
constexpr double least_ratio_to_mean = 1.2;

double cosine_distance(std::span<const float> left, std::span<const float> right) {
    if (left.size() != right.size()) throw StageError("embed", "the embeddings of one text differ in length");
    double product = 0;
    double left_square = 0;
    double right_square = 0;
    for (std::size_t at = 0; at < left.size(); ++at) {
        product += double{left[at]} * right[at];
        left_square += double{left[at]} * left[at];
        right_square += double{right[at]} * right[at];
    }
    const double lengths = std::sqrt(left_square * right_square);
    return lengths > 0 ? 1 - product / lengths : 0;
}

bool starts_block_of_text(std::string_view text, std::size_t line) {
    while (line < text.size() && text[line] != '\n' && is_ascii_space(text[line])) ++line;
    return line == text.size() || text[line] == '\n' || list_marker_length(text.substr(line)) > 0;
}

}  // namespace

void SentenceReader::begin(std::string_view text, Markup markup) {
    text_ = text;
    position_ = 0;
    outline_.begin(text, markup);
}

std::size_t SentenceReader::prose_end(std::size_t start) {
    for (std::size_t at = start + list_marker_length(text_.substr(start)) + 1; at < text_.size(); ++at) {
        if (may_end_sentence(text_[at - 1], text_[at]) && sentence_end_at(text_, at) != SentenceEnd::none)
            return at;
        if (text_[at] == '\n' && (starts_block_of_text(text_, at + 1) || !outline_.up_to(at + 1).empty()))
            return at;
    }
    return text_.size();
}

std::string_view SentenceReader::next() {
    const auto skip_space = [&] {
        while (position_ < text_.size() && is_ascii_space(text_[position_])) ++position_;
    };
    skip_space();
    const std::size_t start = position_;
    for (bool is_heading = true; is_heading && position_ < text_.size();) {
        outline_.pass(position_);
        const std::deque<Landmark>& ahead = outline_.up_to(position_);
        const bool at_landmark = !ahead.empty() && ahead.front().start <= position_;
        is_heading = at_landmark && ahead.front().is_heading();
        position_ = at_landmark ? ahead.front().stop : prose_end(position_);
        if (is_heading) skip_space();
    }
    std::string_view sentence = text_.substr(start, position_ - start);
    while (!sentence.empty() && is_ascii_space(sentence.back())) sentence.remove_suffix(1);
    return sentence;
}

void Seams::add(std::size_t stop, std::span<const float> embedding) {
    if (last_stop_ > 0) seams_.push_back({last_stop_, cosine_distance(last_embedding_, embedding)});
    last_embedding_.assign(embedding.begin(), embedding.end());
    last_stop_ = stop;
}

// Models differ in scale, so the measure is the text's own: one standard deviation above its mean.
void Seams::settle() {
    if (seams_.empty()) return;
    const auto count = static_cast<double>(seams_.size());
    double mean = 0;
    for (const Seam& seam : seams_) mean += seam.distance / count;
    double variance = 0;
    for (const Seam& seam : seams_) variance += (seam.distance - mean) * (seam.distance - mean) / count;
    turn_distance_ = std::max({least_turn, mean * least_ratio_to_mean, mean + std::sqrt(variance)});
}

std::span<const Seams::Seam> Seams::between(std::size_t after, std::size_t limit) const {
    return {std::ranges::upper_bound(seams_, after, {}, &Seam::position),
            std::ranges::upper_bound(seams_, limit, {}, &Seam::position)};
}

std::optional<std::size_t> Seams::first_turn(std::size_t after, std::size_t limit) const {
    for (const Seam& seam : between(after, limit)) {
        if (seam.distance > turn_distance_) return seam.position;
    }
    return std::nullopt;
}

// The first quarter counts only if it has the only seams, or slivers could follow one another.
std::optional<std::size_t> Seams::widest(std::size_t after, std::size_t limit) const {
    std::span<const Seam> seams = between(after + (limit - after) / 4, limit);
    if (seams.empty()) seams = between(after, limit);
    if (seams.empty()) return std::nullopt;
    const auto is_narrower = [](const Seam& left, const Seam& right) {
        return left.distance < right.distance;
    };
    return std::max_element(seams.rbegin(), seams.rend(), is_narrower)->position;
}

}  // namespace weirline::stages
