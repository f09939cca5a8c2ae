#include "lib/tables/line_reader.hpp"

#include <weirline/byte_finder.hpp>
#include <weirline/text.hpp>

#include <algorithm>
#include <utility>

namespace weirline::stages {
namespace {

constexpr std::size_t long_line = std::size_t{1} << 20U;

}  // namespace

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
    constexpr ByteClass breaks{'\n', '\n', {'\r', '\r'}};
    constexpr ByteClass breaks_or_not_ascii{0x80, 0, {'\n', '\r'}};
    if (is_ascii_) {
        scanned_ += ByteFinder(std::string_view(buffer_).substr(scanned_), breaks_or_not_ascii).next();
        is_ascii_ = scanned_ == buffer_.size() || breaks.has(buffer_[scanned_]);
    }
    if (!is_ascii_) scanned_ += ByteFinder(std::string_view(buffer_).substr(scanned_), breaks).next();
    if (scanned_ < buffer_.size() && buffer_[scanned_] == '\n') return scanned_ + 1;
    if (scanned_ + 1 < buffer_.size()) return scanned_ + (buffer_[scanned_ + 1] == '\n' ? 2 : 1);
    return ended_ ? buffer_.size() : 0;
}

std::optional<Line> LineReader::next(const std::function<bool(std::string_view)>& is_hopeless) {
    Line line;
    std::size_t end = 0;
    std::size_t next_look = long_line;
    is_ascii_ = scanned_ == start_;
    const auto is_too_long = [&] {
        const std::size_t size = scanned_ - start_;
        if (size > longest_.count || (size > 0 && line.fault != Line::Fault::none)) return true;
        if (size < next_look || !is_hopeless) return false;
        next_look = 2 * size;
        return is_hopeless(read_ahead().substr(0, size));
    };
    while (true) {
        end = find_line_end();
        if (is_too_long()) {
            if (line.fault == Line::Fault::none) line.text = buffer_.substr(start_, Line::shown_of_long);
            line.fault = Line::Fault::too_long;
            start_ = scanned_;
        }
        if (end != 0 || ended_) break;
        fill();
    }
    if (line.fault == Line::Fault::none) {
        if (start_ == buffer_.size()) return std::nullopt;
        line.text = take_text(end);
        // Joined files have a mark at the start of each.
        if (line.text.starts_with(utf8_bom)) line.text.erase(0, utf8_bom.size());
        if (!is_ascii_) line.fault = fault_in(line.text);
    } else {
        start_ = scanned_ = end;
        if (buffer_.capacity() > long_line) buffer_.shrink_to_fit();
    }
    line.number = ++lines_;
    return line;
}

// A long text takes the buffer with it, so that it is not in memory twice.
std::string LineReader::take_text(std::size_t end) {
    const std::size_t start = std::exchange(start_, scanned_ = end);
    if (end - start < long_line) return buffer_.substr(start, end - start);
    std::string text = std::exchange(buffer_, buffer_.substr(end));
    dropped_ += end;
    start_ = scanned_ = 0;
    text.resize(end);
    text.erase(0, start);
    return text;
}

Line::Fault LineReader::fault_in(std::string_view text) const {
    const bool valid =
        decoder_ ? decoder_->replaced() == 0 || text.find("\uFFFD") == std::string::npos : is_utf8(text);
    // NUL bytes are what UTF-16 without a mark looks like.
    return valid && text.find('\0') == std::string::npos ? Line::Fault::none : Line::Fault::charset;
}

bool LineReader::read_more() {
    if (ended_) return false;
    fill();
    return true;
}

Line LineReader::take(std::size_t size) {
    Line line{take_text(start_ + size), line_number()};
    line.fault = fault_in(line.text);
    lines_ += std::ranges::count(line.text, '\n');
    return line;
}

void LineReader::skip(std::size_t size) {
    lines_ += std::ranges::count(read_ahead().substr(0, size), '\n');
    scanned_ = start_ += size;
}

}  // namespace weirline::stages
