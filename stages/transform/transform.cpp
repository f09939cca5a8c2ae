#include "lib/common/field_watch.hpp"
#include "transform/evaluator.hpp"

#include <weirline/stage_kind.hpp>
#include <weirline/suggest.hpp>

#include <algorithm>

namespace weirline::stages {
namespace {

constexpr Duration default_timeout = std::chrono::seconds(10);

struct TransformOptions {
    std::optional<FieldPath> each;
    std::optional<FieldPath> as;
    std::optional<Expression> where;
    Named<Expression> set;
    std::optional<Script> script;
    Named<FieldPath> rename;
    std::optional<std::vector<FieldPath>> keep;
    std::vector<FieldPath> drop;
};

struct TransformSettings : TransformOptions {
    std::vector<FieldPath> set_targets;
    std::vector<std::pair<FieldPath, FieldPath>> renames;
    std::vector<FieldPath> old_names;
    std::optional<Duration> element_timeout{};
    // Nothing can fail once the record has begun to change, so a failure still shows it as it came.
    bool changes_in_place = false;
};

struct Watches {
    FieldWatch renamed;
    FieldWatch chosen;  // By `keep` or `drop`.
};

class Transformer final : public Worker {
public:
    Transformer(const TransformSettings& settings, Watches& watches)
        : settings_(settings), watches_(watches) {}

    Step step(Call& call) override {
        auto& input = call.input().as<Record>();
        if (!settings_.each) {
            if (!computes_fields(input, call)) return Step::done;
            if (!settings_.changes_in_place) {
                if (Record copy = input; reshapes(copy, call)) call.emit(std::move(copy));
            } else if (reshapes(input, call)) {
                const std::size_t bytes = input.byte_size();
                call.input().note_hot_memory();
                call.emit_value(std::move(call.input()), bytes);
            }
            return Step::done;
        }
        if (call.starting()) begin_list(input);
        if (next_ == list_->array().size()) return Step::done;

        Record element = rest_;
        const Json& value = list_->array()[next_++];
        if (settings_.as) {
            element.set(*settings_.as, value);
        } else {
            element.set_learnt("item", value, call.notes(), "set \"as\" to use another name");
        }
        if (settings_.element_timeout) lua().allow(*settings_.element_timeout);
        try {
            if (computes_fields(element, call) && reshapes(element, call)) call.emit(std::move(element));
        } catch (const StageError& error) {
            // One element fails alone, as a record whose list holds only that element.
            Record failed = input;
            if (input.find(*settings_.each) != nullptr && !indexes_list_)
                failed.set(*settings_.each, Json::Array{value});
            call.fail(error.error(), Value::of(std::move(failed)));
        }
        return Step::more;
    }

private:
    void begin_list(const Record& input) {
        list_ = &input.at(*settings_.each);
        if (!list_->is(Json::Type::array)) {
            throw StageError("wrong_type", "the field " + in_quotes(settings_.each->text()) + " is " +
                                               std::string(describe(list_->type())) + ", not a list");
        }
        // With the whole list in each of its elements' records, the output would grow with its square.
        rest_ = input;
        rest_.erase(*settings_.each);
        indexes_list_ = rest_.find(*settings_.each) != nullptr;
        next_ = 0;
    }

    // These two say whether the record is kept.
    bool computes_fields(const Record& record, Call& call) {
        const std::stop_token stop = call.stop_token();
        if (settings_.where && !lua().holds(*settings_.where, record, stop)) return false;
        values_.clear();
        for (const auto& entry : settings_.set) values_.push_back(lua().value_of(entry.second, record, stop));
        return true;
    }

    bool reshapes(Record& record, Call& call) {
        for (std::size_t index = 0; index < values_.size(); ++index)
            record.set(settings_.set_targets[index], std::move(values_[index]));
        if (settings_.script && !lua().apply(*settings_.script, record, call.stop_token())) return false;
        watches_.renamed.see(record);
        if (!settings_.renames.empty()) record.rename(settings_.renames);
        watches_.chosen.see(record);
        if (settings_.keep) record.keep(*settings_.keep);
        for (const FieldPath& path : settings_.drop) record.erase(path);
        return true;
    }

    Evaluator& lua() { return evaluator_ ? *evaluator_ : evaluator_.emplace(); }

