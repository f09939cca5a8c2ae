#include "record_key.hpp"

#include "wrapped_work.hpp"

#include <weirline/digest.hpp>
#include <weirline/record.hpp>

namespace weirline::state {
namespace {

void stamp(Value& input, const Origin& origin) {
    std::string key = key_at(origin);
    auto& record = input.as<Record>();
    record.postmark = postmark_at(origin);
    record.key = key.empty() ? nullptr : std::make_shared<const std::string>(std::move(key));
}

}  // namespace

std::string key_at(const Origin& origin) {
    const auto* item = dynamic_cast<const KeyedItem*>(origin.provenance.tracked.get());
    if (item == nullptr || item->key.empty()) return {};
    std::string key = item->key;
    for (const std::uint64_t ordinal : origin.path) key = to_hex(digest_of({key, std::to_string(ordinal)}));
    return key;
}

std::shared_ptr<const Postmark> postmark_at(const Origin& origin) {
    const auto* item = dynamic_cast<const KeyedItem*>(origin.provenance.tracked.get());
    return item == nullptr ? nullptr : item->postmark;
}

void provide_keys(StagePlan& stage) {
    const AroundStep stamp_inputs = [takes_batches = stage.shape == Shape::batch](Worker& inner, Call& call) {
        if (call.starting() && !takes_batches) stamp(call.input(), call.origin());
        for (std::size_t index = 0; call.starting() && takes_batches && index < call.batch_size(); ++index)
            stamp(call.input_at(index), call.origin_at(index));
        return inner.step(call);
    };
    stage.make_work = wrap_steps(std::move(stage.make_work), [own = stamp_inputs] { return own; });
}

}  // namespace weirline::state
