#include "lib/html/options.hpp"

namespace weirline::stages {
namespace {

// Keys are read in the file's order, so whichever of two comes second reports their conflict.
void refuse_with_keep(const Config& config, const HtmlOptions& options, const std::string& name,
                      bool is_set) {
    if (!is_set || options.html != HtmlMode::keep) return;
    throw ConfigError(config, '"' + name +
                                  R"(" cannot go with "html: keep", which leaves a page as it is; )"
                                  R"(use "html: text" or "html: article")");
}

HtmlOption mode_option() {
    const std::vector<std::string> modes{"text", "article", "keep"};
    return {{"html",
             "What to make of a page: all its visible text, its main content without navigation, notices and "
             "comments, or its markup unchanged. By default `text`.",
             {},
             modes},
            [modes](const Config& config, HtmlOptions& options) {
                options.html = static_cast<HtmlMode>(read_choice(config, modes));
                refuse_with_keep(config, options, "markdown", options.markdown);
                refuse_with_keep(config, options, "select", !options.select.empty());
                refuse_with_keep(config, options, "drop", !options.drop.empty());
            }};
}

HtmlOption markdown_option() {
    return {{"markdown",
             "Gives a page as Markdown, with its headings, lists, quotes, tables, links and code. By default "
             "it is plain text.",
             {}},
            [](const Config& config, HtmlOptions& options) {
                read_config(config, options.markdown);
                refuse_with_keep(config, options, "markdown", options.markdown);
            }};
}

HtmlOption selector_option(const std::string& name, std::vector<Selector> HtmlOptions::*member,
                           std::string help) {
    return {{name, std::move(help), {}}, [=](const Config& config, HtmlOptions& options) {
                read_config(config, options.*member);
                refuse_with_keep(config, options, name, !(options.*member).empty());
            }};
}

}  // namespace

std::vector<HtmlOption> html_options() {
    return {
        mode_option(), markdown_option(),
        selector_option("select", &HtmlOptions::select,
                        "A CSS selector, or a list of them, for the parts of a page to read. A page with no "
                        "match fails. By default the whole page is read."),
        selector_option("drop", &HtmlOptions::drop,
                        "A CSS selector, or a list of them, for the parts of a page to leave out. By default "
                        "there are none.")};
}

}  // namespace weirline::stages
