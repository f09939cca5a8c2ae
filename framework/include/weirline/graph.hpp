#pragma once

#include <weirline/detail/workers.hpp>
#include <weirline/plan.hpp>
#include <weirline/report.hpp>

#include <memory>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

namespace weirline {

// clang-tidy does not see a move into a braced argument of a dependent call.
// NOLINTBEGIN(performance-unnecessary-value-param)

// The items that leave one stage, or several merged ones. Each method adds a stage that takes them,
// and two stages added to one Flow each get every item.
//
// A body is shared by its stage's slots, so it is called from several threads at once unless the
// stage's concurrency is 1. Any body may take a std::stop_token as its last parameter.
template <class T>
class Flow {
public:
    template <detail::TakesItem<T> Body>
    auto map(std::string name, Body body, const StageOptions& options = {}) const {
        auto step = [body = std::move(body)](Call& call) mutable {
            call.emit(detail::invoke_on_item(body, call, call.input().as<T>()));
            return Step::done;
        };
        return then<detail::ItemResult<Body, T>>({.name = std::move(name),
                                                  .kind = "map",
                                                  .options = options,
                                                  .copies_input = detail::copies_for_retry<Body, T>(options),
                                                  .make_work = detail::stateless_work(std::move(step))});
    }

    template <detail::Accepts<const T&> Keep>
    Flow filter(std::string name, Keep keep, const StageOptions& options = {}) const {
        auto step = [keep = std::move(keep)](Call& call) mutable {
            T& item = call.input().as<T>();
            if (detail::invoke_body(keep, call, std::as_const(item))) call.emit(std::move(item));
            return Step::done;
        };
        return then<T>({.name = std::move(name),
                        .kind = "filter",
                        .options = options,
                        .make_work = detail::stateless_work(std::move(step))});
    }

    // The body returns a range, which is read one element at a time as there is room. A view may
    // refer to an item that the body took by reference.
    template <detail::TakesItem<T> Body>
    auto flat_map(std::string name, Body body, const StageOptions& options = {}) const {
        return then<std::ranges::range_value_t<detail::ItemResult<Body, T>>>(
            {.name = std::move(name),
             .kind = "flat_map",
             .shape = Shape::one_to_many,
             .options = options,
             .copies_input = detail::copies_for_retry<Body, T>(options),
             .make_work = detail::work_of<detail::FlatMapWorker<T, Body>>(std::move(body))});
    }

    // The body takes an item and a Reply<Out>, starts the call and returns without waiting.
    template <class Out, detail::TakesItem<T, Reply<Out>> Body>
    Flow<Out> map_async(std::string name, Body body, const StageOptions& options = {}) const {
        return then<Out>({.name = std::move(name),
                          .kind = "map_async",
                          .execution = Execution::asynchronous,
                          .options = options,
                          .copies_input = detail::copies_for_retry<Body, T, Reply<Out>>(options),
                          .make_work = detail::work_of<detail::AsyncWorker<T, Out, Body>>(std::move(body))});
    }

    // Joins items into vectors. If a vector fails later on, each of its items has failed.
    Flow<std::vector<T>> batch(std::string name, BatchOptions batch, const StageOptions& options = {}) const {
        auto step = [](Call& call) {
            call.emit(detail::take_batch<T>(call));
            return Step::done;
        };
        return then<std::vector<T>>({.name = std::move(name),
                                     .kind = "batch",
                                     .shape = Shape::batch,
                                     .options = options,
                                     .batch = batch,
                                     .make_work = detail::stateless_work(step)});
    }

    // The body takes a vector of items and returns a vector with a Result for each, so one can fail alone.
    template <detail::Accepts<const std::vector<T>&> Body>
    auto map_batch(std::string name, BatchOptions batch, Body body, const StageOptions& options = {}) const {
        using Out = typename detail::ItemResult<Body, const std::vector<T>>::value_type::value_type;
        auto step = [body = std::move(body)](Call& call) mutable {
            return detail::map_each_of_batch<T>(body, call);
        };
        return then<Out>({.name = std::move(name),
                          .kind = "map_batch",
                          .shape = Shape::batch,
                          .options = options,
                          .batch = batch,
                          .make_work = detail::stateless_work(std::move(step))});
    }

