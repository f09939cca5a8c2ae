#include "lib/formats/office/number_formats.hpp"

#include "lib/formats/office/symbol_fonts.hpp"

#include <fmt/format.h>
#include <unicode/uchar.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <array>

namespace weirline::stages {
namespace {

constexpr int largest_number = 32767;  // Word counts no further.
constexpr int most_repeats = 30;       // After 30 times "z", Word starts again at "a".

enum class AfterLast { repeat, start_again, digits };

struct Alphabet {
    std::string_view format;
    std::u32string_view letters;
    AfterLast after_last;
};

constexpr std::u32string_view katakana =
    U"アイウエオカキクケコサシスセソタチツテトナニヌネノハヒフヘホマミムメモヤユヨラリルレロワヲン";
constexpr std::u32string_view iroha =
    U"イロハニホヘトチリヌルヲワカヨタレソツネナラムウヰノオクヤマケフコエテアサキユメミシヱヒモセスン";
constexpr auto alphabets = std::to_array<Alphabet>({
    {"lowerLetter", U"abcdefghijklmnopqrstuvwxyz", AfterLast::repeat},
    {"upperLetter", U"ABCDEFGHIJKLMNOPQRSTUVWXYZ", AfterLast::repeat},
    {"russianLower", U"абвгдежзиклмнопрстуфхцчшщыэюя", AfterLast::repeat},
    {"russianUpper", U"АБВГДЕЖЗИКЛМНОПРСТУФХЦЧШЩЫЭЮЯ", AfterLast::repeat},
    {"chicago", U"*†‡§", AfterLast::repeat},
    {"hebrew2", U"אבגדהוזחטיכלמנסעפצקרשת", AfterLast::digits},
    {"arabicAlpha", U"أبتثجحخدذرزسشصضطظعغفقكلمنهوي", AfterLast::repeat},
    {"arabicAbjad", U"أبجدهوزحطيكلمنسعفصقرشتثخذضظغ", AfterLast::repeat},
    {"thaiLetters", U"กขคงจฉชซฌญฎฏฐฑฒณดตถทธนบปผฝพฟภมยรลวศษสหฬอฮ", AfterLast::repeat},
    {"aiueo", katakana, AfterLast::start_again},
    {"aiueoFullWidth", katakana, AfterLast::start_again},
    {"iroha", iroha, AfterLast::start_again},
    {"irohaFullWidth", iroha, AfterLast::start_again},
    {"ganada", U"가나다라마바사아자차카타파하", AfterLast::start_again},
    {"chosung", U"ㄱㄴㄷㄹㅁㅂㅅㅇㅈㅊㅋㅌㅍㅎ", AfterLast::start_again},
    {"ideographTraditional", U"甲乙丙丁戊己庚辛壬癸", AfterLast::digits},
    {"ideographZodiac", U"子丑寅卯辰巳午未申酉戌亥", AfterLast::digits},
    {"ideographEnclosedCircle", U"㈠㈡㈢㈣㈤㈥㈦㈧㈨㈩", AfterLast::digits},
    {"decimalEnclosedCircle", U"①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳", AfterLast::digits},
    {"decimalEnclosedCircleChinese", U"①②③④⑤⑥⑦⑧⑨⑩", AfterLast::digits},
    {"decimalEnclosedParen", U"⑴⑵⑶⑷⑸⑹⑺⑻⑼⑽⑾⑿⒀⒁⒂⒃⒄⒅⒆⒇", AfterLast::digits},
    {"decimalEnclosedFullstop", U"⒈⒉⒊⒋⒌⒍⒎⒏⒐⒑⒒⒓⒔⒕⒖⒗⒘⒙⒚⒛", AfterLast::digits},
});

struct IcuFormat {
    std::string_view format;
    UNumberFormatStyle style;
    const char* locale;
};

constexpr auto icu_formats = std::to_array<IcuFormat>({
    {"upperRoman", UNUM_DECIMAL, "en@numbers=roman"},
    {"lowerRoman", UNUM_DECIMAL, "en@numbers=romanlow"},
    {"decimalFullWidth", UNUM_DECIMAL, "en@numbers=fullwide"},
    {"decimalFullWidth2", UNUM_DECIMAL, "en@numbers=fullwide"},
    {"hebrew1", UNUM_DECIMAL, "en@numbers=hebr"},
    {"hindiNumbers", UNUM_DECIMAL, "en@numbers=deva"},
    {"thaiNumbers", UNUM_DECIMAL, "en@numbers=thai"},
    {"ideographDigital", UNUM_DECIMAL, "en@numbers=hanidec"},
    {"taiwaneseDigital", UNUM_DECIMAL, "en@numbers=hanidec"},
    {"japaneseDigitalTenThousand", UNUM_DECIMAL, "en@numbers=hanidec"},
    {"chineseLegalSimplified", UNUM_DECIMAL, "en@numbers=hansfin"},
    {"ideographLegalTraditional", UNUM_DECIMAL, "en@numbers=hantfin"},
    {"japaneseLegal", UNUM_DECIMAL, "en@numbers=jpanfin"},
    {"chineseCounting", UNUM_SPELLOUT, "zh"},
    {"chineseCountingThousand", UNUM_SPELLOUT, "zh"},
    {"taiwaneseCounting", UNUM_SPELLOUT, "zh_Hant"},
    {"taiwaneseCountingThousand", UNUM_SPELLOUT, "zh_Hant"},
    {"japaneseCounting", UNUM_SPELLOUT, "ja"},
    {"koreanCounting", UNUM_SPELLOUT, "ko"},
    {"hindiCounting", UNUM_SPELLOUT, "hi"},
    {"thaiCounting", UNUM_SPELLOUT, "th"},
    {"vietnameseCounting", UNUM_SPELLOUT, "vi"},
    {"α, β, γ, ...", UNUM_DECIMAL, "en@numbers=greklow"},
    {"Α, Β, Γ, ...", UNUM_DECIMAL, "en@numbers=grek"},
});

std::string in_letters(int number, const Alphabet& alphabet) {
    const auto size = static_cast<int>(alphabet.letters.size());
    if (number > size && alphabet.after_last == AfterLast::digits) return std::to_string(number);
    const std::string letter = utf8_of(alphabet.letters[(number - 1) % size]);
    const int repeats = alphabet.after_last == AfterLast::repeat ? (number - 1) / size % most_repeats : 0;
    std::string written = letter;
    for (int count = 0; count < repeats; ++count) written += letter;
    return written;
}

}  // namespace

std::string NumberFormats::write(int number, std::string_view format) {
    if (format == "none" || format == "bullet") return "";
    if (format == "decimalZero") return fmt::format("{:02}", number);
    if (format.starts_with('0'))
        return fmt::format("{:0{}}", number, format.substr(0, 8).find_first_not_of('0') + 1);
    if (format == "numberInDash") return fmt::format("- {} -", number);
    if (format == "decimal" || number < 1 || number > largest_number) return std::to_string(number);
    if (format == "hex") return fmt::format("{:X}", number);
    if (format == "ordinal") return write_with_icu(number, UNUM_ORDINAL, language_);
    if (format == "cardinalText") return write_with_icu(number, UNUM_SPELLOUT, language_);
    if (format == "ordinalText")
        return write_with_icu(number, UNUM_SPELLOUT, language_, u"%spellout-ordinal");
    if (const auto* found = std::ranges::find(alphabets, format, &Alphabet::format); found != alphabets.end())
        return in_letters(number, *found);
    const auto* found = std::ranges::find(icu_formats, format, &IcuFormat::format);
    return found == icu_formats.end() ? std::to_string(number)
                                      : write_with_icu(number, found->style, found->locale);
}

std::string NumberFormats::write_with_icu(int number, UNumberFormatStyle style, const std::string& locale,
                                          std::u16string_view rules) {
    UErrorCode status = U_ZERO_ERROR;
    auto& formatter = formatters_[fmt::format("{} {} {}", locale, static_cast<int>(style), rules.size())];
    if (!formatter) {
        formatter.reset(unum_open(style, nullptr, 0, locale.c_str(), nullptr, &status));
        if (!formatter) return std::to_string(number);
        unum_setAttribute(formatter.get(), UNUM_GROUPING_USED, 0);
        // Languages with genders have a set of rules for each, and no common one.
        for (const std::u16string& name : {std::u16string(rules), std::u16string(rules) + u"-masculine"}) {
            UErrorCode missing = U_ZERO_ERROR;
            if (!rules.empty())
                unum_setTextAttribute(formatter.get(), UNUM_DEFAULT_RULESET, name.c_str(), -1, &missing);
            if (U_SUCCESS(missing) != 0) break;
        }
    }
    std::array<UChar, 256> buffer{};
    const int length = unum_format(formatter.get(), number, buffer.data(), buffer.size(), nullptr, &status);
    if (U_FAILURE(status) != 0) return std::to_string(number);
    icu::UnicodeString text(buffer.data(), length);
    if (style == UNUM_SPELLOUT) text.setCharAt(0, static_cast<char16_t>(u_totitle(text[0])));
    // ICU adds soft hyphens, and the marks that set Greek and Hebrew numerals off from words.
    for (const char16_t mark : std::u16string_view(u"\u00AD\u00B4\u05F3\u05F4"))
        text.findAndReplace(icu::UnicodeString(mark), icu::UnicodeString());
    std::string written;
    return text.toUTF8String(written);
}

}  // namespace weirline::stages
