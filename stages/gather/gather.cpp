#include <weirline/gather.hpp>
#include <weirline/simple_work.hpp>
#include <weirline/stage_kind.hpp>

namespace weirline::stages {
namespace {

struct GatherOptions {
    std::string of;
    FieldPath into{"parts"};
};

Step join_parts(const FieldPath& into, Call& call) {
    const Gathered& gathered = Gathered::of(call);
    Json::Array parts;
    parts.reserve(gathered.parts.size());
    for (const Value& part : gathered.parts) {
        Json::Object fields;
        for (const Record::Field& field : part.as<Record>().fields())
            fields.push_back({field.name, field.value});
        parts.emplace_back(std::move(fields));
    }
    // A copy, since a failure has to show the whole as it came.
    Record whole = gathered.whole.as<Record>();
    whole.set(into, std::move(parts));
    for (const Value& part : gathered.parts)
        whole.is_from_public_address =
            whole.is_from_public_address || part.as<Record>().is_from_public_address;
    call.emit(std::move(whole));
    return Step::done;
}

}  // namespace

void add_gather(Registry& registry) {
    registry.kinds.push_back(define_stage(
        "gather", Role::inner,
        "Joins all that was made from one input of an earlier stage back into that record.",
        OptionSet<GatherOptions>()
            .option("of", &GatherOptions::of, "The name of that stage. If a part fails, so does the whole.",
                    required)
            .option("into", &GatherOptions::into, "The field for the list of parts, which are in order."),
        [](const GatherOptions& options, StageDraft& draft) {
            draft.plan.gathers = options.of;
            draft.plan.make_work =
                stateless_work([into = options.into](Call& call) { return join_parts(into, call); });
        }));
}

}  // namespace weirline::stages
