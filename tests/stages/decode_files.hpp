#pragma once

// Makes the files that the tests of decode read.

#include "support/workspace.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <random>

namespace weirline::testing {

using Files = std::vector<std::pair<std::string, std::string>>;

inline std::string archive_of(const Files& files, int format, int filter = ARCHIVE_FILTER_NONE,
                              const char* options = "") {
    std::string bytes;
    const std::unique_ptr<archive, decltype(&archive_write_free)> writer(archive_write_new(),
                                                                         archive_write_free);
    archive_write_set_format(writer.get(), format);
    archive_write_add_filter(writer.get(), filter);
    archive_write_set_options(writer.get(), options);
    archive_write_set_bytes_in_last_block(writer.get(), 1);
    const auto append = [](archive*, void* out, const void* block, std::size_t size) {
        static_cast<std::string*>(out)->append(static_cast<const char*>(block), size);
        return static_cast<la_ssize_t>(size);
    };
    archive_write_open(writer.get(), &bytes, nullptr, append, nullptr);
    for (const auto& [name, content] : files) {
        const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(),
                                                                                  archive_entry_free);
        archive_entry_set_pathname(entry.get(), name.c_str());
        archive_entry_set_filetype(entry.get(), name.ends_with('/') ? AE_IFDIR : AE_IFREG);
        archive_entry_set_size(entry.get(), std::ssize(content));
        archive_write_header(writer.get(), entry.get());
        archive_write_data(writer.get(), content.data(), content.size());
    }
    archive_write_close(writer.get());
    return bytes;
}

inline std::string zip(const Files& files, const char* options = "") {
    return archive_of(files, ARCHIVE_FORMAT_ZIP, ARCHIVE_FILTER_NONE, options);
}
inline std::string tar(const Files& files) { return archive_of(files, ARCHIVE_FORMAT_TAR_USTAR); }
inline std::string gzip(const std::string& bytes) {
    return archive_of({{"x", bytes}}, ARCHIVE_FORMAT_RAW, ARCHIVE_FILTER_GZIP);
}
inline std::string zstd(const std::string& bytes) {
    return archive_of({{"x", bytes}}, ARCHIVE_FORMAT_RAW, ARCHIVE_FILTER_ZSTD);
}

inline std::string without_last(const std::string& bytes, std::size_t count) {
    return bytes.substr(0, bytes.size() - count);
}

// Text that hardly compresses.
inline std::string random_letters(std::size_t size) {
    std::minstd_rand random(1);
    std::string text(size, ' ');
    for (char& letter : text) letter = static_cast<char>('a' + random() % 26);
    return text;
}

inline std::string warc_record(const std::string& kind, const std::string& url, const std::string& type,
                               const std::string& block) {
    return "WARC/1.1\r\nWARC-Type: " + kind + "\r\nWARC-Target-URI: " + url + "\r\nContent-Type: " + type +
           "\r\nContent-Length: " + std::to_string(block.size()) + "\r\n\r\n" + block + "\r\n\r\n";
}

inline std::string warc_response(const std::string& url, const std::string& headers, const std::string& body,
                                 const std::string& status = "200 OK") {
    return warc_record("response", url, "application/http; msgtype=response",
                       "HTTP/1.1 " + status + "\r\n" + headers + "\r\n\r\n" + body);
}

inline std::string tiny_gif() { return {"GIF89a\1\0\1\0\0\0\0;", 14}; }

inline Finished decode(const Workspace& here, const std::string& name, const std::string& content,
                       const std::string& options = "") {
    here.write(name, content);
    return here.run_stages({"read: {format: files, path: " + name + "}", "decode: {" + options + "}"});
}

}  // namespace weirline::testing
