#include "lib/search/folding.hpp"

#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/uscript.h>
#include <unicode/utf8.h>

#include <utility>
#include <vector>

namespace weirline::stages {
namespace {

UScriptCode script_of(UChar32 letter) {
    UErrorCode status = U_ZERO_ERROR;
    return uscript_getScript(letter, &status);
}

// In Thai or Hindi a mark is a vowel, and in Japanese it makes another sound.
bool is_accent(UChar32 mark) {
    const UScriptCode script = script_of(mark);
    return u_charType(mark) == U_NON_SPACING_MARK && uscript_hasScript(mark, USCRIPT_HIRAGANA) == 0 &&
           (script == USCRIPT_INHERITED || script == USCRIPT_ARABIC || script == USCRIPT_HEBREW ||
            script == USCRIPT_CYRILLIC);
}

// Unicode does not take these apart, and people type them without their strokes.
UChar32 without_stroke(UChar32 letter) {
    constexpr std::u32string_view stroked = U"øłđħı";
    const std::size_t place = stroked.find(static_cast<char32_t>(letter));
    return place == std::u32string_view::npos ? letter : "oldhi"[place];
}

struct FoldedLetter {
    UChar32 letter = -1;
    Writing writing = Writing::separator;
    std::string text{};  // Empty for an accent or a soft hyphen, which do not end a word.
};

FoldedLetter fold_letter(UChar32 letter) {
    UErrorCode status = U_ZERO_ERROR;
    const icu::UnicodeString plain = icu::Normalizer2::getNFDInstance(status)->normalize(
        icu::Normalizer2::getNFKCCasefoldInstance(status)->normalize(icu::UnicodeString(letter), status),
        status);
    constexpr UChar32 zero_width_space = 0x200B;
    FoldedLetter folded{letter, writing_of(letter)};
    icu::UnicodeString kept;
    for (std::int32_t at = 0; at < plain.length(); at = plain.moveIndex32(at, 1)) {
        if (!is_accent(plain.char32At(at))) kept += without_stroke(plain.char32At(at));
    }
    if (letter == zero_width_space || (folded.writing == Writing::separator && kept.length() > 0))
        kept = u" ";
    kept.toUTF8String(folded.text);
    return folded;
}

}  // namespace

Writing writing_of(char32_t letter) {
    const auto point = static_cast<UChar32>(letter);
    if ((U_GET_GC_MASK(point) & (U_GC_L_MASK | U_GC_N_MASK | U_GC_M_MASK)) == 0) return Writing::separator;
    switch (script_of(point)) {
        case USCRIPT_LATIN:
        case USCRIPT_CYRILLIC: return Writing::indexed;
        case USCRIPT_COMMON:
        case USCRIPT_INHERITED:
            return uscript_hasScript(point, USCRIPT_KATAKANA) != 0 ? Writing::syllabic : Writing::indexed;
        case USCRIPT_HAN:
        case USCRIPT_HIRAGANA:
        case USCRIPT_KATAKANA:
        case USCRIPT_HANGUL: return Writing::syllabic;
        case USCRIPT_THAI:
        case USCRIPT_LAO:
        case USCRIPT_KHMER:
        case USCRIPT_MYANMAR: return Writing::unspaced;
        default: return Writing::spaced;
    }
}

void append_folded(std::string& out, std::string_view utf8) {
    // Asking ICU takes a microsecond a letter.
    thread_local std::vector<FoldedLetter> known(1U << 15U);
    const auto end_word = [&out] {
        if (!out.ends_with(' ')) out += ' ';
    };
    end_word();
    const auto* const bytes = reinterpret_cast<const std::uint8_t*>(utf8.data());
    bool has_spaces = true;
    for (std::size_t at = 0; at < utf8.size();) {
        UChar32 letter = 0;
        U8_NEXT_OR_FFFD(bytes, at, utf8.size(), letter);
        FoldedLetter& folded = known[static_cast<std::size_t>(letter) % known.size()];
        if (folded.letter != letter) folded = fold_letter(letter);
        if (folded.text.empty()) continue;
        if (folded.text.front() == ' ') {
            end_word();
            continue;
        }
        if (std::exchange(has_spaces, folded.writing <= Writing::spaced) !=
            (folded.writing <= Writing::spaced))
            end_word();
        folded.text.size() == 1 ? out += folded.text.front() : out += folded.text;
    }
    end_word();
}

}  // namespace weirline::stages
