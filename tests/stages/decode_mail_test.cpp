#include "stages/decode_files.hpp"

#include <catch2/catch.hpp>

using namespace weirline::testing;

namespace {

std::string mail_field(const std::string& headers, const std::string& path, const std::string& body = "text",
                       const std::string& options = "") {
    return field(decode(Workspace(), "a.eml", headers + "\n\n" + body, options).out, path);
}

}  // namespace

TEST_CASE("a subject is decoded whole, however its encoded words are cut") {
    const auto [written, subject] = GENERATE(table<std::string, std::string>({
        {"=?utf-8?b?0LTQsA==?=\n =?utf-8?b?INC90LXRgiA=?=\n =?UTF-8?B?0LTQsA==?=", "да нет да"},
        {"=?utf-8?b?0LTQ?= =?utf-8?q?=B0_x?=", "да x"},
        {"=?utf-8?b?0A==?= =?utf-8?b?tA==?=", "д"},
        {"=?utf-8?b?0LTQsA?= =?utf-8?b?0LTQsA?=", "дада"},
        {"=?utf-8?b?0L?= =?utf-8?b?TQsA==?=", "да"},
        {"=?utf-8?q?=C3=A?= =?utf-8?q?9?=", "é"},
        {"=?iso-2022-jp?b?GyRCRnwbKEI=?=\n =?iso-2022-jp?b?GyRCS1wbKEI=?=", "日本"},
        {"Re: =?x-gbk?q?=BF=E2?= =?latin1*de?q?=80?= and =?utf8mb4?q?=C3=A9?=!", "Re: 库€ and é!"},
        {"is 1 =? 2 or\n =?utf-8?q?open", "is 1 =? 2 or =?utf-8?q?open"},
    }));
    CHECK(mail_field("Subject: " + written, "doc.subject") == subject);
}

TEST_CASE("the names in addresses are decoded whole") {
    const std::string name = "=?utf-8?b?0LTQsA==?=\n =?utf-8?b?INC90LXRgg==?=";
    CHECK(mail_field("From: " + name + " <a@example.com>", "doc.from") == "да нет <a@example.com>");
    CHECK(mail_field("To: b@example.com\nTo: \"" + name + "\" <a@example.com>", "doc.to") ==
          "b@example.com, да нет <a@example.com>");
    CHECK(mail_field("From: Mail Delivery System", "doc.from") == "Mail Delivery System");
}

TEST_CASE("an attachment's name is decoded whole") {
    const std::string header =
        GENERATE("Content-Type: text/plain; name=\"=?utf-8?b?5bqT5Q==?=\n =?utf-8?b?rZgudHh0?=\"",
                 "Content-Disposition: attachment; filename*0=\"=?utf-8?b?5bqT5Q==?= =?ut\";\n "
                 "filename*1=\"f-8?b?rZgudHh0?=\"",
                 "Content-Disposition: attachment; filename*0*=utf-8''%E5%BA%93%E5;\n filename*1*=%AD%98; "
                 "filename*2=.txt",
                 "Content-Disposition: attachment; filename*=x-gbk'zh'%BF%E2%B4%E6.txt",
                 "Content-Disposition: attachment; filename*=none''%E5%BA%93%E5%AD%98.txt",
                 "Content-Disposition: attachment; filename=\"库存.txt\"");
    CAPTURE(header);
    CHECK(mail_field(header, "doc.part") == "库存.txt");
}

TEST_CASE("a header in raw bytes has the character set of the option, or else of the text") {
    CHECK(mail_field("Subject: \xC4\xC1\nContent-Type: text/plain; charset=koi8-r", "doc.subject") == "да");
    CHECK(mail_field("Subject: \xC4\xC1", "doc.subject", "text", "charset: koi8-r") == "да");
}

TEST_CASE("the lines of flowed text are joined") {
    const auto [parameters, body, text] = GENERATE(table<std::string, std::string, std::string>({
        {"format=flowed", "one \r\ntwo\r\nthree \r\n\r\nfour\r\n", "one two\nthree \n\nfour\n"},
        {"Format=\"Flowed\"; DelSp=Yes", "http://a/ \nb and  \nc", "http://a/b and c"},
        {"format=flowed", ">> a \n>> b \n> c \n>d\n>\ne", ">> a b \n> c d\n>\ne"},
        {"format=flowed", " From a \n > b\n  c \n-- \nAnn", "From a > b\n c \n-- \nAnn"},
        {"format=flowed; delsp=yes; charset=iso-2022-jp", "\x1B$BF|\x1B(B \n\x1B$BK\\\x1B(B", "日本"},
        {"format=fixed", "one \n two", "one \n two"},
    }));
    CHECK(mail_field("Content-Type: text/plain; " + parameters, "text", body) == text);
}

TEST_CASE("a text that follows the headers without an empty line is kept") {
    CHECK(mail_field("Subject: a\nDear all,", "text") == "Dear all,\n\ntext");
    CHECK(mail_field("Subject: a\nnot folded\nTo: b@example.com", "text") == "text");
}
