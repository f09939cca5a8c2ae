#include <weirline/notes.hpp>

#include <algorithm>

namespace weirline {

void Notes::warn(const std::string& message) {
    const std::lock_guard lock(mutex_);
    if (std::ranges::find(warnings_, message) != warnings_.end()) return;
    if (warnings_.size() < most_kept) {
        warnings_.push_back(message);
    } else {
        ++counts_["further warnings not shown"];
    }
}

void Notes::cut_short(const std::string& message) {
    warn(message);
    const std::lock_guard lock(mutex_);
    if (cut_.empty()) cut_ = message;
}

std::string Notes::cut() const {
    const std::lock_guard lock(mutex_);
    return cut_;
}

void Notes::count(const std::string& what, std::uint64_t amount) {
    if (amount == 0) return;
    const std::lock_guard lock(mutex_);
    counts_[counts_.size() < most_kept || counts_.contains(what) ? what : "other events"] += amount;
}

void Notes::give_example(const std::string& what, const std::string& example) {
    const std::lock_guard lock(mutex_);
    if (counts_.contains(what) && examples_[what].size() < most_kept) examples_[what].push_back(example);
}

std::map<std::string, std::vector<std::string>> Notes::examples() const {
    const std::lock_guard lock(mutex_);
    return examples_;
}

std::vector<std::string> Notes::warnings() const {
    const std::lock_guard lock(mutex_);
    return warnings_;
}

std::map<std::string, std::uint64_t> Notes::counts() const {
    const std::lock_guard lock(mutex_);
    return counts_;
}

}  // namespace weirline
