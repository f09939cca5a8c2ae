#include "decode/side_thread.hpp"
#include "decode/walk.hpp"
#include "lib/common/base64.hpp"
#include "lib/process/subprocess.hpp"
#include "lib/text/content_type.hpp"

#include <weirline/json_memory.hpp>
#include <weirline/stage_kind.hpp>
#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

namespace weirline::stages {
namespace {

// The text beside the bytes. A large page's tree, large JSON or a container asks for more when it is met.
constexpr Footprint text_footprint{.times_input = 2};
// The side thread goes on until it has this much, or for this long, so that hand-overs are few.
constexpr Bytes most_gathered = mebibytes(1);
constexpr Duration longest_gathering = std::chrono::milliseconds(20);

class Decoder final : public Worker {
public:
    explicit Decoder(const DecodeOptions& options) : options_(options) {}

    Step step(Call& call) override {
        if (call.starting()) begin(call);
        if (side_.is_busy()) return Step::wait;
        while (found_.empty() && !walk_->is_done()) {
            if (walk_->memory_wanted() > held_ && !call.hold(walk_->memory_wanted())) return Step::wait;
            held_ = walk_->memory_wanted();
            if (walk_->must_wait()) {
                side_.run([this] { gather(); }, call.waker());
                return Step::wait;
            }
            if (std::optional<Finding> found = walk_->step()) return give(std::move(*found), call);
        }
        if (found_.empty()) return end();
        Finding found = std::move(found_.front());
        found_.pop_front();
        return give(std::move(found), call);
    }

    // The call's token has been stopped, so the side thread is about to return.
    void abandon() noexcept override {
        side_.await_idle();
        end();
    }

private:
    void begin(Call& call) {
        const auto& record = call.input().as<Record>();
        const std::optional<Bookmark> mark = Bookmark::of(record);
        Json::Object doc = mark ? record.find("doc")->object() : Json::Object();
        std::erase_if(
            doc, [](const Json::Member& member) { return member.name == "part" || member.name == "retry"; });
        const Json* http = record.find("http");
        const Json* url = http == nullptr ? nullptr : http->find("url");
        keeps_body_ = options_.field && !mark;
        held_ = 0;
        walk_.emplace(DecodeContext{options_, tools_, call.notes(), call.stop_token()},
                      keeps_body_ ? field_of(record) : body_of(record), mark.value_or(Bookmark()),
                      std::move(doc), std::string(url == nullptr ? "" : url->text()));
    }

    Step end() {
        found_.clear();
        walk_.reset();
        return Step::done;
    }

    void gather() {
        const TimePoint until = std::chrono::steady_clock::now() + longest_gathering;
        std::size_t bytes = 0;
        while (!walk_->is_done() && walk_->must_wait() && walk_->memory_wanted() <= held_) {
            std::optional<Finding> found = walk_->step();
            if (!found) continue;
            bytes += found->content.byte_size() + found->doc.byte_size() +
                     (found->body ? found->body->loaded.size() : 0);
            found_.push_back(std::move(*found));
            if (bytes >= most_gathered.count || std::chrono::steady_clock::now() >= until) return;
        }
    }

    Step give(Finding found, Call& call) {
        auto& input = call.input().as<Record>();
        if (found.error && found.ends_input) {
            call.fail(std::move(*found.error));
            return end();
        }
        // Setting a nested field can fail, and the failure must show the input as it came.
        const bool takes_input = found.ends_input && !options_.into;
        Record record = takes_input ? std::move(input) : input;
        if (found.error) {
            record.set("doc", std::move(found.doc));
            record.body = std::move(found.body);
            call.fail(std::move(*found.error), Value::of(std::move(record)));
            return Step::more;
        }
        // As a field, the mark stays with the entry through the failure file and a queue.
        if (record.is_from_public_address && std::string_view(found.field) == "sitemap") {
            Json::Object entry = found.content.object();
            entry.push_back({"public", true});
            found.content = std::move(entry);
        }
        if (options_.into || (options_.field && options_.field->text() == found.field)) {
            record.set(options_.into ? *options_.into : *options_.field, std::move(found.content));
        } else {
            record.set_learnt(found.field, std::move(found.content), call.notes(),
                              "set \"into\" to use another name");
        }
        record.set_learnt("doc", std::move(found.doc), call.notes(),
                          "give that field another name first, with a transform's \"rename\"");
        if (!keeps_body_) record.body.reset();
        call.emit(std::move(record));
        return found.ends_input ? end() : Step::more;
    }

