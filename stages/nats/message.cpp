#include "nats/message.hpp"

#include <weirline/output_file.hpp>
#include <weirline/text.hpp>

#include <algorithm>
#include <charconv>
#include <cstring>

namespace weirline::stages {
namespace {

constexpr const char* version_header = "Weirline-Version";
constexpr const char* message_version = "2";
// Equal for the messages made from one item and version. Version 1 has none.
constexpr const char* mark_header = "Weirline-Mark";
// A JSON list of its length, type and name. JSON has no line breaks, so any name stays one header.
constexpr const char* body_header = "Weirline-Body";
constexpr const char* any_case_header = "Weirline-Any-Case";
constexpr const char* public_header = "Weirline-Public";

// On the wire, with the first line and the separators.
std::size_t size_of(const Named<std::string>& headers) {
    std::size_t size = std::strlen("NATS/1.0\r\n\r\n");
    for (const auto& [name, value] : headers) size += name.size() + value.size() + std::strlen(": \r\n");
    return size;
}

}  // namespace

NatsMessage message_of(const Record& record, const std::string& subject, const std::string& id,
                       std::size_t max_payload) {
    std::string data;
    append_json(data, record);
    Named<std::string> headers{{version_header, message_version}, {message_id_header, id}};
    if (record.postmark) headers.emplace_back(mark_header, std::to_string(record.postmark->mark));
    if (record.finds_any_case()) headers.emplace_back(any_case_header, "true");
    if (record.is_from_public_address) headers.emplace_back(public_header, "true");
    const Body* const body = record.body.get();
    const std::size_t body_size = body == nullptr ? 0 : body->size();
    if (body != nullptr)
        headers.emplace_back(body_header, to_json(Json::Array{body_size, body->type, body->name}));
    if (const std::size_t size = size_of(headers) + data.size() + body_size; size > max_payload) {
        throw StageError("too_large", "the message would be " + to_string(Bytes{size}) +
                                          ", and the server's max_payload is " +
                                          to_string(Bytes{max_payload}));
    }
    const std::size_t fields_size = data.size();
    if (body != nullptr) data += body->read_all();
    if (data.size() != fields_size + body_size)
        throw StageError("changed", "the file has changed since it was listed");

    natsMsg* made = nullptr;
    natsStatus status =
        natsMsg_Create(&made, subject.c_str(), nullptr, data.data(), static_cast<int>(data.size()));
    NatsMessage message(made);
    for (const auto& [name, value] : headers) {
        if (status == NATS_OK) status = natsMsgHeader_Set(made, name.c_str(), value.c_str());
    }
    if (status != NATS_OK) throw StageError("nats", natsStatus_GetText(status), Severity::fatal);
    return message;
}

Record record_of(natsMsg* message, JsonParser& parser) {
    if (const std::string version = header_of(message, version_header);
        !version.empty() && version != "1" && version != message_version)
        throw StageError("version", "the message is of version " + repair_utf8(version) +
                                        ", and this weirline reads 1 and " + message_version);
    std::string_view data = data_of(message);
    std::shared_ptr<const Body> body;
    if (const std::string header = header_of(message, body_header); !header.empty()) {
        const Json described = parser.parse(header);
        const Json::Array& parts = described.array();
        std::size_t size = no_bound;
        if (parts.size() == 3) std::from_chars(parts[0].text().begin(), parts[0].text().end(), size);
        if (size > data.size())
            throw StageError("corrupt", std::string("the message's ") + body_header + " header is wrong");
        body = std::make_shared<const Body>(Body{std::string(data.substr(data.size() - size)),
                                                 std::string(parts[1].text()), std::string(parts[2].text())});
        data.remove_suffix(size);
    }
    const Json fields = parser.parse(data);
    if (!fields.is(Json::Type::object))
        throw StageError("json",
                         "the message is " + std::string(describe(fields.type())) + ", not an object");
    Record record = Record::restored(fields.object(), !header_of(message, any_case_header).empty());
    record.body = std::move(body);
    record.is_from_public_address = !header_of(message, public_header).empty();
    return record;
}

std::int64_t mark_of(natsMsg* message) {
    if (header_of(message, version_header).empty()) return 0;
    const std::string digits = header_of(message, mark_header);
    std::int64_t mark = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), mark);
    return mark > 0 && mark < static_cast<std::int64_t>(no_bound) ? mark : Postmark::unmarked;
}

std::string_view data_of(natsMsg* message) {
    return {natsMsg_GetData(message), static_cast<std::size_t>(natsMsg_GetDataLength(message))};
}

std::string header_of(natsMsg* message, const char* name) {
    const char* value = nullptr;
    return natsMsgHeader_Get(message, name, &value) == NATS_OK ? value : "";
}

}  // namespace weirline::stages
