#include "compile/checks.hpp"
#include "compile/compile.hpp"
#include "find_secrets.hpp"
#include "limit_keys.hpp"
#include "lint.hpp"
#include "load_stage.hpp"
#include "params.hpp"
#include "parse_yaml.hpp"
#include "paths.hpp"
#include "shared_keys.hpp"

#include <weirline/detail/failure_file.hpp>
#include <weirline/detail/plan_checks.hpp>
#include <weirline/output_file.hpp>
#include <weirline/pipeline_file.hpp>
#include <weirline/suggest.hpp>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>

namespace weirline {
namespace {

constexpr Bytes largest_file = mebibytes(16);

std::string read_file(const std::string& path) {
    std::ifstream file(path, std::ios::binary);
    std::string text;
    std::array<char, 16384> block{};
    while (file && text.size() <= largest_file.count) {
        file.read(block.data(), block.size());
        text.append(block.data(), static_cast<std::size_t>(file.gcount()));
    }
    if (text.size() > largest_file.count)
        throw PipelineError(path + ": a pipeline file is at most " + to_string(largest_file));
    if (!file.eof()) throw PipelineError(describe_errno("read", path));
    return text;
}

class Loader {
public:
    Loader(std::string path, const Registry& registry, const LoadOptions& options)
        : path_(std::move(path)), registry_(registry), options_(options) {}

    Pipeline load() {
        return explaining_problems([&] {
            root_ = yaml::parse_yaml(read_file(path_), problems_);
            if (root_.kind != Config::Kind::map)
                throw ConfigError(root_, "a pipeline file is a map with the key \"stages\"");
            yaml::refuse_curly_quotes(root_, problems_);
            yaml::Params params(root_.find("params"), options_.params, problems_, options_.shard);
            for (Config& child : root_.children) {
                if (child.key != "params" && child.key != "secrets") params.substitute(child);
            }
            yaml::find_secrets(root_, params, registry_, facts_->secrets, problems_);
            params.check_overrides();
            return read_pipeline();
        });
    }

    detail::Joint extend(const detail::Joint& joint, const std::string& text) {
        Plan plan = explaining_problems([&] {
            root_ = yaml::parse_yaml(text, problems_);
            yaml::refuse_curly_quotes(root_, problems_);
            yaml::Params params(nullptr, options_.params, problems_, {});
            params.substitute(root_);
            yaml::find_secrets(root_, params, registry_, facts_->secrets, problems_);
            params.check_overrides();
            return extended_plan(joint);
        });
        *joint.plan = std::move(plan);
        return {joint.plan, {joint.plan->stages.back().name}};
    }

private:
    template <class Read>
    std::invoke_result_t<Read> explaining_problems(Read read) {
        try {
            auto result = read();
            problems_.throw_if_any();
            return result;
        } catch (ConfigError& error) {
            throw PipelineError(describe(std::move(error.problems)));
        }
    }

    Plan extended_plan(const detail::Joint& joint) {
        keys_.stages.kind = Config::Kind::list;
        keys_.stages.children = root_.kind == Config::Kind::list ? root_.children : std::vector{root_};
        if (keys_.stages.children.empty()) throw ConfigError(root_, "the list of stages is empty");
        Plan plan = *joint.plan;
        const bool has_state = bool(plan.wiring.compile);
        facts_->is_offline = options_.is_offline;
        adopt_limits();
        if (!read_stages(plan.stages)) return plan;

        const std::size_t first = plan.stages.size();
        StagePlan& head = stages_.front().plan;
        if (head.role != Role::source && head.from.empty()) joint.connect(head);
        for (const compile::Stage& stage : stages_) {
            plan.stages.push_back(stage.plan);
            plan.stages.back().wiring.declaration =
                std::make_shared<compile::Declaration>(compile::Declaration{stage, facts_});
            if (!has_state && (((stage.items.key || stage.items.version) && !stage.items.fetches_items) ||
                               stage.items.refresh || stage.items.uses_record_key))
                problems_.add(
                    stage.position,
                    R"("key", "version", "refresh" and {{@key}} need a whole pipeline file, or use_state())");
        }
        for (const PlanProblem& problem : find_problems(plan)) {
            // Whether a stage leads anywhere, or has siblings, is not known until the graph is complete.
            if (problem.stage < first || problem.key.empty() || problem.key == "when") continue;
            problems_.add(position_of(problem, first), problem.message);
        }
        compile::check_acknowledging(plan, stages_, has_state, problems_);
        if (!has_state) compile::check_pruning_without_state(stages_, problems_);
        check_files({});
        facts_->keeps_state = std::ranges::any_of(plan.stages, &StagePlan::acknowledges);
        return plan;
    }

