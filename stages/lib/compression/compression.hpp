#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace weirline::stages {

enum class Compression { none, gzip, deflate, zstd, brotli };

// By the name's ending, .gz or .zst.
Compression compression_of(std::string_view path);
// The extension before any such ending: "csv" for "a.csv.gz".
std::string content_extension(std::string_view path);
// The codings of a Content-Encoding header, in the order in which they were applied. A label that names none,
// such as "UTF-8", is ignored. Throws StageError for a coding that cannot be undone, and for too many.
std::vector<Compression> content_codings(std::string_view header);

// Its errors are StageErrors of the kind "corrupt".
class Decompressor {
public:
    static std::unique_ptr<Decompressor> make(Compression compression);
    virtual ~Decompressor() = default;

    // Appends one block at most, so the caller can bound the total, and removes what it used from
    // `input`. Call it again for as long as it returns true.
    virtual bool step(std::string_view& input, std::string& out) = 0;
    // Throws if the input stopped in mid-stream.
    virtual void check_complete() const = 0;
};

class Compressor {
public:
    static std::unique_ptr<Compressor> make(Compression compression);
    virtual ~Compressor() = default;

    virtual void add(std::string_view input, bool last, std::string& out) = 0;
};

}  // namespace weirline::stages
