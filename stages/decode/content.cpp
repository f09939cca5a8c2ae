#include "decode/content.hpp"

#include "decode/archive.hpp"
#include "decode/mail.hpp"
#include "decode/mbox.hpp"
#include "decode/rows.hpp"
#include "decode/sitemap.hpp"
#include "decode/warc.hpp"

#include <weirline/json_memory.hpp>
#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace weirline::stages {
namespace {

// A smaller part is kept whole even if it could be streamed, so that a failure can show it.
constexpr Bytes always_kept = kibibytes(256);
constexpr Bytes sniffed = kibibytes(256);
constexpr Bytes glanced = kibibytes(1);
constexpr std::size_t mark_size = 4;

bool is_streamed(Media media) {
    return media == Media::tar || media == Media::warc || media == Media::mbox || media == Media::csv ||
           media == Media::json_lines || media == Media::sitemap;
}

bool says_nothing(std::string_view type) {
    // Servers and mail programs make these up, to have a file saved and not shown.
    static constexpr auto made_up = std::to_array<std::string_view>(
        {"application/binary", "application/download", "application/force-download", "application/unknown",
         "application/x-download"});
    return type.empty() || type.ends_with("/octet-stream") || std::ranges::count(made_up, type) > 0;
}

bool is_written_as_text(Media media) {
    return media == Media::text || media == Media::markdown || media == Media::html || media == Media::xml ||
           media == Media::json || media == Media::json_lines || media == Media::csv;
}

// A control character, other than white space and escape.
bool is_binary_byte(char byte) {
    return static_cast<unsigned char>(byte) < ' ' && !is_ascii_space(byte) && byte != '\x1B';
}

// A PDF may be all ASCII, and a text may start with its mark, but then has no objects.
bool starts_like_pdf(std::string_view start) {
    return trim(start).starts_with("%PDF-") && start.find(" obj") != std::string_view::npos;
}

// Whether a server or a mail program is known to give this type to files with such a name.
bool is_mislabelled(std::string_view declared, std::string_view by_name) {
    if (media_of(by_name) == Media::docx)
        return declared == "application/msword" || media_of(declared) == Media::zip;
    return (by_name == "text/csv" && declared == "application/vnd.ms-excel") ||
           (by_name == "text/markdown" && declared == "text/plain");
}

}  // namespace

Content::Content(Part part, DecodeContext& context, bool is_input, bool is_outermost)
    : context_(context),
      is_input_(is_input),
      is_outermost_(is_outermost),
      may_be_cut_(part.may_be_cut),
      declared_type_(part.body ? part.body->type : part.type),
      file_name_(part.body ? part.body->name : part.file_name),
      size_(part.size),
      kept_(std::move(part.body)),
      input_(part.stream ? std::make_shared<Input>(std::move(part.stream)) : nullptr) {
    if (kept_ && !kept_->unread) loaded_ = kept_;
}

Input& Content::input() {
    if (!input_) {
        auto stream = std::make_shared<BodyStream>(kept_, context_.limit, is_input_);
        size_ = stream->size();
        input_ = std::make_shared<Input>(std::move(stream));
    }
    return *input_;
}

std::string_view Content::head(std::size_t size) { return loaded_ ? loaded_->loaded : input().peek(size); }

// Takes off one layer of compression. Its first bytes decide, since servers often mislabel it.
bool Content::unwrap() {
    const Compression compression = compression_marked(head(mark_size));
    if (compression == Compression::none) return false;
    if (++layers_ > context_.options.max_depth)
        throw StageError("too_deep", fmt::format("it is compressed more times than max_depth, {}",
                                                 context_.options.max_depth));
    input();
    input_ = std::make_shared<Input>(unpack(input_, compression, context_.limit, may_be_cut_));
    loaded_.reset();
    size_.reset();
    if (compression_of(file_name_) != Compression::none) file_name_.erase(file_name_.rfind('.'));
    return true;
}

// Empty if only the bytes can tell.
std::string Content::stated_type() const {
    const std::string_view by_name = type_for_extension(extension_of(file_name_));
    const auto holds = [&](std::string_view type) {
        return !type.empty() && (layers_ == 0 || media_of(type) != Media::packed);
    };
    if (is_outermost_ && context_.options.type && holds(essence_of(*context_.options.type)))
        return essence_of(*context_.options.type);
    std::string declared = essence_of(declared_type_);
    if (!says_nothing(declared) && !is_mislabelled(declared, by_name) && holds(declared)) return declared;
    return std::string(holds(by_name) ? by_name : "");
}

// Servers call anything text/html or text/plain, and files get saved under wrong names.
void Content::correct_type() {
    const DecodeOptions& options = context_.options;
    if (is_outermost_ && (options.type || (options.field && !options.base64))) return;
    const Media stated = media_of(type_);
    const std::string start(head(mark_size).substr(0, glanced.count));
    if (starts_like_pdf(start)) {
        if (stated != Media::pdf) type_ = "application/pdf";
    } else if (is_written_as_text(stated) && std::ranges::any_of(start, is_binary_byte)) {
        if (labelled_charset().value_or(Charset()).is_wide()) return;
        std::string shown = context_.reader.sniff_type(head(sniffed.count));
        if (!says_nothing(shown) && !is_written_as_text(media_of(shown))) type_ = std::move(shown);
    } else if ((stated == Media::html || type_ == "text/plain") &&
               start.find("sitemaps.org/schemas/sitemap/") != std::string::npos &&
               starts_like_sitemap(start)) {
        type_ = "application/xml";
    }
}

