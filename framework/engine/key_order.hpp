#pragma once

#include "block.hpp"

#include <list>
#include <unordered_map>

namespace weirline::engine {

// Lets one input for each key into a stage at a time. The others wait here in order, and keep their edge's
// credit. An input whose key could not be made has none, and only goes on to record its failure.
class KeyOrder {
public:
    bool is_free(const Item& input) const {
        return !input.label->order_key || !lanes_.contains(*input.label->order_key);
    }
    // For an input whose key is free.
    void begin(Item& input) {
        input.label->holds_key = input.label->order_key && lanes_.try_emplace(*input.label->order_key).second;
    }
    void hold_back(Item input) { lanes_.at(*input.label->order_key).push_back(std::move(input)); }

    // The input that holds this key has left the stage. Gives the next, which holds it from now on.
    std::optional<Item> end(const std::string& key) {
        const auto lane = lanes_.find(key);
        if (lane->second.empty()) {
            lanes_.erase(lane);
            return std::nullopt;
        }
        Item next = std::move(lane->second.front());
        lane->second.pop_front();
        next.label->holds_key = true;
        return next;
    }

    void take_cancelled(std::vector<Item>& taken) {
        for (auto& [key, lane] : lanes_) {
            lane.remove_if([&](Item& input) {
                return input.is_cancelled() && (taken.push_back(std::move(input)), true);
            });
        }
    }

private:
    std::unordered_map<std::string, std::list<Item>> lanes_;
};

}  // namespace weirline::engine
