#include "stress/dice.hpp"
#include "stress/random_graph.hpp"
#include "support/waiting.hpp"

#include <weirline/detail/run.hpp>
#include <weirline/weirline.hpp>

#include <deque>

namespace weirline::testing {
namespace {

using Number = std::unique_ptr<std::size_t>;

enum class Event { sleep, resize, stop, cancel };

// One stage, which acts on the numbers that leave a given remainder.
struct Link {
    bool ends(std::size_t number) const { return number % period == remainder; }

    std::string name;
    bool filters = false;  // Otherwise it fails them.
    std::size_t period = 1;
    std::size_t remainder = 0;
    std::size_t event_at = 0;
    Event event = Event::sleep;
};

class ChainTrial {
public:
    ChainTrial(std::uint64_t seed, std::size_t threads) : dice_(seed), is_ordered_(dice_.one_in(2)) {
        for (std::size_t count = dice_.below(5) + 2; count > 0; --count) {
            const bool filters = count > 1 && !links_.empty() && dice_.one_in(2);
            links_.push_back(
                {"s" + std::to_string(links_.size()), filters,
                 filters ? dice_.pick<std::size_t>({2, 7, 500}) : dice_.pick<std::size_t>({701, 3001}),
                 dice_.below(700), dice_.below(2 * items),
                 dice_.pick({Event::sleep, Event::sleep, Event::sleep, Event::resize, Event::resize,
                             Event::stop, Event::cancel})});
        }
        Graph graph({.policy = FailurePolicy::partial,
                     .on_failure = [this](Failure& failure) { note_failure(failure); },
                     .ordered = is_ordered_,
                     .grace = 1000h,
                     .threads = threads});
        Flow<Number> flow = graph.generate("s0", [this]() -> std::optional<Number> {
            act(links_.front(), next_);
            if (next_ == items) return std::nullopt;
            return std::make_unique<std::size_t>(next_++);
        });
        for (std::size_t at = 1; at + 1 < links_.size(); ++at) flow = add(flow, links_[at]);
        flow.sink(links_.back().name, [this](const Number& number) { sink(*number); }, {.buffer = buffer()});
        run_.emplace(graph.plan());
    }

    std::vector<std::string> check() {
        const Report report = run_->drive();
        require(!report.error, report.error ? report.error->message : "");
        require(sinking_.peak() <= 1, "the sink passed its cap");
        require(!is_ordered_ || is_in_order_, "the order was lost");
        require(report.items.read <= next_, "items were counted that were never made");
        require(is_cancelled_ || (report.items.pending == 0 && report.items.read + 1 >= next_),
                "an item was lost");
        require(report.status == Status::interrupted || report.items.read == items,
                "the source was cut short");

        std::vector<std::size_t> inputs(links_.size() + 1);
        std::size_t failed = 0;
        for (std::size_t number = 0; number < report.items.read; ++number) {
            std::size_t end = 1;
            for (++inputs[end]; end < links_.size() && !links_[end].ends(number);) ++inputs[++end];
            const bool fails = end < links_.size() && !links_[end].filters;
            failed += fails ? 1 : 0;
            check_count(sunk_[number], end == links_.size(), "the sink");
            check_count(failed_[number], fails, "the failure handler");
        }
        if (is_cancelled_) return broken_;
        require(report.items.failed == failed, "the failed items were counted wrongly");
        for (std::size_t at = 1; at < links_.size(); ++at) {
            require(report.stages[at].in == inputs[at] && report.stages[at].out == inputs[at + 1],
                    links_[at].name + " counted wrongly");
        }
        return broken_;
    }

private:
    static constexpr std::size_t items = 8000;

    Buffer buffer() { return dice_.pick({4, 64, 1024}); }

    Flow<Number> add(const Flow<Number>& flow, const Link& link) {
        const StageOptions options{.concurrency = dice_.pick({1, 2, 8}), .buffer = buffer()};
        const auto keep = [this, &link](const Number& number) { return passes(link, *number); };
        if (link.filters) return flow.filter(link.name, keep, options);
        return flow.map(
            link.name, [keep](Number& number) { return keep(number) ? std::move(number) : nullptr; },
            options);
    }

    bool passes(const Link& link, std::size_t number) {
        act(link, number);
        if (link.ends(number) && !link.filters) throw StageError("planned", "thrown");
        return !link.ends(number);
    }

    void sink(std::size_t number) {
        passes(links_.back(), number);
        sinking_.enter();
        is_in_order_ = is_in_order_ && number >= std::exchange(last_, number);
        ++sunk_[number];
        sinking_.leave();
    }

    void note_failure(Failure& failure) {
        // A failure that has lost its input, or names another item, shows as one too many.
        const Number& input = failure.input.as<Number>();
        failed_[failure.item] += input && *input == failure.item ? 1 : 2;
    }

    void act(const Link& link, std::size_t number) {
        if (number != link.event_at) return;
        switch (link.event) {
            case Event::sleep: return std::this_thread::sleep_for(number % 6000 * 1us);
            case Event::resize: return run_->set_buffer(links_.back().name, number % 32 + 1);
            case Event::stop: return run_->stop();
            case Event::cancel: is_cancelled_ = true; return run_->cancel();
        }
    }

    void check_count(int times, bool is_due, const char* where) {
        if (times != static_cast<int>(is_due) && (times > 0 || !is_cancelled_) && broken_.empty())
            broken_.push_back(std::string(where) + " got an item " + std::to_string(times) + " times");
    }

    void require(bool holds, const std::string& otherwise) {
        if (!holds) broken_.push_back(otherwise);
    }

    Dice dice_;
    const bool is_ordered_;
    std::deque<Link> links_;
    std::size_t next_ = 0;
    std::size_t last_ = 0;
    bool is_in_order_ = true;
    std::atomic<bool> is_cancelled_{false};
    Overlap sinking_;
    std::vector<int> sunk_ = std::vector<int>(items);
    std::vector<int> failed_ = std::vector<int>(items);
    std::vector<std::string> broken_;
    std::optional<Run> run_;
};

}  // namespace

std::vector<std::string> check_random_chain(std::uint64_t seed, std::size_t threads) {
    return ChainTrial(seed, threads).check();
}

}  // namespace weirline::testing
