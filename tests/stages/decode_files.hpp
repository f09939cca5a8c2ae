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

// Each page is a string of PDF, which may end and go on elsewhere with `then_at`.
// Poppler rebuilds the table of offsets that this leaves out.
inline std::string pdf_with(const std::string& title, const Strings& pages) {
    std::string kids;
    std::string objects;
    std::size_t next = 10;
    for (const std::string& text : pages) {
        const std::string page = std::to_string(next++);
        const std::string stream = std::to_string(next++);
        const std::string content = "BT /F 12 Tf 20 400 Td (" + text + ") Tj ET";
        kids += page + " 0 R ";
        objects += page + " 0 obj\n<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents " + stream +
                   " 0 R/Resources<</Font<</F 3 0 R>>>>>>\nendobj\n" + stream + " 0 obj\n<</Length " +
                   std::to_string(content.size()) + ">>\nstream\n" + content + "\nendstream\nendobj\n";
    }
    return "%PDF-1.4\n1 0 obj\n<</Type/Catalog/Pages 2 0 R>>\nendobj\n2 0 obj\n<</Type/Pages/Kids[" + kids +
           "]/Count " + std::to_string(pages.size()) +
           ">>\nendobj\n3 0 obj\n<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>\nendobj\n4 0 "
           "obj\n<</Title(" +
           title + ")>>\nendobj\n" + objects + "trailer\n<</Root 1 0 R/Info 4 0 R/Size 99>>\n%%EOF\n";
}

inline std::string then_at(int x, int y) {
    return ") Tj 1 0 0 1 " + std::to_string(x) + " " + std::to_string(y) + " Tm (";
}

inline std::string tiny_gif() { return {"GIF89a\1\0\1\0\0\0\0;", 14}; }

inline Finished decode(const Workspace& here, const std::string& name, const std::string& content,
                       const std::string& options = "") {
    here.write(name, content);
    return here.run_stages({"read: {format: files, path: " + name + "}", "decode: {" + options + "}"});
}

}  // namespace weirline::testing
