#include "lib/http/response_record.hpp"

#include <weirline/text.hpp>

namespace weirline::stages {

Json::Object describe_response(const Response& response, const Secrets& secrets) {
    const std::string_view type = response.header("content-type");
    return {{"status", response.status},
            {"url", secrets.hide_in_url(response.url.public_text())},
            {"type", ascii_lower(trim(type.substr(0, type.find(';'))))}};
}

void give_body(Record& record, Response& response) {
    record.is_from_public_address = record.is_from_public_address || response.is_from_public_address;
    Body body{std::move(response.body), std::string(response.header("content-type")), response.url.path()};
    if (response.spool) {
        body.unread = FileStamp{response.spool.size()};
        body.spool = response.spool.file();
    }
    record.body = std::make_shared<const Body>(std::move(body));
}

}  // namespace weirline::stages