    static std::shared_ptr<const Body> body_of(const Record& record) {
        if (record.body) return record.body;
        throw StageError("no_body",
                         "the record has no body; fetch one, read with format: files, or give \"field\"");
    }

    std::shared_ptr<const Body> field_of(const Record& record) const {
        const Json& value = record.at(*options_.field);
        if (!value.is(Json::Type::string)) {
            throw StageError("wrong_type", "the field " + in_quotes(options_.field->text()) + " is " +
                                               std::string(describe(value.type())) + ", not text");
        }
        return std::make_shared<const Body>(
            Body{options_.base64 ? decode_base64(value.text()) : std::string(value.text())});
    }

    const DecodeOptions& options_;
    DecodeTools tools_{options_};
    std::optional<Walk> walk_;
    std::deque<Finding> found_;
    std::size_t held_ = 0;
    bool keeps_body_ = false;
    // While it is busy, the members above are its alone.
    SideThread side_;
};

void build(DecodeOptions options, StageDraft& draft) {
    if (options.base64 && !options.field) draft.problem("base64", R"("base64" needs "field")");
    if (options.type && options.type->find('/') == std::string::npos) {
        options.type = type_for_extension(ascii_lower(*options.type));
        if (options.type->empty()) draft.problem("type", "\"type\" must be a media type such as text/html");
    }
    if (const std::string label = charset_label_of(options.type.value_or(""));
        !label.empty() && !Charset::named(label))
        draft.problem("type", "the character set " + in_quotes(label) + R"( in "type" is unknown)");
    for (auto& [name, command] : options.convert) {
        name = ascii_lower(name.starts_with('.') ? name.substr(1) : name);
        if (command.empty() || !find_program(command.front()))
            draft.problem("convert", command.empty()
                                         ? "the command for " + in_quotes(name) + " is empty"
                                         : "cannot find the program " + in_quotes(command.front()));
    }
    options.most_json = most_json_memory(draft.facts->memory);
    draft.default_footprint(text_footprint);
    draft.plan.shape = Shape::one_to_many;
    draft.plan.make_work = work_with<Decoder>(std::move(options));
}

}  // namespace

StageKind decode_kind() {
    return define_stage(
        "decode", Role::inner,
        "Turns a body into text or data, with a record for each part of an archive, a mail or a table.",
        html_option_set<DecodeOptions>()
            .option("charset", &DecodeOptions::charset,
                    "Overrides the character set that a document declares. By default that one, else UTF-8.")
            .option("type", &DecodeOptions::type,
                    "Overrides the body's media type, but not those of its parts: text/html, or just html. "
                    "By default the declared type, else the extension's, else what the content shows.")
            .option("field", &DecodeOptions::field, "Decodes this field. By default the body is decoded.")
            .option("base64", &DecodeOptions::base64, "The field is base64.")
            .option("into", &DecodeOptions::into,
                    "The field for the result. By default `text`, `data` or `sitemap`.")
            .choice("data", &DecodeOptions::data_as_text,
                    "Whether JSON, JSON Lines, CSV, workbooks and sitemaps are parsed or kept as text.",
                    {{"parse", false}, {"text", true}})
            .choice("unsupported", &DecodeOptions::skips_unsupported,
                    "Whether what has no decoder, such as an image, fails or is skipped and named.",
                    {{"fail", false}, {"skip", true}})
            .option("convert", &DecodeOptions::convert,
                    "Media types or extensions, each with a command that takes such a file on its standard "
                    "input and prints its text.")
            .add({"ocr",
                  "`true`, or `{languages: [eng, deu]}`: tesseract reads images, and PDF pages without text. "
                  "By default it is off.",
                  {}},
                 [](const Config& config, DecodeOptions& options) { read_config(config, options.ocr); })
            .option("delimiter", &DecodeOptions::delimiter, "For CSV. By default it is found in the file.")
            .option("header", &DecodeOptions::header, header_help)
            .option("quotes", &DecodeOptions::quotes, quotes_help)
            .option("max_size", &DecodeOptions::max_size,
                    "The largest document, and the most that a container may unpack to beyond 200 times its "
                    "own size.",
                    a_limit)
            .option("max_depth", &DecodeOptions::max_depth, "How many containers may be inside one another.",
                    a_limit),
        build);
}

void add_decode(Registry& registry) { registry.kinds.push_back(decode_kind()); }

}  // namespace weirline::stages
