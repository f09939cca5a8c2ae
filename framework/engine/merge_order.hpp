#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

namespace weirline::engine {

// Keeps the order of an ordered run where branches meet again. The stage at which they part gives each output
// a token, which everything made from that output shares until it reaches the merge or ends. Only the items
// with the oldest token may enter the merge. Any thread may call.
class MergeOrder {
public:
    using Rank = std::pair<std::uint64_t, std::uint64_t>;  // The input's sequence, and the output's ordinal.

    class Token {
    public:
        Token(MergeOrder& order, Rank rank) : order_(order), rank_(std::move(rank)) {
            const std::lock_guard lock(order_.mutex_);
            order_.open_.insert(rank_);
        }
        Token(const Token&) = delete;
        ~Token() {
            std::unique_lock lock(order_.mutex_);
            const bool was_oldest = *order_.open_.begin() == rank_;
            order_.open_.erase(rank_);
            if (!was_oldest || order_.open_.empty()) return;
            lock.unlock();
            order_.notify_();
        }

        const MergeOrder* order() const { return &order_; }
        bool is_oldest() const {
            const std::lock_guard lock(order_.mutex_);
            return *order_.open_.begin() == rank_;
        }

    private:
        MergeOrder& order_;
        const Rank rank_;
    };
    using Tokens = std::vector<std::shared_ptr<const Token>>;

    // `notify` wakes the merge's producers, when another token has become the oldest.
    explicit MergeOrder(std::function<void()> notify) : notify_(std::move(notify)) {}

    bool lets_in(const Tokens& tokens) const {
        return std::ranges::all_of(
            tokens, [this](const auto& token) { return token->order() != this || token->is_oldest(); });
    }
    void note_entry(Tokens& tokens) const {
        std::erase_if(tokens, [this](const auto& token) { return token->order() == this; });
    }

private:
    const std::function<void()> notify_;
    std::mutex mutex_;
    std::set<Rank> open_;
};

}  // namespace weirline::engine
