#include "lib/formats/mail.hpp"

#include "lib/common/handle.hpp"
#include "lib/formats/mail_headers.hpp"
#include "lib/formats/mbox.hpp"

#include <weirline/text.hpp>

#include <algorithm>
#include <mutex>
#include <set>

namespace weirline::stages {
namespace {

template <class T>
using Object = Handle<T, g_object_unref>;

bool has_type(GMimeObject* object, const char* type, const char* subtype) {
    return g_mime_content_type_is_type(g_mime_object_get_content_type(object), type, subtype) != 0;
}

// Whether it is the message's own text, and not something attached.
bool is_own_text(GMimeObject* object) {
    return GMIME_IS_PART(object) && has_type(object, "text", "*") &&
           MailHeaders().file_name(object).empty() && g_mime_part_is_attachment(GMIME_PART(object)) == 0;
}

std::string content_of(GMimeObject* object) {
    const Object<GMimeStream> stream(g_mime_stream_mem_new());
    if (GMIME_IS_MESSAGE_PART(object)) {
        if (GMimeMessage* message = g_mime_message_part_get_message(GMIME_MESSAGE_PART(object)))
            g_mime_object_write_to_stream(GMIME_OBJECT(message), nullptr, stream.get());
    } else if (GMimeDataWrapper* content = g_mime_part_get_content(GMIME_PART(object))) {
        // The line ends of a message's text are those of the system that saved it.
        const Object<GMimeStream> filtered(g_mime_stream_filter_new(stream.get()));
        if (is_own_text(object) &&
            g_mime_data_wrapper_get_encoding(content) != GMIME_CONTENT_ENCODING_BASE64) {
            const Object<GMimeFilter> line_ends(g_mime_filter_dos2unix_new(0));
            g_mime_stream_filter_add(GMIME_STREAM_FILTER(filtered.get()), line_ends.get());
        }
        g_mime_data_wrapper_write_to_stream(content, filtered.get());
        g_mime_stream_flush(filtered.get());
    }
    const GByteArray* bytes = g_mime_stream_mem_get_byte_array(GMIME_STREAM_MEM(stream.get()));
    return {bytes->data, bytes->data + bytes->len};
}

bool is_blank_text(GMimeObject* object) { return is_own_text(object) && trim(content_of(object)).empty(); }

// Mail programs that write raw bytes into headers use the character set of the message's text.
std::optional<Charset> charset_of_text(GMimeMessage* message) {
    GMimeObject* object = g_mime_message_get_mime_part(message);
    while (GMIME_IS_MULTIPART(object) && g_mime_multipart_get_count(GMIME_MULTIPART(object)) > 0)
        object = g_mime_multipart_get_part(GMIME_MULTIPART(object), 0);
    if (object == nullptr) return std::nullopt;
    const auto charset =
        Charset::named(or_empty(g_mime_object_get_content_type_parameter(object, "charset")));
    return charset && charset->name.starts_with("UTF-") ? std::nullopt : charset;
}

// Where the text starts, if no empty line parts it from the headers. GMime would drop its first paragraph.
std::optional<std::size_t> unparted_text(std::string_view message) {
    std::optional<std::size_t> text;
    std::size_t start = 0;
    while (start < message.size() && message[start] != '\n' && message[start] != '\r') {
        const std::string_view line = message.substr(start, message.find('\n', start) - start);
        if (is_header_line(line)) {
            // A stray line would shift the digits of such a body.
            if (ascii_lower(trim(line)).ends_with("base64")) return std::nullopt;
            text.reset();
        } else if (!text && start > 0 && !is_ascii_space(line.front())) {
            text = start;
        }
        start += line.size() + 1;
    }
    return text;
}

// Plain text is what its author wrote. Failing that, the last is the richest.
int best_alternative(GMimeMultipart* multipart) {
    int best = 0;
    for (int index = 0; index < g_mime_multipart_get_count(multipart); ++index) {
        GMimeObject* child = g_mime_multipart_get_part(multipart, index);
        if (is_blank_text(child)) continue;
        if (has_type(child, "text", "plain")) return index;
        if (has_type(child, "text", "html") || GMIME_IS_MULTIPART(child)) best = index;
    }
    return best;
}

class Mail final : public Container {
public:
    Mail(std::string_view bytes, const std::optional<Charset>& charset) {
        static std::once_flag initialised;
        std::call_once(initialised, g_mime_init);
        if (bytes.starts_with(utf8_bom)) bytes.remove_prefix(utf8_bom.size());
        while (!bytes.empty() && is_ascii_space(bytes.front())) bytes.remove_prefix(1);
        if (const std::optional<std::size_t> text = unparted_text(bytes)) {
            parse(std::string(bytes).insert(*text, "\n"));
        } else if (!bytes.empty()) {
            parse(bytes);
        }
        if (!message_) throw StageError("corrupt", "it is not a mail message, which starts with headers");
        headers_ = MailHeaders(charset ? charset : charset_of_text(message_.get()));
        doc_ = headers_.describe(message_.get());
        GMimeObject* top = g_mime_message_get_mime_part(message_.get());
        // GMime takes a message of headers alone for a cut one.
        if (top != nullptr && bytes.ends_with('\n') && is_blank_text(top)) damage_.reset();
        if (top != nullptr) collect(top, true);
    }

