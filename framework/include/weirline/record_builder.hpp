#pragma once

// Makes a source's records with as few copies as can be, since that is most of a simple job's time.

#include <weirline/record.hpp>

namespace weirline {

// It keeps its buffers between records. For one thread at a time.
class RecordBuilder {
public:
    // `any_case` is as for a Record.
    explicit RecordBuilder(bool any_case = false) : any_case_(any_case) {}

    void add(std::string_view name, Json value);
    void add_text(std::string_view name, std::string_view valid_utf8);
    // Adds the members of a JSON object. For any other value it adds nothing. Throws as JsonParser does.
    Json::Type add_json(std::string_view valid_utf8);
    JsonParser& parser() { return parser_; }

    std::size_t size() const { return fields_.size(); }
    void clear() { fields_.clear(); }
    // Gives the fields that were added, and starts again.
    Record take();

private:
    Json& add_empty(std::string_view name);
    std::size_t add_plain_members(std::string_view text);

    bool any_case_;
    std::vector<Record::Field> fields_;
    std::vector<Record::Field> next_fields_;  // Empty, and on its way into the cache.
    JsonParser parser_;
    std::string rest_;
};

}  // namespace weirline
