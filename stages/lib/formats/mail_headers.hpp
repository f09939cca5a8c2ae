#pragma once

#include "lib/text/charset.hpp"

#include <weirline/record.hpp>

#include <gmime/gmime.h>

namespace weirline::stages {

using GlibText = Handle<char, g_free>;

inline std::string or_empty(const char* text) { return text == nullptr ? "" : text; }

// Reads the headers of a message and of its parts as UTF-8. GMime parses their syntax. Their encoded words
// (RFC 2047) are converted here, because GMime drops what follows a padded one, and knows other labels.
class MailHeaders {
public:
    // `unlabelled` is the character set of a header that is written in raw bytes and is not UTF-8.
    explicit MailHeaders(std::optional<Charset> unlabelled = {}) : unlabelled_(std::move(unlabelled)) {}

    // The fields of `doc`.
    Json::Object describe(GMimeMessage* message) const;
    // Empty if the part has none.
    std::string file_name(GMimeObject* part) const;

private:
    std::string prepared(std::string_view raw) const;
    std::string subject(GMimeMessage* message) const;
    std::string addresses(GMimeMessage* message, const char* name) const;
    std::string parameter(GMimeObject* part, const char* header, const std::string& name) const;

    std::optional<Charset> unlabelled_;
};

}  // namespace weirline::stages
