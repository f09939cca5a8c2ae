#include "fetch/pager.hpp"

#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

namespace weirline::stages {

void read_config(const Config& config, Paging& paging) {
    using By = Paging::By;
    OptionSet<Paging>()
        .add({"by",
              "`offset`, which advances by the entries received, or `number`.",
              {},
              {"offset", "number"}},
             [](const Config& by, Paging& into) {
                 into.by = read_choice(by, {"offset", "number"}) == 0 ? By::offset : By::number;
             })
        .option("next", &Paging::next, "`link`, or the path of the cursor in the JSON body.")
        .option("header", &Paging::header, "The header that has the cursor.")
        .option("param", &Paging::param, "The query parameter for the cursor, unless that is a URL.")
        .option("first", &Paging::first, "The first page's cursor, offset or number.")
        .option("items", &Paging::items, "The path of the list. By default the answer is the list.")
        .option("while", &Paging::more, "The path of a flag that says whether there is more.")
        .option("total", &Paging::total, "The path of the count of all entries.")
        .option("max", &Paging::max, "The most pages for one record.", at_least(1))
        .read(config, paging, "\"pages\"");
    if ((paging.counts() ? 1 : 0) + (paging.next ? 1 : 0) + (paging.header.empty() ? 0 : 1) != 1)
        throw ConfigError(config, R"("pages" needs one of "next", "header" and "by")");
    if (paging.next && ascii_lower(paging.next->text()) != "link") paging.by = By::cursor;
    if (!paging.header.empty()) paging.by = By::header;
    paging.header = ascii_lower(paging.header);
    for (const char* key : {"param", "first"}) {
        if (const Config* given = config.find(key); given != nullptr && paging.by == By::link)
            throw ConfigError(*given, "a Link header gives a whole URL, so leave " + in_quotes(key) + " out");
    }
    if (paging.counts()) {
        std::size_t first = paging.by == By::number ? 1 : 0;
        if (const Config* given = config.find("first")) read_config(*given, first);
        paging.first = first;
    }
    if (paging.max > Paging::most_pages)
        reject(*config.find("max"), "at most " + std::to_string(Paging::most_pages));
}

void Paging::complete(const RequestTemplate& request, StageDraft& draft) {
    is_in_template = std::ranges::count(request.names(), "@page") > 0;
    if (is_in_template && by == By::link)
        draft.problem("pages", "a Link header gives a whole URL, so {{@page}} has no value");
    if (first && !param && !is_in_template)
        draft.problem("pages", R"(the page has no place in the request; give "param", or write {{@page}})");
}

}  // namespace weirline::stages
