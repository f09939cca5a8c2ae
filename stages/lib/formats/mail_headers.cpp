#include "lib/formats/mail_headers.hpp"

#include "lib/text/utf8_text.hpp"

#include <algorithm>
#include <charconv>

namespace weirline::stages {
namespace {

std::string to_utf8(std::string_view bytes, std::string_view label) {
    const std::optional<Charset> named = Charset::named(label);
    const bool may_have_mark = named && named->is_wide();
    const Charset charset =
        (may_have_mark ? Charset::marked(bytes) : named).value_or(named.value_or(Charset()));
    std::string text(Utf8Text(bytes, charset).view());
    std::erase(text, '\0');
    return text;
}

// "=?label?B?payload?="
struct EncodedWord {
    std::size_t start = 0;
    std::size_t stop = 0;
    std::string label;
    bool is_base64 = false;
    std::string_view payload;
};

std::optional<EncodedWord> find_encoded_word(std::string_view text, std::size_t from) {
    for (std::size_t start = text.find("=?", from); start != std::string::npos;
         start = text.find("=?", start + 1)) {
        const std::size_t mark = text.find_first_of("? \t", start + 2);
        if (mark == std::string::npos) break;
        const std::string encoding = ascii_lower(text.substr(mark, 3));
        if (encoding != "?b?" && encoding != "?q?") continue;
        const std::size_t end = text.find("?=", mark + 3);
        if (end == std::string::npos) break;
        // A language may follow the label, after a star.
        const std::string_view label = text.substr(start + 2, mark - start - 2);
        return EncodedWord{start, end + 2, ascii_lower(label.substr(0, label.find('*'))), encoding == "?b?",
                           text.substr(mark + 3, end - mark - 3)};
    }
    return std::nullopt;
}

// Neighbouring words with one label. Some mail programs cut a character, or even an escape, between two.
class EncodedRun {
public:
    void add(const EncodedWord& word) {
        if (word.label != label_) convert();
        if (word.is_base64 != is_base64_) decode();
        label_ = word.label;
        is_base64_ = word.is_base64;
        std::ranges::copy_if(word.payload, std::back_inserter(payload_),
                             [&](char letter) { return !is_base64_ || !is_ascii_space(letter); });
        if (is_base64_ && ends_base64()) decode();
    }

    // All that was added, as one word in UTF-8.
    std::string take_word() {
        convert();
        const std::string text = std::exchange(text_, {});
        if (text.empty()) return "";
        const GlibText digits(g_base64_encode(reinterpret_cast<const guchar*>(text.data()), text.size()));
        return "=?utf-8?b?" + or_empty(digits.get()) + "?=";
    }

private:
    // Where the padding is left out, the last digit's spare bits are still zero.
    bool ends_base64() const {
        const std::size_t spare = payload_.size() % 4;
        const std::string_view last_digits = spare == 2 ? "AQgw=" : spare == 3 ? "AEIMQUYcgkosw048=" : "=";
        return spare == 0 || last_digits.find(payload_.back()) != std::string::npos;
    }

    void decode() {
        std::string payload = std::exchange(payload_, {});
        if (payload.empty()) return;
        if (is_base64_) {
            payload.resize((payload.size() + 3) / 4 * 4, '=');
            gsize size = 0;
            const Handle<guchar, g_free> bytes(g_base64_decode(payload.c_str(), &size));
            bytes_.append(bytes.get(), bytes.get() + size);
            return;
        }
        for (std::string_view rest = payload; !rest.empty();) {
            unsigned byte = 0;
            const bool is_escape = rest.size() > 2 && rest[0] == '=' &&
                                   std::from_chars(&rest[1], &rest[1] + 2, byte, 16).ptr == &rest[1] + 2;
            bytes_ += is_escape ? static_cast<char>(byte) : rest[0] == '_' ? ' ' : rest[0];
            rest.remove_prefix(is_escape ? 3 : 1);
        }
    }

    void convert() {
        decode();
        if (bytes_.empty()) return;
        const std::string text = to_utf8(std::exchange(bytes_, {}), label_);
        // Each word of UTF-16 may have had a byte order mark.
        for (std::size_t start = 0; start < text.size();) {
            const std::size_t stop = std::min(text.find(utf8_bom, start), text.size());
            text_.append(text, start, stop - start);
            start = stop + utf8_bom.size();
        }
    }

