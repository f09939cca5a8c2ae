#pragma once

#include <weirline/flow.hpp>
#include <weirline/inlet.hpp>
#include <weirline/report.hpp>
#include <weirline/running.hpp>

namespace weirline {

// NOLINTBEGIN(performance-unnecessary-value-param)

// Builds a Plan from typed stages. Copies are the same graph. It can be run again, unless it has an
// inlet or an outlet, or a source that a run uses up.
class Graph {
public:
    explicit Graph(RunOptions options = {});
    // Goes on building a plan, such as a loaded pipeline's.
    static Graph from(Plan plan);

    // An lvalue range is read in place and must outlive the run. An rvalue is kept by the graph, and a
    // container's elements are then moved out, for one run. A range that waits for its elements needs
    // `blocking`.
    template <std::ranges::input_range Range>
    auto source(std::string name, Range&& range, const StageOptions& options = {}) {
        return add_source<std::ranges::range_value_t<Range>>(
            detail::range_source(std::move(name), std::forward<Range>(range), options));
    }

    // `next` returns a std::optional, and is called as there is room until that is empty. An exception
    // from it fails the run. To fail one item and go on, make the items Results.
    template <detail::Accepts<> Next>
    auto generate(std::string name, Next next, const StageOptions& options = {}) {
        using Made = typename decltype(detail::invoke_body(next, std::declval<Call&>()))::value_type;
        return add_source<typename detail::ItemIn<Made>::type>(
            {.name = std::move(name),
             .options = options,
             .make_work = detail::work_of<detail::GenerateWorker<Next>>(std::move(next))});
    }

    // A source that the host feeds, and that holds up to `buffer`. By default it goes by byte_size_of().
    template <class T>
    Inlet<T> inlet(std::string name, Buffer buffer = {}, typename Inlet<T>::SizeOf size_of = {}) {
        auto queue = std::make_shared<detail::InletQueue>(std::move(name), buffer);
        Flow<T> items = add_source<T>(detail::InletQueue::source_for(queue));
        if (size_of) plan_->stages.back().wiring.has_known_size = true;
        return Inlet<T>(std::move(items), std::move(queue), std::move(size_of));
    }

    // Adds a source with a Worker of your own, which emits Out.
    template <class Out>
    Flow<Out> add_source(StagePlan stage) {
        if (stage.kind.empty()) stage.kind = "source";
        stage.role = Role::source;
        stage.shape = Shape::one_to_many;
        return Flow<Out>(detail::Joint{plan_}.then(detail::giving<Out>(std::move(stage))));
    }

    // These reach into a plan by a stage's name, and throw std::invalid_argument if it has no such stage.
    // T is the type of the items there, which is Record in a pipeline file.
    template <class T>
    Flow<T> flow_from(const std::string& stage) const {
        return Flow<T>({plan_, {last_part_of(stage)}});
    }

    template <class T>
    Inlet<T> replace_source(const std::string& stage, Buffer buffer = {}) {
        auto queue = std::make_shared<detail::InletQueue>(stage, buffer);
        replace(detail::InletQueue::source_for(queue));
        return Inlet<T>(flow_from<T>(stage), std::move(queue), {});
    }

    template <class T>
    Outlet<T> replace_sink(const std::string& stage, Buffer buffer = {}) {
        auto queue = std::make_shared<detail::OutletQueue>(stage, buffer);
        replace(detail::OutletQueue::sink_for(queue));
        return Outlet<T>(std::move(queue));
    }

    const Plan& plan() const { return *plan_; }
    // Not supported.
    detail::Joint joint() const { return {plan_}; }

    // Runs to the end, with the calling thread as one of the workers. Throws std::invalid_argument for a
    // wrong graph, and RunError if the run fails or passes its deadline. `cancel` ends it as `interrupted`.
    // It fails if an outlet is full for a second before any other thread has begun to read it.
    Report run(const std::stop_token& cancel = {}) const;
    // Runs on threads of its own. The graph need not outlive the handle, but what its bodies use must.
    Running start(const std::stop_token& cancel = {}) const { return Running(*plan_, cancel); }

private:
    StagePlan& find(const std::string& name, std::optional<Role> role) const;
    std::string last_part_of(const std::string& stage) const;
    void replace(StagePlan stage);

    std::shared_ptr<Plan> plan_;
};

// NOLINTEND(performance-unnecessary-value-param)

}  // namespace weirline
