#pragma once

#include <weirline/plan.hpp>
#include <weirline/record.hpp>

namespace weirline::state {

// Every tracked item of a pipeline file is one of these.
class KeyedItem : public TrackedItem {
public:
    std::string key;  // Empty if no stage uses {{@key}}.
    std::shared_ptr<const Postmark> postmark;
};

// A record's {{@key}}: its item's, taken one step further for each ordinal of its path. So a failed record
// that comes back as an item under its own key gives its descendants the keys that they would have had.
std::string key_at(const Origin& origin);
std::shared_ptr<const Postmark> postmark_at(const Origin& origin);

// Makes a stage set Record::key and Record::postmark in its inputs.
void provide_keys(StagePlan& stage);

}  // namespace weirline::state
