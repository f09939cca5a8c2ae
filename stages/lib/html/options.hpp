#pragma once

#include "lib/html/selector.hpp"

#include <weirline/stage_kind.hpp>

namespace weirline::stages {

enum class HtmlMode { text, article, keep };

struct HtmlOptions {
    HtmlMode html = HtmlMode::text;
    bool markdown = false;
    std::vector<Selector> select;
    std::vector<Selector> drop;

    bool wants_all_text() const {
        return html == HtmlMode::text && !markdown && select.empty() && drop.empty();
    }
};

struct HtmlOption {
    OptionInfo info;
    std::function<void(const Config&, HtmlOptions&)> read;
};

std::vector<HtmlOption> html_options();

// `Options` derives from HtmlOptions.
template <class Options>
OptionSet<Options> html_option_set() {
    OptionSet<Options> set;
    for (HtmlOption& option : html_options()) set.add(std::move(option.info), std::move(option.read));
    return set;
}

}  // namespace weirline::stages
