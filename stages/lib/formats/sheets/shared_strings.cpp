#include "lib/formats/sheets/shared_strings.hpp"

#include <weirline/error.hpp>

namespace weirline::stages {
namespace {

constexpr Bytes strings_in_memory = mebibytes(6);
constexpr Bytes strings_written_at_once = kibibytes(64);
constexpr Bytes strings_read_at_once = kibibytes(4);
constexpr std::size_t most_shared_strings = 100'000'000;

}  // namespace

void SharedStrings::add(std::string_view text) {
    if (count_ == most_shared_strings)
        throw StageError("too_large", "the workbook has more than 100 million texts");
    if (count_++ % group_size == 0) {
        if (first_.size() < strings_in_memory.count) {
            first_ += last_;
            last_.clear();
        } else if (last_.size() >= strings_written_at_once.count) {
            middle_.append(std::exchange(last_, {}));
        }
        starts_.push_back(first_.size() + middle_.size() + last_.size());
    }
    last_.append(text) += '\0';
}

std::string_view SharedStrings::group(std::size_t number) {
    if (starts_[number] < first_.size()) return std::string_view(first_).substr(starts_[number]);
    const std::size_t start = starts_[number] - first_.size();
    if (start >= middle_.size()) return std::string_view(last_).substr(start - middle_.size());
    const std::size_t end = starts_[number + 1] - first_.size();
    const std::size_t place = start / strings_read_at_once.count;
    Window& window = windows_[end - start > strings_written_at_once.count ? 0 : place % windows_.size()];
    if (start < window.start || end > window.start + window.bytes.size()) {
        window.start = place * strings_read_at_once.count;
        window.bytes = middle_.read(window.start, end - window.start + strings_read_at_once.count);
    }
    return std::string_view(window.bytes).substr(start - window.start);
}

std::string_view SharedStrings::at(std::size_t index) {
    if (index >= count_)
        throw StageError("corrupt", "a cell refers to a text that the workbook does not have");
    const char* text = group(index / group_size).data();
    for (std::size_t before = index % group_size; before > 0; --before)
        text += std::string_view(text).size() + 1;
    return text;
}

}  // namespace weirline::stages
