#include "read/sorted_names.hpp"

#include <weirline/database.hpp>

#include <algorithm>

namespace weirline::stages {
namespace {

constexpr std::size_t most_names_in_memory = 10'000;

}  // namespace

struct SortedNames::Spill {
    static Database make_table() {
        Database database("");
        database.script("PRAGMA journal_mode = OFF; CREATE TABLE entries(name, part, is_plain_file); BEGIN");
        return database;
    }

    Database database = make_table();
    // It does not run until its first row is asked for.
    SqlRows sorted = database.query("SELECT * FROM entries ORDER BY name, part");
};

SortedNames::SortedNames() = default;
SortedNames::SortedNames(SortedNames&&) noexcept = default;
SortedNames::~SortedNames() = default;

void SortedNames::add(Entry entry) {
    entries_.push_back(std::move(entry));
    if (spill_ || entries_.size() > most_names_in_memory) spill();
}

void SortedNames::spill() {
    if (!spill_) spill_ = std::make_unique<Spill>();
    for (const auto& [name, part, is_plain_file] : entries_) {
        spill_->database.run("INSERT INTO entries VALUES (?, ?, ?)",
                             {Blob{name}, static_cast<std::int64_t>(part), std::int64_t{is_plain_file}});
    }
    entries_.clear();
}

std::optional<SortedNames::Entry> SortedNames::next() {
    if (spill_) {
        if (SqlRows& row = spill_->sorted; row.next())
            return Entry{std::string(row.bytes(0)), static_cast<std::size_t>(row.number(1)),
                         row.number(2) != 0};
        spill_.reset();
    }
    if (entries_.empty()) return std::nullopt;
    if (!std::exchange(is_sorted_, true)) std::ranges::sort(entries_, std::greater());
    Entry first = std::move(entries_.back());
    entries_.pop_back();
    return first;
}

}  // namespace weirline::stages
