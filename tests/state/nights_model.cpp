#include "state/nights_model.hpp"

namespace weirline::testing::runs::nights {
namespace {

using Held = Model::Held;
using State = Model::State;
using Status = Model::Status;

// Ends the name of the second of two equal rows.
constexpr char twin_mark = '+';
constexpr std::size_t most_unguarded_items = 10;

Fault fault_of(const Row& row, const Faults& faults) {
    const auto found = faults.find(row.fragile_text());
    return found == faults.end() ? Fault::none : found->second;
}

bool has_failed(const State& state) {
    return state.status == Status::transient || state.status == Status::permanent;
}

Strings united(const Strings& left, const Strings& right) {
    Strings all;
    std::ranges::set_union(left, right, std::back_inserter(all));
    return all;
}

bool keeps_old_records(const Held& held, const Row& row, Fault fault) {
    // An item that failed and gave no record keeps its old ones.
    if (row.parts == 1) return true;
    // So does a changed item with a transient failure. A new one may be written in part.
    const bool is_partly_new =
        held.texts != row.texts() && united(held.texts, row.texts()).size() < held.texts.size() + row.parts;
    return fault == Fault::transient && held.is_exact && !held.texts.empty() && !is_partly_new;
}

State having_run(State state, const Row& row, const Faults& faults) {
    const Fault fault = fault_of(row, faults);
    state.row = row;
    state.status = fault == Fault::none        ? Status::done
                   : fault == Fault::transient ? Status::transient
                                               : Status::permanent;
    for (Held& held : state.held) {
        if (fault == Fault::none) {
            held = {row.texts()};
        } else if (!keeps_old_records(held, row, fault)) {
            held = {united(held.texts, row.texts()), false};
        }
    }
    return state;
}

State dismissed(State state) {
    if (!has_failed(state)) return state;
    state.status = Status::dismissed;
    for (Held& held : state.held) held = {united(held.texts, state.row.texts()), false};
    return state;
}

bool fits(const State& state, const std::vector<Strings>& texts) {
    return std::ranges::equal(state.held, texts, [](const Held& held, const Strings& seen) {
        return held.is_exact ? held.texts == seen : std::ranges::includes(held.texts, seen);
    });
}

std::string described(const State& state) {
    std::string text = has_failed(state) ? "failed:" : "not failed:";
    for (const Held& held : state.held)
        text += fmt::format(" {}[{}]", held.is_exact ? "" : "some of ", fmt::join(held.texts, " "));
    return text;
}

}  // namespace

struct Model::Pass {
    const Faults& faults;
    bool is_retry = false;
    bool is_killed = false;
    std::set<Document> replaced{};  // One of their items has surely run, and gave a record.
    std::set<Document> troubled{};  // One of their items may have failed.
};

std::string Model::name_of(const Row& row) const {
    return source_ == Source::plain_rows ? row.label() : std::string(1, row.id);
}

void Model::begin_night(const std::vector<Row>& input) {
    input_.clear();
    superseded_.clear();
    for (const Row& row : input) {
        std::string name = name_of(row);
        if (input_.contains(name) && source_ == Source::plain_rows) name += twin_mark;
        if (input_.contains(name) && input_[name] != row) superseded_.push_back(input_[name]);
        input_[name] = row;
        items_.try_emplace(name, States{blank()});
    }
}

Strings Model::first_run() const {
    Strings texts;
    for (const auto& [name, row] : input_) std::ranges::copy(row.texts(), std::back_inserter(texts));
    return sorted(texts);
}

bool Model::may_need_force() const {
    std::size_t left = 0;
    for (const auto& [name, states] : items_) left += !input_.contains(name) && states != States{blank()};
    return left > most_unguarded_items;
}

std::set<Model::Document> Model::documents_of(const std::string& label) const {
    std::set<Document> documents;
    for (std::size_t output = 0; output < outputs_.size(); ++output) {
        const Documents kind = outputs_[output].documents;
        if (kind != Documents::none)
            documents.emplace(output, kind == Documents::by_id ? label.substr(0, 1) : group_of(label));
    }
    return documents;
}

void Model::touch(const State& state) {
    if (state.status != Status::unknown) touched_.merge(documents_of(state.row.label()));
    for (const Held& held : state.held) {
        for (const std::string& text : held.texts) touched_.merge(documents_of(text));
    }
}

void Model::finish(Command command, const Faults& faults) {
    items_ = after(command, faults, false);
    may_be_in_fresh_ = false;
}

void Model::kill(Command command, const Faults& faults) {
    for (auto& [name, states] : after(command, faults, true)) items_[name].merge(states);
    may_be_in_fresh_ = may_be_in_fresh_ || command == Command::fresh;
}

Model::Items Model::after(Command command, const Faults& faults, bool is_killed) {
    Items items;
    if (command == Command::dismiss) {
        for (const auto& [name, states] : items_) {
            for (const State& state : states) items[name].insert(dismissed(state));
        }
        return items;
    }
    const Pass pass{faults, command == Command::retry, is_killed};
    if (command != Command::fresh) return after_pass(items_, pass);

    items = emptied(faults);
    // A second --fresh may go on with the first one, or start again.
    if (may_be_in_fresh_) {
        for (const auto& [name, states] : items_) items[name].insert(states.begin(), states.end());
    }
    Items built = after_pass(items, pass);
    if (is_killed) {
        for (auto& [name, states] : built) states.insert(blank());
    }
    return built;
}

// Where --fresh begins. Whether an item that fails in it keeps its old records is left open.
Model::Items Model::emptied(const Faults& faults) const {
    Items items;
    for (const auto& [name, states] : items_) {
        items[name].insert(blank());
        if (!input_.contains(name) || fault_of(input_.at(name), faults) == Fault::none) continue;
        for (const State& state : states) items[name].insert({.held = state.held});
    }
    return items;
}

Model::Items Model::after_pass(Items items, Pass pass) {
    const Items before = items;
    for (auto& [name, states] : items) {
        if (input_.contains(name)) {
            states = of_present(states, input_.at(name), pass);
            continue;
        }
        for (const State& state : states) {
            if (has_failed(state)) touch(state);
        }
    }
    for (const Row& row : superseded_) {
        const State state = having_run(blank(), row, pass.faults);
        touch(state);
        touched_.merge(documents_of(input_.at(name_of(row)).label()));
        if (pass.is_killed && !pass.is_retry) items[name_of(row)].insert(state);
    }
    for (auto& [name, states] : items) {
        if (input_.contains(name)) {
            const bool is_held_up =
                std::ranges::any_of(documents_of(input_.at(name).label()), [&](const Document& one) {
                    return outputs_[one.first].has_key && pass.troubled.contains(one);
                });
            states = behind_keys(before.at(name), states, !is_held_up && !pass.is_killed && !pass.is_retry);
            continue;
        }
        States next;
        for (State state : states) {
            for (std::size_t output = 0; output < outputs_.size(); ++output) {
                Held& held = state.held[output];
                if (outputs_[output].has_key && waits_behind_key(state))
                    held = {united(held.texts, state.row.texts()), false};
            }
            next.merge(of_left(state, pass));
        }
        states = next;
    }
    if (!pass.is_killed && !pass.is_retry && pass.troubled.empty()) touched_.clear();
    return items;
}

Model::States Model::of_present(const States& before, const Row& row, Pass& pass) {
    States states;
    bool surely_runs = true;
    for (const State& state : before) {
        const bool waits = state.status == Status::done || state.status == Status::dismissed ||
                           (state.status == Status::permanent && !pass.is_retry);
        const bool is_unchanged = waits && state.row.edition == row.edition;
        const bool is_written = state.held == std::vector<Held>(outputs_.size(), {row.texts()});
        // A touched file, or an item that is back at the version in the outputs, may run or not.
        if (is_unchanged || is_written) {
            states.insert({is_unchanged ? state.status : Status::done, row, state.held});
            surely_runs = false;
        }
        // A new item's good records may have waited for the failure that is now given up.
        if (is_unchanged && state.status == Status::dismissed) {
            State released = state;
            for (Held& held : released.held) {
                if (held.texts.empty()) held = {row.texts(), false};
            }
            states.insert(released);
            pass.troubled.merge(documents_of(row.label()));
            touch(state);
        }
        if (is_unchanged && state.row.stamp == row.stamp && !waits_behind_key(state)) continue;
        const State next = having_run(state, row, pass.faults);
        touch(state);
        touch(next);
        states.insert(next);
    }
    if (std::ranges::any_of(states, [](const State& state) { return state.status != Status::done; })) {
        pass.troubled.merge(documents_of(row.label()));
    } else if (surely_runs && row.parts > 0) {
        pass.replaced.merge(documents_of(row.label()));
    }
    return states;
}

bool Model::waits_behind_key(const State& state) const {
    for (std::size_t output = 0; output < outputs_.size(); ++output) {
        if (outputs_[output].has_key && state.status != Status::unknown &&
            state.held[output] != Held{state.row.texts()})
            return true;
    }
    return false;
}

// For an item in the input. Until its document is settled, a table with a key may still hold what it did.
Model::States Model::behind_keys(const States& before, const States& after, bool is_settled) const {
    States states;
    for (State state : after) {
        for (std::size_t output = 0; output < outputs_.size(); ++output) {
            if (!outputs_[output].has_key || state.status == Status::unknown) continue;
            Held& held = state.held[output];
            if (state.status == Status::done) held = {state.row.texts()};
            if (is_settled) continue;
            held = {united(held.texts, state.row.texts()), false};
            for (const State& earlier : before) held.texts = united(held.texts, earlier.held[output].texts);
        }
        states.insert(state);
    }
    return states;
}

// For an item that has left the input.
Model::Removal Model::removal(const State& state, std::size_t output, const Pass& pass) const {
    Strings labels = state.held[output].texts;
    if (state.status != Status::unknown) labels.push_back(state.row.label());
    std::set<Document> documents;
    for (const std::string& label : labels) documents.merge(documents_of(label));
    std::erase_if(documents, [&](const Document& document) { return document.first != output; });
    const auto has_one_in = [&](const std::set<Document>& others) {
        return std::ranges::any_of(documents, [&](const Document& own) { return others.contains(own); });
    };

    // A document whose new item has failed may keep the old one meanwhile.
    const bool is_sure = !pass.is_killed && !pass.is_retry && !has_one_in(pass.troubled);
    if (outputs_[output].prunes) return is_sure ? Removal::yes : Removal::maybe;
    if (is_sure && !has_failed(state) && documents.size() == 1 && has_one_in(pass.replaced))
        return Removal::yes;
    return has_one_in(touched_) ? Removal::maybe : Removal::no;
}

Model::States Model::of_left(const State& before, const Pass& pass) const {
    const bool is_tried =
        before.status == Status::transient || (before.status == Status::permanent && pass.is_retry);
    const State tried = is_tried ? having_run(before, before.row, pass.faults) : before;
    States states;
    // Each bit of `removed` stands for an output that loses the item.
    const unsigned all = (1U << outputs_.size()) - 1;
    for (unsigned removed = 0; removed <= all; ++removed) {
        State kept = tried;
        State forgotten{.held = before.held};
        bool is_possible = true;
        for (std::size_t output = 0; output < outputs_.size(); ++output) {
            const bool is_removed = (removed >> output & 1U) != 0;
            if (removal(before, output, pass) == (is_removed ? Removal::no : Removal::yes))
                is_possible = false;
            if (is_removed) kept.held[output] = forgotten.held[output] = {};
        }
        if (!is_possible) continue;
        if (removed != 0) states.insert(forgotten);
        // An item that one output has lost must run when it comes back. Its failure may stand for another.
        if (removed != 0 && kept.status == Status::done) kept = {.held = kept.held};
        if (removed != all) states.insert(kept);
    }
    return states;
}

Strings Model::observe(const std::vector<Strings>& texts, bool has_failures) {
    std::map<std::string, std::vector<Strings>> seen;
    for (const auto& [name, states] : items_) seen[name].resize(outputs_.size());
    for (std::size_t output = 0; output < texts.size(); ++output) {
        for (const std::string& text : texts[output]) {
            std::string name = text.substr(0, source_ == Source::plain_rows ? text.rfind('-') : 1);
            if (!seen.contains(name)) return {"no item has made the record " + text};
            if (std::ranges::count(seen[name][output], text) > 0 && seen.contains(name + twin_mark))
                name += twin_mark;
            seen[name][output].push_back(text);
        }
    }

    Strings problems;
    bool may_have_failures = false;
    for (auto& [name, states] : items_) {
        States fitting;
        Strings options;
        for (State state : states) {
            options.push_back(described(state));
            if (!fits(state, seen[name]) || (!has_failures && has_failed(state))) continue;
            for (std::size_t output = 0; output < texts.size(); ++output)
                state.held[output] = {seen[name][output]};
            may_have_failures = may_have_failures || has_failed(state);
            fitting.insert(state);
        }
        if (fitting.empty())
            problems.push_back(fmt::format("item {} should be {}", name, fmt::join(options, ", or ")));
        states = fitting;
    }
    if (problems.empty() && has_failures && !may_have_failures)
        problems.emplace_back("no failure should stand");
    return problems;
}

}  // namespace weirline::testing::runs::nights
