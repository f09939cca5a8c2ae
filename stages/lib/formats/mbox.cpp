#include "lib/formats/mbox.hpp"

#include "lib/text/charset.hpp"

#include <weirline/text.hpp>

#include <algorithm>

namespace weirline::stages {
namespace {

constexpr std::size_t longest_line = 4096;  // A longer one is taken in pieces.
constexpr Bytes mbox_block = kibibytes(64);
constexpr std::string_view separator = "From ";

bool is_empty_line(std::string_view line) { return line == "\n" || line == "\r\n"; }

// As in "From ann@example.com Mon Jan  1 09:30:00 2024".
bool has_timestamp(std::string_view line) {
    std::string shape(line);
    std::ranges::replace_if(
        shape, [](char letter) { return letter >= '0' && letter <= '9'; }, '0');
    const std::size_t time = shape.find("0 00:00");
    return time != std::string::npos && shape.find(" 0000", time) != std::string::npos;
}

class Mbox final : public Container {
public:
    explicit Mbox(Input& input) : input_(input) {
        if (input_.peek(utf8_bom.size()).starts_with(utf8_bom)) input_.skip(utf8_bom.size());
        while (is_empty_line(input_.peek_line(2))) input_.skip(input_.peek_line(2).size());
        if (!input_.peek().empty() && !input_.peek(separator.size()).starts_with(separator))
            throw StageError("corrupt", "it is not an mbox file, which starts with a \"From \" line");
    }

    std::optional<Part> next() override {
        for (std::string unwanted; read_message(unwanted);) unwanted.clear();
        const std::string_view line = input_.peek_line(longest_line);
        if (line.empty()) return std::nullopt;
        input_.skip(line.size());
        in_message_ = true;
        return Part{.name = std::to_string(++number_),
                    .type = "message/rfc822",
                    .stream = std::make_shared<FunctionStream>(std::bind_front(&Mbox::read_message, this))};
    }

private:
    // Not every writer escapes "From " in a text, and not every one leaves an empty line or a date.
    bool is_separator(std::size_t from, bool follows_empty_line) {
        const std::string_view line = input_.peek_line(longest_line, from);
        if (!line.starts_with(separator)) return false;
        const int signs = int(follows_empty_line) + int(has_timestamp(line));
        return signs + int(is_header_line(input_.peek_line(longest_line, from + line.size()))) >= 2;
    }

    bool read_message(std::string& out) {
        const std::size_t before = out.size();
        while (in_message_ && out.size() - before < mbox_block.count) {
            std::string_view line = input_.peek_line(longest_line);
            const std::size_t size = line.size();
            const bool is_empty = is_empty_line(line);
            if (size == 0 || (at_line_start_ && line.starts_with(separator) && is_separator(0, false))) {
                in_message_ = false;
            } else if (at_line_start_ && is_empty) {
                // The empty line before a separator belongs to the file, not to the message.
                in_message_ = !is_separator(size, true) && input_.peek(size + 1).size() > size;
                if (in_message_) out += input_.peek().substr(0, size);
                input_.skip(size);
            } else {
                line = input_.peek().substr(0, size);
                const std::size_t quotes = std::min(line.find_first_not_of('>'), size);
                out += line.substr(
                    at_line_start_ && quotes > 0 && line.substr(quotes).starts_with(separator) ? 1 : 0);
                at_line_start_ = line.ends_with('\n');
                input_.skip(size);
            }
        }
        return out.size() > before;
    }

    Input& input_;
    std::size_t number_ = 0;
    bool in_message_ = false;
    bool at_line_start_ = true;
};

}  // namespace

bool is_header_line(std::string_view line) {
    const std::size_t colon = line.find(':');
    return colon > 0 && colon != std::string_view::npos && !line.substr(colon).starts_with("://") &&
           std::ranges::all_of(line.substr(0, colon),
                               [](char letter) { return letter > ' ' && letter <= '~'; });
}

bool starts_like_mbox(std::string_view bytes) {
    const std::size_t end = bytes.substr(0, longest_line).find('\n');
    if (!bytes.starts_with(separator) || end == std::string_view::npos) return false;
    return has_timestamp(bytes.substr(0, end)) && is_header_line(bytes.substr(end + 1, longest_line));
}

std::unique_ptr<Container> open_mbox(Input& input) { return std::make_unique<Mbox>(input); }

}  // namespace weirline::stages
