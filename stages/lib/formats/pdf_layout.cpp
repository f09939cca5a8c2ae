#include "lib/formats/pdf_layout.hpp"

#include <weirline/error.hpp>
#include <weirline/text.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace weirline::stages {
namespace {

constexpr std::size_t most_pdf_pages = 1'000'000;
constexpr Bytes longest_element = mebibytes(4);
// About 800,000 words.
constexpr Bytes largest_page = mebibytes(64);

std::string unescaped(std::string_view rest) {
    constexpr std::array<std::pair<std::string_view, char>, 5> entities{
        {{"&amp;", '&'}, {"&lt;", '<'}, {"&gt;", '>'}, {"&quot;", '"'}, {"&apos;", '\''}}};
    std::string text;
    for (std::size_t at = rest.find('&'); at != std::string::npos; at = rest.find('&')) {
        text += rest.substr(0, at);
        rest.remove_prefix(at);
        const auto* entity =
            std::ranges::find_if(entities, [&](const auto& known) { return rest.starts_with(known.first); });
        text += entity == entities.end() ? '&' : entity->second;
        rest.remove_prefix(entity == entities.end() ? 1 : entity->first.size());
    }
    return repair_utf8(std::move(text += rest));
}

// The tag's attributes are xMin, yMin, xMax and yMax, in that order.
PdfWord word_in(std::string_view tag, std::string_view content) {
    PdfWord word{unescaped(content)};
    for (double* edge : {&word.left, &word.top, &word.right, &word.bottom}) {
        tag.remove_prefix(std::min(tag.find('=') + 2, tag.size()));
        std::from_chars(tag.begin(), tag.end(), *edge);
        if (!std::isfinite(*edge)) *edge = 0;
    }
    return word;
}

// Turns the boxes of a line that runs down, up or upside down, so that it runs from left to right.
void turn_upright(std::vector<PdfWord>& words) {
    if (words.size() < 2) return;
    const PdfWord& first = words.front();
    const PdfWord& last = words.back();
    const double shared_width = std::min(first.right, last.right) - std::max(first.left, last.left);
    const double shared_height = std::min(first.bottom, last.bottom) - std::max(first.top, last.top);
    const bool is_vertical = shared_width > 0 && shared_width > shared_height;
    const int quarter_turns = is_vertical ? (last.top > first.top ? 1 : 3) : (last.left < first.left ? 2 : 0);
    for (PdfWord& word : words) {
        for (int turn = 0; turn < quarter_turns; ++turn)
            word = {std::move(word.text), word.top, word.bottom, -word.right, -word.left};
    }
}

}  // namespace

void PdfLayoutReader::read(std::string& output) {
    std::string_view rest = output;
    // An element's content ends at the next tag, so the last tag waits for more.
    for (std::size_t start = rest.find('<'); start != std::string::npos; start = 0) {
        const std::size_t next = rest.find('<', start + 1);
        if (next == std::string::npos) break;
        const std::string_view element = rest.substr(start + 1, next - start - 1);
        const std::size_t close = element.find('>');
        if (close != std::string::npos) read_tag(element.substr(0, close), element.substr(close + 1));
        rest.remove_prefix(next);
    }
    if (rest.size() > longest_element.count)
        throw StageError("too_large", "a property of the PDF is longer than " + to_string(longest_element));
    output.erase(0, output.size() - rest.size());
}

void PdfLayoutReader::read_tag(std::string_view tag, std::string_view content) {
    if (tag.starts_with("word ") && !page_.empty() && !content.empty()) {
        page_.back().words.push_back(word_in(tag, content));
        page_size_ += sizeof(PdfWord) + content.size();
        if (page_size_ > largest_page.count)
            throw StageError("too_large",
                             "the words of one page of the PDF take over " + to_string(largest_page));
    } else if (tag.starts_with("line ")) {
        page_.push_back({.block = block_});
    } else if (tag == "/block") {
        ++block_;
    } else if (tag.starts_with("page ")) {
        page_height_ = word_in(tag, "").top;  // Its attributes are the width and the height.
    } else if (tag == "/line" && !page_.empty()) {
        turn_upright(page_.back().words);
    } else if (tag == "/flow" && !page_.empty()) {
        page_.back().ends_paragraph = true;
    } else if (tag == "/page") {
        page_size_ = 0;
        if (pages.size() == most_pdf_pages)
            throw StageError("too_large", "the PDF has more than a million pages");
        PageText& page = pages.emplace_back(PageText{"", take_margins(page_, page_height_)});
        page.body = trim(page_text(std::exchange(page_, {})));
        text_size_ += page.body.size();
        for (const MarginLine& line : page.margins) text_size_ += line.text.size();
    } else if (tag == "title") {
        title = trim(with_plain_letters(unescaped(content)));
    } else if (tag == "/body") {
        is_complete_ = true;
    }
}

}  // namespace weirline::stages