    template <detail::TakesItem<T> Body>
    void sink(std::string name, Body body, const StageOptions& options = {}) const {
        auto step = [body = std::move(body)](Call& call) mutable {
            detail::invoke_on_item(body, call, call.input().as<T>());
            return Step::done;
        };
        then<T>({.name = std::move(name),
                 .kind = "sink",
                 .role = Role::sink,
                 .options = options,
                 .copies_input = detail::copies_for_retry<Body, T>(options),
                 .make_work = detail::stateless_work(std::move(step))});
    }

    // The next stage becomes a branch that takes only the items for which `condition` holds.
    template <std::predicate<const T&> Predicate>
    Flow when(Predicate condition) const {
        Flow branch = *this;
        branch.when_ = [condition = std::move(condition)]() -> Condition {
            return [condition](const Value& item, const std::stop_token&) { return condition(item.as<T>()); };
        };
        return branch;
    }

    // The next stage becomes the branch for the items that no when() took.
    Flow otherwise() const {
        Flow branch = *this;
        branch.otherwise_ = true;
        return branch;
    }

    // The items of both flows, as they come.
    Flow merge(const Flow& other) const {
        if (plan_ != other.plan_) throw std::invalid_argument("flows of two graphs cannot be merged");
        if (when_ || otherwise_ || other.when_ || other.otherwise_) {
            throw std::invalid_argument("a branch needs a stage of its own before it is merged");
        }
        Flow both = *this;
        both.from_.insert(both.from_.end(), other.from_.begin(), other.from_.end());
        return both;
    }

    // Adds a stage with a Worker of your own, which takes T and emits Out.
    template <class Out>
    Flow<Out> then(StagePlan stage) const {
        stage.from = from_;
        stage.when = when_;
        stage.otherwise = otherwise_;
        if (stage.options.blocking) stage.execution = Execution::blocking;
        plan_->stages.push_back(std::move(stage));
        return Flow<Out>(plan_, {plan_->stages.back().name});
    }

private:
    friend class Graph;
    template <class>
    friend class Flow;

    Flow(std::shared_ptr<Plan> plan, std::vector<std::string> from)
        : plan_(std::move(plan)), from_(std::move(from)) {}

    std::shared_ptr<Plan> plan_;
    std::vector<std::string> from_;
    std::function<Condition()> when_;
    bool otherwise_ = false;
};

// Builds a Plan from typed stages.
class Graph {
public:
    explicit Graph(RunOptions options = {});

    // An lvalue range is read in place and must outlive the run. An rvalue is kept by the graph, and a
    // container's elements are then moved out.
    template <std::ranges::input_range Range>
    auto source(std::string name, Range&& range, const StageOptions& options = {}) {
        if constexpr (std::is_lvalue_reference_v<Range>) {
            return source(std::move(name), std::ranges::ref_view(range), options);
        } else {
            return add_source<std::ranges::range_value_t<Range>>(
                {.name = std::move(name),
                 .options = options,
                 .make_work = detail::work_of<detail::RangeSource<Range>>(std::forward<Range>(range))});
        }
    }

    // `next` returns a std::optional, and is called as there is room until that is empty.
    template <detail::Accepts<> Next>
    auto generate(std::string name, Next next, const StageOptions& options = {}) {
        using Item = typename decltype(detail::invoke_body(next, std::declval<Call&>()))::value_type;
        auto step = [next = std::move(next)](Call& call) mutable {
            std::optional<Item> item = detail::invoke_body(next, call);
            if (!item) return Step::done;
            call.emit(std::move(*item));
            return Step::more;
        };
        return add_source<Item>({.name = std::move(name),
                                 .options = options,
                                 .make_work = detail::stateless_work(std::move(step))});
    }

    // Adds a source with a Worker of your own, which emits Out.
    template <class Out>
    Flow<Out> add_source(StagePlan stage) {
        if (stage.kind.empty()) stage.kind = "source";
        stage.role = Role::source;
        stage.shape = Shape::one_to_many;
        return Flow<Out>(plan_, {}).template then<Out>(std::move(stage));
    }

    const Plan& plan() const { return *plan_; }

    // Throws std::invalid_argument for a wrong graph, and RunError when the run fails.
    Report run(const std::stop_token& cancel = {}) const;

private:
    std::shared_ptr<Plan> plan_;
};

// NOLINTEND(performance-unnecessary-value-param)

}  // namespace weirline
