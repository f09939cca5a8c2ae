#pragma once

#include <weirline/detail/inlet_queue.hpp>
#include <weirline/detail/workers.hpp>
#include <weirline/outlet.hpp>
#include <weirline/simple_work.hpp>

#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace weirline {

template <class T>
class Inlet;
template <class In, class Out>
class Responder;

namespace detail {

// A place in a plan at which stages can be added: all of a Flow that does not depend on its type.
struct Joint {
    // Adds a stage that takes from here, and returns the place after it.
    Joint then(StagePlan stage) const;
    // Makes `stage` take from here.
    void connect(StagePlan& stage) const;
    Joint merge(const Joint& other) const;
    // Both its condition, if it has one, and this one must hold.
    void add_condition(Condition condition);
    void make_otherwise();
    void size_by(const std::function<std::size_t(const Value&)>& size_of) const;
    void respond(std::string name, const std::shared_ptr<InletQueue>& inlet) const;

    std::shared_ptr<Plan> plan;
    std::vector<std::string> from{};
    std::function<Condition()> when{};
    bool otherwise = false;
};

}  // namespace detail

// clang-tidy does not see a move into a braced argument of a dependent call.
// NOLINTBEGIN(performance-unnecessary-value-param)

// The items that leave one stage, or several merged ones. Each method adds a stage that takes them,
// and two stages added to one Flow each get every item. One thread builds a graph.
//
// A body is shared by its stage's slots, so it is called from several threads at once unless the
// stage's concurrency is 1 or it comes from per_slot(). It may take its item by value or by reference,
// and a std::stop_token last. Once that token is stopped, what the body returns is discarded. An exception
// from it fails the item.
template <class T>
class Flow {
public:
    using value_type = T;

    explicit Flow(detail::Joint joint) : joint_(std::move(joint)) {}

    // The body returns the next item, or a Result of it, or any type like std::expected.
    template <class Given, class Body = detail::BodyOf<Given>>
    auto map(std::string name, Given body, const StageOptions& options = {}) const {
        if constexpr (detail::AsynchronousBody<Given>) {
            return then_asynchronous<detail::Replied::result_of_map>(
                {.name = std::move(name), .kind = "map", .options = options}, std::move(body));
        } else if constexpr (detail::body_gives_item<Body, T>()) {
            return then<detail::Mapped<Body, T>>(
                {.name = std::move(name),
                 .kind = "map",
                 .options = options,
                 .make_work = detail::work_of<detail::MapWorker<T, Body>>(std::move(body)),
                 .wiring = {.copies_input = detail::copies_for_retry<Body, T>(options)}});
        } else {
            return Flow<detail::Mismatch>(joint_);
        }
    }

    template <class Given, class Body = detail::BodyOf<Given>>
    Flow filter(std::string name, Given keep, const StageOptions& options = {}) const {
        if constexpr (detail::body_takes<Body, const T>()) {
            return then<T>({.name = std::move(name),
                            .kind = "filter",
                            .options = options,
                            .make_work = detail::work_of<detail::FilterWorker<T, Body>>(std::move(keep))});
        } else {
            return Flow(joint_);
        }
    }

    // The body returns a range, which is read one element at a time as there is room. A view may
    // refer to an item that the body took by reference.
    template <class Given, class Body = detail::BodyOf<Given>>
    auto flat_map(std::string name, Given body, const StageOptions& options = {}) const {
        if constexpr (detail::body_gives_range<Body, T>()) {
            return then<std::ranges::range_value_t<detail::Mapped<Body, T>>>(
                {.name = std::move(name),
                 .kind = "flat_map",
                 .shape = Shape::one_to_many,
                 .options = options,
                 .make_work = detail::work_of<detail::FlatMapWorker<T, Body>>(std::move(body)),
                 .wiring = {.copies_input = detail::copies_for_retry<Body, T>(options)}});
        } else {
            return Flow<detail::Mismatch>(joint_);
        }
    }

