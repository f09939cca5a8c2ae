#include "read/line_reader.hpp"

#include <weirline/text.hpp>

#include <algorithm>
#include <utility>

namespace weirline::stages {

LineReader::LineReader(std::shared_ptr<ByteStream> file, std::string name, std::optional<Charset> charset,
                       Bytes longest)
    : file_(std::move(file)), name_(std::move(name)), charset_(std::move(charset)), longest_(longest) {}

void LineReader::fill() {
    buffer_.erase(0, start_);
    dropped_ += start_;
    scanned_ -= std::exchange(start_, 0);
    std::string bytes;
    ended_ = !file_->read(bytes);
    if (!std::exchange(begun_, true)) {
        if (!charset_) charset_ = Charset::marked(bytes).value_or(Charset());
        if (!charset_->is_utf8()) decoder_ = std::make_unique<CharsetDecoder>(*charset_);
    }
    if (decoder_) {
        decoder_->decode(bytes, ended_, buffer_);
    } else {
        buffer_ += bytes;
    }
}

double LineReader::share_read() const {
    const auto given = static_cast<double>(dropped_ + start_);
    return given == 0 ? 0 : file_->share_read() * given / static_cast<double>(dropped_ + buffer_.size());
}

// Returns the position after the line's break, or 0 if more input is needed to tell.
std::size_t LineReader::find_line_end() {
    const auto is_break = [](char letter) { return letter == '\n' || letter == '\r'; };
    const std::string_view rest = std::string_view(buffer_).substr(scanned_);
    scanned_ += static_cast<std::size_t>(std::ranges::find_if(rest, is_break) - rest.begin());
    if (scanned_ < buffer_.size() && buffer_[scanned_] == '\n') return scanned_ + 1;
    if (scanned_ + 1 < buffer_.size()) return scanned_ + (buffer_[scanned_ + 1] == '\n' ? 2 : 1);
    return ended_ ? buffer_.size() : 0;
}

std::optional<Line> LineReader::next() {
    constexpr std::size_t shown_of_long_line = 100;
    Line line;
    std::size_t end = 0;
    while ((end = find_line_end()) == 0 || scanned_ - start_ > longest_.count) {
        if (scanned_ - start_ > longest_.count) {
            if (line.fault == Line::Fault::none) line.text = buffer_.substr(start_, shown_of_long_line);
            line.fault = Line::Fault::too_long;
            start_ = scanned_;
        } else if (ended_) {
            break;
        } else {
            fill();
        }
    }
    if (line.fault == Line::Fault::none) {
        if (start_ == buffer_.size()) return std::nullopt;
        line.text.assign(buffer_, start_, end - start_);
        // Joined files have a mark at the start of each.
        if (line.text.starts_with(utf8_bom)) line.text.erase(0, utf8_bom.size());
        const bool valid = decoder_
                               ? decoder_->replaced() == 0 || line.text.find("\uFFFD") == std::string::npos
                               : is_utf8(line.text);
        // NUL bytes are what UTF-16 without a mark looks like.
        if (!valid || line.text.find('\0') != std::string::npos) line.fault = Line::Fault::charset;
    }
    start_ = end;
    scanned_ = end;
    line.number = ++lines_;
    return line;
}

}  // namespace weirline::stages
