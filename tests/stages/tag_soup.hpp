#pragma once

#include <random>
#include <sstream>
#include <string>
#include <vector>

namespace weirline::testing {

// Random pages of misnested tags and odd syntax.
class TagSoup {
public:
    explicit TagSoup(unsigned seed) : random_(seed) {}

    std::string page() {
        // A page draws on a few tags, so that they meet often.
        Choices tags(2 + random_() % 8);
        for (std::string& tag : tags) tag = pick(random_() % 2 == 0 ? common_tags_ : other_tags_);
        std::string page = pick(openings_);
        for (auto pieces = random_() % 30; pieces > 0; --pieces) {
            const auto kind = random_() % 20;
            if (kind < 7) {
                const std::string tag = pick(tags);
                page += "<" + tag + (random_() % 4 == 0 ? pick(attributes_) : "") + ">";
            } else if (kind < 11) {
                page += "</" + pick(tags) + ">";
            } else {
                page += kind < 17 ? std::string(1, static_cast<char>('a' + pieces % 26)) : pick(oddities_);
            }
        }
        return page;
    }

private:
    using Choices = std::vector<std::string>;

    static Choices split(const std::string& list, char separator) {
        Choices choices;
        std::istringstream stream(list);
        for (std::string choice; std::getline(stream, choice, separator);) choices.push_back(choice);
        return choices;
    }
    const std::string& pick(const Choices& choices) { return choices[random_() % choices.size()]; }

    std::mt19937 random_;
    const Choices common_tags_ =
        split("a b i p div span li ul table tr td pre br h1 form svg option sup s", ' ');
    const Choices other_tags_ = split(
        "html head body title meta link base script style noscript template textarea xmp iframe noembed "
        "noframes "
        "select optgroup input button h2 dl dd dt ol th tbody thead tfoot caption col colgroup hr img image "
        "object "
        "marquee font nobr code em ruby rt rp rb rtc math mi mtext foreignObject desc g path video source "
        "canvas "
        "legend dialog menu main details summary address section blockquote figcaption listing label "
        "datalist sub del strike text "
        "frame frameset plaintext keygen param wbr command DIV Pre x-y X-Y other annotation-xml",
        ' ');
    const Choices openings_ = split(
        "|||<!DOCTYPE html>|<!doctype html><body>|<table><tr><td>|<table><td>|<svg>|<pre>|<select>|<head>|"
        "<!DOCTYPE html PUBLIC \"-//W3C//DTD XHTML 1.0 Strict//EN\" \"x\">|<!DOCTYPE x>",
        '|');
    const Choices attributes_ = split(
        " hidden| hidden| HIDDEN=''| hidden=until-found| style='a:b; Display : none'| "
        "style=display&#58;none|/| /|"
        " a=b/| a = \"x>y\"| a='\"'hidden| =| a=| a/hidden| \"| type=hidden| charset=latin1|\n|"
        " style=visibility:hidden| style=visibility:visible| style=display:block| style=vertical-align:sub|"
        " style=text-decoration:line-through| open| aria-hidden=true|"
        " http-equiv=content-type content='text/html; charset=koi8-r'| style=a style=display:none",
        '|');
    const Choices oddities_ = split(
        " | | |\n|\n|\r\n|\r|\t\f|\v|  two  words and then a few more "
        "|é|&amp;|&amp|&lt|&notit;|&notin;|&nGt;|&no|&|"
        "&x;|&#10;|&#32|&#x41;|&#X1F600|&#0;|&#150;|&#129;|&#xD800;|&#1114112;|&#|&#x|;|7|<|< |>|</|</>|</ "
        "x>|<?x?>|<!x>|"
        "<!--|-->|--!>|-|<!-- c -->|<!-->|<!--->|<![CDATA[c<b>&lt;]]>|<![CDATA[|]]>|<!doctype html>|"
        "<script>1<2</script>|<script><!--<script></script>--></script>|<script>|</script>|</script x='>'>|"
        "<title> t &lt; <b></title>|<textarea>\n a&lt;</textarea>|<style>s</style>|<xmp>\n&lt;</xmp>|" +
            std::string(1, '\0'),
        '|');
};

}  // namespace weirline::testing