    // The body takes an item and a Reply<Out>, starts the call and returns without waiting.
    template <class Out, class Given, class Body = detail::BodyOf<Given>>
    Flow<Out> map_async(std::string name, Given body, const StageOptions& options = {}) const {
        if constexpr (detail::body_takes<Body, T, Reply<Out>>()) {
            return then<Out>(
                {.name = std::move(name),
                 .kind = "map_async",
                 .execution = Execution::asynchronous,
                 .options = options,
                 .make_work = detail::work_of<detail::AsyncWorker<T, Out, Body>>(std::move(body)),
                 .wiring = {.copies_input = detail::copies_for_retry<Body, T, Reply<Out>>(options),
                            .outlives_timeout = true,
                            .heeds_stop = detail::takes_token<Body, T, Reply<Out>>()}});
        } else {
            return Flow<Out>(joint_);
        }
    }

    // Joins items into vectors. If a vector fails later on, each of its items has failed.
    auto batch(std::string name, BatchOptions batch, const StageOptions& options = {}) const {
        using Out = std::conditional_t<std::is_same_v<T, detail::Mismatch>, T, std::vector<T>>;
        return then<Out>({.name = std::move(name),
                          .kind = "batch",
                          .shape = Shape::batch,
                          .options = options,
                          .batch = batch,
                          .make_work = stateless_work(&detail::batch_step<T>),
                          .wiring = {.joins_items = true}});
    }

    // The body takes a vector of items and returns a vector with a Result for each, so one can fail alone.
    template <class Given, class Body = detail::BodyOf<Given>>
    auto map_batch(std::string name, BatchOptions batch, Given body, const StageOptions& options = {}) const {
        if constexpr (detail::body_gives_results<Body, T>()) {
            return then<typename detail::ItemIn<
                typename detail::ItemResult<Body, const std::vector<T>>::value_type>::type>(
                {.name = std::move(name),
                 .kind = "map_batch",
                 .shape = Shape::batch,
                 .options = options,
                 .batch = batch,
                 .make_work = detail::work_of<detail::MapBatchWorker<T, Body>>(std::move(body))});
        } else {
            return Flow<detail::Mismatch>(joint_);
        }
    }

    // Joins all that was made from one input of the stage `of` into a vector, in order. An input that gave
    // nothing gives an empty one. If a part fails, the whole fails once, as an input of `of`. Everything from
    // that stage on must lead here, and one whole may take half of the run's memory.
    auto gather(std::string name, std::string of, const StageOptions& options = {}) const {
        using Out = std::conditional_t<std::is_same_v<T, detail::Mismatch>, T, std::vector<T>>;
        return then<Out>({.name = std::move(name),
                          .kind = "gather",
                          .options = options,
                          .gathers = std::move(of),
                          .make_work = stateless_work(&detail::gather_step<T>)});
    }

    // The same, where `join` gets a copy of that input, which is a Whole, and the vector.
    template <class Whole, class Join>
    auto gather(std::string name, std::string of, Join join, const StageOptions& options = {}) const {
        static_assert(detail::is_copyable<Whole>(), "weirline: gather cannot keep a move-only whole");
        if constexpr (detail::body_takes<Join, const Whole, std::vector<T>>()) {
            using Joined = decltype(detail::invoke_body(join, std::declval<Call&>(),
                                                        std::declval<const Whole&>(), std::vector<T>()));
            return then<typename detail::ItemIn<std::remove_cvref_t<Joined>>::type>(
                {.name = std::move(name),
                 .kind = "gather",
                 .options = options,
                 .gathers = std::move(of),
                 .make_work = detail::work_of<detail::JoinWorker<Whole, T, Join>>(std::move(join))});
        } else {
            return Flow<detail::Mismatch>(joint_);
        }
    }

