#include "lib/formats/content.hpp"

#include "lib/formats/sheets/sheet_parts.hpp"
#include "lib/formats/sitemap.hpp"
#include "lib/text/content_type.hpp"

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

// A smaller document is covered by the stage's footprint.
constexpr Bytes least_large = kibibytes(128);

bool is_compression(std::string_view type) {
    const Format& format = format_of_type(type);
    return format.is("application/gzip") || format.is("application/zstd");
}

bool says_nothing(std::string_view type) {
    // Servers and mail programs make these up, to have a file saved and not shown.
    static constexpr auto made_up = std::to_array<std::string_view>(
        {"application/binary", "application/download", "application/force-download", "application/unknown",
         "application/x-download"});
    return type.empty() || type.ends_with("/octet-stream") || std::ranges::count(made_up, type) > 0;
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
    return std::ranges::count(format_of_type(by_name).mislabels, declared) > 0;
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

const std::shared_ptr<Input>& Content::shared_input() {
    if (!input_) {
        auto stream = std::make_shared<BodyStream>(kept_, context_.limit, is_input_);
        size_ = stream->size();
        input_ = std::make_shared<Input>(std::move(stream));
    }
    return input_;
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
        return !type.empty() && (layers_ == 0 || !is_compression(type));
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
    if ((is_outermost_ && (options.type || (options.field && !options.base64))) ||
        !parameter_of(declared_type_, sheet_parameter).empty())
        return;
    const Format& stated = format_of_type(type_);
    const std::string start(head(mark_size).substr(0, glanced.count));
    if (starts_like_pdf(start)) {
        if (!stated.is("application/pdf")) type_ = "application/pdf";
    } else if (stated.is_written_as_text && std::ranges::any_of(start, is_binary_byte)) {
        if (labelled_charset().value_or(Charset()).is_wide()) return;
        std::string shown = context_.tools.sniffer.type_of(head(sniffed.count));
        if (!says_nothing(shown) && !format_of_type(shown).is_written_as_text) type_ = std::move(shown);
    } else if ((stated.is("text/html") || stated.is("application/xhtml+xml") || type_ == "text/plain") &&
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
    if (is_compression(type_)) {
        // A transfer may have undone the compression that the name or the type still speaks of.
        type_ = context_.tools.sniffer.type_of(head(sniffed.count));
        if (says_nothing(type_) || head(1).empty())
            throw StageError("corrupt", "it does not start like gzip or zstd data");
        const std::string_view by_name = type_for_extension(content_extension(file_name_));
        if (type_ == "text/plain" && !by_name.empty()) type_ = by_name;
    }
    if (type_.empty()) {
        type_ = context_.tools.sniffer.type_of(head(sniffed.count));
    } else {
        correct_type();
    }
    format_ = &format_of_type(type_);
    if (format_->is("application/xml") && starts_like_sitemap(head(sniffed.count).substr(0, sniffed.count)))
        format_ = &format_of_type(sitemap_type);
    if (format_->is_data() && context_.options.data_as_text) format_ = &format_of_type("text/plain");
    if (context_.options.ocr.is_on && std::ranges::count(image_format().types, type_) > 0)
        format_ = &image_format();
    if (converter() != nullptr) format_ = &converted_format();
}

bool Content::needs_loading() const {
    return format_->access == Format::Access::seekable ? !kept_ || layers_ > 0
                                                       : format_->access == Format::Access::loaded;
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

std::size_t Content::working_memory(bool is_held) const {
    const std::size_t size = loaded_->loaded.size();
    if (size < least_large.count) return extra_memory_;
    if (format_->is("application/json"))
        return (is_held ? 0 : size) + json_memory(loaded_->loaded, context_.options.most_json);
    // The footprint, which covers a text beside the input's bytes, does not grow for a part.
    return extra_memory_ + (format_->memory_factor + (is_held ? 0 : 3)) * size;
}

std::optional<Charset> Content::labelled_charset() {
    const DecodeOptions& options = context_.options;
    // A field is text already, whatever its markup says.
    if (is_outermost_ && options.field && !options.base64) return Charset();
    if (!parameter_of(declared_type_, sheet_parameter).empty()) return Charset();
    if (options.charset) return options.charset;
    if (auto marked = Charset::marked(head(mark_size))) return marked;
    const std::string label = is_outermost_ && options.type ? charset_label_of(*options.type) : "";
    return Charset::named(label.empty() ? charset_label_of(declared_type_) : label);
}

std::optional<Charset> Content::charset() {
    const std::optional<Charset> labelled = labelled_charset();
    return labelled || !type_.ends_with("xml") ? labelled : Charset::declared_in_xml(head(glanced.count));
}

std::unique_ptr<BodyStream> Content::seekable() const {
    return std::make_unique<BodyStream>(loaded_ ? loaded_ : kept_, context_.limit, is_input_ && layers_ == 0);
}

const std::shared_ptr<const Body>& Content::package() {
    const std::shared_ptr<const Body>& body = loaded_ ? loaded_ : kept_;
    if (is_input_ && layers_ == 0) context_.limit.count_packed(seekable()->size());
    return body;
}

const std::vector<std::string>* Content::converter() const {
    for (const auto& [name, command] : context_.options.convert) {
        if (name == type_ || name == extension_of(file_name_) || type_for_extension(name) == type_)
            return &command;
    }
    return nullptr;
}

void Content::count_as_packed() const {
    if (is_input_ && layers_ == 0 && !input_) context_.limit.count_packed(loaded_->loaded.size());
}

std::string Content::type_with_parameters() const {
    return type_ + declared_type_.substr(std::min(declared_type_.find(';'), declared_type_.size()));
}

std::optional<Document> Content::read(std::string_view address) try {
    if (!format_->is_supported()) {
        throw StageError("unsupported",
                         "cannot decode " + in_quotes(type_) +
                             (type_.starts_with("image/") ? R"(; "ocr" reads its text)"
                                                          : R"(; "convert" gives it to a program)") +
                             R"(, "unsupported: skip" passes over it)" +
                             (is_outermost_ ? R"(, and "type" overrides its type)" : ""));
    }
    std::optional<Document> document = format_->read(*this, address);
    ++tries_;
    return document;
} catch (const NeedsMemory& need) {
    extra_memory_ = need.bytes;
    return std::nullopt;
}

void Content::finish() {
    if (format_->access == Format::Access::streamed) input().skip_rest();
}

}  // namespace weirline::stages
