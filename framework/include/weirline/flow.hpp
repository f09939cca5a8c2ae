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

    // The body returns the next item, or a Result of it.
    template <class Given, class Body = detail::BodyOf<Given>>
    auto map(std::string name, Given body, const StageOptions& options = {}) const {
        if constexpr (detail::body_takes<Body, T>()) {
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
            return then<std::ranges::range_value_t<detail::ItemResult<Body, T>>>(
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
                 .wiring = {.copies_input = detail::copies_for_retry<Body, T, Reply<Out>>(options)}});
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
                          .make_work = stateless_work(&detail::batch_step<T>)});
    }

    // The body takes a vector of items and returns a vector with a Result for each, so one can fail alone.
    template <class Given, class Body = detail::BodyOf<Given>>
    auto map_batch(std::string name, BatchOptions batch, Given body, const StageOptions& options = {}) const {
        if constexpr (detail::body_gives_results<Body, T>()) {
            return then<typename detail::ItemResult<Body, const std::vector<T>>::value_type::value_type>(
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

    template <class Given, class Body = detail::BodyOf<Given>>
    void sink(std::string name, Given body, const StageOptions& options = {}) const {
        if constexpr (detail::body_takes<Body, T>()) {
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

    // A sink that gives each item to the future of the item of `inlet` that it was made from. An inlet
    // has one such sink, and an item one result. What was pushed and not submitted is dropped here.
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

    // The next stage becomes a branch that takes only the items for which `condition` holds.
    template <class Predicate>
    [[nodiscard]] Flow when(Predicate condition) const {
        Flow branch = *this;
        if constexpr (detail::body_takes<Predicate, const T>()) {
            branch.joint_.when = [condition = std::move(condition)]() -> Condition {
                return [condition](const Value& item, const std::stop_token&) {
                    return condition(item.as<T>());
                };
            };
        }
        return branch;
    }

    // The next stage becomes the branch for the items that no when() took.
    [[nodiscard]] Flow otherwise() const {
        Flow branch = *this;
        branch.joint_.otherwise = true;
        return branch;
    }

    // The items of both flows, as they come.
    [[nodiscard]] Flow merge(const Flow& other) const { return Flow(joint_.merge(other.joint_)); }

    // Adds a stage with a Worker of your own, which takes T and emits Out.
    template <class Out>
    Flow<Out> then(StagePlan stage) const {
        return Flow<Out>(joint_.then(std::move(stage)));
    }

    // Not supported.
    const detail::Joint& joint() const { return joint_; }

private:
    detail::Joint joint_;
};

// NOLINTEND(performance-unnecessary-value-param)

}  // namespace weirline
