#pragma once

#include <weirline/files.hpp>
#include <weirline/json.hpp>
#include <weirline/notes.hpp>
#include <weirline/units.hpp>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weirline {

struct FileStamp {
    std::uint64_t size = 0;
    std::int64_t changed_ns = 0;
};

// A larger file stays on disk as an unread Body.
inline constexpr Bytes largest_loaded_file = mebibytes(4);

struct Body {
    std::uint64_t size() const { return unread ? unread->size : loaded.size(); }
    // A copy of all its bytes, wherever they are. Throws a StageError of the kind "io".
    std::string read_all() const { return unread ? read_whole_file(path()) : loaded; }
    // Where the bytes of an unread one are.
    std::string path() const { return spool ? "/proc/self/fd/" + std::to_string(spool->get()) : name; }

    std::string loaded{};  // Empty if it is unread.
    std::string type{};    // As declared, with any charset. May be empty.
    std::string name{};    // A file's or a URL's path. May be empty.
    // The file `name` is large, or is not yet known to be new or changed.
    std::optional<FileStamp> unread{};
    // For a large download: a file without a name, which has the bytes in place of the file `name`.
    std::shared_ptr<const FileDescriptor> spool{};
};

// Of all its bytes, wherever they are. States store it. Throws a StageError of the kind "io".
std::int64_t digest_of_bytes(const Body& body);

// A field's name, with dots for nesting. A top-level field whose own name has dots is found too.
class FieldPath {
public:
    FieldPath() = default;
    // Throws std::invalid_argument for an empty name.
    explicit FieldPath(std::string text);

    const std::string& text() const { return text_; }
    const std::vector<std::string>& parts() const { return parts_; }

private:
    std::string text_;
    std::vector<std::string> parts_;
};

// Where a record that travels on a queue came from.
struct Postmark {
    static constexpr std::int64_t unmarked = -1;  // From a weirline that did not say.

    // Above 0, it is equal for the records made from one item and version. 0 is a message on its own.
    std::int64_t mark = 0;
    std::int64_t edition = 0;  // How often that item had run before.
    std::int64_t rank = 0;     // From a source that acknowledges: higher for a later message.
};

// What {{@since}} stands for in all that is made from one record of a source.
struct Cursor {
    std::int64_t number = 0;  // In the state. 0 if it is not to be moved.
    Json value{};
};

// What the built-in stages pass along: a JSON object, and perhaps a body that its copies share.
class Record {
public:
    struct Field {
        std::string name;
        Json value;
        bool from_source = false;
    };

    Record() = default;
    // A source's record. With `any_case`, as for a spreadsheet's columns, "url" also finds "URL".
    explicit Record(Json::Object source_fields, bool any_case = false);
    explicit Record(std::initializer_list<Json::Member> source_fields)
        : Record(Json::Object(source_fields)) {}

    // One that was saved between two stages, so it is not known which of its fields the source gave.
    static Record restored(Json::Object fields, bool any_case) {
        Record record(std::move(fields), any_case);
        for (Field& field : record.fields_) field.from_source = any_case;
        return record;
    }

    bool finds_any_case() const { return any_case_; }
    // A copy to which this many fields can be added without moving the others.
    Record copy_with_room(std::size_t more_fields) const;
    const std::vector<Field>& fields() const { return fields_; }
    const Json* find(std::string_view name) const;
    // A part that is a number indexes a list, from 0, or from -1 at its end.
    const Json* find(const FieldPath& path) const;
    // Throws a StageError of the kind "missing_field", which names the nearest field.
    const Json& at(const FieldPath& path) const;
    // A message's ending for a top-level name that is absent: the nearest name, or those there are.
    std::string hint_for(std::string_view name) const;

    // Setting a path makes the objects on the way. A field that exists keeps its place.
    void set(std::string_view name, Json value);
    void set(const FieldPath& path, Json value);
    // For what a stage learns: warns if that replaces a field of the source's, and says `way_out`.
    void set_learnt(std::string_view name, Json value, Notes& notes, std::string_view way_out);
    void erase(const FieldPath& path);
    // These leave the record as it is where a field is absent. A renamed field keeps its place.
    void rename(const std::vector<std::pair<FieldPath, FieldPath>>& from_to);
    void keep(const std::vector<FieldPath>& paths);
    void replace_fields(std::vector<Field> fields) { fields_ = std::move(fields); }

    std::size_t byte_size() const;
    std::span<const std::byte> hot_memory() const { return std::as_bytes(std::span(fields_)); }
    std::size_t shared_size() const { return body ? body->loaded.size() : 0; }

    std::shared_ptr<const Body> body;
    // What {{@key}} stands for. It is set in the stages that use it, and by a source that acknowledges.
    std::shared_ptr<const std::string> key;
    std::shared_ptr<const Postmark> postmark;  // Set together with `key`.
    std::shared_ptr<const Cursor> since;
    // It holds what a public address sent, so a URL in its fields must not lead into a private network.
    bool is_from_public_address = false;

private:
    const Field* find_field(std::string_view name) const;
    Field* find_field(std::string_view name);

    std::vector<Field> fields_;
    bool any_case_ = false;
};

void append_json(std::string& out, const Record& record);

// As Record::find(), in any value.
const Json* find_path(const Json& value, const FieldPath& path);
// Follows `parts` from `first` on. Null if one of them is absent.
const Json* find_below(const Json& value, const std::vector<std::string>& parts, std::size_t first = 0);

}  // namespace weirline