    std::optional<Part> next() override {
        while (next_ < leaves_.size()) {
            Part part = part_for(leaves_[next_++]);
            if (part.body && is_own_text(leaves_[next_ - 1]) && trim(part.body->loaded).empty()) continue;
            has_given_ = true;
            return part;
        }
        if (damage_) throw StageError("corrupt", *damage_);
        if (std::exchange(has_given_, true)) return std::nullopt;
        // The headers are all there is.
        return Part{.name = "1", .doc = doc_, .body = std::make_shared<const Body>(Body{"", "text/plain"})};
    }

private:
    void parse(std::string_view bytes) {
        const Object<GMimeStream> stream(g_mime_stream_mem_new_with_buffer(bytes.data(), bytes.size()));
        const Object<GMimeParser> parser(g_mime_parser_new_with_stream(stream.get()));
        const Handle<GMimeParserOptions, g_mime_parser_options_free> options(g_mime_parser_options_new());
        g_mime_parser_options_set_warning_callback(options.get(), note_damage, this);
        message_.reset(g_mime_parser_construct_message(parser.get(), options.get()));
    }

    static void note_damage(gint64 /*offset*/, GMimeParserWarning warning, const gchar* /*item*/,
                            gpointer self) {
        std::optional<const char*>& damage = static_cast<Mail*>(self)->damage_;
        if (warning == GMIME_WARN_TRUNCATED_MESSAGE) damage = "the message is cut short";
        if (warning == GMIME_CRIT_MULTIPART_WITHOUT_BOUNDARY)
            damage = "the message has parts but no boundary";
        if (warning == GMIME_CRIT_NESTING_OVERFLOW) damage = "the message's parts are nested too deeply";
    }

    // An alternative that is not chosen may still hold attachments.
    void collect(GMimeObject* object, bool wants_text) {
        if (!GMIME_IS_MULTIPART(object) || has_type(object, "multipart", "encrypted")) {
            const bool is_signature = has_type(object, "application", "pgp-signature") ||
                                      has_type(object, "application", "pkcs7-signature") ||
                                      has_type(object, "application", "x-pkcs7-signature");
            if (!is_signature && (wants_text || !is_own_text(object))) leaves_.push_back(object);
            return;
        }
        GMimeMultipart* multipart = GMIME_MULTIPART(object);
        const int count = g_mime_multipart_get_count(multipart);
        if (count == 0 && !damage_) damage_ = "the message's boundary is not found in it";
        const int chosen = has_type(object, "multipart", "alternative") ? best_alternative(multipart) : -1;
        for (int index = 0; index < count; ++index)
            collect(g_mime_multipart_get_part(multipart, index),
                    wants_text && (chosen < 0 || index == chosen));
    }

    Part part_for(GMimeObject* object) {
        const std::string file_name = headers_.file_name(object);
        Part part{.name = file_name.empty() ? std::to_string(next_) : file_name, .doc = doc_};
        while (!names_.insert(part.name).second) part.name = std::to_string(next_) + "-" + part.name;
        if (GMIME_IS_MULTIPART(object)) {
            part.error = Error{"encrypted", "the message is encrypted"};
            return part;
        }
        std::string type = or_empty(
            GlibText(g_mime_content_type_get_mime_type(g_mime_object_get_content_type(object))).get());
        for (const char* name : {"charset", "format", "delsp"}) {
            if (const char* value = g_mime_object_get_content_type_parameter(object, name))
                type.append("; ").append(name).append("=").append(value);
        }
        part.body = std::make_shared<const Body>(Body{content_of(object), std::move(type), file_name});
        return part;
    }

    std::optional<const char*> damage_;
    Object<GMimeMessage> message_;
    MailHeaders headers_;
    Json::Object doc_;
    std::vector<GMimeObject*> leaves_;
    std::set<std::string> names_;
    std::size_t next_ = 0;
    bool has_given_ = false;
};

}  // namespace

std::unique_ptr<Container> open_mail(std::string_view bytes, const std::optional<Charset>& charset) {
    return std::make_unique<Mail>(bytes, charset);
}

}  // namespace weirline::stages
