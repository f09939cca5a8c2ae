#include "lib/formats/office/office_package.hpp"

#include "lib/formats/archive.hpp"

#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <filesystem>

namespace weirline::stages {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t longest_name = 1024;

}  // namespace

// A name may be percent-encoded in one place and plain in another, and some writers use backslashes.
std::string part_name(std::string_view path, const fs::path& folder) {
    std::string plain;
    path = path.substr(0, longest_name);
    for (std::size_t at = 0; at < path.size(); ++at) {
        const int code = path[at] == '%' ? integer_in(path.substr(at + 1, 2), 16) : 0;
        plain += code >= ' ' ? static_cast<char>(code) : path[at] == '\\' ? '/' : path[at];
        if (code >= ' ') at += 2;
    }
    return ascii_lower(("/" / folder / plain).lexically_normal().relative_path().string());
}

void SizeLimit::add(std::size_t bytes) {
    used_ += bytes;
    if (used_ > most_.count)
        throw StageError("too_large",
                         fmt::format("{} larger than {}, {}", what_, limit_name_, to_string(most_)));
}

int integer_in(std::string_view digits, int base) {
    int number = 0;
    std::from_chars(digits.begin(), digits.end(), number, base);
    return number;
}

OfficePackage::OfficePackage(std::shared_ptr<const Body> file, const std::set<std::string_view>& types,
                             SizeLimit& tables, UnpackLimit& limit, Notes& notes)
    : file_(std::move(file)), limit_(limit), notes_(notes) {
    const auto take_type = [&](const XmlElement& entry) {
        const std::optional<std::string_view> extension = entry.attribute("Extension");
        const std::string key =
            extension ? "." + ascii_lower(*extension) : part_name(entry.attribute("PartName").value_or(""));
        const std::string& type = types_[key] = entry.attribute("ContentType").value_or("");
        tables.add_entry(key.size() + type.size());
    };
    const auto take_relationship = [&](const fs::path& list, const XmlElement& entry) {
        std::string_view type = entry.attribute("Type").value_or("");
        type.remove_prefix(type.rfind('/') + 1);
        if (!types.contains(type)) return;
        // The list for "word/document.xml" is "word/_rels/document.xml.rels".
        const fs::path folder = list.parent_path().parent_path();
        const std::string source = list.filename() == ".rels" ? "" : (folder / list.stem()).string();
        const std::string id(entry.attribute("Id").value_or(""));
        const std::string target = part_name(entry.attribute("Target").value_or(""), folder);
        tables.add_entry(source.size() + id.size() + target.size());
        relationships_[source][id] = {std::string(type), target};
    };

    // Office puts an encrypted document in its older file format.
    std::string start;
    BodyStream(file_, limit_, false).read(start);
    if (start.starts_with("\xD0\xCF\x11\xE0"))
        throw StageError("encrypted",
                         "the document is encrypted, or is in an older format such as .doc or .xls");
    const auto zip = open_zip(std::make_unique<BodyStream>(file_, limit_, false), limit_, notes_);
    while (const std::optional<Part> part = zip->next()) {
        if (part->error) throw StageError(*part->error);
        const std::string& name = *names_.insert(part_name(part->name)).first;
        tables.add_entry(name.size());
        if (name == "[content_types].xml") for_each_element(*part->stream, take_type);
        if (name.ends_with(".rels") && part->size != 0U)
            for_each_element(*part->stream, std::bind_front(take_relationship, fs::path(name)));
    }
}

const OfficePackage::Relationships& OfficePackage::relationships_of(const std::string& source) const {
    static const Relationships none;
    const auto found = relationships_.find(source);
    return found == relationships_.end() ? none : found->second;
}

std::string OfficePackage::related(const std::string& source, std::string_view type,
                                   std::string usual_name) const {
    for (const auto& [id, relationship] : relationships_of(source)) {
        if (relationship.type == type && has(relationship.target)) return relationship.target;
    }
    return usual_name;
}

std::string OfficePackage::type_of(const std::string& name) const {
    auto found = types_.find(name);
    if (found == types_.end()) found = types_.find("." + extension_of(name));
    return found == types_.end() ? "" : found->second;
}

std::shared_ptr<ByteStream> OfficePackage::open(const std::string& name) const {
    const std::shared_ptr<Container> zip =
        open_zip(std::make_unique<BodyStream>(file_, limit_, false), limit_, notes_);
    while (const std::optional<Part> part = zip->next()) {
        if (part->error) throw StageError(*part->error);
        if (part_name(part->name) == name)
            return std::make_shared<FunctionStream>(
                [zip, bytes = part->stream](std::string& out) { return bytes->read(out); });
    }
    throw StageError("corrupt", "the file lacks its part " + in_quotes(repair_utf8(name)));
}

const std::string& OfficePackage::target_of(const std::string& source, std::string_view id) const {
    static const std::string none;
    const Relationships& relationships = relationships_of(source);
    const auto found = relationships.find(id);
    return found == relationships.end() ? none : found->second.target;
}

void OfficePackage::read(std::set<std::string> wanted, const Visit& visit) const {
    std::erase_if(wanted, [&](const std::string& name) { return !has(name); });
    if (wanted.empty()) return;
    const auto zip = open_zip(std::make_unique<BodyStream>(file_, limit_, false), limit_, notes_);
    while (!wanted.empty()) {
        const std::optional<Part> part = zip->next();
        if (!part) return;
        if (part->error) throw StageError(*part->error);
        const std::string name = part_name(part->name);
        if (wanted.erase(name) > 0) visit(name, *part->stream);
    }
}

}  // namespace weirline::stages
