#include "lib/formats/http_message.hpp"

#include <weirline/text.hpp>

#include <charconv>

namespace weirline::stages {
namespace {

constexpr Bytes longest_headers = mebibytes(1);
constexpr std::size_t longest_size_line = 1024;

std::optional<std::size_t> chunk_size(std::string_view line) {
    const std::string_view digits = trim(line.substr(0, line.find(';')));
    std::size_t size = 0;
    const auto [end, problem] = std::from_chars(digits.begin(), digits.end(), size, 16);
    if (problem != std::errc() || end != digits.end() || !line.ends_with('\n')) return std::nullopt;
    return size;
}

class Chunks final : public ByteStream {
public:
    Chunks(std::shared_ptr<Input> input, bool may_be_cut)
        : input_(std::move(input)), may_be_cut_(may_be_cut) {}

    bool read(std::string& out) override {
        if (left_ == 0 && !ended_) begin_chunk();
        if (ended_) return false;
        const std::string_view bytes = input_->peek().substr(0, left_);
        if (bytes.empty() && may_be_cut_) return false;
        if (bytes.empty()) fail();
        out += bytes;
        input_->skip(bytes.size());
        left_ -= bytes.size();
        return true;
    }

private:
    [[noreturn]] static void fail() {
        throw StageError("corrupt", "the response's chunks are cut short or damaged");
    }

    void begin_chunk() {
        std::string_view line = input_->peek_line(longest_size_line);
        if (trim(line).empty()) {
            input_->skip(line.size());
            line = input_->peek_line(longest_size_line);
        }
        ended_ = may_be_cut_ && !line.ends_with('\n');
        if (ended_) return;
        const std::optional<std::size_t> size = chunk_size(line);
        if (!size) fail();
        input_->skip(line.size());
        left_ = *size;
        ended_ = left_ == 0;
    }

    std::shared_ptr<Input> input_;
    bool may_be_cut_;
    std::size_t left_ = 0;
    bool ended_ = false;
};

}  // namespace

Headers::Headers(Input& input) {
    std::string* last = nullptr;
    for (std::size_t left = longest_headers.count; left > 0;) {
        const std::string_view line = input.peek_line(left);
        input.skip(line.size());
        left -= line.size();
        is_complete_ = line == "\r\n" || line == "\n";
        if (is_complete_ || line.empty()) return;
        if (last != nullptr && (line.front() == ' ' || line.front() == '\t')) {
            last->append(last->empty() ? "" : " ").append(trim(line));
        } else if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
            last = &values_[ascii_lower(trim(line.substr(0, colon)))];
            *last = trim(line.substr(colon + 1));
        }
    }
    throw StageError("too_large", "the headers are longer than " + to_string(longest_headers));
}

std::string_view Headers::operator[](std::string_view name) const {
    const auto found = values_.find(name);
    return found == values_.end() ? std::string_view() : found->second;
}

std::shared_ptr<ByteStream> without_chunks(std::shared_ptr<Input> input, bool may_be_cut) {
    if (!chunk_size(input->peek_line(longest_size_line))) return input;
    return std::make_shared<Chunks>(std::move(input), may_be_cut);
}

}  // namespace weirline::stages
