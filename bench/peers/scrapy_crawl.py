# mypy: disable-error-code="import"
"""Saves the HTML pages below a URL. Usage: scrapy_crawl.py URL"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from scrapy import Spider
from scrapy.crawler import CrawlerProcess
from scrapy.linkextractors import LinkExtractor

START = sys.argv[1]
FOLDER = START.rsplit("/", 1)[0] + "/"


class Site(Spider):  # type: ignore[misc]
    name = "site"
    start_urls = [START]
    links = LinkExtractor()

    def parse(self, response: Any) -> Iterator[Any]:
        Path("work", response.url.removeprefix(FOLDER)).write_bytes(response.body)
        for link in self.links.extract_links(response):
            if link.url.startswith(FOLDER):
                yield response.follow(link)


Path("work").mkdir()
process = CrawlerProcess({"LOG_ENABLED": False, "ROBOTSTXT_OBEY": True, "TELNETCONSOLE_ENABLED": False,
                          "CONCURRENT_REQUESTS_PER_DOMAIN": 4})
process.crawl(Site)
process.start()
