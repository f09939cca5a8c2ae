#include "since_source.hpp"

#include "since_table.hpp"
#include "wrapped_work.hpp"

namespace weirline::state {

void provide_cursors(StagePlan& source, const std::string& first, bool is_own,
                     std::shared_ptr<RunStateSource> states) {
    source.execution = Execution::blocking;
    source.make_work = wrap_steps(std::move(source.make_work), [name = source.name, first, is_own,
                                                                states = std::move(states)] {
        return [name, first, is_own, state = states ? states->get() : nullptr](Worker& inner, Call& call) {
            const auto cursor_of = [&](const Digest& id) {
                return std::make_shared<const Cursor>(state
                                                          ? SinceTable(*state->store().lock()).find(id, first)
                                                          : Cursor{0, cursor_value(first)});
            };
            if (is_own && !call.input().has_value()) {
                call.input().emplace(Record());
                call.input().as<Record>().since = cursor_of(digest_of({name}));
            }
            const Step step = inner.step(call);
            if (Value& output = call.tracking().output(); output.holds<Record>()) {
                auto& record = output.as<Record>();
                record.since = is_own ? call.input().as<Record>().since
                                      : cursor_of(digest_of({name, std::to_string(content_of(record))}));
            }
            return step;
        };
    });
}

}  // namespace weirline::state
