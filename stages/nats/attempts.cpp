#include "nats/attempts.hpp"

namespace weirline::stages {

std::optional<std::size_t> Attempts::begin(const std::string& place, const std::stop_token& stop) {
    connection_.check_usable("count an attempt");
    if (!connection_.is_up() || !end()) return std::nullopt;
    if (!bucket_) bucket_.emplace(connection_, "weirline-attempts", stop);
    const auto entry = bucket_->read(place);
    if (!entry) return std::nullopt;
    // A write whose answer is lost may still count, so it is taken back too.
    before_.emplace(place, entry->number);
    if (!bucket_->write(place, entry->number + 1)) return std::nullopt;
    return entry->number;
}

bool Attempts::end() {
    if (before_ && bucket_->write(before_->first, before_->second)) before_.reset();
    return !before_;
}

}  // namespace weirline::stages