    void adopt_limits() {
        for (const Limit& limit : options_.limits) {
            const auto is_namesake = [&](const NamedLimit& own) {
                return own.limit.options().name == limit.options().name;
            };
            const auto own = std::ranges::find_if(keys_.limits, is_namesake);
            if (own == keys_.limits.end()) {
                keys_.limits.push_back({limit});
            } else {
                own->limit = detail::counted_at(own->limit, limit);
            }
        }
    }

    Pipeline read_pipeline() {
        // A key that starts with "x-" is a place for anchors.
        std::erase_if(root_.children, [](const Config& child) { return child.key.starts_with("x-"); });
        problems_.attempt([&] { yaml::file_keys(registry_, options_.shard).read(root_, keys_, "the file"); });

        if (keys_.state) yaml::prepare_path(*keys_.state, problems_);
        if (keys_.failures.to) yaml::prepare_path(*keys_.failures.to, problems_);

        yaml::share_rates(root_.find("limits"), registry_, keys_.limits, problems_);
        adopt_limits();
        Pipeline pipeline{{}, {}, facts_, keys_.limits};
        Plan& plan = pipeline.plan;
        plan.name = keys_.name.value_or(std::filesystem::path(path_).stem().string());
        plan.options = static_cast<const RunOptions&>(keys_);
        plan.options.policy = keys_.failures.policy;
        const bool is_shard = options_.shard.count > 1;
        pipeline.failure_path =
            plan.name + (is_shard ? "." + std::to_string(options_.shard.index) : "") + ".failed.jsonl";
        std::ranges::replace(pipeline.failure_path, '/', '-');
        if (keys_.failures.to)
            problems_.attempt([&] { read_config(*keys_.failures.to, pipeline.failure_path); });

        if (keys_.state) problems_.attempt([&] { read_state(*keys_.state, pipeline.state_folder); });

        facts_->is_ordered = plan.options.ordered;
        facts_->memory = plan.options.memory;
        facts_->is_fresh = options_.purpose == Purpose::fresh;
        facts_->is_offline = options_.is_offline;
        facts_->name = plan.name;
        facts_->state_folder = pipeline.state_folder;
        facts_->is_shard = is_shard;
        for (const Registry::FileKey& key : registry_.file_keys) {
            if (const auto given = keys_.of_registry.find(key.name); given != keys_.of_registry.end())
                problems_.attempt([&] { facts_->shared[key.name] = key.read(given->second, *facts_); });
        }
        if (root_.find("stages") != nullptr && read_stages({})) check_stages(plan);
        if (plan.options.memory.count >= no_bound) pipeline.warnings.emplace_back("memory is unbounded");
        if (!options_.is_offline) warn_of_unused_limits(pipeline);
        for (const compile::Stage& stage : stages_) {
            pipeline.warnings.insert(pipeline.warnings.end(), stage.warnings.begin(), stage.warnings.end());
            if (stage.search.open_table || stage.search.make_embedder)
                pipeline.search.push_back({stage.plan, stage.search});
        }
        const Position position = keys_.failures.to.value_or(root_).position;
        std::vector<StageDraft::Path> outputs{{pipeline.failure_path, position},
                                              {failure_bodies_folder(pipeline.failure_path), position}};
        if (!pipeline.state_folder.empty()) outputs.push_back({pipeline.state_folder, keys_.state->position});
        check_files(std::move(outputs));
        compile::check_acknowledging(plan, stages_, !pipeline.state_folder.empty(), problems_);
        if (pipeline.state_folder.empty()) compile::check_pruning_without_state(stages_, problems_);
        compile::check_since(stages_, keys_.state.has_value(), problems_);
        if (is_shard && !options_.trial) check_shard(pipeline);
        problems_.throw_if_any();
        std::optional<compile::Stage> printer = options_.trial ? load_printer() : std::nullopt;
        compile::run_passes(pipeline, *facts_, std::move(stages_), options_, std::move(printer));
        return pipeline;
    }

    void check_shard(const Pipeline& pipeline) {
        std::vector<StageDraft::Path> own;
        if (const auto& to = keys_.failures.to)
            own.push_back({pipeline.failure_path, to->position, false, names_shard(&*to)});
        if (!pipeline.state_folder.empty())
            own.push_back({pipeline.state_folder, keys_.state->position, false, names_shard(&*keys_.state)});
        compile::check_sharding(stages_, std::move(own), problems_);
    }

    std::optional<compile::Stage> load_printer() {
        if (registry_.trial_printer.empty()) throw std::invalid_argument("this program cannot print a trial");
        const Config printing = yaml::parse_yaml(registry_.trial_printer, problems_);
        auto printer = yaml::StageLoader(registry_, keys_.limits, facts_, problems_).load(printing);
        problems_.throw_if_any();
        return std::move(printer.front());
    }

