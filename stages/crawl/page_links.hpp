#pragma once

#include "crawl/visit.hpp"

namespace weirline::stages {

// Puts a page's links, its canonical URL and its robots tags into `answer`. A page that refreshes to another
// at once becomes a redirect. `type` is its Content-Type. Throws StageError.
void read_page_links(std::string_view bytes, std::string_view type, const std::string& url, Answer& answer);

// The same for a sitemap's entries, in XML or as a list of URLs, and perhaps compressed. Returns false if the
// body is no sitemap.
bool read_sitemap_links(const std::shared_ptr<const Body>& body, const std::string& url, Answer& answer,
                        const std::stop_token& stop);

}  // namespace weirline::stages
