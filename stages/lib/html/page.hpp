#pragma once

#include "lib/html/options.hpp"
#include "lib/html/tree.hpp"
#include "lib/text/charset.hpp"

namespace weirline::stages {

struct Page {
    std::string title;
    std::string text;
    std::size_t replaced = 0;  // Invalid byte sequences.
};

// All of a page's text, with little memory. Nothing if that takes a PageReader.
std::optional<Page> read_without_tree(std::string_view bytes, const std::optional<Charset>& charset,
                                      const std::stop_token& stop);

// Makes of a page what the options ask for. For one thread at a time.
class PageReader {
public:
    explicit PageReader(const HtmlOptions& options) : options_(options) {}

    // Without a `charset`, a meta element decides. `address` is the page's URL, or empty.
    // Throws NeedsMemory if the page takes more than `memory` has held.
    Page read(std::string_view bytes, const std::optional<Charset>& charset, std::string_view address,
              PageMemory memory, const std::stop_token& stop);
    // After read() has thrown.
    void release() noexcept { tree_.release(); }

private:
    HtmlNodes chosen_parts();

    const HtmlOptions& options_;
    HtmlTree tree_;
};

}  // namespace weirline::stages
