#include "lib/formats/office/symbol_fonts.hpp"

#include <weirline/text.hpp>

#include <unicode/unistr.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <array>
#include <cstdint>

namespace weirline::stages {
namespace {

constexpr char32_t unknown = U'\uFFFD';
constexpr char32_t first_code = 0x20;
constexpr char32_t last_code = 0xFF;
// Windows also gives a symbol font's codes a place in Unicode's private use area, from here on.
constexpr char32_t private_page = 0xF000;

// Neither ICU nor iconv knows these fonts. A line has 16 codes, from 0x20 on. Where Unicode has several
// forms of an arrow, a tick or a box, the common one is taken, since that is what people search for.
constexpr std::u32string_view symbol =
    U" !∀#∃%&∋()∗+,−./"
    U"0123456789:;<=>?"
    U"≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟ"
    U"ΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_"
    U"‾αβχδεφγηιϕκλμνο"
    U"πθρστυϖωξψζ{|}∼�"
    U"����������������"
    U"����������������"
    U"€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓"
    U"°±″≥×∝∂•÷≠≡≈…⏐⎯↵"
    U"ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉"
    U"∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓"
    U"◊⟨®©™∑⎛⎜⎝⎡⎢⎣⎧⎨⎩⎪"
    U"�⟩∫⌠⎮⌡⎞⎟⎠⎤⎥⎦⎫⎬⎭�";
constexpr std::u32string_view wingdings =
    U" ✏✂✁👓🔔📖🕯☎✆✉🖃📪📫📬📭"
    U"📁📂📄🗏🗐🗄⌛⌨🖰🖲🖳🖴🖫🖬✇✍"
    U"🖎✌👌👍👎☜☞☝☟🖐☺😐☹💣☠🏳"
    U"🏱✈☼💧❄🕆✞🕈✠✡☪☯ॐ☸♈♉"
    U"♊♋♌♍♎♏♐♑♒♓🙰🙵●❍■☐"
    U"☐❑❒⬧⧫◆❖⬥☒⮹⌘❀✿❝❞�"
    U"⓪①②③④⑤⑥⑦⑧⑨⑩⓿❶❷❸❹"
    U"❺❻❼❽❾❿🙢🙠🙡🙣🙞🙜🙝🙟·•"
    U"▪○🞆🞈◉◎🔿▪☐🟂✦★✶✴✹✵"
    U"⯐⌖⟡⌑⯑✪✰🕐🕑🕒🕓🕔🕕🕖🕗🕘"
    U"🕙🕚🕛⮰⮱⮲⮳⮴⮵⮶⮷🙪🙫🙕🙔🙗"
    U"🙖🙐🙑🙒🙓⌫⌦⮘➢⮙⮛⮈➲⮉⮋←"
    U"→↑↓↖↗↙↘←→↑↓↖↗↙↘⇦"
    U"⇨⇧⇩⬄⇳⬁⬀⬃⬂▭▫✗✓☒☑�";
constexpr std::u32string_view zapf_dingbats =
    U" ✁✂✃✄☎✆✇✈✉☛☞✌✍✎✏"
    U"✐✑✒✓✔✕✖✗✘✙✚✛✜✝✞✟"
    U"✠✡✢✣✤✥✦✧★✩✪✫✬✭✮✯"
    U"✰✱✲✳✴✵✶✷✸✹✺✻✼✽✾✿"
    U"❀❁❂❃❄❅❆❇❈❉❊❋●❍■❏"
    U"❐❑❒▲▼◆❖◗❘❙❚❛❜❝❞�"
    U"❨❩❪❫❬❭❮❯❰❱❲❳❴❵��"
    U"����������������"
    U"�❡❢❣❤❥❦❧♣♦♥♠①②③④"
    U"⑤⑥⑦⑧⑨⑩❶❷❸❹❺❻❼❽❾❿"
    U"➀➁➂➃➄➅➆➇➈➉➊➋➌➍➎➏"
    U"➐➑➒➓➔→↔↕➘➙➚➛➜➝➞➟"
    U"➠➡➢➣➤➥➦➧➨➩➪➫➬➭➮➯"
    U"�➱➲➳➴➵➶➷➸➹➺➻➼➽➾�";

// Of the other fonts, the signs that carry meaning in forms and tables.
struct Stretch {
    Font font;
    char32_t first;
    std::u32string_view characters;
};
constexpr auto stretches = std::to_array<Stretch>({
    {Font::symbol, first_code, symbol},
    {Font::wingdings, first_code, wingdings},
    {Font::zapf_dingbats, first_code, zapf_dingbats},
    {Font::wingdings_2, 0x4F, U"✗✓☒☑☒☒"},
    {Font::wingdings_2, 0x69, U"⓪①②③④⑤⑥⑦⑧⑨⑩⓿❶❷❸❹❺❻❼❽❾❿"},
    {Font::wingdings_2, 0x95, U"•●●●○○○○◉⦿▪■■■☐☐☐☐"},
    {Font::wingdings_3, 0x21, U"←→↑↓↖↗↙↘"},
    {Font::wingdings_3, 0x70, U"▲▼△▽◀▶◁▷"},
    {Font::webdings, 0x33, U"◀▶▲▼"},
    {Font::webdings, 0x61, U"✓"},
    {Font::webdings, 0x63, U"☐"},
    {Font::webdings, 0x72, U"✗"},
});

char32_t shown_for(char32_t character, Font font) {
    const bool is_private = character >= private_page + first_code && character <= private_page + last_code;
    const char32_t code = is_private ? character - private_page : character;
    if (code == ' ') return code;
    if (!is_private && (!is_symbolic(font) || code < first_code || code > last_code)) return character;
    for (const Stretch& stretch : stretches) {
        if (stretch.font == font && code >= stretch.first && code - stretch.first < stretch.characters.size())
            return stretch.characters[code - stretch.first];
    }
    return unknown;
}

}  // namespace

Font font_named(std::string_view name) {
    using Entry = std::pair<std::string_view, Font>;
    static constexpr auto symbolic = std::to_array<Entry>({
        {"symbol", Font::symbol},
        {"symbolmt", Font::symbol},
        {"symbol mt", Font::symbol},
        {"wingdings", Font::wingdings},
        {"wingdings 2", Font::wingdings_2},
        {"wingdings 3", Font::wingdings_3},
        {"webdings", Font::webdings},
        {"zapf dingbats", Font::zapf_dingbats},
        {"zapfdingbats", Font::zapf_dingbats},
        {"monotype sorts", Font::zapf_dingbats},
        {"marlett", Font::other_symbols},
        {"mt extra", Font::other_symbols},
    });
    static constexpr auto monospaced = std::to_array<std::string_view>(
        {"courier", "consol", "menlo", "monaco", " mono", "monospace", " code", "typewriter"});
    const std::string lower = ascii_lower(name);
    if (const auto* found = std::ranges::find(symbolic, lower, &Entry::first); found != symbolic.end())
        return found->second;
    const auto is_in_name = [&](std::string_view word) { return lower.find(word) != std::string::npos; };
    return std::ranges::any_of(monospaced, is_in_name) ? Font::monospaced : Font::ordinary;
}

std::string utf8_of(char32_t character) {
    if (!U_IS_UNICODE_CHAR(character) || character == 0) character = unknown;
    std::string bytes;
    return icu::UnicodeString(static_cast<UChar32>(character)).toUTF8String(bytes);
}

std::string shown_in_font(std::string_view text, Font font, std::size_t& unmapped) {
    constexpr char private_lead_byte = '\xEF';
    if (!is_symbolic(font) && text.find(private_lead_byte) == std::string_view::npos)
        return std::string(text);
    std::string shown;
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
    for (std::size_t next = 0; next < text.size();) {
        const std::size_t start = next;
        char32_t character = 0;
        U8_NEXT_UNSAFE(bytes, next, character);
        const char32_t mapped = shown_for(character, font);
        if (mapped == unknown && character != unknown) ++unmapped;
        mapped == character ? shown.append(text, start, next - start) : shown.append(utf8_of(mapped));
    }
    return shown;
}

}  // namespace weirline::stages
