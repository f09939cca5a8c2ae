#include "lib/formats/input.hpp"

#include <utility>

namespace weirline::stages {

std::string_view Input::peek(std::size_t size) {
    while (buffer_.size() - start_ < size && !ended_) {
        if (error_) throw StageError(*error_);
        buffer_.erase(0, std::exchange(start_, 0));
        try {
            ended_ = !source_->read(buffer_);
        } catch (const StageError& trouble) {
            fail(trouble.error());
        }
    }
    return std::string_view(buffer_).substr(start_);
}

std::string_view Input::peek_line(std::size_t longest, std::size_t from) {
    for (std::size_t scanned = 0;;) {
        const std::string_view line = peek(from + scanned + 1).substr(from, longest);
        if (const std::size_t end = line.find('\n', scanned); end != std::string_view::npos)
            return line.substr(0, end + 1);
        if (line.size() == scanned || line.size() == longest) return line;
        scanned = line.size();
    }
}

void Input::skip_rest() {
    for (std::string_view rest = peek(); !rest.empty(); rest = peek()) skip(rest.size());
}

std::string Input::take_buffered() {
    buffer_.erase(0, std::exchange(start_, 0));
    return std::exchange(buffer_, {});
}

bool Input::read(std::string& out) {
    const std::string_view block = peek();
    out += block;
    skip(block.size());
    return !block.empty();
}

void Input::fail(Error error) {
    error_ = std::move(error);
    throw StageError(*error_);
}

}  // namespace weirline::stages
