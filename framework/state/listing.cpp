#include "listing.hpp"

#include <weirline/suggest.hpp>

#include <bit>

namespace weirline::state {

Listing::Listing(const Settings& settings, bool was_complete)
    : settings_(settings), has_ended_(!settings.lists_input()) {
    if (settings.acknowledges || (has_ended_ && !was_complete)) obstacle_ = "the input has not been listed";
}

void Listing::add_known(Position position, bool had_left, OutputSet holds) {
    known_.insert(position);
    if (had_left) had_left_.insert(position);
    for (; holds != 0; holds &= holds - 1) ++known_in_.at(std::countr_zero(holds));
}

bool Listing::see(Position position) {
    const std::lock_guard lock(mutex_);
    return seen_.insert(position);
}

void Listing::note_items_from(std::size_t source) {
    const std::lock_guard lock(mutex_);
    fruitful_sources_.insert(static_cast<std::int64_t>(source));
}

void Listing::note_failure(const std::string& stage) {
    const std::lock_guard lock(mutex_);
    if (has_ended_ || std::exchange(has_failure_, true)) return;
    obstacle_ = "a failure in " + in_quotes(stage) + " may have kept items from being listed";
}

void Listing::end(const std::optional<std::pair<std::string, std::string>>& cut) {
    const std::lock_guard lock(mutex_);
    was_cut_ = cut.has_value();
    if (cut && obstacle_.empty()) obstacle_ = in_quotes(cut->first) + " was cut short: " + cut->second;
    for (std::size_t source = 0; source < settings_.sources.size() && obstacle_.empty(); ++source) {
        const std::string& name = settings_.sources[source];
        if (!name.empty() && !fruitful_sources_.contains(static_cast<std::int64_t>(source)))
            obstacle_ = "the input of " + in_quotes(name) + " is empty";
    }
    has_ended_ = true;
}

bool Listing::is_present(Position position) const {
    const std::lock_guard lock(mutex_);
    return seen_.contains(position) || (!settings_.lists_input() && !had_left_.contains(position));
}

bool Listing::has_missed_nothing() const {
    const std::lock_guard lock(mutex_);
    return has_ended_ && !has_failure_ && !was_cut_;
}

bool Listing::has_failure() const {
    const std::lock_guard lock(mutex_);
    return has_failure_;
}

std::string Listing::obstacle() const {
    const std::lock_guard lock(mutex_);
    return obstacle_;
}

void Listing::each_absent(const std::function<void(Position, bool)>& visit) const {
    for (Position position = 1; position < known_.bound(); ++position) {
        if (known_.contains(position) && !is_present(position)) visit(position, had_left_.contains(position));
    }
}

}  // namespace weirline::state