    std::string label_;
    bool is_base64_ = false;
    std::string payload_;
    std::string bytes_;
    std::string text_;
};

std::string with_words_joined(std::string_view header) {
    std::string joined;
    EncodedRun run;
    std::size_t position = 0;
    while (const std::optional<EncodedWord> word = find_encoded_word(header, position)) {
        const std::string_view between = header.substr(position, word->start - position);
        if (!std::ranges::all_of(between, is_ascii_space)) joined.append(run.take_word()).append(between);
        run.add(*word);
        position = word->stop;
    }
    return joined.append(run.take_word()).append(header.substr(position));
}

// In `name*=label'language'value` (RFC 2231), puts Latin-1 in the label's place and returns the label.
std::optional<std::string> swap_label(std::string& header, const std::string& name) {
    const std::string lower = ascii_lower(header);
    const std::size_t key = std::min(lower.find(name + "*="), lower.find(name + "*0*="));
    const std::size_t start =
        key == std::string::npos ? key : lower.find_first_not_of(" \t\"", lower.find('=', key) + 1);
    const std::size_t stop = lower.find_first_of("';", start);
    if (stop == std::string::npos || lower[stop] != '\'') return std::nullopt;
    header.replace(start, stop - start, "iso-8859-1");
    return lower.substr(start, stop - start);
}

std::string_view raw_header(GMimeObject* object, const char* name) {
    GMimeHeader* header = g_mime_header_list_get_header(g_mime_object_get_header_list(object), name);
    const char* value = header == nullptr ? nullptr : g_mime_header_get_raw_value(header);
    return value == nullptr ? "" : value;
}

std::string as_text(const std::string& prepared) {
    return repair_utf8(or_empty(GlibText(g_mime_utils_header_decode_text(nullptr, prepared.c_str())).get()));
}

}  // namespace

// The header on one line, with each run of encoded words as a single word that GMime reads whole.
std::string MailHeaders::prepared(std::string_view raw) const {
    std::string line(raw);
    if (unlabelled_ && !is_utf8(raw)) line = Utf8Text(raw, *unlabelled_).view();
    std::erase_if(line, [](char letter) { return letter == '\r' || letter == '\n'; });
    return with_words_joined(or_empty(g_strstrip(line.data())));
}

std::string MailHeaders::subject(GMimeMessage* message) const {
    return as_text(prepared(raw_header(GMIME_OBJECT(message), "Subject")));
}

std::string MailHeaders::addresses(GMimeMessage* message, const char* name) const {
    GMimeHeaderList* headers = g_mime_object_get_header_list(GMIME_OBJECT(message));
    std::string all;
    for (int index = 0; index < g_mime_header_list_get_count(headers); ++index) {
        GMimeHeader* header = g_mime_header_list_get_header_at(headers, index);
        if (g_ascii_strcasecmp(g_mime_header_get_name(header), name) != 0) continue;
        const std::string line = prepared(or_empty(g_mime_header_get_raw_value(header)));
        const Handle<InternetAddressList, g_object_unref> list(
            internet_address_list_parse(nullptr, line.c_str()));
        std::string text =
            list ? or_empty(GlibText(internet_address_list_to_string(list.get(), nullptr, FALSE)).get()) : "";
        // What is no address, such as a name alone, is kept as it was written.
        if (text.empty()) text = as_text(line);
        if (!text.empty()) all.append(all.empty() ? "" : ", ").append(text);
    }
    return repair_utf8(std::move(all));
}

Json::Object MailHeaders::describe(GMimeMessage* message) const {
    GDateTime* date = g_mime_message_get_date(message);
    const std::string title = subject(message);
    return {
        {"title", title},
        {"subject", title},
        {"from", addresses(message, "From")},
        {"to", addresses(message, "To")},
        {"cc", addresses(message, "Cc")},
        {"date",
         date == nullptr ? "" : or_empty(GlibText(g_date_time_format(date, "%Y-%m-%dT%H:%M:%S%:z")).get())},
        {"message_id", repair_utf8(or_empty(g_mime_message_get_message_id(message)))}};
}

std::string MailHeaders::parameter(GMimeObject* part, const char* header, const std::string& name) const {
    const std::string_view raw = raw_header(part, header);
    const std::size_t start = raw.find(';');
    if (start == std::string::npos) return "";
    std::string line(raw.substr(start + 1));
    const std::optional<std::string> label = swap_label(line, name);
    // A value in numbered pieces may be cut inside an encoded word, so GMime has to join them first.
    const bool is_in_pieces = ascii_lower(line).find(name + "*0=") != std::string::npos;
    if (!label && !is_in_pieces) line = prepared(line);
    const Handle<GMimeParamList, g_object_unref> list(g_mime_param_list_parse(nullptr, line.c_str()));
    GMimeParam* found = list ? g_mime_param_list_get_parameter(list.get(), name.c_str()) : nullptr;
    std::string value = repair_utf8(or_empty(found == nullptr ? nullptr : g_mime_param_get_value(found)));
    if (!label) return is_in_pieces ? as_text(prepared(value)) : value;
    // Read as Latin-1, the value has a character for each of its bytes.
    const GlibText bytes(g_convert(value.c_str(), -1, "ISO-8859-1", "UTF-8", nullptr, nullptr, nullptr));
    return bytes ? to_utf8(bytes.get(), *label) : value;
}

std::string MailHeaders::file_name(GMimeObject* part) const {
    const std::string name = parameter(part, "Content-Disposition", "filename");
    return name.empty() ? parameter(part, "Content-Type", "name") : name;
}

}  // namespace weirline::stages
