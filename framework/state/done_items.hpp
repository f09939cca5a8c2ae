#pragma once

#include <weirline/detail/database.hpp>
#include <weirline/detail/digest.hpp>

#include <bit>
#include <unordered_map>

namespace weirline::state {

struct Identity {
    detail::Digest id{};
    std::int64_t version = 0;
};

// The items that earlier runs have settled. Each can be taken once, so equal lines are told apart by
// their number.
//
// Input mostly comes in the order of the last run, so a window of rows moves along with it, and no
// look-up touches the disk. Only an item that is not in the window has the rows beyond it sorted, once,
// into a temporary table.
class DoneItems {
public:
    struct Found {
        std::int64_t position = 0;
        std::int64_t version = 0;
        bool has_failures = false;
    };

    explicit DoneItems(detail::Database database);

    std::int64_t last_position() const { return last_; }

    std::optional<Found> take(const Identity& identity);
    void each_untaken(const std::function<void(std::int64_t position)>& visit);

private:
    struct Hash {
        std::size_t operator()(const detail::Digest& id) const noexcept {
            return std::bit_cast<std::array<std::uint64_t, 2>>(id).front();
        }
    };

    void fill_window();
    std::optional<Found> take_beyond_window(const Identity& identity);

    detail::Database database_;
    std::int64_t last_ = 0;
    std::int64_t window_end_ = 0;
    std::unordered_multimap<detail::Digest, Found, Hash> window_;
    bool has_sorted_ = false;
};

}  // namespace weirline::state