    // The body returns nothing, or else says how it went: with an Error, a std::optional of one, an error
    // code, or any type like std::expected.
    template <class Given, class Body = detail::BodyOf<Given>>
    void sink(std::string name, Given body, const StageOptions& options = {}) const {
        if constexpr (detail::AsynchronousBody<Given>) {
            then_asynchronous<detail::Replied::result_of_sink>(
                {.name = std::move(name), .kind = "sink", .role = Role::sink, .options = options},
                std::move(body));
        } else if constexpr (detail::body_ends_item<Body, T>()) {
            then<T>({.name = std::move(name),
                     .kind = "sink",
                     .role = Role::sink,
                     .options = options,
                     .make_work = detail::work_of<detail::SinkWorker<T, Body>>(std::move(body)),
                     .wiring = {.copies_input = detail::copies_for_retry<Body, T>(options)}});
        }
    }

    // A sink that the host reads, once the graph is started.
    Outlet<T> outlet(std::string name, Buffer buffer = {}) const {
        auto queue = std::make_shared<detail::OutletQueue>(std::move(name), buffer);
        then<T>(detail::OutletQueue::sink_for(queue));
        return Outlet<T>(std::move(queue));
    }

    // A sink that gives each item to the caller of the item of `inlet` that it was made from. An inlet
    // has one such sink, and an item one result. What was pushed and not submitted is dropped here. A batch()
    // may not lie on the way, since its vector belongs to no one caller; map_batch() may.
    template <class In>
    [[nodiscard]] Responder<In, T> respond(std::string name, const Inlet<In>& inlet) const {
        joint_.respond(std::move(name), inlet.queue_);
        return Responder<In, T>(inlet);
    }

    // Each item of the stage before counts for `size_of(item)` bytes, in place of byte_size_of(), in all
    // its branches. It adds no stage. A filter or a batch keeps its items' sizes.
    template <class SizeOf>
    Flow sized(SizeOf size_of) const {
        if constexpr (detail::body_takes<SizeOf, const T>()) {
            joint_.size_by([size_of](const Value& item) -> std::size_t { return size_of(item.as<T>()); });
        }
        return *this;
    }

    // The next stage becomes a branch that takes only the items for which `condition` holds. After two calls,
    // both must.
    template <class Predicate>
    [[nodiscard]] Flow when(Predicate condition) const {
        Flow branch = *this;
        if constexpr (detail::body_takes<Predicate, const T>()) {
            branch.joint_.add_condition(
                [condition = std::move(condition)](const Value& item, const std::stop_token&) {
                    return static_cast<bool>(detail::unwrap(condition(item.as<T>())));
                });
        }
        return branch;
    }

    // The next stage becomes the branch for the items that no when() took.
    [[nodiscard]] Flow otherwise() const {
        Flow branch = *this;
        branch.joint_.make_otherwise();
        return branch;
    }

    // The items of both flows, as they come.
    [[nodiscard]] Flow merge(const Flow& other) const { return Flow(joint_.merge(other.joint_)); }

    // Adds a stage with a Worker of your own, which takes T and emits Out.
    template <class Out>
    Flow<Out> then(StagePlan stage) const {
        return Flow<Out>(joint_.then(detail::giving<Out>(std::move(stage))));
    }

    // Not supported.
    const detail::Joint& joint() const { return joint_; }

private:
    template <detail::Replied Holds, class Given>
    auto then_asynchronous(StagePlan stage, Given given) const {
        if constexpr (detail::asynchronous_body_takes<Given, T>()) {
            using Returned = typename Given::template AsyncResult<T>;
            if constexpr (Holds == detail::Replied::result_of_sink) detail::says_how_it_went<Returned>();
            auto body = std::move(given).template for_items<T>();
            using Body = decltype(body);
            stage.execution = Execution::asynchronous;
            stage.wiring = {.copies_input = detail::copies_for_retry<Body, T, Reply<Returned>>(stage.options),
                            .outlives_timeout = true,
                            .heeds_stop = true};
            stage.make_work = detail::work_of<detail::AsyncWorker<T, Returned, Body, Holds>>(std::move(body));
            return then<typename detail::ItemIn<Returned>::type>(std::move(stage));
        } else {
            return Flow<detail::Mismatch>(joint_);
        }
    }

    detail::Joint joint_;
};

// NOLINTEND(performance-unnecessary-value-param)

}  // namespace weirline
