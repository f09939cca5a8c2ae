// Items that came through an inlet with options of their own. Each runs alone in its turn, so that its call
// can be interrupted without harm to others.

#include "stage_runner.hpp"

#include <weirline/detail/port.hpp>

namespace weirline::engine {

// How many of the next inputs, up to `most`, may share a turn.
std::size_t StageRunner::inputs_to_share(std::size_t most) const {
    const std::span<Item> next = edge_.front().first(std::min(most, edge_.front().size()));
    const auto first_request =
        std::ranges::find_if(next, [](const Item& item) { return item.request() != nullptr; });
    return std::max<std::size_t>(1, static_cast<std::size_t>(first_request - next.begin()));
}

void StageRunner::receive_requests(Block& items, Effects& effects) {
    const bool may_reorder = !stage_.is_ordered() && !key_order_ && !stage_.is_batch();
    while (!items.empty()) {
        const detail::Request* const request = items.front().request();
        if (items.front().is_cancelled()) {
            abandon(items.first(1), effects);
            items.drop_front(1);
        } else if (!edge_.admits(items.front().bytes)) {
            return;
        } else if (request != nullptr && request->is_urgent && may_reorder) {
            edge_.push_urgent(items);
            has_looked_ = false;
        } else {
            edge_.push(items, 1, true);
        }
    }
}

// One that has joined a batch stays in it.
void StageRunner::drop_cancelled() {
    update([this](Effects& effects) {
        std::vector<Item> gone;
        edge_.take_cancelled(gone);
        if (key_order_) key_order_->take_cancelled(gone);
        if (waiting_) waiting_->take_cancelled_new(gone);
        for (const Item& item : gone) edge_.release({1, item.bytes});
        if (waiting_) waiting_->take_cancelled_retries(gone);
        abandon(gone, effects);
        has_looked_ = has_looked_ && gone.empty();
        for (std::size_t index = 0; index < slots_.size() && !stage_.is_batch(); ++index) {
            Slot& slot = *slots_[index];
            if (!slot.inputs.empty() && slot.inputs.front().is_cancelled())
                interrupt(slot, Interrupt::cancel, effects);
        }
    });
}

bool StageRunner::is_answered(const Origin& origin) const {
    const auto& port = run_.stages[origin.source]->plan.wiring.port;
    return port && port->answers(origin.item);
}

}  // namespace weirline::engine
