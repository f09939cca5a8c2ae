#include "chunk/tokenizer.hpp"

#include <weirline/error.hpp>

#include <algorithm>
#include <functional>

namespace weirline::stages {

Tokenizer::Tokenizer(const Vocabulary& vocabulary)
    : vocabulary_(vocabulary),
      match_(pcre2_match_data_create(1, nullptr)),
      context_(pcre2_match_context_create(nullptr)) {
    if (!match_ || !context_) throw std::bad_alloc();
    // The patterns take linear time, and one long word would pass the usual limit.
    pcre2_set_match_limit(context_.get(), std::numeric_limits<std::uint32_t>::max());
}

std::string_view Tokenizer::word_at(std::string_view text, std::size_t start) {
    const int result = pcre2_match(vocabulary_.pattern(), reinterpret_cast<PCRE2_SPTR>(text.data()),
                                   text.size(), start, PCRE2_NO_UTF_CHECK, match_.get(), context_.get());
    if (result < 0) throw StageError("tokenizer", "PCRE2 failed with error " + std::to_string(result));
    return text.substr(start, pcre2_get_ovector_pointer(match_.get())[1] - start);
}

void Tokenizer::offer_pair(std::string_view word, std::uint32_t at) {
    Part& part = parts_[at];
    part.joined = part.next == word.size()
                      ? Vocabulary::no_rank
                      : vocabulary_.rank_of(word.substr(at, parts_[part.next].next - at));
    if (part.joined == Vocabulary::no_rank) return;
    pairs_.push_back(std::uint64_t{part.joined} << 32U | at);
    std::ranges::push_heap(pairs_, std::greater());
}

// Joins the pair of the lowest rank, the leftmost first, until no pair is a token.
void Tokenizer::merge(std::string_view word) {
    const auto size = static_cast<std::uint32_t>(word.size());
    parts_.resize(size);
    for (std::uint32_t at = 0; at < size; ++at) parts_[at] = {at - 1, at + 1, Vocabulary::no_rank};
    pairs_.clear();
    for (std::uint32_t at = 0; at < size; ++at) offer_pair(word, at);

    while (!pairs_.empty()) {
        std::ranges::pop_heap(pairs_, std::greater());
        const std::uint64_t pair = pairs_.back();
        pairs_.pop_back();
        const auto at = static_cast<std::uint32_t>(pair);
        Part& part = parts_[at];
        if (part.joined != pair >> 32U) continue;  // One of the two has been joined to another since.
        Part& absorbed = parts_[part.next];
        absorbed.joined = Vocabulary::no_rank;
        part.next = absorbed.next;
        if (part.next < size) parts_[part.next].previous = at;
        offer_pair(word, at);
        if (at > 0) offer_pair(word, part.previous);
    }
}

Tokenizer::Prefix Tokenizer::first(std::string_view text, std::size_t most) {
    Prefix prefix;
    while (prefix.bytes < text.size() && prefix.tokens < most) {
        const std::string_view word = word_at(text, prefix.bytes);
        if (vocabulary_.rank_of(word) != Vocabulary::no_rank) {
            ++prefix.tokens;
            prefix.bytes += word.size();
            continue;
        }
        merge(word);
        std::size_t taken = 0;
        for (; taken < word.size() && prefix.tokens < most; taken = parts_[taken].next) ++prefix.tokens;
        prefix.bytes += taken;
    }
    return prefix;
}

}  // namespace weirline::stages
