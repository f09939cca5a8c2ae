#pragma once

#include "state/outcomes.hpp"
#include "support/web_site.hpp"

namespace weirline::testing::runs {

// A site, and a pipeline that keeps a table equal to it.
struct Crawl {
    // `options` and `keys` start with a comma.
    std::string pipeline(const std::string& options = "", const std::string& keys = "") const {
        return fmt::format(R"(state: state
stages:
  - {{crawl: {{start: {}{}}}, retry: {{attempts: 2, backoff: 1ms}}{}}}
  - decode
  - sqlite: {{path: out.db, columns: {{url: url, depth: crawl.depth, text: text}}, prune: true}})",
                           start.empty() ? "'" + site.url() + "'" : start, options, keys);
    }
    Finished run(const std::string& options = "", const std::string& keys = "") const {
        return here.run(pipeline(options, keys));
    }
    void begin_at(const std::string& path) { start = "'" + site.url(path) + "'"; }

    Strings paths() const {
        return selected(here, fmt::format("SELECT replace(url, '{}', '') FROM records", site.url("")));
    }
    // The report's examples for the reason that holds these words.
    std::string passed_over(const std::string& reason) const {
        const Json examples = JsonParser().parse(field(here.report(), "stages.0.examples"));
        for (const auto& [what, urls] : examples.object()) {
            if (what.find(reason) != std::string::npos) return to_json(urls);
        }
        return "";
    }

    WebSite site;
    Workspace here;
    std::string start{};
};

}  // namespace weirline::testing::runs
