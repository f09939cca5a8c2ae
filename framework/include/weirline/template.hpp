#pragma once

#include <weirline/record.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace weirline {

// Text with {{field}} placeholders. `{{{{` is a literal `{{`. {{@key}} and {{@since}} come with the record,
// and a kind may add others of that form as fields, as `fetch` does with "@page" and "@batch". Rendering
// throws StageError when a field is absent or null, or cannot stay text where it goes.
class Template {
public:
    using Escape = std::string (*)(std::string_view);

    Template() = default;
    // Throws std::invalid_argument for a malformed placeholder.
    explicit Template(std::string_view text);

    bool is_literal() const { return placeholders_.empty(); }
    bool uses_key() const;
    // The names in its placeholders, those that start with "@" included.
    std::vector<std::string> names() const;
    // The text before the first placeholder.
    const std::string& prefix() const { return prefix_; }
    // The field, if the template is one placeholder and nothing else.
    const FieldPath* sole_field() const;
    // That placeholder's value, with its type.
    Json sole_value(const Record& record) const;

    // `escape` is applied to each value that is not marked raw.
    std::string render(const Record& record, Escape escape = nullptr) const;
    // Values are percent-encoded, unless they begin the URL or are raw.
    std::string render_url(const Record& record) const;
    // The folder that every rendered path lies in: empty, or ending in a slash.
    std::string folder() const;
    // The path below folder(). Values add no separator unless they are raw, and never lead out.
    std::string render_path(const Record& record) const;

private:
    struct Placeholder {
        FieldPath field;
        bool raw = false;
        std::string text_after;
    };

    std::string prefix_;
    std::vector<Placeholder> placeholders_;
};

}  // namespace weirline
