#include "postgres/catalog.hpp"
#include "postgres/postgres_sink.hpp"

#include <weirline/suggest.hpp>

namespace weirline::stages {
namespace {

void build_sink(const PostgresOptions& options, StageDraft& draft) {
    options.check(draft);
    check_server(options, draft);
    const auto check_length = [&](const char* option, std::string_view name) {
        if (name.size() > PostgresTable::longest_name)
            draft.problem(option,
                          in_quotes(name) + " is longer than the 63 bytes that PostgreSQL keeps of a name");
    };
    check_length("table", std::string_view(options.table).substr(options.table.find('.') + 1));
    for (const auto& [column, field] : options.columns) check_length("columns", column);
    draft.search = {.open_table = [options] { return open_for_search(options); },
                    .searched_columns = options.search,
                    .column_of_vectors =
                        [options](const std::string& field) { return options.column_of_vectors(field); }};
    OutputRules rules{options,
                      options.replace_by ? OutputRules::Documents::shared : OutputRules::Documents::none};
    // A message may reach two readers, and must still be written once.
    if (!options.replace_by) rules.item_documents = OutputRules::ItemDocuments::below_queue;
    draft.output([options, facts = draft.facts] { return postgres_sink(options, facts->state_folder); },
                 rules);
    draft.needs_state = true;  // For the rows that the server refuses.
}

}  // namespace

void check_server(const PostgresServer& server, StageDraft& draft) {
    if (const std::string problem = problem_in_url(server.url); !problem.empty())
        draft.problem("url", R"(libpq cannot use "url": )" + problem);
}

void add_postgres(Registry& registry) {
    registry.kinds.push_back(define_stage("postgres", Role::sink,
                                          "Writes records as the rows of a PostgreSQL table.",
                                          with_table_options(server_options<PostgresOptions>()), build_sink));
    registry.kinds.push_back(postgres_read_kind());
}

}  // namespace weirline::stages
