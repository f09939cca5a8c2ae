#include "builtin.hpp"
#include "decode/base64.hpp"
#include "decode/html_page.hpp"
#include "decode/media_type.hpp"
#include "decode/utf8_text.hpp"
#include "support/charset.hpp"

#include <weirline/record.hpp>
#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

namespace weirline::stages {
namespace {

// The text beside the bytes. A large page's tree, or large JSON, asks for more when it is met.
constexpr Footprint text_footprint{.times_input = 2};
constexpr std::size_t tree_times_input = 16;
constexpr Bytes least_large = kibibytes(128);

struct DecodeOptions : HtmlOptions {
    std::optional<Charset> charset;
    std::optional<std::string> type;
    std::optional<FieldPath> field;
    bool base64 = false;
    std::optional<FieldPath> into;
    Bytes max_size = mebibytes(64);
};

bool is_html(std::string_view type) { return type == "text/html" || type == "application/xhtml+xml"; }
bool is_json(std::string_view type) { return type.ends_with("/json") || type.ends_with("+json"); }
bool is_text(std::string_view type) {
    return type.starts_with("text/") || type.ends_with("xml") || type.ends_with("javascript") ||
           type.ends_with("yaml") || type.ends_with("ndjson");
}

class Decoder final : public Worker {
public:
    explicit Decoder(const DecodeOptions& options) : options_(options) {}

    Step step(Call& call) override {
        auto& record = call.input().as<Record>();
        const std::shared_ptr<const Body> body = body_of(record);
        if (body->bytes.size() > options_.max_size.count) {
            throw StageError("too_large",
                             "the document is larger than max_size, " + to_string(options_.max_size));
        }
        const std::string type = type_of(*body);
        if (!is_html(type) && !is_json(type) && !is_text(type)) {
            throw StageError("unsupported",
                             "cannot decode " + in_quotes(type) + "; if it is really text, set \"type\"");
        }

        const std::size_t size = body->bytes.size();
        if ((is_html(type) || is_json(type)) && size >= least_large.count &&
            !call.hold(tree_times_input * size))
            return Step::wait;

        const std::optional<Charset> charset = declared_charset(*body);
        Json::Object doc{{"type", type}};
        Json content;
        std::size_t replaced = 0;
        if (is_html(type)) {
            Page page = html_.read(body->bytes, charset, "", call.stop_token());
            doc.push_back({"title", std::move(page.title)});
            content = std::move(page.text);
            replaced = page.replaced;
        } else {
            const Utf8Text text(body->bytes, charset.value_or(Charset()));
            content = is_json(type) ? json_.parse(text.view()) : Json(std::string(text.view()));
            replaced = text.replaced();
        }
        call.notes().count("invalid byte sequences replaced by U+FFFD", replaced);

        const std::string_view name = is_json(type) ? "data" : "text";
        if (options_.into || (options_.field && options_.field->text() == name)) {
            record.set(options_.into ? *options_.into : *options_.field, std::move(content));
        } else {
            record.set_learnt(name, std::move(content), call.notes(), "set \"into\" to use another name");
        }
        record.set_learnt("doc", std::move(doc), call.notes(),
                          "give that field another name first, with a transform's \"rename\"");
        if (!options_.field) record.body.reset();
        call.emit(std::move(record));
        return Step::done;
    }

    void abandon() noexcept override { html_.release(); }

private:
    std::shared_ptr<const Body> body_of(const Record& record) const {
        if (!options_.field) {
            if (record.body) return record.body;
            throw StageError("no_body",
                             "the record has no body; fetch one, read with format: files, or give \"field\"");
        }
        const Json& value = record.at(*options_.field);
        if (!value.is(Json::Type::string)) {
            throw StageError("wrong_type", "the field " + in_quotes(options_.field->text()) + " is " +
                                               std::string(describe(value.type())) + ", not text");
        }
        return std::make_shared<const Body>(
            Body{options_.base64 ? decode_base64(value.text()) : std::string(value.text())});
    }

    std::string type_of(const Body& body) {
        if (options_.type) return essence_of(*options_.type);
        std::string type = essence_of(body.type);
        if (type.empty() || type == "application/octet-stream")
            type = type_for_extension(extension_of(body.name));
        return type.empty() ? sniffer_.type_of(body.bytes) : type;
    }

    std::optional<Charset> declared_charset(const Body& body) const {
        // A field is text already, whatever its markup says.
        if (options_.field && !options_.base64) return Charset();
        if (options_.charset) return options_.charset;
        if (auto marked = Charset::marked(body.bytes)) return marked;
        std::string label = charset_label_of(options_.type.value_or(""));
        if (label.empty()) label = charset_label_of(body.type);
        return label.empty() ? std::nullopt : std::optional(charset_named(label));
    }

    const DecodeOptions& options_;
    PageReader html_{options_};
    JsonParser json_;
    TypeSniffer sniffer_;
};

void build(DecodeOptions options, StageDraft& draft) {
    if (options.base64 && !options.field) draft.problem("base64", R"("base64" needs "field")");
    if (options.type && options.type->find('/') == std::string::npos) {
        options.type = type_for_extension(ascii_lower(*options.type));
        if (options.type->empty()) draft.problem("type", "\"type\" must be a media type such as text/html");
    }
    draft.default_footprint(text_footprint);
    draft.plan.make_work = work_with<Decoder>(std::move(options));
}

}  // namespace

StageKind decode_kind() {
    return define_stage(
        "decode", Role::inner, "Turns a body into text or data.",
        html_option_set<DecodeOptions>()
            .option("charset", &DecodeOptions::charset,
                    "Overrides the character set that a document declares.")
            .option("type", &DecodeOptions::type, "Overrides the media type: text/html, or just html.")
            .option("field", &DecodeOptions::field, "Decodes this field in place of the body.")
            .option("base64", &DecodeOptions::base64, "The field is base64.")
            .option("into", &DecodeOptions::into, "The field for the result, in place of `text` or `data`.")
            .option("max_size", &DecodeOptions::max_size, "The largest document.", a_limit),
        build);
}

}  // namespace weirline::stages