    const TransformSettings& settings_;
    Watches& watches_;
    std::optional<Evaluator> evaluator_;
    std::vector<Json> values_;
    const Json* list_ = nullptr;
    Record rest_;
    bool indexes_list_ = false;  // The path leads through another list, so it cannot be changed.
    std::size_t next_ = 0;
};

class TransformWork final : public StageWork {
public:
    explicit TransformWork(const TransformSettings& settings)
        : settings_(settings),
          watches_{{"rename", settings.old_names},
                   {settings.keep ? "keep" : "drop", settings.keep.value_or(settings.drop)}} {}

    void open(const StageSetup& setup) override { notes_ = &setup.notes; }
    std::unique_ptr<Worker> make_worker() override {
        return std::make_unique<Transformer>(settings_, watches_);
    }

    void finish() override {
        watches_.renamed.warn(*notes_);
        watches_.chosen.warn(*notes_);
    }

private:
    const TransformSettings settings_;
    Watches watches_;
    Notes* notes_ = nullptr;
};

void build(TransformOptions options, StageDraft& draft) {
    if (options.keep && !options.drop.empty()) draft.problem("drop", R"(give "keep" or "drop", not both)");
    if (options.as && !options.each) draft.problem("as", R"("as" needs "each")");
    TransformSettings settings{std::move(options), {}, {}, {}};
    try {
        for (const auto& entry : settings.set) settings.set_targets.emplace_back(entry.first);
        for (const auto& [from, to] : settings.rename)
            settings.renames.emplace_back(settings.old_names.emplace_back(from), to);
    } catch (const std::invalid_argument& problem) {
        draft.problem("set", problem.what());
    }
    const auto is_nested = [](const FieldPath& path) { return path.parts().size() > 1; };
    settings.changes_in_place = !settings.script && settings.renames.empty() &&
                                std::ranges::none_of(settings.set_targets, is_nested) &&
                                (!settings.keep || std::ranges::none_of(*settings.keep, is_nested));
    draft.plan.options.timeout = draft.plan.options.timeout.value_or(default_timeout);
    draft.is_quick = !settings.script;
    if (settings.each) {
        draft.plan.shape = Shape::one_to_many;
        draft.plan.wiring.times_itself = true;
        settings.element_timeout = draft.plan.options.timeout;
    }
    draft.plan.make_work = [settings = std::move(settings)] {
        return std::make_unique<TransformWork>(settings);
    };
}

}  // namespace

StageKind transform_kind() {
    return define_stage(
        "transform", Role::inner, "Filters and reshapes records. Its options apply in the order given here.",
        OptionSet<TransformOptions>()
            .option("each", &TransformOptions::each,
                    "A list field. Each element makes a record, without the list.")
            .option("as", &TransformOptions::as, "The field for the element, in place of `item`.")
            .option("where", &TransformOptions::where,
                    "An expression. Records for which it is false are dropped.")
            .option("set", &TransformOptions::set, "Fields, each with an expression for its value.")
            .option("script", &TransformOptions::script,
                    "Lua that changes `record`, or returns false to drop it.")
            .option("rename", &TransformOptions::rename, "Old names, each with its new one.")
            .option("keep", &TransformOptions::keep, "The only fields to keep, in this order.")
            .option("drop", &TransformOptions::drop, "Fields to remove."),
        build);
}

std::function<Condition()> compile_lua_condition(const Config& expression) {
    const auto code = std::make_shared<Expression>();
    read_config(expression, *code);
    return [code]() -> Condition {
        return [code, evaluator = std::make_shared<Evaluator>()](const Value& item,
                                                                 const std::stop_token& stop) {
            evaluator->allow(default_timeout);
            return evaluator->holds(*code, item.as<Record>(), stop);
        };
    };
}

// Each thread borrows an evaluator, so there are no more of those than calls at once.
Formula compile_lua_formula(const Config& expression) {
    struct Pool {
        Expression code;
        std::mutex mutex;
        std::list<Evaluator> idle;
    };
    const auto pool = std::make_shared<Pool>();
    read_config(expression, pool->code);
    return [pool](const Record& record) {
        std::list<Evaluator> own;
        std::unique_lock lock(pool->mutex);
        if (!pool->idle.empty()) own.splice(own.end(), pool->idle, pool->idle.begin());
        lock.unlock();
        Evaluator& evaluator = own.empty() ? own.emplace_back() : own.front();
        evaluator.allow(default_timeout);
        Json value = evaluator.value_of(pool->code, record, {});
        lock.lock();
        pool->idle.splice(pool->idle.begin(), own);
        return value;
    };
}

void add_transform(Registry& registry) {
    registry.kinds.push_back(transform_kind());
    registry.compile_condition = compile_lua_condition;
    registry.compile_formula = compile_lua_formula;
}

}  // namespace weirline::stages
