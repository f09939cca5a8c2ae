#include "lib/formats/archive.hpp"

#include "lib/common/handle.hpp"
#include "lib/text/utf8_text.hpp"

#include <weirline/text.hpp>

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <clocale>

namespace weirline::stages {
namespace {

constexpr Bytes archive_block = kibibytes(64);
constexpr Bytes longest_zip_header = kibibytes(8);

// libarchive gives names in the thread's character set, and loses those that do not fit it.
class Utf8Names {
public:
    explicit Utf8Names(locale_t utf8) : before_(uselocale(utf8)) {}
    Utf8Names(const Utf8Names&) = delete;
    ~Utf8Names() { uselocale(before_); }

private:
    locale_t before_;
};

bool is_finder_litter(std::string_view path) {
    const std::string_view name = path.substr(path.rfind('/') + 1);
    return name.starts_with("._") || name == ".DS_Store";
}

// Keeps two paths apart when their character set is not known.
std::string with_bytes_escaped(std::string_view path) {
    std::string escaped;
    for (const char& byte : path) {
        const std::string_view one(&byte, 1);
        escaped += is_utf8(one) ? std::string(one) : percent_encode(one);
    }
    return escaped;
}

// Whether the local header that `bytes` end with holds `name` as raw bytes, without the flag for UTF-8.
// libarchive does not tell.
bool has_raw_name(std::string_view bytes, std::string_view name) {
    constexpr std::size_t flags_at = 6;
    constexpr std::size_t name_at = 30;
    constexpr char utf8_flag = 0x08;  // In the second byte of the flags.
    const std::size_t start = bytes.rfind("PK\3\4");
    if (start == std::string_view::npos || start + name_at > bytes.size()) return false;
    std::string raw(bytes.substr(start + name_at, name.size()));
    std::ranges::replace(raw, '\\', '/');
    return (bytes[start + flags_at + 1] & utf8_flag) == 0 && raw == name;
}

class Archive final : public Container {
public:
    // It is a tar file if there is a `tape`, and else a zip file.
    Archive(Input* tape, std::unique_ptr<BodyStream> file, UnpackLimit& limit, Notes& notes,
            std::optional<Charset> charset)
        : tape_(tape), file_(std::move(file)), limit_(limit), notes_(notes), charset_(std::move(charset)) {
        if (!archive_) throw std::bad_alloc();
        const Utf8Names names(utf8_.get());
        if (tape_ != nullptr) {
            archive_read_support_format_tar(archive_.get());
            archive_read_set_options(archive_.get(), "read_concatenated_archives");
        } else {
            archive_read_support_format_zip_seekable(archive_.get());
            archive_read_set_seek_callback(archive_.get(), seek);
        }
        if (archive_read_open(archive_.get(), this, nullptr, feed, nullptr) != ARCHIVE_OK) fail();
    }

    std::optional<Part> next() override {
        const Utf8Names names(utf8_.get());
        archive_entry* entry = nullptr;
        while (read_header(entry)) {
            const char* path = archive_entry_pathname(entry);
            std::string name = path == nullptr ? "unnamed" : decoded(path);
            if (name.starts_with("./")) name.erase(0, 2);
            if (archive_entry_filetype(entry) == AE_IFDIR || is_finder_litter(name)) continue;
            if (archive_entry_filetype(entry) != AE_IFREG || archive_entry_hardlink(entry) != nullptr) {
                notes_.count("links and devices in archives skipped", 1);
                continue;
            }
            Part part{.name = name, .file_name = name};
            if (archive_entry_is_encrypted(entry) != 0) {
                part.error = Error{"encrypted", "it is encrypted"};
                return part;
            }
            if (archive_entry_size_is_set(entry) != 0) part.size = archive_entry_size(entry);
            grows_ = tape_ == nullptr || archive_entry_sparse_count(entry) > 0;
            part.stream = std::make_shared<FunctionStream>(std::bind_front(&Archive::read_content, this));
            return part;
        }
        return std::nullopt;
    }

private:
    std::string decoded(std::string_view path) {
        if (is_utf8(path) && !only_looks_like_utf8(path)) return std::string(path);
        if (charset_ && !charset_->is_utf8() && !charset_->is_wide())
            return std::string(Utf8Text(path, *charset_).view());
        // The zip format has a default, and tar has none.
        return tape_ == nullptr ? std::string(Utf8Text(path, Charset{"IBM437"}).view())
                                : with_bytes_escaped(path);
    }

