#pragma once

#include "lib/formats/streams.hpp"
#include "lib/formats/xml_reader.hpp"

#include <filesystem>
#include <map>
#include <set>

namespace weirline::stages {

// Bounds something that grows as a document is read.
class SizeLimit {
public:
    // The message is "`what` larger than `limit_name`, `most`".
    SizeLimit(Bytes most, const char* what, const char* limit_name)
        : most_(most), what_(what), limit_name_(limit_name) {}

    // Throws StageError.
    void add(std::size_t bytes);
    // For an entry of a map, with the bytes that its key and value take.
    void add_entry(std::size_t bytes) { add(bytes + entry_overhead); }

private:
    static constexpr std::size_t entry_overhead = 128;

    Bytes most_;
    const char* what_;
    const char* limit_name_;
    std::size_t used_ = 0;
};

// The `val` attribute, which is where Office formats put an element's value.
inline std::string_view value_of(const XmlElement& element) { return element.attribute("val").value_or(""); }
// An on/off value. An element that has none is on.
inline bool is_on(std::string_view value) { return value != "0" && value != "false" && value != "off"; }
// Zero for what is no number.
int integer_in(std::string_view digits, int base = 10);

// The name of the part that `path` leads to from `folder`.
std::string part_name(std::string_view path, const std::filesystem::path& folder = "");

// The zip file of an Office document, whose parts find each other through relationships. The names of parts
// are in lower case, without a leading slash. Everything here throws StageError.
class OfficePackage {
public:
    struct Relationship {
        std::string type;  // The last word of its URL, such as "styles".
        std::string target;
    };
    using Relationships = std::map<std::string, Relationship, std::less<>>;
    using Visit = std::function<void(const std::string& name, ByteStream& bytes)>;

    // It keeps the relationships of the given types, and counts them in `tables`.
    OfficePackage(std::shared_ptr<const Body> file, const std::set<std::string_view>& types,
                  SizeLimit& tables, UnpackLimit& limit, Notes& notes);

    bool has(const std::string& name) const { return names_.contains(name); }
    const std::set<std::string>& names() const { return names_; }
    // By their ids. The package's own are those of "".
    const Relationships& relationships_of(const std::string& source) const;
    // The part that `source` relates to in this way, or else `usual_name`.
    std::string related(const std::string& source, std::string_view type, std::string usual_name) const;
    // Empty if there is no such relationship.
    const std::string& target_of(const std::string& source, std::string_view id) const;
    // As declared. May be empty.
    std::string type_of(const std::string& name) const;
    // Streams those of the parts that exist, in the file's order. Each call is one pass over the file.
    void read(std::set<std::string> wanted, const Visit& visit) const;
    // One part, which has to exist.
    std::shared_ptr<ByteStream> open(const std::string& name) const;

private:
    std::shared_ptr<const Body> file_;
    UnpackLimit& limit_;
    Notes& notes_;
    std::set<std::string> names_;
    std::map<std::string, Relationships> relationships_;
    std::map<std::string, std::string> types_;  // By a part's name, or by a dot and an extension.
};

}  // namespace weirline::stages
