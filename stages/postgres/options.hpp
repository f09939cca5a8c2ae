#pragma once

#include "lib/sql/table_options.hpp"
#include "postgres/connection.hpp"

namespace weirline::stages {

struct PostgresOptions : TableOptions, PostgresServer {};

// `Options` derives from PostgresServer.
template <class Options>
OptionSet<Options> server_options() {
    return OptionSet<Options>()
        .option("url", &PostgresServer::url,
                "Anything that libpq takes, such as `postgresql://user@host/database`.",
                {.required = true, .secrecy = Secrecy::url_query_and_password, .may_change = true})
        .option("connect_within", &PostgresServer::connect_within,
                "How long to wait for a server that cannot be reached.", changeable);
}

void check_server(const PostgresServer& server, StageDraft& draft);
StageKind postgres_read_kind();

}  // namespace weirline::stages
