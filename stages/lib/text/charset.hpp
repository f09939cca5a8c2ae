#pragma once

#include "lib/common/handle.hpp"

#include <weirline/config.hpp>

#include <unicode/ucnv.h>

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace weirline::stages {

// A character set that ICU knows, by its ICU name.
struct Charset {
    // Labels mean what they mean on the web, so "latin-1" is windows-1252. Nothing if it names none.
    static std::optional<Charset> named(std::string_view label);
    // The one that a byte order mark at the start of `bytes` declares.
    static std::optional<Charset> marked(std::string_view bytes);
    // The one in the XML declaration at the start of `bytes`.
    static std::optional<Charset> declared_in_xml(std::string_view bytes);

    bool is_utf8() const { return name == "UTF-8"; }
    bool is_wide() const { return name.starts_with("UTF-16") || name.starts_with("UTF-32"); }
    bool is_single_byte() const;

    std::string name = "UTF-8";
};

void read_config(const Config& config, Charset& charset);

// Converts a stream to UTF-8. Each invalid sequence becomes U+FFFD, and is counted.
class CharsetDecoder {
public:
    explicit CharsetDecoder(const Charset& charset);
    CharsetDecoder(const CharsetDecoder&) = delete;
    CharsetDecoder& operator=(const CharsetDecoder&) = delete;

    void decode(std::string_view bytes, bool last, std::string& out);
    std::size_t replaced() const { return replaced_; }

private:
    Handle<UConverter, ucnv_close> from_;
    Handle<UConverter, ucnv_close> to_;
    std::array<UChar, 1024> pivot_{};
    UChar* pivot_read_ = pivot_.data();
    UChar* pivot_write_ = pivot_.data();
    std::size_t replaced_ = 0;
};

inline constexpr std::string_view utf8_bom = "\uFEFF";

}  // namespace weirline::stages
