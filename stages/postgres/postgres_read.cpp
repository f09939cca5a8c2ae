#include "postgres/options.hpp"
#include "postgres/query_text.hpp"

#include <weirline/json_memory.hpp>

namespace weirline::stages {
namespace {

struct QueryOptions : PostgresServer {
    std::string query;
    bool takes_cursor = false;  // As the parameter $1.
};

void read_query(const Config& config, QueryOptions& options) {
    read_config(config, options.query);
    std::string sql = with_values_quoted(config);
    for (const std::string_view placeholder : {"'{{@since}}'", "{{@since}}"}) {
        for (std::size_t at = 0; (at = sql.find(placeholder)) != std::string::npos;
             options.takes_cursor = true)
            sql.replace(at, placeholder.size(), "$1");
    }
    options.query = sql.substr(0, sql.find_last_not_of("; \t\r\n") + 1);
    if (options.query.empty()) reject(config, "a query, such as SELECT * FROM orders");
}

class QueryRows final : public Worker {
public:
    explicit QueryRows(const QueryOptions& options) : options_(options) {}

    Step step(Call& call) override try {
        if (!connection_)
            outlast_outage(
                options_, call.stop_token(), [&] { start(call); }, [](const Error&) {});
        const PostgresRows row = connection_->next_row();
        if (!row) return Step::done;
        try {
            call.emit(record_of(row.at(0, 0)));
        } catch (const StageError& trouble) {
            call.fail(trouble.error(),
                      Value::of(Record({{"text", std::string(row.at(0, 0).substr(0, 200))}})));
        }
        return Step::more;
    } catch (const StageError& trouble) {
        if (trouble.error().kind == "stopped") return Step::done;
        throw;
    }

private:
    // The server writes each row as JSON, which keeps every digit and gives times in ISO 8601.
    void start(Call& call) {
        PostgresConnection::Values values;
        const auto& cursor = call.input().holds<Record>() ? call.input().as<Record>().since : nullptr;
        if (options_.takes_cursor) values.push_back(cursor ? to_text(cursor->value) : "");
        PostgresConnection connection(options_.url, call.stop_token());
        connection.run(
            "BEGIN READ ONLY; SET LOCAL TimeZone = 'UTC'; SET LOCAL extra_float_digits = 3; SET LOCAL "
            "IntervalStyle = iso_8601; SET LOCAL bytea_output = hex; SET LOCAL standard_conforming_strings = "
            "on");
        const std::string rows = "FROM (" + options_.query + "\n) weirline_row";
        const PostgresRows shape = connection.run("SELECT * " + rows + " LIMIT 0", values);
        const std::string vector_type =
            connection
                .run("SELECT oid FROM pg_type WHERE typname = 'vector' AND typtype = 'b' UNION ALL SELECT 0")
                .text(0, 0);
        vector_columns_.clear();
        for (int column = 0; column < PQnfields(shape.get()); ++column) {
            constexpr Oid real_array = 1021;
            const Oid type = PQftype(shape.get(), column);
            if (type == real_array || std::to_string(type) == vector_type)
                vector_columns_.push_back(static_cast<std::size_t>(column));
        }
        connection.stream("SELECT row_to_json(weirline_row.*) " + rows, values);
        connection_.emplace(std::move(connection));
    }

    Record record_of(std::string_view json) {
        if (json.size() > mebibytes(1).count) checked_json_memory(json, most_json_memory({}));
        auto fields = std::get<Json::Object>(parser_.parse_members(json));
        for (const std::size_t column : vector_columns_) {
            Json& value = fields.at(column).value;
            value = (value.is(Json::Type::string) ? parser_.parse(value.text()) : value).packed();
        }
        return Record(std::move(fields));
    }

    const QueryOptions& options_;
    std::optional<PostgresConnection> connection_;
    std::vector<std::size_t> vector_columns_;
    JsonParser parser_;
};

void build_source(QueryOptions options, StageDraft& draft) {
    check_server(options, draft);
    draft.plan.shape = Shape::one_to_many;
    draft.plan.execution = Execution::blocking;
    draft.can_be_read_again = !options.takes_cursor;
    draft.plan.make_work = work_with<QueryRows>(std::move(options));
}

}  // namespace

StageKind postgres_read_kind() {
    return define_stage(
        "postgres_read", Role::source, "Gives each row of a PostgreSQL query as a record.",
        server_options<QueryOptions>().add(
            {"query", "One SELECT, which may hold `{{@since}}`.", {.required = true, .may_change = true}},
            read_query),
        build_source);
}

}  // namespace weirline::stages
