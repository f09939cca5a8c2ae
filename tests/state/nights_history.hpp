// The input of the nights test, and the calls that fail, as they change at random from night to night.

#pragma once

#include "stress/dice.hpp"
#include "support/workspace.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <compare>
#include <map>

namespace weirline::testing::runs::nights {

enum class Source { plain_rows, keyed_rows, files };
enum class Fault { none, transient, permanent };
// By the text of the record whose call fails.
using Faults = std::map<std::string, Fault>;

// A line or a file of the input. Edition 0 is the emptied one.
struct Row {
    auto operator<=>(const Row&) const = default;

    char id = 0;
    int edition = 0;
    int parts = 0;
    int stamp = 0;  // A file's time of change.

    // A record's text begins with its row's label.
    std::string label() const { return fmt::format("{}-{}", id, edition); }
    std::string text(int part) const { return fmt::format("{}-{}", label(), part); }
    Strings texts() const {
        Strings all;
        for (int part = 0; part < parts; ++part) all.push_back(text(part));
        return all;
    }
    // Only this call of a row ever fails, so a retry ends alike whether it repeats one record or the item.
    std::string fragile_text() const { return text(parts == 0 ? 0 : (id + edition / 2) % parts); }
};

// Two rows or more share a group, and edition 3 moves a row to the other one.
inline std::string group_of(const std::string& label) {
    return (label[0] + (label[2] == '3' ? 1 : 0)) % 2 == 0 ? "even" : "odd";
}

class History {
public:
    History(Dice& dice, Source source, bool may_repeat)
        : dice_(dice), source_(source), may_repeat_(may_repeat), has_several_parts_(!dice.one_in(3)) {
        for (const char id : {anchor_id, 'a', 'b', 'c', 'd', 'e'})
            (id != anchor_id && dice.one_in(4) ? deleted_ : rows_).push_back(row(id, 1));
    }

    // The lines or files, in their order.
    std::vector<Row> input() const {
        std::vector<Row> all = rows_;
        const auto repeated = std::ranges::find(rows_, repeated_id, &Row::id);
        if (repeated == rows_.end()) return all;
        if (repeats_) all.push_back(*repeated);
        if (earlier_edition_ != 0) all.insert(all.begin(), row_of(repeated_id, earlier_edition_));
        return all;
    }
    const Faults& faults() const { return faults_; }

    void change() {
        const std::vector<Row> before = rows_;
        for (std::size_t changes = dice_.below(6); changes > 0; --changes) change_input();
        mend_some();
        for (const Row& each : rows_) {
            // Nothing tells two equal rows apart, so the model could not say which of them has failed.
            if (each.id == anchor_id || each.id == repeated_id || each.parts == 0) continue;
            // A fault on an unchanged row shows only if that row wrongly runs again.
            if (dice_.one_in(std::ranges::count(before, each) == 0 ? 2 : 10))
                faults_[each.fragile_text()] = dice_.pick({Fault::transient, Fault::permanent});
        }
    }

    void mend_some() {
        std::erase_if(faults_, [this](const auto& /*fault*/) { return dice_.one_in(2); });
    }

private:
    // This row always succeeds, so no listing is empty and no run fails as a whole.
    static constexpr char anchor_id = 'z';
    static constexpr char repeated_id = 'a';

    Row row_of(char id, int edition) const {
        const int parts = has_several_parts_ ? 1 + (id + edition) % 3 : 1;
        return {id, edition, edition == 0 ? 0 : parts};
    }
    Row row(char id, int edition) {
        Row made = row_of(id, edition);
        if (source_ == Source::files) made.stamp = ++clock_;
        return made;
    }
    int some_edition() { return dice_.pick({1, 2, 3}); }

    void change_input() {
        const auto chosen = rows_.begin() + static_cast<std::ptrdiff_t>(dice_.below(rows_.size()));
        switch (dice_.below(9)) {
            case 0: *chosen = row(chosen->id, chosen->id == anchor_id ? 1 : 0); break;
            case 1:
            case 2: return remove(chosen);
            case 3: return restore();
            case 4: std::iter_swap(chosen, rows_.begin()); break;
            case 5: return repeat();
            // There are few editions, so values change back, and some files are only touched.
            default: *chosen = row(chosen->id, some_edition());
        }
    }

    void remove(std::vector<Row>::iterator chosen) {
        if (chosen->id == anchor_id) return;
        deleted_.push_back(*chosen);
        rows_.erase(chosen);
    }

    void restore() {
        if (deleted_.empty()) return;
        rows_.push_back(deleted_.front());
        deleted_.erase(deleted_.begin());
    }

    void repeat() {
        if (!may_repeat_ || source_ == Source::files) return;
        repeats_ = !repeats_;
        if (source_ == Source::keyed_rows) earlier_edition_ = dice_.one_in(2) ? some_edition() : 0;
    }

    Dice& dice_;
    const Source source_;
    const bool may_repeat_;
    const bool has_several_parts_;
    std::vector<Row> rows_;
    std::vector<Row> deleted_;
    Faults faults_;
    bool repeats_ = false;
    int earlier_edition_ = 0;
    int clock_ = 0;
};

}  // namespace weirline::testing::runs::nights
