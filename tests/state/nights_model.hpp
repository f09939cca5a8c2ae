// What the outputs may hold after each command, worked out from the promise alone.
//
// The promise leaves some things open: how far a killed run got, and which records of a failed item are
// written. So the model keeps every state in which an item can be. Each look at the outputs rules out the
// states that do not fit, and an item with no state left has broken the promise.

#pragma once

#include "state/nights_history.hpp"

#include <set>

namespace weirline::testing::runs::nights {

// What `replace_by` names.
enum class Documents { none, by_id, by_group };

struct Output {
    bool prunes = false;
    Documents documents = Documents::none;
    bool has_key = false;  // New rows wait for as long as their document's old ones stay.
};

enum class Command { run, fresh, retry, dismiss };

class Model {
public:
    Model(Source source, std::vector<Output> outputs) : source_(source), outputs_(std::move(outputs)) {}

    void begin_night(const std::vector<Row>& input);
    // The sorted texts that a first run gives if no call fails.
    Strings first_run() const;
    // Whether a prune or a swap can cost enough items for its guard.
    bool may_need_force() const;

    void finish(Command command, const Faults& faults);
    void kill(Command command, const Faults& faults);
    // Takes the sorted texts of each output after finish(), and says what is wrong with them.
    Strings observe(const std::vector<Strings>& texts, bool has_failures);

    struct Held {
        auto operator<=>(const Held&) const = default;
        Strings texts{};
        bool is_exact = true;  // Otherwise, any of the texts may be missing.
    };
    enum class Status { unknown, done, transient, permanent, dismissed };
    struct State {
        auto operator<=>(const State&) const = default;
        Status status = Status::unknown;
        Row row{};                 // The one that ran last.
        std::vector<Held> held{};  // For each output.
    };

private:
    using States = std::set<State>;
    using Items = std::map<std::string, States>;
    using Document = std::pair<std::size_t, std::string>;  // An output, and a value of its `replace_by`.
    enum class Removal { no, maybe, yes };
    struct Pass;

    std::string name_of(const Row& row) const;
    State blank() const { return {.held = std::vector<Held>(outputs_.size())}; }
    std::set<Document> documents_of(const std::string& label) const;
    void touch(const State& state);

    Items after(Command command, const Faults& faults, bool is_killed);
    Items emptied(const Faults& faults) const;
    Items after_pass(Items items, Pass pass);
    States of_present(const States& before, const Row& row, Pass& pass);
    bool waits_behind_key(const State& state) const;
    States behind_keys(const States& before, const States& after, bool is_settled) const;
    States of_left(const State& before, const Pass& pass) const;
    Removal removal(const State& state, std::size_t output, const Pass& pass) const;

    const Source source_;
    const std::vector<Output> outputs_;
    std::map<std::string, Row> input_;
    std::vector<Row> superseded_;  // By a later version of their key.
    Items items_;
    // One of their items may have run since the last complete listing.
    std::set<Document> touched_;
    bool may_be_in_fresh_ = false;
};

}  // namespace weirline::testing::runs::nights
