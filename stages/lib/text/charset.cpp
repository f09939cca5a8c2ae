#include "lib/text/charset.hpp"

#include <weirline/error.hpp>
#include <weirline/text.hpp>

#include <myencoding/encoding.h>
#include <unicode/ucnv_cb.h>

#include <algorithm>

namespace weirline::stages {
namespace {

// Text labelled with the first is commonly written in the second, its superset.
constexpr auto supersets = std::to_array<std::pair<const char*, const char*>>({
    {"ISO-8859-1", "windows-1252"},
    {"US-ASCII", "windows-1252"},
    {"ISO-8859-9", "windows-1254"},
    {"cp874", "windows-874"},
    {"GB2312", "gb18030"},
    {"GBK", "gb18030"},
    {"cp950", "Big5"},
    {"EUC-KR", "windows-949"},
    {"cp949", "windows-949"},
    {"ISO-2022-JP", "ISO-2022-JP-1"},
});
constexpr std::size_t longest_declaration = 1024;

// The standard name for one of the web's labels. Any other label stays as it is.
std::string web_name(const std::string& label) {
    myencoding_t encoding{};
    // The web's Big5 includes Hong Kong's characters, and ICU's does not.
    if (label.empty() || label == "big5-hkscs" || !myencoding_by_name(label.data(), label.size(), &encoding))
        return label;
    return myencoding_name_by_id(encoding, nullptr);
}

std::string_view icu_name(const char* label) {
    UErrorCode status = U_ZERO_ERROR;
    const char* name = ucnv_getAlias(label, 0, &status);
    return name == nullptr ? "" : name;
}

void replace_and_count(const void* counter, UConverterToUnicodeArgs* arguments, const char* /*bytes*/,
                       int32_t /*length*/, UConverterCallbackReason reason, UErrorCode* status) {
    if (reason > UCNV_IRREGULAR) return;
    ++*static_cast<std::size_t*>(const_cast<void*>(counter));
    *status = U_ZERO_ERROR;
    ucnv_cbToUWriteUChars(arguments, u"\uFFFD", 1, 0, status);
}

}  // namespace

std::optional<Charset> Charset::named(std::string_view label) {
    const std::string_view name = icu_name(web_name(ascii_lower(trim(label))).c_str());
    if (name.empty()) return std::nullopt;
    for (const auto& [subset, superset] : supersets) {
        if (name == icu_name(subset)) return Charset{superset};
    }
    return Charset{std::string(name)};
}

std::optional<Charset> Charset::marked(std::string_view bytes) {
    UErrorCode status = U_ZERO_ERROR;
    const auto length = static_cast<int32_t>(std::min<std::size_t>(bytes.size(), 4));
    const char* name =
        length == 0 ? nullptr : ucnv_detectUnicodeSignature(bytes.data(), length, nullptr, &status);
    // UTF-7's mark is plain ASCII, which a text may start with by chance.
    if (name == nullptr || std::string_view(name) == "UTF-7") return std::nullopt;
    return Charset{name};
}

std::optional<Charset> Charset::declared_in_xml(std::string_view bytes) {
    constexpr auto nowhere = std::string_view::npos;
    std::string_view declaration = trim(bytes.substr(0, longest_declaration));
    if (!declaration.starts_with("<?xml")) return std::nullopt;
    declaration = declaration.substr(0, declaration.find('>'));
    const std::size_t quote = declaration.find_first_of("\"'", declaration.find("encoding"));
    if (quote == nowhere) return std::nullopt;
    declaration.remove_prefix(quote + 1);
    const std::optional<Charset> declared = named(declaration.substr(0, declaration.find_first_of("\"'")));
    // A declaration that could be read as ASCII cannot be in UTF-16, whatever it says.
    return declared && declared->is_wide() ? Charset() : declared;
}

bool Charset::is_single_byte() const {
    UErrorCode status = U_ZERO_ERROR;
    const Handle<UConverter, ucnv_close> converter(ucnv_open(name.c_str(), &status));
    return converter && ucnv_getMaxCharSize(converter.get()) == 1;
}

void read_config(const Config& config, Charset& charset) {
    const std::optional<Charset> named = Charset::named(config.text);
    if (!named) reject(config, "a character set such as utf-8, windows-1252 or shift_jis");
    // The option comes before a byte order mark, so plain "utf-16" has to heed the mark itself.
    charset = icu_name(config.text.c_str()) == "UTF-16" ? Charset{"UTF-16"} : *named;
}

CharsetDecoder::CharsetDecoder(const Charset& charset) {
    UErrorCode status = U_ZERO_ERROR;
    from_.reset(ucnv_open(charset.name.c_str(), &status));
    to_.reset(ucnv_open("UTF-8", &status));
    ucnv_setToUCallBack(from_.get(), replace_and_count, &replaced_, nullptr, nullptr, &status);
    if (U_FAILURE(status) != 0) throw StageError("charset", "cannot convert from " + charset.name);
}

void CharsetDecoder::decode(std::string_view bytes, bool last, std::string& out) {
    const char* source = bytes.empty() ? "" : bytes.data();
    const char* const source_end = source + bytes.size();
    std::array<char, 16384> block{};
    UErrorCode status = U_BUFFER_OVERFLOW_ERROR;
    while (status == U_BUFFER_OVERFLOW_ERROR) {
        status = U_ZERO_ERROR;
        char* target = block.data();
        ucnv_convertEx(to_.get(), from_.get(), &target, block.data() + block.size(), &source, source_end,
                       pivot_.data(), &pivot_read_, &pivot_write_, pivot_.data() + pivot_.size(), 0,
                       static_cast<UBool>(last), &status);
        out.append(block.data(), target);
    }
    if (U_FAILURE(status) != 0)
        throw StageError("charset", std::string("cannot convert: ") + u_errorName(status));
}

}  // namespace weirline::stages