    // Empty text or `none` leaves it out, which is useful in a param.
    static void read_state(const Config& config, std::string& folder) {
        read_config(config, folder);
        if (folder == "none") folder.clear();
        if (folder == "true" || folder == "false" || folder == "-") reject(config, "the name of a folder");
        while (folder.size() > 1 && folder.ends_with('/')) folder.pop_back();
    }

    void check_stages(Plan& plan) {
        for (const compile::Stage& stage : stages_) plan.stages.push_back(stage.plan);
        for (const PlanProblem& problem : compile::find_all_problems(plan, stages_))
            problems_.add(position_of(problem), problem.message);
    }

    static void warn_of_unused_limits(Pipeline& pipeline) {
        for (const NamedLimit& named : pipeline.limits) {
            if (named.limit.options().quota && pipeline.state_folder.empty())
                pipeline.warnings.push_back(
                    "the quota of " + in_quotes(named.limit.options().name) +
                    R"( holds for each run by itself, and a run that it stops starts over; add a "state")");
            const auto uses_it = [&](const StagePlan& stage) {
                return std::ranges::count(stage.options.limits, named.limit) > 0;
            };
            if (std::ranges::any_of(pipeline.plan.stages, uses_it)) continue;
            pipeline.warnings.push_back("the limit " + in_quotes(named.limit.options().name) +
                                        R"( holds nothing back, because no stage names it in "limit")");
        }
    }

    // Says whether every stage's kind is known, without which their wiring cannot be judged.
    bool read_stages(const std::vector<StagePlan>& earlier) {
        if (keys_.stages.kind != Config::Kind::list)
            return problems_.attempt([&] { reject(keys_.stages, R"(a list, with "- " before each stage)"); });
        yaml::StageLoader loader(registry_, keys_.limits, facts_, problems_);
        for (const StagePlan& stage : earlier) loader.count_kind(stage.kind);
        bool are_known = true;
        for (const Config& entry : keys_.stages.children) {
            std::ranges::move(loader.load(entry), std::back_inserter(stages_));
            are_known = are_known && stages_.size() > entries_.size();
            entries_.resize(stages_.size(), &entry);
        }
        return are_known;
    }

    Position position_of(const PlanProblem& problem, std::size_t first_stage = 0) const {
        const Config& owner = problem.stage ? *entries_[*problem.stage - first_stage] : root_;
        const Config* setting = owner.find(problem.key);
        for (const Config& child : owner.children) {
            if (setting == nullptr && problem.stage &&
                child.key == stages_[*problem.stage - first_stage].plan.kind)
                setting = child.find(problem.key);
        }
        return (setting == nullptr ? owner : *setting).position;
    }

    void check_files(std::vector<StageDraft::Path> outputs) {
        for (const std::string& path : options_.other_outputs) outputs.push_back({path, root_.position});
        facts_->outputs = yaml::check_files(path_, stages_, std::move(outputs), problems_);
    }

    std::string describe(std::vector<ConfigProblem> problems) const {
        std::ranges::stable_sort(problems, {}, &ConfigProblem::position);
        std::string lines;
        for (const auto& [position, message] : problems) {
            // It may quote any byte of the file, and has to stay one line.
            std::string shown = facts_->secrets.hide(message);
            std::ranges::replace_if(
                shown, [](unsigned char letter) { return letter < ' '; }, '?');
            if (!lines.empty()) lines += '\n';
            lines += path_ + ":" + std::to_string(position.line) + ":" + std::to_string(position.column) +
                     ": " + shown;
        }
        return lines;
    }

    const std::string path_;
    const Registry& registry_;
    const LoadOptions& options_;
    const std::shared_ptr<PipelineFacts> facts_ = std::make_shared<PipelineFacts>();
    ConfigProblems problems_;
    Config root_;
    yaml::FileKeys keys_;
    std::vector<compile::Stage> stages_;
    std::vector<const Config*> entries_;  // For each of `stages_`.
};

}  // namespace

Pipeline load_pipeline(const std::string& path, const Registry& registry, const LoadOptions& options) {
    return Loader(path, registry, options).load();
}

Flow<Record> add_stages(const Flow<Record>& input, const std::string& stages, const Registry& registry,
                        const LoadOptions& options) {
    return Flow<Record>(Loader("stages", registry, options).extend(input.joint(), stages));
}

Flow<Record> add_stages(Graph& graph, const std::string& stages, const Registry& registry,
                        const LoadOptions& options) {
    return add_stages(Flow<Record>(graph.joint()), stages, registry, options);
}

}  // namespace weirline
