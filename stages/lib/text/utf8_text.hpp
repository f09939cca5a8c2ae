#pragma once

#include "lib/text/charset.hpp"

#include <weirline/text.hpp>

namespace weirline::stages {

// A document's bytes as UTF-8. They are copied only if they have to change.
class Utf8Text {
public:
    Utf8Text(std::string_view bytes, const Charset& charset) : view_(bytes) {
        if (!charset.is_utf8() || !is_utf8(bytes)) {
            CharsetDecoder decoder(charset);
            decoder.decode(bytes, true, converted_);
            replaced_ = decoder.replaced();
            view_ = converted_;
        }
        if (view_.starts_with(utf8_bom)) view_.remove_prefix(utf8_bom.size());
    }
    Utf8Text(const Utf8Text&) = delete;

    std::string_view view() const { return view_; }
    std::size_t replaced() const { return replaced_; }

private:
    std::string converted_;
    std::string_view view_;
    std::size_t replaced_ = 0;
};

}  // namespace weirline::stages
