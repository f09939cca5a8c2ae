// Plays many nights on random pipelines, and holds every output to the promise of nights_model.hpp.
// To repeat one history, set WEIRLINE_HISTORIES=1 and WEIRLINE_SEED.

#include "state/nights_project.hpp"

namespace weirline::testing::runs::nights {
namespace {

constexpr int nights_in_a_history = 10;

class Game {
public:
    // Seeds take the sinks in turn, so a few histories cover them all.
    explicit Game(std::uint64_t seed)
        : dice_(seed),
          outages_(~seed),
          design_(dice_, all_sinks()[seed % all_sinks().size()]),
          log_(fmt::format("WEIRLINE_SEED={}\n{}", seed, design_.pipeline("http://SERVER"))) {}

    void play() {
        for (int night = 1; night <= nights_in_a_history; ++night) {
            begin_night(night);
            const Command first = dice_.one_in(7) ? Command::fresh : Command::run;
            // Half of the runs that are cut short are left so, and the input changes under them.
            bool has_ended = give(first, dice_.one_in(3) ? some_cut() : Cut());
            if (!has_ended && (night == nights_in_a_history || dice_.one_in(2)))
                has_ended = give(Command::run);
            if (has_ended && has_failures_) deal_with_failures();
            if (dice_.one_in(20)) compare_with_first_run();
        }
    }

private:
    void begin_night(int night) {
        history_.change();
        project_.set_input(history_.input());
        model_.begin_night(history_.input());
        log_ += fmt::format("\nnight {}:", night);
        for (const Row& row : history_.input())
            log_ += " " + row.label() + (row.stamp == 0 ? "" : fmt::format("@{}", row.stamp));
        log_ += '\n';
    }

    void deal_with_failures() {
        if (dice_.one_in(2)) {
            history_.mend_some();
            give(Command::retry, dice_.one_in(4) ? some_cut() : Cut());
        } else if (dice_.one_in(3)) {
            give(Command::dismiss);
            give(Command::run);
        }
    }

    Cut some_cut() {
        if (dice_.one_in(3))
            return {.at_request = 1 + dice_.below(4), .signal = dice_.pick({SIGTERM, SIGKILL})};
        return {.at_disk_moment = 1 + dice_.below(dice_.pick({16U, 64U}))};
    }

    Strings arguments_of(Command command) const {
        if (command == Command::retry) return {"retry"};
        if (command == Command::dismiss) return {"dismiss"};
        Strings arguments{"run"};
        if (command == Command::fresh) arguments.emplace_back("--fresh");
        if (model_.may_need_force()) arguments.emplace_back("--force");
        return arguments;
    }

    // Says whether the command came to its end.
    bool give(Command command, Cut cut = {}) {
        if (outages_.one_in(2)) cut.at_message = 1 + outages_.below(120);
        cut.restarts_server = outages_.one_in(8);
        const Strings arguments = arguments_of(command);
        const Faults& faults = history_.faults();
        const Finished run = project_.give(arguments, faults, cut);
        log_ += fmt::format("  {}", fmt::join(arguments, " "));
        for (const auto& [text, fault] : faults)
            log_ += fmt::format(", {} for {}", fault == Fault::transient ? 503 : 400, text);
        if (cut.at_disk_moment > 0) log_ += fmt::format(", to die at disk moment {}", cut.at_disk_moment);
        if (cut.at_request > 0) log_ += fmt::format(", signal {} at request {}", cut.signal, cut.at_request);
        log_ += fmt::format(": exit {}\n", run.exit_code);

        // A signal that comes as the process starts or ends finds no handler.
        if (std::set{killed_exit_code, -SIGKILL, -SIGTERM, 128 + SIGTERM}.contains(run.exit_code)) {
            model_.kill(command, faults);
            return false;
        }
        model_.finish(command, faults);
        check(run, command);
        return true;
    }

    void check(const Finished& run, Command command) {
        INFO(log_ << "\nThe last command said:\n" << run.err);
        has_failures_ = run.exit_code == 2;
        REQUIRE((run.exit_code == 0 || (has_failures_ && command != Command::dismiss)));
        const std::vector<Strings> outputs = project_.outputs();
        std::string seen;
        for (const Strings& texts : outputs) seen += fmt::format("    [{}]\n", fmt::join(texts, " "));
        log_ += seen;
        INFO("The outputs hold:\n" << seen);
        REQUIRE_THAT(model_.observe(outputs, has_failures_), Catch::Equals(Strings()));
    }

    // This holds the model to the product, as the rest holds the product to the model.
    void compare_with_first_run() {
        Project other(design_);
        other.set_input(history_.input());
        INFO(log_ << "  a first run elsewhere");
        REQUIRE_THAT(other.give({"run"}, {}), Exits(0));
        REQUIRE(other.outputs() == std::vector(design_.sinks.size(), model_.first_run()));
    }

    Dice dice_;
    Dice outages_;
    const Design design_;
    std::string log_;
    History history_{dice_, design_.source, design_.may_repeat};
    Model model_{design_.source, design_.outputs};
    Project project_{design_};
    bool has_failures_ = false;
};

}  // namespace

TEST_CASE("after many nights of edits, failures and kills, each output holds what a first run would give") {
    const std::uint64_t first = setting("WEIRLINE_SEED", 0);
    const std::uint64_t count = setting("WEIRLINE_HISTORIES", usual_or_sanitized(3, 1) * all_sinks().size());
    for (std::uint64_t seed = first; seed < first + count; ++seed) {
        DYNAMIC_SECTION("history " << seed) { Game(seed).play(); }
    }
}

}  // namespace weirline::testing::runs::nights
