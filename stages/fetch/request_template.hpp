#pragma once

#include "lib/http/http.hpp"

#include <weirline/stage_kind.hpp>

namespace weirline::stages {

// JSON whose strings are templates. A string that is one placeholder takes its field's type.
struct JsonTemplate {
    Json render(const Record& record) const;

    Json literal;
    std::optional<Template> text;
    std::string name;  // In the object that holds it.
    std::vector<JsonTemplate> children;
};

void read_config(const Config& config, JsonTemplate& json);

// The options that say what to send for a record.
struct RequestTemplate {
    // Fills in the defaults, and reports what cannot work.
    void complete(StageDraft& draft);
    // Throws StageError.
    Request render(const Record& record) const;
    // Those of all its placeholders, each once.
    std::vector<std::string> names() const;
    // For StagePlan::host_of.
    std::function<std::string(const Value&)> host_finder() const;

    Template url{"{{url}}"};
    std::optional<std::string> method;
    Named<Template> headers;
    std::optional<JsonTemplate> json;
    std::optional<Template> body;
    std::optional<bool> idempotent;

    // Found by complete().
    bool has_host_from_field = false;
    bool body_holds_secret = false;
};

}  // namespace weirline::stages