void Content::identify() {
    if (!kept_ && size_.value_or(0) < always_kept.count &&
        input_->peek(always_kept.count).size() < always_kept.count) {
        loaded_ = kept_ =
            std::make_shared<const Body>(Body{input_->take_buffered(), declared_type_, file_name_});
        input_.reset();
    }
    while (unwrap()) continue;
    type_ = stated_type();
    if (media_of(type_) == Media::packed) {
        // A transfer may have undone the compression that the name or the type still speaks of.
        type_ = context_.reader.sniff_type(head(sniffed.count));
        if (says_nothing(type_) || head(1).empty())
            throw StageError("corrupt", "it does not start like gzip or zstd data");
        const std::string_view by_name = type_for_extension(content_extension(file_name_));
        if (type_ == "text/plain" && !by_name.empty()) type_ = by_name;
    }
    if (type_.empty()) {
        type_ = context_.reader.sniff_type(head(sniffed.count));
    } else {
        correct_type();
    }
    media_ = media_of(type_);
    if (media_ == Media::packed) media_ = Media::unknown;
    if (media_ == Media::xml && starts_like_sitemap(head(sniffed.count).substr(0, sniffed.count)))
        media_ = Media::sitemap;
    const bool is_data = media_ == Media::json || media_ == Media::json_lines || media_ == Media::csv ||
                         media_ == Media::sitemap;
    if (is_data && context_.options.data_as_text) media_ = Media::text;
}

bool Content::needs_loading() const {
    return media_ == Media::zip ? !kept_ || layers_ > 0 : !is_streamed(media_);
}

std::size_t Content::load(std::size_t most) {
    const Bytes max_size = context_.options.max_size;
    const auto check = [&](std::size_t size) {
        if (size <= max_size.count) return;
        throw StageError("too_large", "the document is larger than max_size, " + to_string(max_size));
    };
    if (!loaded_) {
        check(size_.value_or(0));
        if (size_ > most) return *size_;
        most = std::min(most, max_size.count);
        const std::size_t size = input().peek(most + 1).size();
        check(size);
        if (size > most) return size;
        loaded_ = std::make_shared<const Body>(Body{input_->take_buffered(), declared_type_, file_name_});
        if (!kept_) kept_ = loaded_;
    }
    check(loaded_->loaded.size());
    return loaded_->loaded.size();
}

std::size_t Content::memory_of_values() const {
    return json_memory(loaded_->loaded, context_.options.most_json);
}

std::optional<Charset> Content::labelled_charset() {
    const DecodeOptions& options = context_.options;
    // A field is text already, whatever its markup says.
    if (is_outermost_ && options.field && !options.base64) return Charset();
    if (options.charset) return options.charset;
    if (auto marked = Charset::marked(head(mark_size))) return marked;
    const std::string label = is_outermost_ && options.type ? charset_label_of(*options.type) : "";
    return Charset::named(label.empty() ? charset_label_of(declared_type_) : label);
}

std::optional<Charset> Content::charset() {
    const std::optional<Charset> labelled = labelled_charset();
    return labelled || !type_.ends_with("xml") ? labelled : Charset::declared_in_xml(head(glanced.count));
}

bool Content::gives_markdown() const {
    const DecodeOptions& options = context_.options;
    return options.markdown &&
           (media_ == Media::docx || (media_ == Media::html && options.html != HtmlMode::keep));
}

std::unique_ptr<Container> Content::open(const std::string& path) {
    switch (media_) {
        case Media::zip:
            return open_zip(std::make_unique<BodyStream>(loaded_ ? loaded_ : kept_, context_.limit,
                                                         is_input_ && layers_ == 0),
                            context_.limit, context_.notes, context_.options.charset);
        case Media::tar: return open_tar(input(), context_.limit, context_.notes, context_.options.charset);
        case Media::warc: return open_warc(input(), context_.limit, context_.notes);
        case Media::mbox: return open_mbox(input());
        case Media::mail:
            if (is_input_ && layers_ == 0 && !input_) context_.limit.count_packed(loaded_->loaded.size());
            return open_mail(loaded_->loaded, context_.options.charset);
        case Media::sitemap: return open_sitemap(input(), charset());
        case Media::csv:
        case Media::json_lines: {
            input();
            const std::string parameters =
                declared_type_.substr(std::min(declared_type_.find(';'), declared_type_.size()));
            const std::string name = !path.empty() ? path : file_name_.empty() ? "line" : file_name_;
            return open_rows({input_, name, type_ + parameters, charset()}, context_.options, context_.notes);
        }
        default: return nullptr;
    }
}

std::optional<Document> Content::read(std::string_view address) try {
    if (media_ == Media::unknown) {
        throw StageError("unsupported", "cannot decode " + in_quotes(type_) +
                                            R"(; "unsupported: skip" passes over it)" +
                                            (is_outermost_ ? R"(, and "type" overrides its type)" : ""));
    }
    const bool is_binary = media_ == Media::pdf || media_ == Media::docx;
    const DocumentReader::Source source{media_, loaded_, is_binary ? std::nullopt : charset(), address,
                                        tree_memory_};
    if (!is_scanned()) return context_.reader.read(source, context_.limit, context_.notes, context_.stop);
    std::optional<Document> document = DocumentReader::scan(source, context_.notes, context_.stop);
    needs_tree_ = !document;
    return document;
} catch (const NeedsMemory& need) {
    tree_memory_ = need.bytes;
    return std::nullopt;
}

void Content::finish() {
    if (is_streamed(media_)) input().skip_rest();
}

}  // namespace weirline::stages
