#include <weirline/error.hpp>
#include <weirline/record.hpp>
#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <algorithm>
#include <charconv>
#include <span>

namespace weirline {
namespace {

using Parts = std::span<const std::string>;

constexpr std::size_t most_names_listed = 12;

// Most names that have one length differ in their first letter, which saves a call.
template <class Fields>
auto last_named(Fields& fields, std::string_view name) {
    return std::find_if(fields.rbegin(), fields.rend(), [name](const Record::Field& field) {
        return field.name.size() == name.size() && (name.empty() || field.name[0] == name[0]) &&
               field.name == name;
    });
}

Json with_member(const Json& parent, Parts parts, Json value) {
    if (parts.empty()) return value;
    if (!parent.is(Json::Type::object) && !parent.is(Json::Type::null)) {
        throw StageError("wrong_type", "cannot put " + in_quotes(parts.front()) + " inside " +
                                           std::string(describe(parent.type())));
    }
    Json::Object members = parent.object();
    const auto found =
        std::ranges::find(members.rbegin(), members.rend(), parts.front(), &Json::Member::name);
    Json& child =
        found == members.rend() ? members.emplace_back(Json::Member{parts.front(), {}}).value : found->value;
    child = with_member(child, parts.subspan(1), std::move(value));
    return members;
}

Json without_member(const Json& parent, Parts parts) {
    if (parent.find(parts.front()) == nullptr) return parent;
    Json::Object members;
    for (const Json::Member& member : parent.object()) {
        if (member.name != parts.front()) {
            members.push_back(member);
        } else if (parts.size() > 1) {
            members.push_back({member.name, without_member(member.value, parts.subspan(1))});
        }
    }
    return members;
}

template <class Members>
std::string hint_among(std::string_view name, const Members& members) {
    std::vector<std::string> names;
    names.reserve(members.size());
    for (const auto& member : members) names.push_back(member.name);
    std::string hint = did_you_mean(name, names);
    if (!hint.empty() || names.empty()) return hint;
    for (std::size_t index = 0; index < std::min(names.size(), most_names_listed); ++index) {
        hint += (index == 0 ? "; it has " : ", ") + in_quotes(names[index]);
    }
    return names.size() > most_names_listed ? hint + " and more" : hint;
}

}  // namespace

FieldPath::FieldPath(std::string text) : text_(std::move(text)) {
    if (text_.empty()) throw std::invalid_argument("a field needs a name");
    for (std::size_t start = 0; start <= text_.size();) {
        const std::size_t dot = std::min(text_.find('.', start), text_.size());
        parts_.push_back(text_.substr(start, dot - start));
        start = dot + 1;
    }
    // A heading such as "No." is one name.
    if (std::ranges::count(parts_, "") > 0 || parts_.size() > Json::deepest) parts_ = {text_};
}

const Json* find_below(const Json& value, const std::vector<std::string>& parts, std::size_t first) {
    const Json* found = &value;
    for (const std::string& part : Parts(parts).subspan(first)) {
        std::ptrdiff_t index = 0;
        const auto [end, problem] = std::from_chars(part.data(), part.data() + part.size(), index);
        const Json::Array& list = found->array();
        if (index < 0) index += std::ssize(list);
        const bool indexes = problem == std::errc() && end == part.data() + part.size() && index >= 0 &&
                             index < std::ssize(list);
        found = indexes ? &list[index] : found->find(part);
        if (found == nullptr) break;
    }
    return found;
}

const Json* find_path(const Json& value, const FieldPath& path) {
    const Json* const found = value.find(path.text());
    return found != nullptr ? found : find_below(value, path.parts());
}

Record::Record(Json::Object source_fields, bool any_case) : any_case_(any_case) {
    // Most records are soon given another field.
    if (!source_fields.empty()) fields_.reserve(source_fields.size() + 1);
    for (Json::Member& member : source_fields) {
        Field& field = fields_.emplace_back();
        field.name = std::move(member.name);
        field.value = std::move(member.value);
        field.from_source = true;
    }
}

Record Record::copy_with_room(std::size_t more_fields) const {
    Record copy;
    copy.fields_.reserve(fields_.size() + more_fields);
    copy = *this;
    return copy;
}

const Record::Field* Record::find_field(std::string_view name) const {
    const auto exact = last_named(fields_, name);
    if (exact != fields_.rend()) return &*exact;
    if (!any_case_) return nullptr;
    const auto alike = [name](const Field& field) {
        return field.from_source && field.name.size() == name.size() &&
               std::ranges::equal(field.name, name, {}, lower_letter, lower_letter);
    };
    return std::ranges::count_if(fields_, alike) == 1 ? &*std::ranges::find_if(fields_, alike) : nullptr;
}

Record::Field* Record::find_field(std::string_view name) {
    return const_cast<Field*>(std::as_const(*this).find_field(name));
}

const Json* Record::find(std::string_view name) const {
    const Field* field = find_field(name);
    return field == nullptr ? nullptr : &field->value;
}

const Json* Record::find(const FieldPath& path) const {
    const Json* whole = find(path.text());
    if (whole != nullptr || path.parts().size() == 1) return whole;
    const Json* top = find(path.parts().front());
    return top == nullptr ? nullptr : find_below(*top, path.parts(), 1);
}

const Json& Record::at(const FieldPath& path) const {
    if (const Json* value = find(path)) return *value;
    const Json* top = find(path.parts().front());
    const std::string hint = top == nullptr ? hint_for(path.parts().front()) : did_you_mean(path.text(), [&] {
        std::vector<std::string> names;
        for (const Json::Member& member : top->object())
            names.push_back(path.parts().front() + "." + member.name);
        return names;
    }());
    throw StageError("missing_field", "the record has no field " + in_quotes(path.text()) + hint);
}

std::string Record::hint_for(std::string_view name) const { return hint_among(name, fields_); }

void Record::set(std::string_view name, Json value) {
    const auto exact = last_named(fields_, name);
    if (exact == fields_.rend()) {
        fields_.push_back({std::string(name), std::move(value)});
    } else {
        exact->value = std::move(value);
    }
}

void Record::set(const FieldPath& path, Json value) {
    if (Field* whole = find_field(path.text())) {
        whole->value = std::move(value);
        return;
    }
    if (path.parts().size() == 1) return fields_.push_back({path.text(), std::move(value)});
    const Json* top = find(path.parts().front());
    set(path.parts().front(),
        with_member(top == nullptr ? Json() : *top, Parts(path.parts()).subspan(1), std::move(value)));
}

void Record::set_learnt(std::string_view name, Json value, Notes& notes, std::string_view way_out) {
    const Field* field = find_field(name);
    if (field != nullptr && field->from_source && field->name == name) {
        notes.warn("it overwrites the source's field " + in_quotes(name) + "; " + std::string(way_out));
    }
    set(name, std::move(value));
}

void Record::erase(const FieldPath& path) {
    if (const Field* whole = find_field(path.text())) {
        std::erase_if(fields_, [name = whole->name](const Field& field) { return field.name == name; });
    } else if (Field* top = find_field(path.parts().front())) {
        top->value = without_member(top->value, Parts(path.parts()).subspan(1));
    }
}

// All names are looked up first, so two fields can swap theirs.
void Record::rename(const std::vector<std::pair<FieldPath, FieldPath>>& from_to) {
    std::vector<std::pair<Field*, const FieldPath*>> in_place;
    std::vector<std::pair<const std::pair<FieldPath, FieldPath>*, Json>> moved;
    for (const auto& entry : from_to) {
        Field* whole = find_field(entry.first.text());
        if (whole != nullptr && entry.second.parts().size() == 1) {
            in_place.emplace_back(whole, &entry.second);
        } else if (const Json* value = find(entry.first)) {
            moved.emplace_back(&entry, *value);
        }
    }
    std::vector<Field> renamed;
    renamed.reserve(fields_.size());
    for (Field& field : fields_) {
        const auto is_source = [&](const auto& entry) { return entry.first == &field; };
        const auto is_target = [&](const auto& entry) { return entry.second->text() == field.name; };
        if (const auto entry = std::ranges::find_if(in_place, is_source); entry != in_place.end()) {
            renamed.push_back({entry->second->text(), std::move(field.value), field.from_source});
        } else if (std::ranges::none_of(in_place, is_target)) {
            renamed.push_back(std::move(field));
        }
    }
    fields_ = std::move(renamed);
    for (const auto& [entry, value] : moved) {
        const auto refills = [&name = entry->first.text()](const auto& other) {
            return other.second->text() == name;
        };
        if (std::ranges::none_of(in_place, refills)) erase(entry->first);
    }
    for (auto& [entry, value] : moved) set(entry->second, std::move(value));
}

void Record::keep(const std::vector<FieldPath>& paths) {
    Record kept;
    kept.fields_.reserve(paths.size());
    for (const FieldPath& path : paths) {
        if (const Field* whole = find_field(path.text())) {
            if (kept.find_field(path.text()) == nullptr)
                kept.fields_.push_back({path.text(), whole->value, whole->from_source});
        } else if (const Json* value = find(path); value != nullptr && kept.find(path) == nullptr) {
            kept.set(path, *value);
        }
    }
    fields_ = std::move(kept.fields_);
}

std::size_t Record::byte_size() const {
    std::size_t total = sizeof(Record) + (body ? body->loaded.size() : 0);
    // It takes no memory, but the bounds in bytes should keep the disk from filling too.
    if (body && body->spool) total += largest_loaded_file.count;
    for (const Field& field : fields_)
        total += sizeof(std::string) + field.name.size() + field.value.byte_size();
    return total;
}

void append_json(std::string& out, const Record& record) {
    out += '{';
    for (const Record::Field& field : record.fields()) {
        if (&field != record.fields().data()) out += ',';
        append_json_string(out, field.name);
        out += ':';
        append_json(out, field.value);
    }
    out += '}';
}

}  // namespace weirline
