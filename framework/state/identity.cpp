#include "identity.hpp"

#include <weirline/error.hpp>
#include <weirline/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <filesystem>

namespace weirline::state {
namespace {

namespace fs = std::filesystem;

// The order of a file's columns is no part of a row.
void append_content(std::string& text, const Record& record) {
    if (std::ranges::is_sorted(record.fields(), {}, &Record::Field::name)) return append_json(text, record);
    Json::Object fields;
    fields.reserve(record.fields().size());
    for (const Record::Field& field : record.fields()) fields.push_back({field.name, field.value});
    std::ranges::sort(fields, {}, &Json::Member::name);
    append_json(text, Json(std::move(fields)));
}

fs::path real_path(const std::string& path) {
    std::error_code problem;
    const fs::path whole = fs::absolute(path.empty() ? "." : path, problem);
    const fs::path real = fs::weakly_canonical(whole, problem);
    return problem ? whole : real;
}

// The record's field that plain text such as "id", "ID" or "order-{id}" was meant to give. Empty if none.
std::string field_meant_by(const std::string& text, const Record& record) {
    const std::size_t start = text.find('{') + 1;
    std::string name = text.substr(start, text.find('}', start) - start);
    if (name.empty() || record.find(FieldPath(name)) != nullptr) return name;
    const auto found = std::ranges::find(record.fields(), ascii_lower(name),
                                         [](const Record::Field& field) { return ascii_lower(field.name); });
    return found == record.fields().end() ? std::string() : std::string(found->name);
}

// Plain text is the same for every record, so `key: id` would pass over each new one as done.
void refuse_bare_field(std::string_view option, const std::optional<Template>& setting,
                       const Record& record) {
    const std::string field =
        setting && setting->is_literal() ? field_meant_by(setting->prefix(), record) : "";
    if (field.empty()) return;
    throw StageError(
        "config",
        fmt::format(R"({0}: {1} is the same text for every record; for the field, write {0}: "{{{{{2}}}}}")",
                    option, setting->prefix(), field),
        Severity::fatal);
}

}  // namespace

Identifier::Identifier(std::string stage, const StageSettings& settings, const std::string& base,
                       bool follows_keys)
    : stage_(std::move(stage)),
      key_(settings.key),
      version_(settings.version),
      base_(real_path(base)),
      follows_keys_(follows_keys) {}

// Only the folder is resolved, so a link to a file is an item of its own.
std::string Identifier::resolved(const std::string& path) {
    const std::size_t name = path.rfind('/') + 1;
    if (const std::string_view folder(path.data(), name); last_folder_ != folder) {
        last_resolved_ = real_path(last_folder_.emplace(folder)).lexically_relative(base_) / "";
    }
    return last_resolved_ + path.substr(name);
}

Identity Identifier::identify(const Record& record) {
    if (!std::exchange(has_seen_record_, true)) {
        refuse_bare_field("key", key_, record);
        refuse_bare_field("version", version_, record);
    }
    const FileStamp* file =
        record.body && record.body->unread && !record.body->spool ? &*record.body->unread : nullptr;
    Identity identity{.is_keyed = true};
    if (key_ || (follows_keys_ && record.key)) {
        identity.id = identity.spelt_id = digest_of({stage_, key_ ? key_->render(record) : *record.key});
    } else if (file != nullptr) {
        identity.id = digest_of({stage_, resolved(record.body->name)});
        identity.spelt_id = digest_of({stage_, record.body->name});
        if (file->size == 0) {
            append_content(text_ = "", record);
            identity.former_id = digest_of({stage_, text_, ""});
        }
    } else {
        text_.clear();
        append_content(text_, record);
        if (record.body && record.body->spool) text_ += std::to_string(digest_of_bytes(*record.body));
        identity.id = identity.spelt_id =
            record.body ? digest_of({stage_, text_, record.body->loaded}) : digest_of({stage_, text_});
        identity.is_keyed = false;
    }
    if (version_) {
        const std::string version = version_->render(record);
        identity.lacks_version = version.empty();
        identity.version = first_bits_of(digest_of({version}));
    } else if (file != nullptr && file->size > 0) {
        identity.has_file_stamp = true;
        identity.version =
            first_bits_of(digest_of({std::to_string(file->size), std::to_string(file->changed_ns)}));
    }
    return identity;
}

std::string Identifier::name_of(const Record& record, const Identity& identity) {
    if (key_) return key_->render(record);
    if (follows_keys_ && record.key) return *record.key;
    // From the folder that holds the state's, which is mostly where the pipeline is run.
    if (identity.is_keyed && record.body)
        return (base_ / fs::path(resolved(record.body->name)))
            .lexically_normal()
            .lexically_relative(fs::path(base_).parent_path());
    return to_hex(identity.id);
}

std::int64_t content_of(const Record& record) {
    std::string text;
    append_content(text, record);
    if (record.body && record.body->spool) text += std::to_string(digest_of_bytes(*record.body));
    return first_bits_of(digest_of({text, record.body ? std::string_view(record.body->loaded) : ""}));
}

void load_file(Record& record) {
    if (!record.body || !record.body->unread || record.body->unread->size > largest_loaded_file.count) return;
    const Body& body = *record.body;
    record.body = std::make_shared<const Body>(Body{body.read_all(), body.type, body.name});
}

std::int64_t digest_file(Record& record) {
    load_file(record);
    return digest_of_bytes(*record.body);
}

// Each number is written in Elias delta code, with ones for its zeros, which keeps the order of whole paths.
// What does not fit is cut off, and then the later arrival wins.
std::int64_t rank_of(const Origin& origin) {
    std::uint64_t code = 0;
    int room = 63;
    const auto put = [&](bool bit) {
        if (room > 0) code |= static_cast<std::uint64_t>(bit) << static_cast<unsigned>(--room);
    };
    const auto put_digits = [&](std::uint64_t number) {
        for (auto digit = static_cast<unsigned>(std::bit_width(number)) - 1; digit-- > 0;)
            put((number >> digit & 1U) != 0);
    };
    const auto put_number = [&](std::uint64_t number) {
        const auto width = static_cast<std::uint64_t>(std::bit_width(number + 1));
        for (auto ones = std::bit_width(width); ones > 1; --ones) put(true);
        put(false);
        put_digits(width);
        put_digits(number + 1);
    };
    put_number(origin.source);
    put_number(origin.item);
    for (const std::uint64_t ordinal : origin.path) put_number(ordinal);
    return static_cast<std::int64_t>(code);
}

}  // namespace weirline::state
