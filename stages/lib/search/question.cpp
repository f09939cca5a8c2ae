#include "lib/search/question.hpp"

#include "lib/search/folding.hpp"

#include <weirline/text.hpp>

#include <unicode/brkiter.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>

#include <algorithm>
#include <memory>

namespace weirline::stages {
namespace {

constexpr std::size_t most_terms = 256;
constexpr std::size_t longest_question = 16'384;
constexpr std::int32_t shortest_stem = 5;
constexpr std::int32_t longest_ending = 3;
// Someone who types fewer words wants just those.
constexpr std::size_t words_in_a_sentence = 3;

struct LetterRun {
    Writing writing;
    icu::UnicodeString text;
};

std::vector<LetterRun> letter_runs(std::string_view question) {
    UErrorCode status = U_ZERO_ERROR;
    const icu::UnicodeString text = icu::Normalizer2::getNFCInstance(status)->normalize(
        icu::UnicodeString::fromUTF8(question.substr(0, longest_question)), status);
    std::vector<LetterRun> runs;
    for (std::int32_t at = 0; at < text.length(); at = text.moveIndex32(at, 1)) {
        const Writing writing = writing_of(text.char32At(at));
        const auto has_spaces = [](Writing one) { return one == Writing::indexed || one == Writing::spaced; };
        if (runs.empty() ||
            (runs.back().writing != writing && !(has_spaces(writing) && has_spaces(runs.back().writing))))
            runs.push_back({writing, {}});
        runs.back().writing = std::max(runs.back().writing, writing);
        runs.back().text += text.char32At(at);
    }
    std::erase_if(runs, [](const LetterRun& run) { return run.writing == Writing::separator; });
    return runs;
}

class TermList {
public:
    void add_word(const LetterRun& run, bool is_stem) {
        SearchTerm term = term_for(run.text);
        if (run.writing != Writing::indexed) term.word.clear();
        term.is_stem = is_stem;
        if (is_stem) term.folded.pop_back();
        add(std::move(term));
    }

    // Endings are short in most languages, and this needs no knowledge of which one it is.
    void add_stem(const LetterRun& run) {
        const std::int32_t length = run.text.countChar32();
        if (length < shortest_stem || u_isalpha(run.text.char32At(run.text.length() - 1)) == 0) return;
        add_word(
            {run.writing, run.text.tempSubString(
                              0, run.text.moveIndex32(0, std::max(shortest_stem, length - longest_ending)))},
            true);
    }

    // Overlapping pairs find a word without knowing where it ends.
    void add_pairs(const icu::UnicodeString& text) {
        for (std::int32_t at = 0, end = 0; end < text.length(); at = text.moveIndex32(at, 1)) {
            end = text.moveIndex32(at, 2);
            add_part(text.tempSubStringBetween(at, end));
        }
    }

    void add_dictionary_words(const icu::UnicodeString& text) {
        UErrorCode status = U_ZERO_ERROR;
        const std::unique_ptr<icu::BreakIterator> words(
            icu::BreakIterator::createWordInstance(icu::Locale::getRoot(), status));
        words->setText(text);
        for (std::int32_t at = 0, end = words->next(); end != icu::BreakIterator::DONE;
             at = std::exchange(end, words->next()))
            if (end - at > 1) add_part(text.tempSubStringBetween(at, end));
        add_part(text);
    }

    std::vector<SearchTerm> terms;

private:
    static SearchTerm term_for(const icu::UnicodeString& text) {
        SearchTerm term;
        append_folded(term.folded, text.toUTF8String(term.word));
        return term;
    }

    void add_part(const icu::UnicodeString& text) { add({std::string(trim(term_for(text).folded))}); }

    void add(SearchTerm term) {
        if (terms.size() < most_terms && !trim(term.folded).empty() &&
            std::ranges::count(terms, term.folded, &SearchTerm::folded) == 0)
            terms.push_back(std::move(term));
    }
};

}  // namespace

std::vector<SearchTerm> terms_of(std::string_view question) {
    const std::vector<LetterRun> runs = letter_runs(question);
    TermList list;
    for (const LetterRun& run : runs) {
        if (run.writing == Writing::syllabic) list.add_pairs(run.text);
        if (run.writing > Writing::spaced) {
            list.add_dictionary_words(run.text);
            continue;
        }
        list.add_word(run, false);
        if (runs.size() >= words_in_a_sentence) list.add_stem(run);
    }
    return list.terms;
}

}  // namespace weirline::stages