    // In a character set of two bytes, such as GBK, many a short name is valid UTF-8 as well.
    bool only_looks_like_utf8(std::string_view path) {
        if (!file_ || !charset_ || count_code_points(path) == path.size() || charset_->is_single_byte() ||
            charset_->name.starts_with("UTF-"))
            return false;
        const auto stop = static_cast<std::size_t>(archive_filter_bytes(archive_.get(), 0));
        const std::size_t start = stop - std::min(stop, longest_zip_header.count);
        const std::size_t position = file_->position();
        std::string bytes;
        file_->seek(start);
        file_->read(bytes);
        file_->seek(position);
        return has_raw_name(std::string_view(bytes).substr(0, stop - start), path);
    }

    bool read_header(archive_entry*& entry) {
        const int status = archive_read_next_header(archive_.get(), &entry);
        if (status == ARCHIVE_OK || status == ARCHIVE_WARN) return true;
        if (status != ARCHIVE_EOF || feed_error_) fail();
        // libarchive accepts a tar file that stops between two parts, without the blocks that end one.
        if (tape_ != nullptr &&
            archive_filter_bytes(archive_.get(), 0) == archive_read_header_position(archive_.get()))
            tape_->fail({"corrupt", "the tar file is cut short"});
        return false;
    }

    bool read_content(std::string& out) {
        const la_ssize_t size = archive_read_data(archive_.get(), content_.data(), content_.size());
        if (size < 0) fail();
        if (grows_) limit_.count_unpacked(size);
        out.append(content_, 0, size);
        return size > 0;
    }

    [[noreturn]] void fail() {
        if (feed_error_) throw StageError(*feed_error_);
        const char* cause = archive_error_string(archive_.get());
        const Error error{"corrupt", std::string(tape_ != nullptr ? "the tar" : "the zip") +
                                         " file is cut short or damaged: " +
                                         std::string(trim(cause == nullptr ? "it cannot be read" : cause))};
        if (tape_ != nullptr) tape_->fail(error);
        throw StageError(error);
    }

    static la_ssize_t feed(archive* /*archive*/, void* context, const void** block) noexcept {
        auto& self = *static_cast<Archive*>(context);
        try {
            self.fed_.clear();
            self.tape_ != nullptr ? self.tape_->read(self.fed_) : self.file_->read(self.fed_);
            *block = self.fed_.data();
            return std::ssize(self.fed_);
        } catch (...) {
            self.feed_error_ = current_error();
            return ARCHIVE_FATAL;
        }
    }

    static la_int64_t seek(archive* /*archive*/, void* context, la_int64_t offset, int whence) noexcept {
        BodyStream& file = *static_cast<Archive*>(context)->file_;
        const std::size_t base = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? file.position() : file.size();
        const auto position = static_cast<la_int64_t>(base + static_cast<std::size_t>(offset));
        if (position < 0) return ARCHIVE_FATAL;
        file.seek(position);
        return position;
    }

    Input* tape_;
    std::unique_ptr<BodyStream> file_;
    UnpackLimit& limit_;
    Notes& notes_;
    std::optional<Charset> charset_;
    std::string fed_;
    std::string content_ = std::string(archive_block.count, '\0');
    std::optional<Error> feed_error_;
    bool grows_ = false;  // The current part is larger than what is read for it.
    Handle<std::remove_pointer_t<locale_t>, freelocale> utf8_{newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr)};
    Handle<archive, archive_read_free> archive_{archive_read_new()};
};

}  // namespace

std::unique_ptr<Container> open_tar(Input& input, UnpackLimit& limit, Notes& notes,
                                    const std::optional<Charset>& charset) {
    return std::make_unique<Archive>(&input, nullptr, limit, notes, charset);
}

std::unique_ptr<Container> open_zip(std::unique_ptr<BodyStream> file, UnpackLimit& limit, Notes& notes,
                                    const std::optional<Charset>& charset) {
    return std::make_unique<Archive>(nullptr, std::move(file), limit, notes, charset);
}

}  // namespace weirline::stages
