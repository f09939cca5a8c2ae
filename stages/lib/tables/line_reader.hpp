#pragma once

#include "lib/common/byte_stream.hpp"
#include "lib/text/charset.hpp"

#include <weirline/units.hpp>

#include <functional>
#include <memory>
#include <optional>

namespace weirline::stages {

struct Line {
    enum class Fault { none, charset, too_long };
    static constexpr std::size_t shown_of_long = 100;

    // Keeps only the beginning, as of any line that is too long.
    void cut() {
        std::string(text, 0, shown_of_long).swap(text);
        fault = Fault::too_long;
    }

    std::string text;  // UTF-8 unless it has a fault. It keeps its line break.
    std::size_t number = 0;
    Fault fault = Fault::none;
};

// Splits a file at LF, CRLF or CR. The character set is the given one, else a byte order mark's,
// else UTF-8.
class LineReader {
public:
    // `name` is for messages.
    LineReader(std::shared_ptr<ByteStream> file, std::string name, std::optional<Charset> charset,
               Bytes longest);

    const std::string& name() const { return name_; }
    const std::string& charset_name() const { return charset_->name; }
    bool converts() const { return decoder_ != nullptr; }
    Bytes longest() const { return longest_; }

    // `is_hopeless` sees the beginning of a long line now and then, and can have it taken for too long.
    std::optional<Line> next(const std::function<bool(std::string_view)>& is_hopeless = {});
    // What has been read from the file, and next() has not given.
    std::string_view read_ahead() const { return std::string_view(buffer_).substr(start_); }
    // For text that is not split at line breaks. read_more() adds to read_ahead(), and is false at the end.
    bool read_more();
    Line take(std::size_t size);
    void skip(std::size_t size);
    // The line on which read_ahead() starts.
    std::size_t line_number() const { return lines_ + 1; }
    // As ByteStream::share_read(), for the lines that next() has given.
    double share_read() const;
    // Whether next() would probably return without waiting for a pipe's writer.
    bool is_ready() const {
        return ended_ || buffer_.find_first_of("\r\n", start_) != std::string::npos ||
               file_->has_data_ready();
    }

private:
    void fill();
    std::size_t find_line_end();
    std::string take_text(std::size_t end);
    Line::Fault fault_in(std::string_view text) const;

    std::shared_ptr<ByteStream> file_;
    std::string name_;
    std::optional<Charset> charset_;
    Bytes longest_;
    std::unique_ptr<CharsetDecoder> decoder_;
    std::string buffer_;
    std::size_t start_ = 0;
    std::size_t dropped_ = 0;  // From the front of the buffer.
    std::size_t scanned_ = 0;
    std::size_t lines_ = 0;
    bool is_ascii_ = false;  // What is scanned of this line, so it needs no check.
    bool begun_ = false;
    bool ended_ = false;
};

}  // namespace weirline::stages
